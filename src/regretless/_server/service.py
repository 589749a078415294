"""An experiment as the event loop sees it: every call waits in a thread."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, TypeVar

from regretless._report.experiments.dashboard import dashboard
from regretless._server.bodies import AssignBatchRequest, AssignRequest, RecordRequest
from regretless._server.grouping import GroupCommit
from regretless.experiments._engine import Assignment, Experiment, Receipt, StoreError

T = TypeVar("T")

STORE_SECONDS = 7.0
"""How long a request waits for the store. It is under the time that a shutdown gives requests."""
_PROBE_BYTES, _WRITE_BYTES, _ITEM_BYTES = 16, 65_536, 2048
"""A health check's write: ordinarily, and in place of a failed one, with more for each item."""


class Service:
    """What the routes call. A write returns only after its commit."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._writer = ThreadPoolExecutor(1, "write")
        self._reader = ThreadPoolExecutor(1, "read")
        self._painter = ThreadPoolExecutor(1, "draw")  # Matplotlib's settings are global.
        self._assignments = GroupCommit(self._assign_alike, self._writer)
        self._rewards = GroupCommit(self._record, self._writer)
        self._probes = GroupCommit(self._probe, self._writer)
        self._room_needed = _PROBE_BYTES

    def close(self) -> None:
        """Wait for the calls that have begun."""
        for threads in self._writer, self._reader, self._painter:
            threads.shutdown(cancel_futures=True)

    async def assign(self, request: AssignRequest) -> Assignment:
        """Assign one unit, in a commit that others may share."""
        return await _in_time(self._assignments.submit(request, request.available))

    async def record(self, request: RecordRequest) -> Receipt:
        """Record one reward, in a commit that others may share."""
        return await _in_time(self._rewards.submit(request))

    async def assign_batch(self, batch: AssignBatchRequest) -> Sequence[Assignment]:
        """Assign all units or none."""
        return await _run(self._writer, lambda: self._assign(batch.units, batch.available))

    async def record_batch(self, rewards: Sequence[RecordRequest]) -> Sequence[Receipt]:
        """Record all rewards or none."""
        return await _run(self._writer, lambda: self._record(rewards))

    async def status(self) -> dict[str, Any]:
        """Return what `regretless experiment status --json` prints."""
        live = self._experiment
        result, totals = await _run(self._reader, lambda: (live.status(), live.totals()))
        about = {"name": live.name, **live.settings.to_dict()}
        return {**result.to_dict(), "experiment": about | totals.to_dict()}

    async def probe(self) -> None:
        """Raise `StoreError` unless the store can be written."""
        await _in_time(self._probes.submit(None))

    async def page(self) -> str:
        """Draw the dashboard."""
        live, loop = self._experiment, asyncio.get_running_loop()
        found = await _run(self._reader, lambda: (live.status(), live.totals(), live.history()))
        about = f"Goal: {live.settings.goal}. As of {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC."
        return await loop.run_in_executor(self._painter, dashboard, live.name, about, *found)

    def _assign_alike(self, requests: Sequence[AssignRequest]) -> Sequence[Assignment]:
        return self._assign([request.unit for request in requests], requests[0].available)

    def _assign(self, units: Sequence[str], arms: Sequence[str] | None) -> Sequence[Assignment]:
        with self._writing(len(units)):
            return self._experiment.assign_many(units, available=arms)

    def _record(self, requests: Sequence[RecordRequest]) -> Sequence[Receipt]:
        with self._writing(len(requests)):
            return self._experiment.record_many(
                [request.unit for request in requests],
                [request.reward for request in requests],
                reward_ids=[request.reward_id for request in requests],
            )

    @contextmanager
    def _writing(self, items: int) -> Iterator[None]:
        """A full disk may still take a few bytes, so after a failure the probe has to match it."""
        try:
            yield
        except StoreError:
            self._room_needed = max(self._room_needed, _WRITE_BYTES + _ITEM_BYTES * items)
            raise

    def _probe(self, callers: Sequence[None]) -> Sequence[None]:
        self._experiment._probe(self._room_needed)
        self._room_needed = _PROBE_BYTES
        return callers


async def _run(threads: Executor, call: Callable[[], T]) -> T:
    return await _in_time(asyncio.get_running_loop().run_in_executor(threads, call))


async def _in_time(answer: Awaitable[T]) -> T:
    """A call that has not begun is dropped. One that has may yet commit, and is safe to repeat."""
    try:
        async with asyncio.timeout(STORE_SECONDS):
            return await answer
    except TimeoutError:
        raise StoreError(f"The store has not answered in {STORE_SECONDS:g} seconds.") from None
