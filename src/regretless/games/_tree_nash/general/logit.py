"""Trace logit responses from no rationality to full rationality (after Turocy 2005, 2010).

Each player maximises rationality times payoff, less the divergence of the play from a prior. That
is the logit response of the reduced table, but it needs only an unknown per move and per set.
Symmetries and ties can make the curve branch, so later attempts start from a random prior.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.newton import follow, polish
from regretless.games._tree_nash.general.derivatives import Derivatives, affordable
from regretless.games._tree_nash.general.lemke import solve_with
from regretless.games._tree_nash.general.subgames import at_random, even, from_weights
from regretless.games._tree_nash.task import Proposal, Task
from regretless.games._trees.parts import Part, Vector

_ATTEMPTS = 5
_STEPS = 2000
_FIRST_FINISH = 30.0
_LAST_RATIONALITY = 1e12


def logit_suits(task: Task) -> bool:
    """Whether floats will do and the parts are small."""
    return not task.exact and affordable(task.tree)


def logit(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a profile made of the best point found in each part."""
    if affordable(task.tree):
        yield from solve_with(_trace, task, rng)


def _trace(part: Part, rng: np.random.Generator) -> Iterator[Vector]:
    """Yield points of the curve as rationality doubles, each also finished by Newton's method."""
    derivatives = Derivatives(part)
    for attempt in range(_ATTEMPTS):
        prior = np.log(np.array(at_random(part, rng, 0.5) if attempt else even(part), np.float64))
        start = np.concatenate([prior, np.zeros(len(part.spans) + 1)])
        due = _FIRST_FINISH
        for point in follow(partial(_equations, derivatives, prior), start, _STEPS):
            if not -1 < (rationality := point[-1]) < _LAST_RATIONALITY:
                break
            if rationality >= due:
                due, logs = 2 * rationality, point[: part.size]
                polished = polish(derivatives, np.exp(derivatives.paths @ logs))
                yield from_weights(part, polished.tolist())
                yield from_weights(part, np.exp(logs).tolist())


def _equations(game: Derivatives, prior: Floats, point: Floats) -> tuple[Floats, Floats]:
    """The unknowns are log-probabilities, one normaliser per set, and the rationality."""
    size, moves = game.size, np.arange(game.size)
    logs, normalisers, rationality = point[:size], point[size:-1], point[-1]
    behaviour, weights = np.exp(np.minimum([logs, game.paths @ logs], 3.0))
    (values,), (slopes,) = game.at(weights[None])
    jacobian = np.zeros((point.size - 1, point.size))
    jacobian[:size, :size] = np.eye(size) - rationality * (slopes * weights) @ game.paths
    jacobian[:size, size:-1] = game.constraints.T
    jacobian[:size, -1] = -values
    jacobian[size + game.infoset, moves] = behaviour
    response = logs - prior - rationality * values + normalisers @ game.constraints
    return np.concatenate([response, np.bincount(game.infoset, behaviour) - 1]), jacobian
