"""One asking of a question: its time limit, Ctrl-C, progress, seed, status and `Result`."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Union

from regretless._core.certificate import Certificate
from regretless._core.clock import Clock, OutOfTime, checkpoint, running
from regretless._core.errors import InputError, non_negative
from regretless._core.question import Proposer
from regretless._core.result import Result, Solution, Status

if TYPE_CHECKING:
    from numpy.random import Generator

P = TypeVar("P")
C = TypeVar("C")
S = TypeVar("S", bound=Solution)

Seed = Union[int, "Generator", None]

_REPORT_SECONDS = 0.1
_EARLY_SHARE = 0.1
_CTRL_C, _TIME_LIMIT = "Ctrl-C", "the time limit"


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
    done, total
        For work that comes in known pieces, such as runs: how many are finished, of how many.
    """

    method: str
    seconds: float
    bound: float | None
    done: int = 0
    total: int | None = None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a solve. `result` holds the best answer so far, with its true bound."""

    def __init__(self, result: Result[Any]) -> None:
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


class Run:
    """Starts the clock. Only `result` makes a `Result`.

    A formula calls `result` at once, sampling works inside `spending` first, and methods that
    propose candidates go through `search`. `problem` is kept only for a view that draws it, and
    `notes` say how the input was read.
    """

    def __init__(
        self,
        question: str,
        method: str = "start",
        *,
        time_limit: float | None = None,
        progress: Callable[[Progress], None] | None = None,
        problem: object = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.question, self.method, self.problem, self.notes = question, method, problem, notes
        self.stopped_by: str | None = None
        self.done = 0
        self.total: int | None = None
        self._limit, self._progress = non_negative("time_limit", time_limit), progress
        self._history: list[tuple[float, float, str]] = []
        self._started = self._reported = time.perf_counter()

    @property
    def seconds(self) -> float:
        """The time since the start."""
        return time.perf_counter() - self._started

    def left(self) -> float | None:
        """Return the seconds that remain, if there is a limit."""
        return None if self._limit is None else max(self._limit - self.seconds, 0.0)

    def tick(self) -> None:
        """Give the progress callback its turn, if that is due."""
        if self._progress and (now := time.perf_counter()) - self._reported >= _REPORT_SECONDS:
            self._reported = now
            bound = self._history[-1][1] if self._history else None
            self._progress(Progress(self.method, self.seconds, bound, self.done, self.total))

    @contextmanager
    def spending(self, share: float = 1.0) -> Iterator[None]:
        """Run a block until it ends, this share of the time has gone, or Ctrl-C is pressed."""
        seconds = math.inf if self._limit is None else share * self._limit
        deadline = -math.inf if self.stopped_by == _CTRL_C else self._started + seconds
        try:
            with running(Clock(deadline, self.tick)):
                yield
        except OutOfTime:
            self.stopped_by = self.stopped_by or _TIME_LIMIT
        except KeyboardInterrupt:
            self.stopped_by = _CTRL_C

    def risk(self, risk: float, stops: int, *, early: bool) -> float:
        """Share out a chance of error, since the samples may sway where a limit strikes.

        `stops` counts the earlier points at which an answer could have been returned.
        """
        if early:
            return _EARLY_SHARE * risk / max(stops, 1)
        return risk if self._limit is None else (1 - _EARLY_SHARE) * risk

    def search(
        self,
        task: P,
        methods: Iterable[Proposer[P, C]],
        judge: Callable[[C], Verdict[S]],
        *,
        start: Callable[[], C],
        rng: Seed = 0,
        share: float = 1.0,
        in_place: bool = False,
    ) -> Verdict[S]:
        """Try each method in turn until the checker passes a proposal, and return the best.

        `start` makes a proposal that costs no search, so that a limit always has an answer.
        A `share` of the time below 1 leaves the rest for judging that. If methods improve one
        answer `in_place`, only the latest verdict holds, and `start` gives it as it stands.
        """
        generator, best = seeded(rng), list[tuple[Verdict[S], str]]()

        def offer(verdict: Verdict[S]) -> None:
            if not best or in_place or verdict.passed or verdict.shortfall < best[0][0].shortfall:
                best[:] = [(verdict, self.method)]
                if (bound := verdict.certificate.bound) is not None:
                    self._history.append((self.seconds, bound, self.method))

        def proposals() -> Iterator[C]:
            for method in methods:
                self.method = method.name
                checkpoint()
                yield from method.run(task, generator)

        with self.spending(share):
            for proposal in proposals():
                offer(verdict := judge(proposal))
                if verdict.passed or verdict.final:
                    break
                checkpoint()
        if not (best and (best[0][0].passed or (in_place and best[0][0].final))):
            self.method = self.method if in_place else "start"
            offer(judge(start()))
        verdict, self.method = best[0]
        return verdict

    def conclude(self, verdict: Verdict[S], status: Status = "solved") -> Result[S]:
        """Return the result of a search. It has `status` if the verdict passed."""
        status = status if verdict.passed else "limit"
        return self.result(verdict.solution, verdict.certificate, status)

    def result(
        self, solution: S, certificate: Certificate, status: Status | None = None
    ) -> Result[S]:
        """Return the result, or after Ctrl-C raise it. By default work cut short is a limit."""
        late = _TIME_LIMIT if self.left() == 0 else None
        result = Result(
            self.question,
            solution,
            certificate,
            status or ("limit" if self.stopped_by else "solved"),
            self.method,
            self.seconds,
            tuple(self.notes),
            tuple(self._history),
            self.stopped_by or late,
            self.problem,
        )
        if self.stopped_by == _CTRL_C:
            raise Interrupted(result)
        return result


def seeded(rng: Seed) -> "Generator":
    """Turn a user's `rng` argument into a generator."""
    from numpy.random import default_rng

    try:
        return default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"The seed must be a whole number that is 0 or more, or a Generator, not {rng!r}."
        ) from None
