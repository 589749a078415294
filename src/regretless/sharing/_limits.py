"""Time limits for work that has no candidates for the driver to choose among."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.clock import Clock, OutOfTime, checkpoint, running
from regretless._core.errors import non_negative

OUT_OF_TIME = Finding("The time limit passed before the answer was shown to be right or wrong.")


def within(time_limit: float | None) -> AbstractContextManager[None]:
    """Make checkpoints obey this many seconds from now."""
    limit = non_negative("time_limit", time_limit)
    return running(
        Clock(time.perf_counter() + (math.inf if limit is None else limit), lambda: None)
    )


def time_left() -> bool:
    """For a search that has something to return at every step, and so need not be abandoned."""
    try:
        checkpoint()
    except OutOfTime:
        return False
    return True


def in_time(audit: Callable[[], Audit], time_limit: float | None) -> Audit:
    """Run an audit that says nothing unless it finishes."""
    try:
        with within(time_limit):
            return audit()
    except OutOfTime:
        return Audit(Certificate("an unfinished audit", None, "none"), False, (OUT_OF_TIME,))
