"""Repeat a simulation on any executor, under the driver's limits, and average the runs."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import Clock, running
from regretless._core.question import Listing, Method, Proposer
from regretless._core.result import Result, Solution
from regretless._core.run import Interrupted, Progress, Verdict, drive
from regretless._numerics.arrays import Floats
from regretless._numerics.parallel import ordered_map

T = TypeVar("T")
S = TypeVar("S", bound=Solution)

CONFIDENCE = 0.95


@dataclass(frozen=True)
class RunsDone(Progress):
    """Progress that also says how many runs are finished."""

    runs: int = 0


def repeat(
    listing: Listing,
    run: Callable[[int], T],
    summarize: Callable[[list[T]], S],
    certificate: Certificate,
    *,
    runs: int,
    per_job: int = 1,
    time_limit: float | None = None,
    executor: Executor | None = None,
    progress: Callable[[RunsDone], None] | None = None,
) -> Result[S]:
    """Call `run` on 0, 1, ... and summarise the runs that a limit allows, which may be none.

    A run must take all its luck from its number, so that the split into jobs changes nothing.
    """
    finished: list[T] = []

    def run_all(*_: object) -> Iterator[None]:
        size = per_job if executor else 1
        jobs = (range(first, min(first + size, runs)) for first in range(0, runs, size))
        job = partial(_job, run, time_limit if executor else None)
        with closing(ordered_map(job, jobs, executor)) as outcomes:
            for outcome in outcomes:
                finished.extend(outcome)
        yield

    def judge(_: None) -> Verdict[S]:
        return Verdict(summarize(finished), certificate, len(finished) == runs, 0.0)

    def report(now: Progress) -> None:
        if progress is not None:
            progress(RunsDone(now.method, now.seconds, now.bound, runs=len(finished)))

    methods: list[Proposer[None, None]] = [Method(run=run_all, **vars(listing))]
    try:
        result = drive(
            listing.question,
            None,
            methods,
            judge,
            start=lambda: None,
            time_limit=time_limit,
            progress=report,
        )
    except Interrupted as stop:
        raise Interrupted(replace(stop.result, method=listing.name)) from None
    return replace(result, method=listing.name)


def _job(run: Callable[[int], T], seconds: float | None, numbers: range) -> list[T]:
    """A job under way on an executor cannot be cancelled, so it has to stop by itself."""
    if seconds is None:
        return list(map(run, numbers))
    with running(Clock(time.perf_counter() + seconds, lambda: None)):
        return list(map(run, numbers))


def student(
    values: Floats, unaveraged: Floats | float = 0.0, confidence: float = CONFIDENCE
) -> tuple[Floats, Floats]:
    """Return the mean over the first axis, leaving out NaN, and Student's intervals as pairs.

    `unaveraged` is the error that more runs cannot remove, in units of the variance between runs.
    With one run, the ends are NaN.
    """
    from scipy.special import stdtrit

    count = (~np.isnan(values)).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=0) / count
        variance = np.nansum((values - mean) ** 2, axis=0) / (count - 1)
        error = np.sqrt(variance * (1 / count + unaveraged))
        radius = stdtrit(count - 1, (1 + confidence) / 2) * error
    # A log in which no run met a click does not show that there are none.
    radius = np.where((variance == 0) & (unaveraged > 0), np.nan, radius)
    return mean, np.stack([mean - radius, mean + radius], axis=-1)


def interval_data(ends: Floats | tuple[float, float]) -> list[float] | None:
    """Write an interval for JSON: a pair, or null where there is none."""
    return list(map(float, ends)) if np.isfinite(ends).all() else None
