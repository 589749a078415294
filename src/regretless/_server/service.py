"""An experiment as the event loop sees it: every call waits in a thread."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, TypeVar

from regretless._report.experiments.dashboard import dashboard
from regretless._server.bodies import AssignBatchRequest, AssignRequest, RecordRequest
from regretless._server.grouping import GroupCommit
from regretless.experiments._engine import Assignment, Experiment, Receipt

T = TypeVar("T")


class Service:
    """What the routes call. A write returns only after its commit."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._writer = ThreadPoolExecutor(1, "write")
        self._reader = ThreadPoolExecutor(1, "read")
        self._painter = ThreadPoolExecutor(1, "draw")  # Matplotlib's settings are global.
        self._assignments = GroupCommit(self._assign_alike, self._writer)
        self._rewards = GroupCommit(self._record, self._writer)

    def close(self) -> None:
        """Wait for the calls that have begun."""
        for threads in self._writer, self._reader, self._painter:
            threads.shutdown(cancel_futures=True)

    async def assign(self, request: AssignRequest) -> Assignment:
        """Assign one unit, in a commit that others may share."""
        return await self._assignments.submit(request, request.available)

    async def record(self, request: RecordRequest) -> Receipt:
        """Record one reward, in a commit that others may share."""
        return await self._rewards.submit(request)

    async def assign_batch(self, batch: AssignBatchRequest) -> Sequence[Assignment]:
        """Assign all units or none."""
        assign = self._experiment.assign_many
        return await _run(self._writer, lambda: assign(batch.units, available=batch.available))

    async def record_batch(self, rewards: Sequence[RecordRequest]) -> Sequence[Receipt]:
        """Record all rewards or none."""
        return await _run(self._writer, lambda: self._record(rewards))

    async def status(self) -> dict[str, Any]:
        """Return what `regretless experiment status --json` prints."""
        result = await _run(self._reader, self._experiment.status)
        totals = await _run(self._reader, self._experiment.totals)
        about = {"name": self._experiment.name, **self._experiment.settings.to_dict()}
        return {**result.to_dict(), "experiment": about | totals.to_dict()}

    async def probe(self) -> None:
        """Raise `StoreError` unless the store can be read."""
        await _run(self._reader, lambda: self._experiment.arms)

    async def page(self) -> str:
        """Draw the dashboard."""
        return await _run(self._painter, self._page)

    def _assign_alike(self, requests: Sequence[AssignRequest]) -> Sequence[Assignment]:
        units = [request.unit for request in requests]
        return self._experiment.assign_many(units, available=requests[0].available)

    def _record(self, requests: Sequence[RecordRequest]) -> Sequence[Receipt]:
        return self._experiment.record_many(
            [request.unit for request in requests],
            [request.reward for request in requests],
            reward_ids=[request.reward_id for request in requests],
        )

    def _page(self) -> str:
        live = self._experiment
        about = f"Goal: {live.settings.goal}. As of {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC."
        return dashboard(live.name, about, live.status(), live.totals(), live.history())


async def _run(threads: Executor, call: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(threads, call)
