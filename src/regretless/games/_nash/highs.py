"""The minimax program of a zero-sum game, given to HiGHS."""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.highs import minimise
from regretless.games._nash.methods.newton import Profile
from regretless.games._strategic import StrategicGame

_INTERIOR_POINT_ACTIONS = 500


def highs(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Minimise `v` subject to `payoffs @ y <= v` over mixes `y`; the dual is the other mix."""
    m, n = game.shape
    matrix = np.ones((m + 1, n + 1))
    matrix[:m, :n], matrix[:m, n], matrix[m, n] = game._tables[0].unit(), -1.0, 0.0
    cost = np.append(np.zeros(n), 1.0)
    rows = np.append(np.full(m, -np.inf), 1.0), np.append(np.zeros(m), 1.0)
    variables = np.append(np.zeros(n), -np.inf), np.full(n + 1, np.inf)
    large = min(m, n) > _INTERIOR_POINT_ACTIONS
    for interior_point in (large, not large):
        optimum = minimise(cost, matrix, rows, variables, interior_point=interior_point)
        if optimum is not None:
            yield -optimum.dual[:m], optimum.primal[:n]
