"""A file or standard input: its bytes, what kind of file it is, and its text."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.options import MAX_CELLS, max_bytes, too_large

PathName = str | os.PathLike[str]

WINDOWS_NOTE = "The text is not UTF-8 and was read as Windows-1252."

_HEAD_BYTES = 4096
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_OPENING_FENCE = re.compile(r"\s*(?:```|~~~)[^\r\n]*")


@dataclass(frozen=True, eq=False)
class Source:
    """The content of an input, with the name that messages call it by."""

    name: str
    data: bytes
    max_cells: int = MAX_CELLS

    @property
    def suffix(self) -> str:
        """The extension in lower case, with its dot, and before any ".gz"."""
        return Path(self.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def encoding(self) -> str:
        """The name of the text's codec."""
        return encoding_of(self.data)

    @cached_property
    def opening(self) -> str:
        """The first words of the text, by which a format can be recognised."""
        head = self.data[:_HEAD_BYTES].decode(self.encoding, "replace")
        return _unfenced(head).lstrip()

    def lines(self) -> io.TextIOWrapper:
        """Return the text as a stream, with its line endings as they are."""
        if len(_CONTROL.findall(self.opening)) > 1 + len(self.opening) // 100:
            raise InputError(
                f"{self.name} is not text, a workbook or another known format. "
                "If it is compressed, unpack it; otherwise save it as CSV."
            )
        return io.TextIOWrapper(io.BytesIO(self.data), self.encoding, "replace", newline="")

    def text(self) -> str:
        """Return the whole text, less a Markdown code fence around it. No line moves."""
        return _unfenced(self.lines().read())


def encoding_of(data: bytes) -> str:
    """Name the codec. This takes chardet, since charset-normalizer misreads short tables."""
    if data.isascii() and b"\0" not in data:  # Importing it would add a tenth to a short run.
        return "utf-8"
    from chardet import detect

    found = detect(data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"


def _unfenced(text: str) -> str:
    fence = _OPENING_FENCE.match(text)
    if fence is None:
        return text
    breaks = re.sub(r"[^\r\n]", "", fence[0])
    return breaks + text[fence.end() :].rstrip().removesuffix("```").removesuffix("~~~")


class Frame(Protocol):
    """A pandas or Polars DataFrame."""

    @property
    def columns(self) -> Any: ...


def is_readable(given: object) -> bool:
    """Whether this is a path, a DataFrame or a `Table`, which the readers take."""
    return isinstance(given, str | os.PathLike) or hasattr(given, "columns")


def name_of(path: PathName) -> str:
    """Say what messages call a file."""
    return "standard input" if path == "-" else os.fspath(path)


def open_source(path: PathName, max_cells: int = MAX_CELLS) -> Source:
    """Read a file, or standard input if `path` is "-"."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the name of a file, not a {type(path).__name__}.")
    name = name_of(path)
    with reading_errors(name):
        if path == "-":
            data = _read(sys.stdin.buffer, name, max_cells) if sys.stdin else b""
        else:
            with Path(path).open("rb") as stream:
                data = _read(stream, name, max_cells, os.fstat(stream.fileno()).st_size)
    if not data or data.isspace():
        raise InputError(f"{name} is empty. If it came from an export, export it again.")
    return Source(name, data, max_cells)


def unzipped(source: Source) -> Source:
    """Unpack gzip. The content decides, since browsers often unpack a file and keep its name."""
    if not source.data.startswith(b"\x1f\x8b"):
        return source
    import gzip
    import zlib

    name, data, most = source.name, bytearray(), max_bytes(source.max_cells)
    with gzip.open(io.BytesIO(source.data)) as stream:
        try:
            while len(data) <= most and (block := stream.read(1 << 20)):
                data += block
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{name} is damaged, or was cut short. Copy it again.") from None
    if len(data) > most:
        raise too_large(name, f"it unpacks to over {most:,} bytes", source.max_cells)
    if not data or data.isspace():
        raise InputError(f"{name} unpacks to nothing. Export it again.")
    return Source(name, bytes(data), source.max_cells)


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Say plainly why a file could not be opened or read."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file. Check the name and folder.") from None
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and os.path.isdir(name):  # noqa: PTH112 (never raises)
            raise InputError(f"{name} is a folder. Name a file in it.") from None
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {reason}.") from None


def _read(stream: BinaryIO, name: str, max_cells: int, size: int = 0) -> bytes:
    """Read to the end. Pipes state no size, so they are counted as they come."""
    limit, taken = max_bytes(max_cells), 0
    pieces: list[bytes] = []
    while max(size, taken) <= limit:
        if not (piece := stream.read(max(size - taken, 1 << 20))):
            return b"".join(pieces)
        pieces.append(piece)
        taken += len(piece)
    raise too_large(name, f"it holds at least {max(size, taken):,} bytes", max_cells)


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
