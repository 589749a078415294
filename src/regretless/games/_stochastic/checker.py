"""What a player could gain by any deviation from stationary play, with rounding included.

Against stationary opponents a player faces an MDP, so no deviation, whatever it remembers, earns
more than that MDP's optimal values. Any vector `v` brackets values through the residuals
`r + discount * P v - v` (after Puterman 1994, section 6.6): the largest over the player's actions
gives an upper end, and that of the player's own mix a lower one. Mixes and rows of transitions
count as divided by their exact sums.
"""

from typing import NamedTuple

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats
from regretless.games._stochastic.model import Task

MEASURE = "one player's gain from any state"
_TOLERANCE = 1e-9
_LOOSEST = 1e-6


class Bracket(NamedTuple):
    """By player and state: the profile earns at least `lower`, and no deviation over `upper`."""

    lower: Floats
    upper: Floats

    @property
    def gains(self) -> Floats:
        """Bound each player's gain."""
        return np.asarray((self.upper - self.lower).max(axis=1) * (1 + 4 * ROUNDOFF))

    @property
    def certificate(self) -> Certificate:
        """Bound every player's gain."""
        return Certificate(MEASURE, float(self.gains.max()), "numerical")

    def errors(self, values: Floats) -> Floats:
        """Bound each player's distance from `values`.

        The value of a zero-sum game lies between one player's upper end and minus the other's.
        """
        apart = np.maximum(self.upper - values, values - self.lower)
        return np.asarray(apart.max(axis=1) * (1 + 4 * ROUNDOFF))


def bracket(task: Task, profile: Floats, values: Floats, replies: Floats | None = None) -> Bracket:
    """Bracket from guesses at the profile's values, and perhaps at those of the best responses."""
    game, count = task.game, len(task.game.players)
    profile = profile / game._totals(profile)[game._mixes]
    lower, upper = np.empty_like(values), np.empty_like(values)
    for player in range(count):
        low, high = residuals(task, profile, player, values[player])
        mixing = 2 * (game._sizes[:, player] + 2) * ROUNDOFF
        own, size = (game._totals(profile * part)[player::count] for part in (low, np.abs(low)))
        lower[player] = -_ceiling(task, -values[player], mixing * size - own)
        best = np.maximum.reduceat(high, game._edges[:-1])[player::count]
        upper[player] = _ceiling(task, values[player], best)
        if replies is not None:
            _, high = residuals(task, profile, player, replies[player])
            best = np.maximum.reduceat(high, game._edges[:-1])[player::count]
            upper[player] = np.minimum(upper[player], _ceiling(task, replies[player], best))
    return Bracket(lower, upper)


def residuals(task: Task, profile: Floats, player: int, values: Floats) -> tuple[Floats, Floats]:
    """Bracket the residual of each of the player's actions, laid out as a profile.

    Summing differences of values keeps the error small as the discount nears 1.
    """
    game, moves = task.game, task.game._moves
    own, lengths = values[game._cell_states], np.diff(moves.indptr)
    steps = moves.data * (values[moves.indices] - own.repeat(lengths))
    drift, size = (np.add.reduceat(part, moves.indptr[:-1]) for part in (steps, np.abs(steps)))
    leak, payoffs = (1 - task.discount) * own, game._payoffs[player]
    # A cell rounds once for each term of its sum and of its row's, and a few times besides. An
    # action's mean adds a rounding for each of its cells, and those of normalising each mix.
    cells = np.diff(game._starts) // game._sizes[:, player]
    roundings = 2 * lengths + 10 + (cells + (game._sizes + 3).sum(axis=1))[game._cell_states]
    size += np.abs(payoffs) + np.abs(leak)
    others = game._chances(profile, player)
    mean = game._by_action(player, others * (payoffs + task.discount * drift - leak))
    error = game._by_action(player, (others * 1.01 * ROUNDOFF * roundings + UNDERFLOW) * size)
    return mean - error - UNDERFLOW, mean + error + UNDERFLOW


def _ceiling(task: Task, values: Floats, residual: Floats) -> Floats:
    """Take one step with each state's own residual, and all later ones with the largest."""
    later = task.discount / (1 - task.discount) * residual.max()
    rounding = 8 * ROUNDOFF * (np.abs(values) + np.abs(residual) + abs(later))
    return np.where(task.game._terminal, 0.0, values + residual + later + rounding)


def allowance(task: Task, values: Floats, tol: float | None) -> Floats:
    """Return the gain that each player may be left with.

    By default it is relative to the range of payoffs, or to the values that this range adds up
    to. The last digits of large values are allowed for, within reason.
    """
    if tol is not None:
        return np.full(len(values), tol)
    units, largest, steps = task.game._units, np.abs(values).max(axis=1), 1 / (1 - task.discount)
    rounding = min(256 * ROUNDOFF * steps, _LOOSEST) * np.maximum(largest, units)
    return np.asarray(_TOLERANCE * np.clip(largest, units, steps * units) + rounding)
