"""Drive the sweeps over a range game, on threads where its boards are worth sharing out."""

import numpy as np

from regretless._numerics.arrays import Floats, Floats32, Indices, aligned
from regretless._numerics.jit import Native
from regretless._numerics.lanes import LANES
from regretless._numerics.parallel import cores
from regretless._numerics.team import together
from regretless.games._nash.methods.ranges.layout import plan
from regretless.games._nash.methods.ranges.sweeps import (
    LEARN,
    MEASURE,
    RESPOND,
    Memory,
    Scratch,
    Team,
    work,
)
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.public import PublicTree

_CELLS_PER_CALL = 10_000_000
_SHORT_RUN, _BLOCK, _MOST_DOUBLES = 1000, 100, 10_000_000
_JOBS_PER_THREAD = 3
_NOWHERE = np.zeros(0, np.int64)
_NO_RULE = np.zeros((1, 3), np.float32)

_WORK = Native(work, inline=True)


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
        self._layout, rows, self._scale = plan(game, tree)
        self._memory = Memory(aligned(mean.size) if learns else mean, mean)
        self._memory.regrets[pinned] = mean[pinned]
        stride, jobs = self._layout.stride, self._layout.cuts.size - 1
        ranges = np.zeros((2, stride), np.float32)
        for row, weights in zip(ranges, tree.ranges, strict=True):
            row[: weights.size] = weights
        openings = aligned(jobs * self._layout.opening.size * stride).reshape(jobs, -1)
        self._team = Team(openings, ranges, pinned, mean[pinned])
        columns = (stride + 1) * LANES
        sizes = rows * stride, columns, columns, (len(tree.deck) + 2) * LANES
        threads = max(min(cores(), (jobs - 2) // _JOBS_PER_THREAD), 1)
        self._scratches = [Scratch(*map(aligned, sizes)) for _ in range(threads)]
        self._count = 0
        self._past: Floats | None = None
        self._jobs_per_call = 1 + _CELLS_PER_CALL * jobs // (mean.size + 1000)
        self._work = _WORK.call

    def learn(self, rules: Floats32) -> None:
        """Give both players a turn for each rule.

        In a long run, one iteration's part in the mean is lost to rounding. So if there is room,
        blocks of them are added up apart, and folded into a mean in double precision.
        """
        mean, self._count = self._memory.mean, self._count + len(rules)
        if self._count <= _SHORT_RUN or mean.size > _MOST_DOUBLES:
            return self._learn(rules)
        past = self._past = mean.astype(np.float64) if self._past is None else self._past
        try:
            for first in range(0, len(rules), _BLOCK):
                block = rules[first : first + _BLOCK].copy()
                fade, block[0, 2] = block[:, 2].prod(dtype=np.float64), 0
                self._learn(block)
                past *= fade
                past += mean
        finally:
            mean[:] = past

    def _learn(self, rules: Floats32) -> None:
        try:
            self._turns(np.repeat(rules, 2, axis=0), 0, LEARN)
        finally:
            self._memory.mean[self._team.pinned] = self._team.pins

    def gap(self) -> float:
        """Estimate the mean's total regret, were nothing pinned."""
        self._turns(_NO_RULE.repeat(2, axis=0), 0, MEASURE)
        ranges = self._team.ranges.ravel()
        return float(ranges @ self._team.openings[-1, : ranges.size].astype(float)) * self._scale

    def respond(self, player: int) -> None:
        """Replace a player's part of the mean by a best response to the other's."""
        self._turns(_NO_RULE, player, RESPOND)

    def _turns(self, rules: Floats32, player: int, mode: int) -> None:
        def serve(thread: int, counters: Indices, ticket: int) -> int:
            parts = self._layout, self._memory, self._scratches[thread], self._team, rules
            return int(self._work(*parts, player, mode, self._jobs_per_call, counters, ticket))

        together(len(self._scratches), serve)
