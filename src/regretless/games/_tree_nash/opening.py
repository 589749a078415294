"""A short run of DCFR ahead of a long search, so that a limit finds a good answer waiting."""

from collections.abc import Iterator

import numpy as np

from regretless.games._tree_nash.cfr import DCFR
from regretless.games._tree_nash.general.subgames import fits
from regretless.games._tree_nash.iteration import Iteration
from regretless.games._tree_nash.task import Interim, Task

# Smaller parts are solved in about the time that it takes to load the compiled loop.
_QUICK_MOVES = {"lemke": 600, "logit": 200}
# An iteration costs less than a pivot, and Lemke's path has several pivots per move.
_ITERATIONS_PER_MOVE = 2
# Those methods read the nodes in plain Python, which takes as long as thousands of iterations.
_QUICK_NODES = 10_000
_ITERATIONS_FOR_MANY_NODES = 4096
_FIRST_ITERATIONS = 16
_PROGRESS = 0.7


def needs_opening(task: Task, method: str) -> bool:
    """Whether the tree or some part is so large that this method could long offer nothing."""
    if method not in _QUICK_MOVES:
        return False
    return task.tree.infoset.size > _QUICK_NODES or not fits(task.tree, _QUICK_MOVES[method])


def opening(task: Task, rng: np.random.Generator) -> Iterator[Interim]:
    """Yield the mean plan at each doubling of the iterations, for as long as its regret falls."""
    run, gaps = Iteration(task.tree), [np.inf, np.inf]
    least = _ITERATIONS_FOR_MANY_NODES if task.tree.infoset.size > _QUICK_NODES else 0
    while run.count < max(_ITERATIONS_PER_MOVE * task.tree.decisions.moves, least):
        gaps.append(run.advance(DCFR, run.count or _FIRST_ITERATIONS))
        yield Interim(run.answer())
        if gaps[-1] <= task.goal or gaps[-1] > _PROGRESS * gaps[-3]:
            return
