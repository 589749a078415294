"""Search for an equilibrium of which a printed answer could be the rounding."""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.highs import minimise
from regretless.games._nash.methods.newton import MOST_ACTIONS, Derivatives, Profile, finish
from regretless.games._strategic import StrategicGame

_LINEARISATIONS = 3
_HIDDEN_ACTIONS = 6


def nearby_equilibria(game: StrategicGame, printed: Floats, radius: Floats) -> Iterator[Profile]:
    """Yield candidate witnesses. The caller verifies both their regret and their distance."""
    if printed.size > MOST_ACTIONS:
        return
    derivatives, distance = Derivatives.of(game), radius.max() / 100
    yield finish(derivatives, derivatives.normalised(printed), distance)
    # Newton's method can slide along a continuum and out of reach; a linear program cannot.
    least, used = np.maximum(printed - radius, 0), printed > 0
    for most in (np.where(used, printed + radius, 0), printed + radius):
        point = printed
        for _ in range(_LINEARISATIONS):
            if (moved := _best_within(derivatives, point, used | (point > 0), least, most)) is None:
                break
            yield derivatives.split(point := moved)
        yield finish(derivatives, point, 1e-9)
    # A weight that was printed as 0 may be all that keeps another player indifferent.
    (values,), _ = derivatives.at(printed[None])
    shortfall = np.maximum.reduceat(values, derivatives.starts)[derivatives.owner] - values
    for action in np.flatnonzero(~used)[np.argsort(shortfall[~used])][:_HIDDEN_ACTIONS]:
        wider = used | (np.arange(used.size) == action)
        moved = _best_within(
            derivatives, printed, wider, least, np.where(wider, printed + radius, 0)
        )
        if moved is not None:
            yield finish(derivatives, moved, 1e-12)


def _best_within(
    game: Derivatives, point: Floats, used: Flags, least: Floats, most: Floats
) -> Floats | None:
    """Minimise the largest shortfall of a used action, with values linearised at `point`."""
    (values,), (slopes,) = game.at(point[None])
    players = len(game.shape)
    owns = np.eye(players)[game.owner]
    constant = values - slopes @ point
    # The unknowns are the weights, each player's best value, and the shortfall.
    above_best = np.column_stack([slopes, -owns, np.zeros(game.size)])
    near_best = np.column_stack([-slopes, owns, -np.ones(game.size)])[used]
    sums = np.column_stack([owns.T, np.zeros((players, players + 1))])
    upper = np.concatenate([-constant, constant[used], np.ones(players)])
    lower = np.append(np.full(upper.size - players, -np.inf), np.ones(players))
    free = np.full(players + 1, np.inf)
    optimum = minimise(
        np.append(np.zeros(game.size + players), 1.0),
        np.vstack([above_best, near_best, sums]),
        (lower, upper),
        (np.append(least, -free), np.append(most, free)),
    )
    return None if optimum is None else optimum.primal[: game.size]
