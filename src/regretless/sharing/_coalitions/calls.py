"""Call a game's function on an executor, in jobs that are worth their overhead."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial

from regretless._numerics.parallel import ordered_map

Evaluator = Callable[[list[int]], list[float]]

_JOB_SECONDS = 0.2
"""A cluster spends milliseconds on a task, and a limit cannot stop one that has started."""
_LEAST_JOBS = 4
_MOST_PER_JOB = 4096


class Calls:
    """Sizes each job by the time that calls have taken so far. No value depends on the sizes.

    A gain is what a coalition has beyond the `baseline` that `of_nobody` gives on first use.
    """

    def __init__(self, evaluate: Evaluator, of_nobody: Callable[[], float]) -> None:
        self._evaluate, self._count, self._seconds = evaluate, 0, 0.0
        self._of_nobody = of_nobody
        self.baseline: float | None = None

    def _net(self, values: list[float]) -> list[float]:
        if self.baseline is None:
            self.baseline = self._of_nobody()
        return [value - self.baseline for value in values]

    def gain(self, mask: int) -> float:
        """Return one coalition's gain."""
        return self._net(self._evaluate([mask]))[0]

    def gains(self, masks: Sequence[int], executor: Executor | None) -> Iterator[list[float]]:
        """Yield the coalitions' gains in order, some at a time."""
        if executor is None:
            singly = ordered_map(self._evaluate, ([int(mask)] for mask in masks), None)
            yield from map(self._net, singly)
            return
        for gains, seconds in ordered_map(
            partial(_timed, self._evaluate), self._jobs(masks), executor
        ):
            self._count, self._seconds = self._count + len(gains), self._seconds + seconds
            yield self._net(gains)

    def _jobs(self, masks: Sequence[int]) -> Iterator[list[int]]:
        first, most = 0, min(-(-len(masks) // _LEAST_JOBS), _MOST_PER_JOB)
        while first < len(masks):
            size = min(max(int(_JOB_SECONDS * self._count / (self._seconds or 1e-9)), 1), most)
            yield list(map(int, masks[first : first + size]))
            first += size


def _timed(evaluate: Evaluator, masks: list[int]) -> tuple[list[float], float]:
    started = time.perf_counter()
    return evaluate(masks), time.perf_counter() - started
