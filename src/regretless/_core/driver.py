"""The one loop that runs methods, has their proposals judged, and decides when to stop."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar, Union

from regretless._core.catalogue import Method
from regretless._core.certificate import Certificate
from regretless._core.clock import Clock, OutOfTime, checkpoint, running
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result, Solution, Status

if TYPE_CHECKING:
    from numpy.random import Generator

P = TypeVar("P")
C = TypeVar("C")
S = TypeVar("S", bound=Solution)

Seed = Union[int, "Generator", None]

_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Progress:
    """What a `progress` callback is told, about ten times a second.

    Attributes
    ----------
    method
        The method now running.
    seconds
        Time since the start.
    bound
        The checker's bound for the best answer so far, or None before the first.
    """

    method: str
    seconds: float
    bound: float | None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a solve. `result` holds the best answer so far, with its true bound."""

    def __init__(self, result: Result[Solution]) -> None:
        super().__init__("stopped early; the best answer so far is in .result")
        self.result = result


@dataclass(frozen=True)
class Verdict(Generic[S]):
    """A checker's judgement of one proposal."""

    solution: S
    certificate: Certificate
    passed: bool
    shortfall: float
    """Orders proposals that did not pass; lower is better."""
    final: bool = False
    """Further search is pointless: only rounding is left, or no more would fit in memory."""


class _Search(Generic[S]):
    """The best verdict so far, and the reports made about it."""

    def __init__(self, progress: Callable[[Progress], None] | None) -> None:
        self.best: tuple[Verdict[S], str] | None = None
        self.method = "start"
        self.history: list[tuple[float, float, str]] = []
        self.started = self._reported = time.perf_counter()
        self._progress = progress

    def offer(self, verdict: Verdict[S], method: str) -> tuple[Verdict[S], str]:
        if self.best is None or verdict.passed or verdict.shortfall < self.best[0].shortfall:
            self.best = verdict, method
            if (bound := verdict.certificate.bound) is not None:
                self.history.append((time.perf_counter() - self.started, bound, method))
        return self.best

    def tick(self) -> None:
        now = time.perf_counter()
        if self._progress is not None and now - self._reported >= _REPORT_SECONDS:
            self._reported = now
            bound = None if self.best is None else self.best[0].certificate.bound
            self._progress(Progress(self.method, now - self.started, bound))


def drive(
    question: str,
    problem: P,
    methods: Iterable[Method[P, C]],
    judge: Callable[[C], Verdict[S]],
    *,
    start: Callable[[], C],
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    rng: Seed = 0,
) -> Result[S]:
    """Try each method in turn until the checker passes a proposal or a limit is reached.

    A method that stalls simply stops yielding. `start` makes a proposal that costs no search,
    so that a limit always has an answer to return.
    """
    limit = non_negative("time_limit", time_limit)
    generator = seeded(rng)
    search: _Search[S] = _Search(progress)
    deadline = math.inf if limit is None else search.started + limit

    def explore() -> None:
        for method in methods:
            search.method = method.name
            checkpoint()
            for proposal in method.propose(problem, generator):
                verdict = judge(proposal)
                search.offer(verdict, method.name)
                if verdict.passed or verdict.final:
                    return
                checkpoint()

    def finish() -> Result[S]:
        best = search.best
        if best is None or not best[0].passed:
            best = search.offer(judge(start()), "start")
        verdict, method = best
        seconds = time.perf_counter() - search.started
        status: Status = "solved" if verdict.passed else "limit"
        history = tuple(search.history)
        return Result(
            question, verdict.solution, verdict.certificate, status, method, seconds, history
        )

    try:
        with running(Clock(deadline, search.tick)):
            explore()
    except OutOfTime:
        pass
    except KeyboardInterrupt:
        raise Interrupted(finish()) from None
    return finish()


def seeded(rng: Seed) -> "Generator":
    """Turn a user's `rng` argument into a generator."""
    from numpy.random import default_rng

    try:
        return default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"The seed must be a whole number that is 0 or more, or a Generator, not {rng!r}."
        ) from None
