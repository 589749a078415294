"""Calls into libraries that parse binary files."""

from collections.abc import Iterator
from contextlib import contextmanager

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.source import Source


@contextmanager
def parsing(source: Source, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into an `InputError`."""
    try:
        yield
    except (InputError, ImportError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a Rust library is not an `Exception`.
        raise InputError(
            f"{source.name} cannot be read as {kind}: {quoted(str(error))}. It may be damaged, "
            "cut short or protected by a password. Save or export it again."
        ) from None
