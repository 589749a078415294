"""`--jobs N`: worker processes that never outlive the command."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from regretless._cli.jobs_cluster import cluster
from regretless._cli.jobs_flags import require_workers
from regretless._core.errors import InputError

T = TypeVar("T")

_GRACE_SECONDS = 0.05
_PATIENCE_SECONDS = 2.0


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Executor | None]:
    """Give an executor, or None for one job. On leaving, work under way is abandoned."""
    require_workers(jobs, scheduler)
    if scheduler is not None:
        with cluster(scheduler.strip()) as executor:
            yield executor
        return
    if jobs == 1:
        yield None
        return
    others = set(multiprocessing.active_children())
    # A fork could copy a lock held by a thread of the table reader or the progress bar.
    pool = _Pool(jobs, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool
    except BrokenExecutor:
        raise InputError("A worker process died, perhaps short of memory. Lower --jobs.") from None
    finally:
        closing = threading.Thread(target=lambda: pool.shutdown(cancel_futures=True), daemon=True)
        closing.start()
        closing.join(_GRACE_SECONDS)
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        closing.join(_PATIENCE_SECONDS)


class _Pool(ProcessPoolExecutor):
    def submit(self, call: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Workers start here and inherit the mask, so Ctrl-C cannot hit one that is loading."""
        if not hasattr(signal, "pthread_sigmask"):
            return super().submit(call, *args, **kwargs)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().submit(call, *args, **kwargs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
