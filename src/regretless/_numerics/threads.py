"""Run compiled kernels side by side. They release the interpreter's lock."""

import os
from collections.abc import Callable, Iterable
from contextvars import copy_context
from typing import TypeVar

from regretless._core.clock import without_reports

T = TypeVar("T")
R = TypeVar("R")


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
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers) as pool:
        with without_reports():
            futures = [pool.submit(copy_context().run, call, item) for item in items]
        return [future.result() for future in futures]
