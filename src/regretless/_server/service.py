"""An experiment as the event loop sees it: calls wait in threads, and writes share commits."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from regretless import _report
from regretless._core.errors import InputError
from regretless._server.bodies import AssignBatchRequest, AssignRequest, RecordRequest
from regretless.experiments._live import Experiment
from regretless.experiments._live.model import Assignment, Receipt, StoreError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_LARGEST_GROUP = 256


class GroupCommit(Generic[Item, Answer]):
    """Passes items to `write` in groups. A lone item never waits for company.

    `write` returns an answer per item once all are durable, or raises and stores none.
    """

    def __init__(
        self, write: Callable[[Sequence[Item]], Sequence[Answer]], writer: Executor
    ) -> None:
        self._write, self._writer = write, writer
        self._waiting: dict[Hashable, list[tuple[Item, asyncio.Future[Answer]]]] = {}
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, item: Item, kind: Hashable = None) -> Answer:
        """Return this item's answer after its commit. It is grouped only with its own kind."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(kind, []).append((item, answer))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            kind = next(iter(self._waiting))
            # Callers that gave up on a stuck store must not pile up behind it.
            if not (queue := [one for one in self._waiting.pop(kind) if not one[1].cancelled()]):
                continue
            if rest := queue[_LARGEST_GROUP:]:
                self._waiting[kind] = rest
            items, answers = zip(*queue[:_LARGEST_GROUP], strict=True)
            outcomes = await loop.run_in_executor(self._writer, self._outcomes, items)
            for answer, outcome in zip(answers, outcomes, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    answer.set_result(outcome)

    def _outcomes(self, items: Sequence[Item]) -> Sequence[Answer | Exception]:
        try:
            return self._write(items)
        except Exception as failure:
            if len(items) == 1 or not isinstance(failure, InputError):
                return [failure] * len(items)
        # One caller's mistake must not fail the others. Halving finds it in few commits.
        half = len(items) // 2
        return [*self._outcomes(items[:half]), *self._outcomes(items[half:])]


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
        return await _run(
            self._writer, lambda: self._assign(batch.units, batch.contexts, batch.available)
        )

    async def record_batch(self, rewards: Sequence[RecordRequest]) -> Sequence[Receipt]:
        """Record all rewards or none."""
        return await _run(self._writer, lambda: self._record(rewards))

    async def status(self) -> dict[str, Any]:
        """Return what `regretless experiment status --json` prints."""
        return (await _run(self._reader, self._experiment.status)).to_dict()

    async def probe(self) -> None:
        """Raise `StoreError` unless the store can be written."""
        await _in_time(self._probes.submit(None))

    async def page(self) -> str:
        """Draw the dashboard."""
        view = (await _run(self._reader, self._experiment.status))._view()
        return await asyncio.get_running_loop().run_in_executor(self._painter, _report.html, view)

    def _assign_alike(self, requests: Sequence[AssignRequest]) -> Sequence[Assignment]:
        units, contexts = [one.unit for one in requests], [one.context for one in requests]
        return self._assign(units, contexts if any(contexts) else None, requests[0].available)

    def _assign(
        self, units: Sequence[str], contexts: object, arms: Sequence[str] | None
    ) -> Sequence[Assignment]:
        with self._writing(len(units)):
            return self._experiment.assign_many(units, contexts=contexts, available=arms)

    def _record(self, requests: Sequence[RecordRequest]) -> Sequence[Receipt]:
        with self._writing(len(requests)):
            return self._experiment.record_many(
                [request.unit for request in requests],
                [request.reward for request in requests],
                reward_ids=[request.reward_id for request in requests],
                metric=[request.metric for request in requests],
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
