"""Any number of players: smoothed Newton steps on the sequence form, from random starts."""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.newton import descend, polish, random_scales
from regretless.games._tree_nash.general.derivatives import Derivatives, affordable
from regretless.games._tree_nash.general.lemke import solve_with
from regretless.games._tree_nash.general.subgames import at_random, from_weights
from regretless.games._tree_nash.task import Proposal, Task
from regretless.games._trees.parts import Part, Vector

_STARTS = 3
_RESTARTS = 40
_STEPS = 60


def newton_suits(task: Task) -> bool:
    """Whether floats will do and the parts are small."""
    return not task.exact and affordable(task.tree)


def newton(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a profile made of the best point found in each part."""
    if affordable(task.tree):
        yield from solve_with(_restarts, task, rng)


def _restarts(part: Part, rng: np.random.Generator) -> Iterator[Vector]:
    derivatives = Derivatives(part)
    for restart in range(int(np.clip(_RESTARTS * (100 / part.size) ** 2, 2, _RESTARTS))):
        starts = np.array([part.plan(at_random(part, rng))[:-1] for _ in range(_STARTS)])
        scales = random_scales(rng, _STARTS, restart)
        weights = descend(derivatives, starts, 0.1 * scales[0], 0.15, 1.5 * scales[1], _STEPS)
        yield from_weights(part, polish(derivatives, weights).tolist())
