"""One connection to a store: its address, its format, transactions, and errors with no password."""

import os
import re
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from regretless._core.errors import InputError, require_extra
from regretless._io.labels import quoted
from regretless.experiments._live.model import StoreError

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

Store = str | os.PathLike[str]

_PATIENCE = 60
"""Seconds to wait for another writer of a SQLite file."""
_MOST_PARAMETERS = 512
_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL", "SQLITE_NOMEM")
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "53100", "58030")
_UNTRANSLATABLE = "22P05"


class Database:
    """SQLAlchemy connects and migrates. Queries go straight to its driver, which is far quicker.

    An experiment's writers take turns anyway, so threads share one connection under a lock.
    """

    def __init__(self, store: Store, *, create: bool) -> None:
        from sqlalchemy import NullPool, create_engine, event, exc

        url, self.label = resolve(store, create=create)
        self.is_postgres = url.get_backend_name() == "postgresql"
        options: dict[str, Any] = {"timeout": _PATIENCE, "check_same_thread": False}
        self._begin = {True: "BEGIN IMMEDIATE", False: "BEGIN"}
        if self.is_postgres:
            from regretless.experiments._live import postgres

            options, self._begin = {}, postgres.BEGIN
        try:
            self._engine = create_engine(
                url, poolclass=NullPool, isolation_level="AUTOCOMMIT", connect_args=options
            )
        except (exc.ArgumentError, ValueError):
            raise InputError(f"{self.label}: the options after ? cannot be read.") from None
        if self.is_postgres:
            event.listen(self._engine, "do_connect", postgres.connect)
        self._errors = (self._engine.dialect.loaded_dbapi.Error, exc.DBAPIError)
        self._secrets = [str(s) for s in (url.password, url.query.get("password")) if s]
        self._connection: Connection | None = None
        self._cursor: Any = None
        self.closed = False
        self.lock = threading.RLock()
        with _REGISTRY:
            _OPEN.add(self)

    def connection(self) -> "Connection":
        """Return the connection, making one if the last was lost."""
        if self.closed:
            raise InputError(f"The experiment in {self.label} was closed. Open it again.")
        if self._connection is None:
            self._connection = self._engine.connect()
            self._cursor = self._connection.connection.cursor()
            if not self.is_postgres:
                self._cursor.execute("PRAGMA synchronous = FULL")
        return self._connection

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """Run a block on one state of the store, and commit all of it or none."""
        with self.lock:
            try:
                self.connection()
                self._cursor.execute(self._begin[write])
                yield
                self._cursor.execute("COMMIT")
            except self._errors as error:
                self.disconnect()
                raise self._explained(error) from None
            except InputError:
                self._roll_back()
                raise
            except BaseException:
                self.disconnect()
                raise

    @contextmanager
    def unhurried(self) -> Iterator[None]:
        """Let statements that read a whole log take as long as they need."""
        driver = self._cursor.connection if self.is_postgres else SimpleNamespace()
        driver.unhurried = True
        try:
            yield
        finally:
            driver.unhurried = False

    def rows(self, query: str, *values: object) -> list[Any]:
        """Run a query whose parameters are written as ?."""
        self.run(query, *values)
        return self._cursor.fetchall()  # type: ignore[no-any-return]

    def run(self, statement: str, *values: object) -> None:
        """Run a statement whose parameters are written as ?."""
        self._cursor.execute(self._spelled(statement), values)

    def matching(
        self, query: str, experiment: int, keys: Sequence[str | int], *first: str
    ) -> list[Any]:
        """Run a query that ends in a column, for the rows where that column is among the keys.

        Write `experiment + 0 = ?`, or the planner may read the whole experiment by primary key.
        `first` are the values of any parameters before that one.
        """
        if len(keys) == 1:
            return self.rows(f"{query} = ?", *first, experiment, keys[0])
        found = []
        for start in range(0, len(keys), _MOST_PARAMETERS):
            some = keys[start : start + _MOST_PARAMETERS]
            if self.is_postgres:
                found += self.rows(f"{query} = ANY(?)", *first, experiment, list(some))
            else:
                marks = ",".join("?" * len(some))
                found += self.rows(f"{query} IN ({marks})", *first, experiment, *some)
        return found

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Add rows to a table, which is written with its columns."""
        if not rows:
            return
        if self.is_postgres and len(rows) > 1:
            with self._cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return
        statement = self._spelled(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})")
        if len(rows) == 1:
            self._cursor.execute(statement, rows[0])
        else:
            self._cursor.executemany(statement, rows)

    def use_write_ahead_log(self) -> None:
        """Let SQLite's readers run beside its writer. The file remembers this."""
        deadline = time.monotonic() + _PATIENCE
        while not self.is_postgres:
            try:
                self.rows("PRAGMA journal_mode = WAL")
                return
            except self._errors as error:  # SQLite does not wait for this lock by itself.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise self._explained(error) from None
                time.sleep(0.01)

    def is_in(self, file: Store) -> bool:
        """Whether this file is the store."""
        with suppress(OSError):
            return not self.is_postgres and Path(file).samefile(Path(self.label).expanduser())
        return False

    def not_a_store(self) -> InputError:
        """Return the error for a file that something else wrote."""
        return InputError(
            f"{self.label} is not a store of experiments, and was left as it is. Name another file."
        )

    def disconnect(self) -> None:
        """Drop the connection and whatever it had not committed."""
        connection, cursor = self._connection, self._cursor
        self._connection = self._cursor = None
        if connection is not None:
            with suppress(*self._errors):
                if cursor is not None:
                    cursor.close()
            connection.invalidate()
            connection.close()

    def close(self) -> None:
        """Disconnect for good."""
        with self.lock:
            self.closed = True
            self.disconnect()

    def __del__(self) -> None:
        try:
            self.disconnect()
        except Exception:  # It may be half built, or the interpreter half gone, `suppress` too.
            return

    def _roll_back(self) -> None:
        if self._cursor is not None:
            try:
                self._cursor.execute("ROLLBACK")
            except self._errors:
                self.disconnect()

    def _spelled(self, statement: str) -> str:
        return statement.replace("?", "%s") if self.is_postgres else statement

    def _explained(self, error: BaseException) -> Exception:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
        if code == "SQLITE_NOTADB":
            return self.not_a_store()
        if code == _UNTRANSLATABLE:
            return InputError(
                "The database's encoding lacks a character of this name or id. Spell it otherwise, "
                "or keep the experiment in a database created with ENCODING 'UTF8'."
            )
        reason = str(cause).strip().partition("\n")[0].rstrip(".")
        for secret in self._secrets:
            reason = reason.replace(secret, "***")
        temporary = code.startswith(_PASSING + _NO_ROOM)
        if self.is_postgres and not temporary:
            from regretless.experiments._live.postgres import may_pass

            temporary = may_pass(cause)
        advice = "It is safe to try again." if temporary else "That must be put right first."
        if code.startswith(_NO_ROOM):
            advice = "See that its disk has room and works, then repeat the call."
        failure = StoreError(f"{self.label} cannot be used: {reason}. {advice}")
        failure.temporary = temporary
        return failure


