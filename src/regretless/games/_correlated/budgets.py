"""Small programs over the mixes that one player can afford."""

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._numerics import highs
from regretless._numerics.arrays import Floats
from regretless.games._checkers.obedience import by_player
from regretless.games._coordination import Coordination

_TOLERANCE = 1e-10


def thriftiest(problem: Coordination, player: int) -> tuple[Floats, float]:
    """Return the mix that keeps furthest within all of a player's limits, and by how much."""
    rows, size = problem.budgets[player].rows, problem.game.shape[player]
    if not rows.size:
        return np.full(size, 1 / size), 1.0
    matrix = np.block([[rows, np.ones((len(rows), 1))], [np.ones(size), np.zeros(1)]])
    bounds = np.append(np.zeros(size), -2.0), np.ones(size + 1)
    found = highs.minimise(np.append(np.zeros(size), -1.0), matrix, _within(rows), bounds)
    if found is None or found.primal[-1] < -_TOLERANCE:
        raise InputError(
            f"No way of playing keeps {quoted(problem.game._player_names[player])} within all "
            "of their cost limits. Raise a limit or remove one."
        )
    return np.maximum(found.primal[:-1], 0.0), float(found.primal[-1])


def shadow_prices(problem: Coordination, lottery: Floats) -> list[Floats]:
    """Price each limit by what it costs the player's best affordable deviation."""
    prices = []
    for player, budget in enumerate(problem.budgets):
        found = None
        if budget.rows.size:
            others = by_player(lottery, player).sum(axis=0) / lottery.sum()
            values = by_player(problem.game._tables[player].unit(), player) @ others
            matrix = np.vstack([budget.rows, np.ones(values.size)])
            bounds = np.zeros(values.size), np.full(values.size, np.inf)
            found = highs.minimise(-values, matrix, _within(budget.rows), bounds)
        prices.append(np.zeros(len(budget.rows)) if found is None else -found.dual[:-1])
    return prices


def _within(rows: Floats) -> highs.Bounds:
    """Bound the rows of costs by 0, and a last row of probabilities to 1."""
    return np.append(np.full(len(rows), -np.inf), 1.0), np.append(np.zeros(len(rows)), 1.0)
