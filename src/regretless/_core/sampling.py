"""OLD PATH: use `Run`."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from regretless._core.certificate import Certificate
from regretless._core.clock import Clock, OutOfTime, running
from regretless._core.errors import non_negative
from regretless._core.result import Result, Solution
from regretless._core.run import Interrupted, Progress

S = TypeVar("S", bound=Solution)

_EARLY_SHARE = 0.1
_REPORT_SECONDS = 0.1


class Budget:
    """The clock of one question. `finished` stays true only if no work was cut short."""

    def __init__(
        self,
        question: str,
        method: str,
        time_limit: float | None,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self._names, self._progress = (question, method), progress
        self._limit = non_negative("time_limit", time_limit)
        self._started = self._reported = time.perf_counter()
        self._interrupted = False
        self.finished = True

    def left(self) -> float | None:
        """Return the seconds that remain, if there is a limit."""
        used = time.perf_counter() - self._started
        return None if self._limit is None else max(self._limit - used, 0.0)

    def tick(self) -> None:
        """Give the progress callback its turn, if that is due."""
        if self._progress and (now := time.perf_counter()) - self._reported >= _REPORT_SECONDS:
            self._reported = now
            self._progress(Progress(self._names[1], now - self._started, None))

    @contextmanager
    def spending(self, share: float = 1.0) -> Iterator[None]:
        """Run a block until it ends, this share of the time has gone, or Ctrl-C is pressed."""
        seconds = math.inf if self._limit is None else share * self._limit
        deadline = -math.inf if self._interrupted else self._started + seconds
        try:
            with running(Clock(deadline, self.tick)):
                yield
        except OutOfTime:
            self.finished = False
        except KeyboardInterrupt:
            self.finished, self._interrupted = False, True

    def risk(self, risk: float, stops: int, *, early: bool) -> float:
        """Share out the chance of error, since the samples may sway where a limit strikes.

        `stops` counts the earlier points at which an answer could have been returned.
        """
        if early:
            return _EARLY_SHARE * risk / max(stops, 1)
        return risk if self._limit is None else (1 - _EARLY_SHARE) * risk

    def result(self, solution: S, certificate: Certificate) -> Result[S]:
        """Return the result, or after Ctrl-C raise it."""
        question, method = self._names
        seconds = time.perf_counter() - self._started
        if self.finished:
            return Result(question, solution, certificate, "solved", method, seconds)
        result = Result(question, solution, certificate, "limit", method, seconds)
        if self._interrupted:
            raise Interrupted(result)
        return result
