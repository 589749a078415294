"""Group commit: writes that arrive while one is on its way to the disk share the next commit."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor
from typing import Generic, TypeVar

from regretless._core.errors import InputError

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
