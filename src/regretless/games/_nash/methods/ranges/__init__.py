"""Discounted counterfactual regret minimisation with a vector over types at each public node."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats32, Indices
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.public import PublicTree

_FIRST_ITERATIONS = 16
_CHECK_IN_ITERATIONS = 10
_WATCHED_SPACING = 50
_PATIENCE = 8
"""The search ends if the gap has not fallen by a tenth since this many times fewer iterations."""


@dataclass(frozen=True)
class Task:
    """`mean` is improved in place, so that a large game needs no copy of it."""

    game: RangeGame
    tree: PublicTree
    mean: Floats32
    pinned: Indices
    """The cells of `mean` that a lock fixes."""
    goal: float
    watched: bool
    checked: list[float] = field(default_factory=list)
    """The checker's bounds so far."""


def discounts(iterations: range, alpha: float = 1.5, beta: float = 0, gamma: float = 3) -> Floats32:
    """Return what each iteration keeps of positive and negative regrets and of the mean."""
    done = np.array(iterations, np.float64)
    kept = [1 / (1 + np.maximum(done, 1) ** -power) for power in (alpha, beta)]
    return np.column_stack([*kept, (done / (done + 1)) ** gamma]).astype(np.float32)


def range_dcfr(task: Task, rng: np.random.Generator) -> Iterator[None]:
    """Yield when the mean should pass, and now and then if the search is watched."""
    from regretless.games._nash.methods.ranges.iteration import Iteration

    run = Iteration(task.game, task.tree, task.mean, task.pinned)
    count, step, shown, least, improved = 0, _FIRST_ITERATIONS, 0, math.inf, 0
    while count <= _PATIENCE * max(improved, 128):
        run.learn(discounts(range(count, count := count + step)))
        gap = 0.0 if task.pinned.size else run.gap()
        if gap <= task.goal or (task.watched and count >= 2 * shown + _WATCHED_SPACING):
            yield
            gap, shown = task.checked[-1], count
        if gap < 0.9 * least:
            least, improved = gap, count
        # The gap falls no faster than the square of the iterations, so this stops a little short.
        wanted = count * (math.sqrt(min(gap / task.goal, 4) if task.goal else 4) - 1)
        step = int(max(wanted, 2, count / 32, 2 * _CHECK_IN_ITERATIONS * (shown == count)))


METHODS: tuple[Proposer[Task, None], ...] = (
    Method(
        name="range_dcfr",
        question="nash",
        run=range_dcfr,
        source="Brown and Sandholm 2019",
        accepts="range games, and built-in Leduc poker and liar's dice",
        certifies="total regret",
    ),
)
