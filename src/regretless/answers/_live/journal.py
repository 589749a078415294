"""Replies already paid for, in SQLite: a crash loses no finished entry, and memory stays flat."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from regretless._core.errors import InputError

_APPLICATION = int.from_bytes(b"RGLJ")
_VERSION = 1


def fingerprint(*parts: object) -> bytes:
    """Identify a request without keeping its text."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).digest()


class Journal:
    """A mapping on disk from a request's fingerprint to what was read from its reply."""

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
