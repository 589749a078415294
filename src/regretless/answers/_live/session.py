"""What all models on one server share: retries, the budget, the journal, and giving up."""

import random
import threading
from collections.abc import Callable
from typing import TypeVar

from regretless.answers._failures import EndpointError
from regretless.answers._live.dialect import Dialect, Request
from regretless.answers._live.gate import Gate, Hold
from regretless.answers._live.journal import Journal, fingerprint
from regretless.answers._live.replies import Reply, parsed, usage
from regretless.answers._live.server import Failure, Server

T = TypeVar("T")

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 30.0
_RATE_WINDOW = 120.0
"""Rate limits are by the minute, so one that names no wait is borne for two."""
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
        self.probe_room: dict[str, int] = {}
        """The tokens that a model needs for a verdict, if it reasons first."""
        self.dialects: dict[str, Dialect] = {}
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
        failures = tries = 0
        delay = waited = 0.0
        model, answered = request["model"], self.gate.answered
        dialect = self.dialects.get(model, Dialect())
        while True:
            backoff = min(_FIRST_BACKOFF * 2 ** min(tries, 10), _LONGEST_BACKOFF)
            backoff *= self._jitter.uniform(0.75, 1)
            try:
                reply = self._attempt(request, dialect, delay, backoff)
            except Failure as failure:
                if failure.status in (400, 422):
                    dialect, refused = dialect.after(request, failure.said), dialect
                    if dialect != refused:
                        continue
                limited = failure.status == 429
                delay = backoff if failure.wait is None else failure.wait
                if not limited or answered == self.gate.answered:
                    tries += 1
                    patient = limited and failure.wait is None and self._retries > 0
                    waited += delay * patient
                    failure.general |= waited > _RATE_WINDOW
                    failures += not patient
                if not failure.transient or failures > self._retries or waited > _RATE_WINDOW:
                    raise
                answered = self.gate.answered
            else:
                self.dialects[model] = dialect
                return reply

    def _attempt(self, request: Request, dialect: Dialect, delay: float, backoff: float) -> Reply:
        size, limit = len(request["messages"][0]["content"].encode()), request["max_tokens"]
        hold = self.gate.enter(size, limit, request.get("n", 1), delay)
        tokens, exact, pause = hold.prompt + hold.reply, False, 0.0
        try:
            reply, exact = self._priced(self.server.post(dialect.spoken(request)), hold)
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
