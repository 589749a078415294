"""What is particular to PostgreSQL. No setting outlives a transaction, for the sake of poolers."""

import re
import time
from collections.abc import Generator, Mapping
from typing import Any

import psycopg

SILENCE = 20.0
"""Seconds after which a server that sends nothing is given up."""
_LOCK_SECONDS = 15
_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
_LOCAL = (
    f"SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'",
    # A writer that is cut off must not hold up the others until TCP notices.
    "SET LOCAL idle_in_transaction_session_timeout = '60s'",
    "SET LOCAL extra_float_digits = 3",
    # Every query follows an index, but stale statistics of a growing table may say otherwise.
    "SET LOCAL enable_seqscan = off",
    "SET LOCAL enable_hashjoin = off",
    "SET LOCAL enable_mergejoin = off",
    "SET LOCAL jit = off",
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'",
)
BEGIN = {
    write: "; ".join([f"BEGIN ISOLATION LEVEL {level}", *_LOCAL])
    for write, level in ((True, "READ COMMITTED"), (False, "REPEATABLE READ READ ONLY"))
}
"""By whether the transaction writes. It takes one round trip."""

_PASSING = ("08", "25P03", "40", "53", "55P03", "57")
"""SQLSTATEs: a lost connection, a deadlock, a lack of resources, a lock, a shutdown."""
_OUT_OF_REACH = re.compile(
    "timeout|timed out|refused|reset|closed|unreachable|no route|no such file|temporar|starting up"
    "|shutting down|recovery|not yet accepting|too many|connection slots|no more conn|try again",
    re.IGNORECASE,
)


class Connection(psycopg.Connection[Any]):
    """Gives up on a silent server. TCP's timeouts do not: a frozen process's kernel answers."""

    unhurried = False

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        """Run one exchange with the server."""
        return super().wait(gen if self.unhurried else _limited(gen), *arguments, **options)


def _limited(exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Pass on psycopg's news of the socket, which ten times a second may be that there is none."""
    ready, heard = None, time.monotonic()
    while True:
        try:
            wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value
        if ready := (yield wanted):
            heard = time.monotonic()
        elif time.monotonic() - heard > SILENCE:
            raise psycopg.OperationalError(f"the server has not answered for {SILENCE:g} seconds")


def connect(_dialect: object, _record: object, given: Any, named: Mapping[str, Any]) -> Connection:
    """Connect for SQLAlchemy. The server converts text to and from its own encoding."""
    options = {**_DEFAULTS, **named, "client_encoding": "utf8", "autocommit": True}
    connection = Connection.connect(*given, **options)
    try:
        # A pooler makes up the process id that it announces. Its sessions are shared with other
        # clients, so no statement may be prepared in them.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (
            connection.info.backend_pid,
        ):
            connection.prepare_threshold = None
    except BaseException:
        connection.close()
        raise
    return connection


def may_pass(error: Any) -> bool:
    """Whether the same call may succeed later, with nobody changing a setting."""
    if error.sqlstate:
        return bool(error.sqlstate.startswith(_PASSING))
    if not isinstance(error, psycopg.OperationalError):
        return False
    # libpq gives no code for a failure to connect.
    text = re.sub(r'"[^"]*"', "", str(error))
    connecting = re.match("connection (failed|is bad)|failed to resolve|bad value|invalid", text)
    return not connecting or bool(_OUT_OF_REACH.search(text))
