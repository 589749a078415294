"""Telling our stores from other files, and bringing them to the current format."""

import threading
from collections.abc import Callable
from pathlib import Path

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless.experiments._engine.database import Database

FORMATS = ("1", "2")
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


def newer(database: Database, found: str) -> InputError:
    """Return the error for a format that this version does not know."""
    return InputError(
        f"{database.label} has format {quoted(found)}, from a newer version of regretless; this "
        f"one reads up to format {FORMATS[-1]}. It was left as it is. Upgrade regretless."
    )


def empty(database: Database) -> InputError:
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
                raise newer(database, str(found))
            return str(found)
    if tables and not database.is_postgres:
        raise database.foreign()
    if not create:
        raise empty(database)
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
