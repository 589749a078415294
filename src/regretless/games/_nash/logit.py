"""Trace logit responses from no rationality to full rationality (after Turocy 2005).

The curve leads to a Nash equilibrium in almost every game. Symmetries and ties can make it
branch, so later attempts start from a random mix instead of the even one.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.continuation import follow
from regretless.games._nash.derivatives import Derivatives
from regretless.games._nash.newton import finish
from regretless.games._nash.proposal import Profile
from regretless.games._strategic import StrategicGame

_ATTEMPTS = 20
_STEPS = 5000
_FIRST_FINISH = 30.0
_LAST_RATIONALITY = 1e12


def logit(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield points of the curve as rationality doubles, each also finished by Newton's method."""
    derivatives = Derivatives.of(game)
    size = derivatives.size
    for attempt in range(_ATTEMPTS):
        prior = np.log(derivatives.normalised(1 + min(attempt, 1) * 3 * rng.random(size)))
        start = np.concatenate([prior, np.zeros(len(game.shape) + 1)])
        due = _FIRST_FINISH
        for point in follow(partial(logit_equations, derivatives, prior), start, _STEPS):
            if not -1 < (rationality := point[-1]) < _LAST_RATIONALITY:
                break
            if rationality >= due:
                due, profile = 2 * rationality, np.exp(point[:size])
                yield finish(derivatives, profile, 1 / rationality)
                yield derivatives.split(profile)


def logit_equations(game: Derivatives, prior: Floats, point: Floats) -> tuple[Floats, Floats]:
    """The unknowns are log-probabilities, one normaliser per player, and the rationality."""
    size, actions = game.size, np.arange(game.size)
    logs, normalisers, rationality = point[:size], point[size:-1], point[-1]
    x = np.exp(np.minimum(logs, 3.0))
    (values,), (slopes,) = game.at(x[None])
    jacobian = np.zeros((point.size - 1, point.size))
    jacobian[:size, :size] = np.eye(size) - rationality * slopes * x
    jacobian[actions, size + game.owner] = 1.0
    jacobian[:size, -1] = -values
    jacobian[size + game.owner, actions] = x
    response = logs - prior - rationality * values + normalisers[game.owner]
    return np.concatenate([response, game.totals(x) - 1]), jacobian
