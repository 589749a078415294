"""Map over batch work in this process or on any executor, with the same results."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from typing import TypeVar

from regretless._core.clock import POLL_SECONDS, checkpoint
from regretless._core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_IN_FLIGHT = 256


def ordered_map(
    call: Callable[[T], R], items: Iterable[T], executor: Executor | None, ahead: int = _IN_FLIGHT
) -> Generator[R, None, None]:
    """Yield results in order, with at most `ahead` calls under way. Stopping cancels the rest."""
    if executor is None:
        for item in items:
            checkpoint()
            yield call(item)
        return
    if not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r:.60}.")
    futures: deque[Future[R]] = deque()
    try:
        for item in items:
            futures.append(executor.submit(call, item))
            if len(futures) >= ahead:
                yield _first(futures)
        while futures:
            yield _first(futures)
    finally:
        for future in futures:
            future.cancel()


def _first(futures: deque[Future[R]]) -> R:
    while True:
        checkpoint()
        try:
            futures[0].exception(POLL_SECONDS)
        except TimeoutError:
            continue
        return futures.popleft().result()
