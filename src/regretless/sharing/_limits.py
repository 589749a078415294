"""OLD PATH: use `_core.clock`, `Run` and the audit."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from regretless._core.certificate import Audit, Certificate
from regretless._core.clock import Clock, OutOfTime, running, time_left
from regretless._core.errors import non_negative
from regretless._io.answers import OUT_OF_TIME

__all__ = ["OUT_OF_TIME", "in_time", "time_left", "within"]


def within(time_limit: float | None) -> AbstractContextManager[None]:
    """Make checkpoints obey this many seconds from now."""
    limit = non_negative("time_limit", time_limit)
    return running(
        Clock(time.perf_counter() + (math.inf if limit is None else limit), lambda: None)
    )


def in_time(audit: Callable[[], Audit], time_limit: float | None) -> Audit:
    """Run an audit that says nothing unless it finishes."""
    try:
        with within(time_limit):
            return audit()
    except OutOfTime:
        return Audit(Certificate("an unfinished audit", None, "none"), False, (OUT_OF_TIME,))
