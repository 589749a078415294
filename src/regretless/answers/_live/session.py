"""What all models on one server share: retries, the budget, the journal, and giving up."""

import hashlib
import json
import os
import random
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from regretless._core.errors import InputError
from regretless.answers._live.replies import BudgetSpentError, EndpointError, Reply, parsed, usage
from regretless.answers._live.server import Dialect, Failure, Request, Server

T = TypeVar("T")

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 30.0
_RATE_WINDOW = 120.0
"""Rate limits are by the minute, so one that names no wait is borne for two."""
_PATIENCE_AT_CLOSE = 2.0
_STRIKES = 60
"""A batch ends at this many in a row: 3 general failures, 12 time-outs, or 60 of any kind."""

_TEMPLATE_TOKENS = 64

_APPLICATION = int.from_bytes(b"RGLJ")
_VERSION = 1


@dataclass(frozen=True)
class Hold:
    """Tokens set aside for a request under way."""

    prompt: int
    reply: int


class Gate:
    """Admits a request only if the budget covers the most that it and all under way can cost.

    No token is shorter than a byte. What the server's chat template adds is unknown, so under a
    budget requests go one at a time until one has been answered.
    """

    def __init__(self, concurrency: int, budget: int | None) -> None:
        self.spent = self.estimated = self.answered = 0
        self._concurrency, self._budget = concurrency, budget
        self._active = self._held = 0
        self._template, self._resume_at, self._shut = _TEMPLATE_TOKENS, 0.0, ""
        self._change = threading.Condition()

    def enter(self, prompt_bytes: int, reply_tokens: int, choices: int, delay: float) -> Hold:
        """Wait for a turn, and at least `delay` seconds."""
        earliest = time.monotonic() + delay
        with self._change:
            while not self._shut:
                # Some servers bill the prompt once for each choice.
                prompt = (prompt_bytes + self._template) * choices
                hold = Hold(prompt, reply_tokens * choices)
                pause = max(earliest, self._resume_at) - time.monotonic()
                if self._has_room(hold.prompt + hold.reply) and pause <= 0:
                    self._active += 1
                    self._held += hold.prompt + hold.reply
                    return hold
                self._change.wait(pause if pause > 0 else None)
            raise BudgetSpentError(self._shut)

    def _has_room(self, tokens: int) -> bool:
        if self._budget is None:
            return self._active < self._concurrency
        if self.spent + tokens > self._budget and not self._active:
            raise BudgetSpentError(
                f"{self.spent:,} of the budget of {self._budget:,} tokens are spent, "
                f"and the next call could cost {tokens:,}."
            )
        slots = self._concurrency if self.answered else 1
        return self._active < slots and self.spent + self._held + tokens <= self._budget

    def leave(self, hold: Hold, tokens: int, *, exact: bool, pause: float = 0.0) -> None:
        """Charge a request, and hold back all others for `pause` seconds."""
        with self._change:
            self._active -= 1
            self._held -= hold.prompt + hold.reply
            self.spent += tokens
            self.estimated += 0 if exact else tokens
            self._resume_at = max(self._resume_at, time.monotonic() + pause)
            self._change.notify_all()

    def note_answer(self, hold: Hold, prompt_tokens: int) -> None:
        """Learn from a reply whether the template is longer than was allowed for."""
        with self._change:
            self.answered += 1
            if prompt_tokens > hold.prompt:
                self._template = max(self._template, prompt_tokens)

    def shut(self, reason: str) -> None:
        """Turn away every request from now on, and those that are waiting."""
        with self._change:
            self._shut = self._shut or reason
            self._change.notify_all()


def fingerprint(*parts: object) -> bytes:
    """Identify a request without keeping its text."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).digest()


class Journal:
    """Replies already paid for, in SQLite: a crash loses no finished one, and memory stays flat."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.reused = Path(path), 0
        self._change = threading.Condition()
        self._pending: set[bytes] = set()
        try:
            self._file = sqlite3.connect(
                self.path.absolute(), timeout=30, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self._unusable(error) from None
        try:
            self._prepare()
        except InputError:
            self._file.close()
            raise

    def _prepare(self) -> None:
        # SQLite would take a file of one byte for an empty database, and overwrite it.
        if 0 < self.path.stat().st_size < 100:
            raise self._unusable("it is another kind of file")
        self._run("BEGIN IMMEDIATE")
        if not self._run("SELECT count(*) FROM sqlite_master"):
            self._run(f"PRAGMA application_id = {_APPLICATION}")
            self._run(f"PRAGMA user_version = {_VERSION}")
            self._run("CREATE TABLE replies (request BLOB PRIMARY KEY, reply TEXT NOT NULL)")
        if self._run("PRAGMA application_id") != _APPLICATION:
            raise self._unusable("it is another kind of file")
        if self._run("PRAGMA user_version") != _VERSION:
            raise self._unusable("a newer release of regretless wrote it")
        self._run("COMMIT")
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        self._run("CREATE TEMP TABLE turns (request BLOB PRIMARY KEY, taken INTEGER)")

    def _run(self, statement: str, *values: object) -> Any:
        try:
            with self._change:
                rows = self._file.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._unusable(error) from None
        return rows[0][0] if rows else None

    def _unusable(self, reason: object) -> InputError:
        return InputError(f"{self.path} cannot be used as a journal: {reason}. Name another file.")

    def once(self, request: bytes, ask: Callable[[], Any]) -> Any:
        """Return what is recorded, or else ask and record. Threads that want the same wait."""
        with self._change:
            self._change.wait_for(lambda: request not in self._pending)
            if known := self._run("SELECT reply FROM replies WHERE request = ?", request):
                self.reused += 1
                return json.loads(known)
            self._pending.add(request)
        try:
            reply = ask()
            self._run("INSERT OR IGNORE INTO replies VALUES (?, ?)", request, json.dumps(reply))
            return reply
        finally:
            with self._change:
                self._pending.remove(request)
                self._change.notify_all()

    def turn(self, request: bytes) -> int:
        """Count how often this has been asked since the journal was opened."""
        with self._change:
            taken = int(self._run("SELECT taken FROM turns WHERE request = ?", request) or 0)
            self._run("INSERT OR REPLACE INTO turns VALUES (?, ?)", request, taken + 1)
        return taken

    def close(self, patience: float) -> None:
        """Give replies on their way `patience` seconds to be recorded."""
        with self._change:
            self._change.wait_for(lambda: not self._pending, patience)
            self._file.close()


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
