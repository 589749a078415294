"""How long-running code lets a `Run` stop it.

A `Run` installs a `Clock` for the duration of a solve. Code at any depth calls `checkpoint`
at least every few hundredths of a second, and hands calls that cannot do so to `wait_for`.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.02
_WORKER = "regretless-worker"


class OutOfTime(Exception):
    """The time limit has passed. A `Run` catches this; users never see it."""


@dataclass(frozen=True)
class Clock:
    """A deadline on `time.perf_counter`, and what to call at every checkpoint before it."""

    deadline: float
    tick: Callable[[], None]


_current: ContextVar[Clock | None] = ContextVar("clock", default=None)


@contextmanager
def running(clock: Clock | None) -> Iterator[None]:
    """Make `clock` the one that checkpoints obey. None lifts the limit."""
    token = _current.set(clock)
    try:
        yield
    finally:
        _current.reset(token)


def within(seconds: float | None) -> AbstractContextManager[None]:
    """Make checkpoints obey a limit of this many seconds from now, in place of any other."""
    deadline = math.inf if seconds is None else time.perf_counter() + seconds
    return running(Clock(deadline, lambda: None))


def seconds_left() -> float | None:
    """Return what remains of the limit in force, to hand on to another question or process."""
    clock = _current.get()
    if clock is None or clock.deadline == math.inf:
        return None
    return max(clock.deadline - time.perf_counter(), 0.0)


def time_left() -> bool:
    """For a search that has something to return at every step, and so need not be abandoned."""
    try:
        checkpoint()
    except OutOfTime:
        return False
    return True


def without_reports() -> AbstractContextManager[None]:
    """Keep the deadline but not the progress callback, which belongs to the calling thread."""
    clock = _current.get()
    return running(clock and Clock(clock.deadline, lambda: None))


def checkpoint() -> None:
    """Raise `OutOfTime` if the limit has passed, and give the progress callback its turn."""
    clock = _current.get()
    if clock is not None:
        if time.perf_counter() >= clock.deadline:
            raise OutOfTime
        clock.tick()


def now_and_then(steps: Iterable[object], pause: float = 0.1) -> Iterator[None]:
    """Take all the steps. Yield after the last, and so seldom that checks take a ninth at most."""
    due = time.perf_counter() + pause
    for _ in steps:
        if (now := time.perf_counter()) > due:
            yield
            checked = time.perf_counter()
            due = checked + max(pause, 8 * (checked - now))
    yield


def wait_for(call: Callable[[], T]) -> T:
    """Run a call that has no checkpoints in a thread, so that a limit or Ctrl-C ends the wait.

    An abandoned call runs on to its end. The thread is no daemon, because stopping native code
    while the interpreter shuts down can crash the process.
    """
    values: list[T] = []
    errors: list[BaseException] = []
    done = threading.Event()

    def work() -> None:
        try:
            values.append(call())
        except BaseException as error:
            errors.append(error)
        finally:
            done.set()

    checkpoint()
    threading.Thread(target=work, name=_WORKER, daemon=False).start()
    while not done.wait(POLL_SECONDS):
        checkpoint()
    if errors:
        raise errors[0]
    return values[0]


def has_abandoned_work() -> bool:
    """Whether a call given up by `wait_for` is still running."""
    return any(thread.name == _WORKER for thread in threading.enumerate())
