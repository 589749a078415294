"""`--jobs`, processes that never outlive the command, and `--scheduler`, someone's Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import regretless
from regretless._core.errors import InputError, require_extra
from regretless._io.flags import complain, require_workers

T = TypeVar("T")

_GRACE_SECONDS = 0.05
_PATIENCE_SECONDS = 2.0
_CONNECT_SECONDS = 5.0
_CLOSE_SECONDS = 2.0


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


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Give an executor. On leaving, our tasks are dropped and the cluster runs on."""
    require_extra("cluster", "dask", "distributed")
    from distributed import KilledWorker

    with _quiet():
        client = _connect(address)
        try:
            _require_same_version(client, address)
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise InputError(
                "One task was running on several workers as they died, perhaps short of memory. "
                "Give the workers more."
            ) from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise InputError(
                f"The Dask scheduler at {address} went away or cancelled the work. See its log."
            ) from None
        finally:
            with suppress(OSError):
                client.close(_CLOSE_SECONDS)


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask would log a traceback for each fault that we report in a line, or that it mends."""
    import dask.config

    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False, name="regretless")
    except Exception as error:  # Whatever else listens there can cause an error of any kind.
        raise InputError(
            f"No Dask scheduler answers at {address} ({str(error) or type(error).__name__}). "
            "Give the address that `dask scheduler` printed, as in tcp://HOST:8786."
        ) from None


def _require_same_version(client: Any, address: str) -> None:
    """Another version could give other numbers. The scheduler unpacks tasks, so it counts too."""
    try:
        found = {address: client.run_on_scheduler(_version)}
    except ImportError as error:
        found = {address: error}
    workers = client.run(_version, on_error="return")
    ours = regretless.__version__
    for place, version in (found | workers).items():
        # An OSError is from a worker that has just left.
        if version != ours and not isinstance(version, OSError):
            has = f"has regretless {version}" if isinstance(version, str) else "lacks regretless"
            raise InputError(f"{place} {has}. Install {ours} on the scheduler and every worker.")
    if not workers:
        complain(f"{address} has no workers yet. The work will wait for one.", "warning")


def _version() -> str:
    return regretless.__version__