_OPEN: weakref.WeakSet[Database] = weakref.WeakSet()
_REGISTRY = threading.RLock()
_HELD: list[Database] = []


def _before_fork() -> None:
    """A child that inherits a connection garbles PostgreSQL's socket and loses SQLite's locks."""
    _REGISTRY.acquire()
    for database in list(_OPEN):
        database.lock.acquire()
        _HELD.append(database)
        database.disconnect()


def _after_fork() -> None:
    while _HELD:
        _HELD.pop().lock.release()
    _REGISTRY.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )

_URL = re.compile(r"\s*[A-Za-z][\w+.-]+:/|.*\bpassword\s*=", re.S)
_OTHER_ADDRESS = re.compile(
    r"""\s*(
        [a-z][\w ]*=.*[\s;]\w[\w ]*=                                    # dbname=a user=b
      | (dbname|database|host|hostaddr|port|server|service|user)\s*=  # dbname=a
      | [\w.-]{2,}:(\d+(/|$)|[^/\\]*@)                                  # db:5432, me:secret@db
      | (jdbc|postgres|postgresql):
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_EXPECTED = (
    "The store must be the name of a SQLite file, or postgresql://USER:PASSWORD@HOST/DATABASE "
    "with any @ or / in the password written as %40 or %2F."
)


def resolve(store: Store, *, create: bool) -> tuple["URL", str]:
    """Return the URL to connect to, and the store's name in messages."""
    from sqlalchemy import URL, exc, make_url

    text = os.fspath(store) if isinstance(store, os.PathLike) else store
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise InputError(_EXPECTED)
    if _URL.match(text):
        try:
            url = make_url(text.strip())
        except (exc.ArgumentError, ValueError):
            raise InputError(_EXPECTED) from None
        if url.get_backend_name() != "sqlite":
            return _postgres(url)
        text = url.database or ":memory:"
    if text in (":memory:", "-"):
        raise InputError(f"{text} would not keep the experiment. Name a file.")
    path = Path(text).expanduser().absolute()
    if isinstance(store, str) and _OTHER_ADDRESS.match(store) and not path.is_file():
        raise InputError(f"{_EXPECTED} If you do mean a file of this name, put ./ before it.")
    if path.exists() and not path.is_file():
        raise InputError(f"{text} is not a file. Name a SQLite file.")
    if not create and not path.exists():
        raise InputError(f"{text} does not exist. Start it with: regretless experiment new")
    if not path.parent.is_dir():
        raise InputError(f"{text} cannot be written: its folder does not exist.")
    mode = "rwc" if create else "rw"
    return URL.create("sqlite", database=path.as_uri(), query={"mode": mode, "uri": "true"}), text


def _postgres(url: "URL") -> tuple["URL", str]:
    # An unescaped @ puts the end of a password where the host or the database should be.
    misread = "@" in f"{url.host}{url.database}"
    if url.get_backend_name() not in ("postgresql", "postgres") or misread:
        raise InputError(_EXPECTED)
    require_extra("postgres", "psycopg")
    label = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
    return url.set(drivername="postgresql+psycopg"), label


FORMATS = ("1", "2", "3")
"""Alembic's revisions, oldest first. Listed here so that opening a store need not import it."""

VERSION_TABLE = "regretless_version"
_CREATION_LOCK = 0x7265677265746C
_ALEMBIC = threading.Lock()
"""Alembic keeps the running migration in globals."""


def prepare(database: Database, *, create: bool, rebuild: Callable[[Database], None]) -> None:
    """Make sure that the store is ours and current. Nothing is written to one that is refused.

    A migration ends with `rebuild`, in the same transaction, as formats differ in their totals.
    """
    with database.transaction(write=False):
        found = _format(database, create)
    if found == FORMATS[-1]:
        return
    database.use_write_ahead_log()
    with database.transaction(write=True):
        if database.is_postgres:
            database.rows("SELECT pg_advisory_xact_lock(?)", _CREATION_LOCK)
        if _format(database, create) != FORMATS[-1]:
            _upgrade(database)
            rebuild(database)
    database.disconnect()


def newer_format(database: Database, found: str) -> InputError:
    """Return the error for a format that this version does not know."""
    return InputError(
        f"{database.label} has format {quoted(found)}, from a newer version of regretless; this "
        f"one reads up to format {FORMATS[-1]}. It was left as it is. Upgrade regretless."
    )


def no_experiment(database: Database) -> InputError:
    """Return the error for a store with nothing to open."""
    return InputError(
        f"{database.label} holds no experiment. Start one with: regretless experiment new"
    )


def _format(database: Database, create: bool) -> str | None:
    if database.is_postgres:
        query = "SELECT tablename FROM pg_tables WHERE schemaname = ANY(current_schemas(false))"
    else:
        query = "SELECT name FROM sqlite_master"
    tables = {name for (name,) in database.rows(query)}
    if VERSION_TABLE in tables:
        for (found,) in database.rows(f"SELECT version_num FROM {VERSION_TABLE}"):
            if found not in FORMATS:
                raise newer_format(database, str(found))
            return str(found)
    if tables and not database.is_postgres:
        raise database.not_a_store()
    if not create:
        raise no_experiment(database)
    return None


def _upgrade(database: Database) -> None:
    from alembic import command, config

    settings = config.Config()
    folder = Path(__file__).with_name("migrations")
    settings.set_main_option("script_location", str(folder).replace("%", "%%"))
    connection = database.connection()
    connection.begin()  # Tells Alembic to leave the commit to us, so that all is done or nothing.
    settings.attributes.update(connection=connection, version_table=VERSION_TABLE)
    with _ALEMBIC:
        command.upgrade(settings, FORMATS[-1])
