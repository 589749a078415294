"""Drive the sweeps over a range game, on threads where its boards are worth sharing out."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless._numerics.arrays import Floats32, Indices, aligned
from regretless._numerics.jit import specialised
from regretless._numerics.lanes import LANES
from regretless._numerics.parallel import cores
from regretless.games._nash.methods.ranges.layout import plan
from regretless.games._nash.methods.ranges.sweeps import (
    LEARN,
    MEASURE,
    RESPOND,
    Memory,
    Scratch,
    sweep,
)
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.public import PublicTree

_CELLS_PER_CALL = 10_000_000
_NOWHERE = np.zeros(0, np.int64)
_NO_RULE = np.zeros((1, 3), np.float32)

_compiled: list[Callable[..., None]] = []


class Iteration:
    """Improves `mean` in place. The numbers do not depend on how many threads there are.

    The cells at `pinned` keep the weights that `mean` has there at the start.
    """

    def __init__(
        self,
        game: RangeGame,
        tree: PublicTree,
        mean: Floats32,
        pinned: Indices = _NOWHERE,
        *,
        learns: bool = True,
    ) -> None:
        self._plan = plan(game, tree)
        self._pinned, self._pins = pinned, mean[pinned]
        self._memory = Memory(aligned(mean.size) if learns else mean, mean)
        stride, cuts = self._plan.layout.stride, self._plan.cuts
        self._ranges = np.zeros((2, stride), np.float32)
        for row, weights in zip(self._ranges, tree.weights, strict=True):
            row[: weights.size] = weights / weights.max()
        self._tasks = len(cuts) - 1 if len(cuts) > 2 else 0
        rows = aligned((1 + self._tasks) * self._plan.rows * stride).reshape(1 + self._tasks, -1)
        sizes = (stride + 1) * LANES, (stride + 1) * LANES, (len(tree.deck) + 2) * LANES
        self._scratches = [Scratch(own, *map(aligned, sizes)) for own in rows]
        self._shared = rows.reshape(len(rows), -1, stride)[:, : self._plan.opening.size]
        self._helpers = min(cores(), self._tasks) - 1
        self._pool = ThreadPoolExecutor(max(self._helpers, 1))
        if not _compiled:
            types = self._plan.layout, self._memory, self._scratches[0], self._ranges, _NO_RULE
            _compiled.append(wait_for(lambda: specialised(sweep, (*types, 0, 0, 0, 0), nogil=True)))
        self._pin()

    def learn(self, rules: Floats32) -> None:
        """Give both players a turn for each rule."""
        turns = np.repeat(rules, 2, axis=0)
        many = (
            1
            if self._tasks or self._pinned.size
            else 1 + _CELLS_PER_CALL // (1000 + self._memory.mean.size)
        )
        for at in range(0, len(turns), many):
            try:
                self._turn(turns[at : at + many], at % 2, LEARN)
            finally:
                self._pin()

    def gap(self) -> float:
        """Estimate the mean's total regret, were nothing pinned."""
        return self._best(0, MEASURE) + self._best(1, MEASURE)

    def respond(self, player: int) -> None:
        """Replace a player's part of the mean by a best response to the other's."""
        self._best(player, RESPOND)

    def _best(self, player: int, mode: int) -> float:
        self._turn(_NO_RULE, player, mode)
        worths = self._shared[0, player].astype(np.float64)
        return float(self._ranges[player] @ worths) * self._plan.scale

    def _pin(self) -> None:
        if self._pinned.size:
            self._memory.regrets[self._pinned] = self._memory.mean[self._pinned] = self._pins

    def _turn(self, rules: Floats32, player: int, mode: int) -> None:
        layout, cuts, (main, *others) = self._plan.layout, self._plan.cuts, self._scratches

        def take(scratch: Scratch, first: int, end: int) -> None:
            _compiled[0](
                layout, self._memory, scratch, self._ranges, rules, player, mode, first, end
            )

        checkpoint()
        if not self._tasks:
            return take(main, 0, len(layout.steps))
        take(main, 0, 1)

        def work(tasks: Iterator[int]) -> None:
            for task in tasks:
                self._shared[task + 1] = self._shared[0]
                take(others[task], cuts[task], cuts[task + 1])
                checkpoint()  # Only the calling thread has a clock.

        tasks = iter(range(self._tasks))
        helpers = [self._pool.submit(work, tasks) for _ in range(self._helpers)]
        try:
            work(tasks)
        finally:
            list(tasks)
            wait(helpers)
        earned = self._shared[1:].sum(axis=0)
        np.copyto(self._shared[0], earned, where=self._plan.opening[:, None] == player)
        return take(main, cuts[-1], cuts[-1] + 1)
