"""Map over batch work in this process, on any executor or in threads, with the same results."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextvars import copy_context
from functools import partial
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from regretless._core.clock import POLL_SECONDS, checkpoint, without_reports
from regretless._core.errors import InputError

if TYPE_CHECKING:  # It loads `logging`, which a small solve should not wait for.
    from concurrent.futures import Executor, Future

T = TypeVar("T")
R = TypeVar("R")

IN_FLIGHT = 256

_WORK_PER_THREAD = 200_000


def ordered_map(
    call: Callable[[T], R],
    items: Iterable[T],
    executor: "Executor | None",
    ahead: int = IN_FLIGHT,
    failed: Callable[[Exception], R] | None = None,
) -> Generator[R, None, None]:
    """Yield results in order, with at most `ahead` calls under way. Stopping cancels the rest.

    `failed` makes a result of an error that the executor reports, such as a lost worker.
    """
    if executor is None:
        for item in items:
            checkpoint()
            yield call(item)
        return
    if not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r:.60}.")
    submit = _submitter(executor)
    futures: deque[Future[R]] = deque()
    try:
        for item in items:
            futures.append(submit(call, item))
            if len(futures) >= ahead:
                yield _first(futures, failed)
        while futures:
            yield _first(futures, failed)
    finally:
        for future in futures:
            future.cancel()


def _submitter(executor: "Executor") -> "Callable[..., Future[Any]]":
    dask = sys.modules.get("distributed.cfexecutor")
    if dask is None or not isinstance(executor, dask.ClientExecutor):
        return executor.submit
    # Dask would run equal calls only once, random or not, and search an item for tasks and keys.
    return lambda call, item: executor.submit(partial(call, item), pure=False)


def _first(futures: "deque[Future[R]]", failed: Callable[[Exception], R] | None) -> R:
    while True:
        checkpoint()
        try:
            error = futures[0].exception(POLL_SECONDS)
        except TimeoutError:
            continue
        future = futures.popleft()
        return failed(error) if failed and isinstance(error, Exception) else future.result()


def cores() -> int:
    """Return how many threads may run: the cores allowed to us, or OMP_NUM_THREADS if fewer."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(allowed or 1, int(wanted) if wanted.isdecimal() else 1 << 30))


def in_threads(call: Callable[[T], R], items: Iterable[T], worthwhile: bool = True) -> list[R]:
    """Map in order. Each call should be brief, since Ctrl-C waits for those under way."""
    items = list(items)
    if not worthwhile or (workers := min(cores(), len(items))) < 2:
        return list(map(call, items))
    results: dict[int, R] = {}
    waiting = iter(range(len(items)))

    def step(_: int) -> bool:
        if (at := next(waiting, None)) is not None:
            results[at] = call(items[at])
        return at is not None

    side_by_side(workers, step)
    return [results[at] for at in range(len(items))]


def in_shares(call: Callable[[int, int], R], count: int, work: int) -> list[R]:
    """Call `call(first, last)` on parts of a range, one to a thread if `work` is enough for it."""
    if work < 2 * _WORK_PER_THREAD:
        return [call(0, count)]
    parts = min(cores(), int(work) // _WORK_PER_THREAD)
    return in_threads(lambda k: call(count * k // parts, count * (k + 1) // parts), range(parts))


def side_by_side(threads: int, step: Callable[[int], bool]) -> None:
    """Repeat `step(thread)` in each thread while it returns True and none has raised an error.

    The caller is thread 0.
    """
    errors: list[BaseException] = []

    def serve(thread: int) -> None:
        try:
            while not errors and step(thread):
                pass
        except BaseException as error:
            errors.append(error)

    with without_reports():
        helpers = [Thread(target=copy_context().run, args=(serve, n)) for n in range(1, threads)]
        for helper in helpers:
            helper.start()
    serve(0)
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
