"""Output files that are whole or absent, and CSV that is safe to open in a spreadsheet."""

import csv
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from regretless._core.errors import InputError
from regretless._io.labels import FORMULA
from regretless._io.source import PathName

REPORTS = ".html", ".htm", ".svg", ".png", ".pdf"

_SIGNED_NUMBER = re.compile(r"[+-](?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?(?:/\d+|%)?", re.ASCII)


def write_whole(path: PathName, text: str | bytes | Iterable[str]) -> None:
    """Write bytes, or text as UTF-8. If anything fails, an existing file is left as it was."""
    texts = [] if isinstance(text, bytes) else [text] if isinstance(text, str) else text
    pieces = [text] if isinstance(text, bytes) else map(str.encode, texts)
    with writing_errors(path):
        if _is_stream(path):
            with Path(path).open("wb") as stream:
                stream.writelines(pieces)
            return
        with draft_for(path) as (draft, target):
            with draft.open("wb") as stream:
                stream.writelines(pieces)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)


def require_writable(path: PathName) -> None:
    """Raise now the error that `write_whole` would raise after a long computation."""
    with writing_errors(path):
        if not _is_stream(path):
            with draft_for(path):
                pass


def _is_stream(path: PathName) -> bool:
    """Whether this is a pipe or a device, which must be written to and never replaced."""
    return Path(path).is_fifo() or Path(path).is_char_device()


@contextmanager
def draft_for(path: PathName) -> Iterator[tuple[Path, Path]]:
    """Create an empty file beside the target, with the permissions the target should have."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"{os.fspath(path)} is a folder. Name a file to write.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{os.fspath(path)} is read-only. Choose another name.")
    draft = target.with_name(f".regretless-{os.urandom(8).hex()}.tmp")
    draft.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft, target
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_errors(path: PathName) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} cannot be written: its folder does not exist.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None
    except UnicodeEncodeError:
        raise InputError(f"{path} cannot be written: a label is not valid Unicode.") from None


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return CSV in which an apostrophe precedes any text that a spreadsheet would run.

    >>> print(csv_text([("=1+1", "-1/3", -0.5, None)]), end="")
    '=1+1,-1/3,-0.5,
    """
    return "".join(csv_lines(rows))


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Likewise a line at a time, for answers with millions of rows."""
    # A writer returns what `write` does. Only its default line ending makes it quote both breaks.
    writer = csv.writer(SimpleNamespace(write=lambda line: line[:-2] + "\n"))
    return (writer.writerow(map(_defused, row)) for row in rows)


def _defused(cell: object) -> object:
    if isinstance(cell, str) and FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
