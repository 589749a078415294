"""What all models on one server share: retries, the budget, the journal, and giving up."""

import random
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from regretless.answers._failures import EndpointError
from regretless.answers._live.gate import Gate, Hold
from regretless.answers._live.journal import Journal, fingerprint
from regretless.answers._live.replies import Reply, parsed, usage
from regretless.answers._live.server import Failure, Server

T = TypeVar("T")
Request = dict[str, Any]

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 30.0
_PATIENCE_AT_CLOSE = 2.0
_STRIKES = 60
"""A batch ends at this many in a row: 3 general failures, 12 time-outs, or 60 of any kind."""


class Session:
    """Safe to use from many threads."""

    def __init__(self, server: Server, gate: Gate, journal: Journal | None, retries: int) -> None:
        self.server, self.gate, self.journal, self._retries = server, gate, journal, retries
        self.may_give_up = False
        self.last_straw = ""
        self.approximate = 0
        self.one_choice_only: set[str] = set()
        self._renamed_limit: set[str] = set()
        self._strikes, self._lock = 0, threading.Lock()
        self._jitter = random.Random()

    def close(self) -> None:
        self.gate.shut("The endpoint is closed.")
        if self.journal is not None:
            self.journal.close(_PATIENCE_AT_CLOSE)
        self.server.close()

    def once(self, identity: object, ask: Callable[[], T]) -> T:
        """Take the result from the journal, or else ask for it. Failures are not recorded."""
        if self.journal is None:
            return self._watched(ask)
        key = fingerprint(self.server.url, identity)
        result: T = self.journal.once(key, lambda: self._watched(ask))
        return result

    def turn(self, request: Request) -> int:
        """Tell apart the series of samples of one prompt, so that none repeats another."""
        return 0 if self.journal is None else self.journal.turn(fingerprint(request))

    def note_approximate(self) -> None:
        """Count a probe that listed only one of yes and no."""
        with self._lock:
            self.approximate += 1

    def _watched(self, ask: Callable[[], T]) -> T:
        try:
            result = ask()
        except EndpointError as error:
            general, slow = getattr(error, "general", False), getattr(error, "billed", False)
            with self._lock:
                self._strikes += 20 if general else 5 if slow else 1
                if self.may_give_up and self._strikes >= _STRIKES:
                    self.last_straw = self.last_straw or str(error)
                    self.gate.shut("The endpoint keeps failing.")
            raise
        with self._lock:
            self._strikes = 0
        return result

    def send(self, request: Request) -> Reply:
        """Retry what may yet succeed. A rate limit that lets other calls through costs no try."""
        failures, delay, answered = 0, 0.0, self.gate.answered
        while True:
            renamed = request["model"] in self._renamed_limit
            backoff = min(_FIRST_BACKOFF * 2 ** min(failures, 10), _LONGEST_BACKOFF)
            backoff *= self._jitter.uniform(0.75, 1)
            try:
                return self._attempt(request, renamed, delay, backoff)
            except Failure as failure:
                if (
                    not renamed
                    and failure.status == 400
                    and "max_completion_tokens" in str(failure)
                ):
                    self._renamed_limit.add(request["model"])
                    continue
                failures += failure.status != 429 or answered == self.gate.answered
                if not failure.transient or failures > self._retries:
                    raise
                delay = backoff if failure.wait is None else failure.wait
                answered = self.gate.answered

    def _attempt(self, request: Request, renamed: bool, delay: float, backoff: float) -> Reply:
        size, limit = len(request["messages"][0]["content"].encode()), request["max_tokens"]
        if renamed:
            request = {**request, "max_completion_tokens": limit}
            del request["max_tokens"]
        hold = self.gate.enter(size, limit, request.get("n", 1), delay)
        tokens, exact, pause = hold.prompt + hold.reply, False, 0.0
        try:
            reply, exact = self._priced(self.server.post(request), hold)
            tokens = reply.tokens
            return reply
        except Failure as failure:
            tokens *= failure.billed
            if failure.transient:
                pause = backoff * (failure.status == 429) if failure.wait is None else failure.wait
            raise
        finally:
            self.gate.leave(hold, tokens, exact=exact, pause=pause)

    def _priced(self, raw: bytes, hold: Hold) -> tuple[Reply, bool]:
        body = parsed(raw)
        prompt, total = usage(body)
        self.gate.note_answer(hold, prompt)
        return Reply(body, total or hold.prompt + min(hold.reply, len(raw))), bool(total)
