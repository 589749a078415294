"""From what a user typed to a database URL, and to a label that shows no password."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from regretless._core.errors import InputError, require_extra

if TYPE_CHECKING:
    from sqlalchemy import URL

Store = str | os.PathLike[str]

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
