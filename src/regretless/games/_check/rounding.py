"""Search for an equilibrium of which a printed answer could be the rounding."""

from collections.abc import Iterator, Sequence

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.highs import minimise
from regretless.games._nash.derivatives import MOST_ACTIONS, Derivatives
from regretless.games._nash.newton import finish
from regretless.games._nash.proposal import Profile
from regretless.games._strategic import StrategicGame

_LINEARISATIONS = 4


def nearby_equilibria(
    game: StrategicGame, printed: Sequence[Floats], radius: float
) -> Iterator[Profile]:
    """Yield candidate witnesses. The caller verifies both their regret and their distance."""
    if sum(game.shape) > MOST_ACTIONS:
        return
    derivatives = Derivatives(game)
    centre = point = np.concatenate(printed)
    yield finish(derivatives, derivatives.normalised(centre), radius / 100)
    # Newton's method can slide along a continuum and out of reach; a linear program cannot.
    for _ in range(1 if len(game.shape) <= 2 else _LINEARISATIONS):
        if (moved := _best_within(derivatives, centre, point, radius)) is None:
            return
        yield derivatives.split(point := moved)
    yield finish(derivatives, point, radius / 100)


def _best_within(game: Derivatives, centre: Floats, point: Floats, radius: float) -> Floats | None:
    """Minimise the largest shortfall of a used action, with values linearised at `point`."""
    (values,), (slopes,) = game.at(point[None])
    used, players = centre > 0, len(game.shape)
    owns = np.eye(players)[game.owner]
    constant = values - slopes @ point
    # The unknowns are the weights, each player's best value, and the shortfall.
    above_best = np.column_stack([slopes, -owns, np.zeros(game.size)])
    near_best = np.column_stack([-slopes, owns, -np.ones(game.size)])[used]
    sums = np.column_stack([owns.T, np.zeros((players, players + 1))])
    upper = np.concatenate([-constant, constant[used], np.ones(players)])
    lower = np.append(np.full(upper.size - players, -np.inf), np.ones(players))
    free = np.full(players + 1, np.inf)
    least, most = np.maximum(centre - radius, 0), np.where(used, centre + radius, 0)
    optimum = minimise(
        np.append(np.zeros(game.size + players), 1.0),
        np.vstack([above_best, near_best, sums]),
        (lower, upper),
        (np.append(least, -free), np.append(most, free)),
    )
    return None if optimum is None else optimum.primal[: game.size]
