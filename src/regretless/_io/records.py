"""JSON input: records read one at a time, and JSON as a table.

Records are JSON Lines, an array or indented JSON. A table may also be an array of rows or an
object of columns.
"""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import key
from regretless._io.options import flag, require_cells
from regretless._io.source import PathName, Source, encoding_of, name_of, reading_errors
from regretless._io.table import Table, assemble, require_dense

MAX_CHARACTERS = 200_000_000
"""The default limit on one record, or on an array of records."""

_UNDECODED = re.compile("[\udc80-\udcff]")
_key = lru_cache(maxsize=1024)(key)  # Every record has the same few names.
_OPENING = re.compile(r'(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\[\s*\[')


class Record(NamedTuple):
    """An object, or what is wrong with the text in its place."""

    line: int
    """Where it starts. In an array, this counts the items instead."""
    value: dict[str, Any] | InputError


def field(record: Mapping[str, Any], *names: str) -> Any:
    """Return the first of these fields that is there, in any case or spacing, or None."""
    for name in names:
        if name in record:
            return record[name]
    for wanted in map(_key, names):
        for name in record:
            if isinstance(name, str) and _key(name) == wanted:
                return record[name]
    return None


def read_records(path: PathName, max_characters: int = MAX_CHARACTERS) -> Iterator[Record]:
    """Yield the records of a file, gzipped or not, or of standard input if `path` is "-"."""
    name, empty = name_of(path), True
    with ExitStack() as stack, reading_errors(name):
        raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        text = _decoded(name, raw)
        try:
            for record in _records(_lines(text, max_characters), max_characters):
                empty = False
                yield record
        except (EOFError, zlib.error) as error:
            raise InputError(f"{name} is damaged or cut short: {error}.") from None
        finally:
            text.detach()
    if empty:
        raise InputError(f"{name} holds no records. Write one JSON object on each line.")


def records_of(source: Source, max_characters: int) -> Iterator[Record]:
    """Yield the records of a file that is already in memory."""
    return _records(_lines(source.lines(), max_characters), max_characters)


def _decoded(name: str, raw: Any) -> io.TextIOWrapper:
    stream = raw if hasattr(raw, "peek") else io.BufferedReader(raw)
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=stream)
    head = Source(name, stream.peek(4096))
    head.lines()  # It refuses what is not text.
    if head.encoding.startswith(("utf-16", "utf-32")):
        return io.TextIOWrapper(stream, head.encoding, "replace")
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")


def _lines(text: io.TextIOWrapper, most: int) -> Iterator[tuple[int, str | None]]:
    """Yield numbered lines other than blank ones and code fences; None for one that is too long."""
    number = 0
    while line := text.readline(most + 1):
        number += 1
        if len(line) > most:
            while line and not line.endswith("\n"):
                line = text.readline(1 << 20)
            yield number, None
        elif not (line.isspace() or line.startswith(("```", "~~~", "\x1a"))):
            yield number, line if line.isascii() else _repaired(line)


def _repaired(line: str) -> str:
    """Decode a line by itself. Files joined end to end may differ, and have a mark each."""
    if _UNDECODED.search(line):
        data = line.encode(errors="surrogateescape")
        line = data.decode(encoding_of(data), "replace")
    return line.removeprefix("\ufeff")


def _records(lines: Iterator[tuple[int, str | None]], most: int) -> Iterator[Record]:
    """A record may span lines until one has stood on a line of its own."""
    held: list[tuple[int, str]] = []
    size, alone = 0, False
    for number, line in lines:
        if held and (line is None or (line.startswith("{") and held[0][1].lstrip()[0] != "[")):
            yield from _joined(held)
            held = []
        if line is None or (held and size > most):
            yield Record(held[0][0] if held else number, _too_long(most))
            if held:
                return
        elif held:
            held.append((number, line))
            size += len(line)
        elif alone or not _is_unfinished(line):
            alone = alone or line.lstrip().startswith("{")
            yield from _parsed(number, line, arrays=not alone)
        else:
            held, size = [(number, line)], len(line)
    if held:
        yield from _joined(held)


def _joined(held: list[tuple[int, str]]) -> Iterator[Record]:
    """If the lines make no whole, save those that are records by themselves."""
    records = list(_parsed(held[0][0], "".join(line for _, line in held)))
    yield from records
    if len(records) == 1 and isinstance(records[0].value, InputError):
        for number, line in held[1:]:
            if line.startswith("{"):
                yield from _parsed(number, line, arrays=False)


def _is_unfinished(line: str) -> bool:
    try:
        json.loads(line)
    except json.JSONDecodeError as error:
        return line.lstrip()[0] in "{[" and error.pos >= len(line.rstrip())
    except (ValueError, RecursionError):
        pass
    return False


def _parsed(line: int, text: str, arrays: bool = True) -> Iterator[Record]:
    try:
        value = json.loads(text.rstrip().removesuffix(","))
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, " * (error.lineno > 1) + f"column {error.colno}"
        yield Record(line, InputError(f"This is not JSON ({error.msg} at {place})."))
        return
    except (ValueError, RecursionError):
        yield Record(line, InputError("This JSON is nested too deeply, or has too long a number."))
        return
    listed = arrays and isinstance(value, list) and any(isinstance(x, dict) for x in value)
    for number, item in enumerate(cast(list[Any], value), 1) if listed else [(line, value)]:
        wrong = None if isinstance(item, dict) else f"Expected an object in braces: {item!r:.60}"
        yield Record(number, InputError(wrong) if wrong else item)


def _too_long(most: int) -> InputError:
    return InputError(
        f"This is longer than {most:,} characters. Put each record on a line of its own, "
        f"or raise {flag('max-characters')}."
    )


def is_json(source: Source) -> bool:
    """Whether the text starts as JSON does. A table's first cell may be {A,B} or [3,1]."""
    return bool(_OPENING.match(source.opening))


def json_document(source: Source) -> Any:
    """Return the one value in a file, less wrappers such as {"data": ...}; None for JSON Lines."""
    try:
        value = json.loads(source.text())
    except (ValueError, RecursionError):
        return None
    while isinstance(value, dict) and len(value) == 1:
        (inner,) = value.values()
        if not isinstance(inner, dict | list):
            break
        value = inner
    return value


def read_json(source: Source) -> Table:
    """Read the fields' names as row 0, and each record as the row of its line or position."""
    value = json_document(source)
    if value is None:
        return from_records(source, list(records_of(source, MAX_CHARACTERS)))
    if isinstance(value, dict):
        value = _rows_of(value)
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        return from_records(source, list(enumerate(value, start=1)))
    if isinstance(value, list) and value and all(map(_is_flat, value)):
        return _table(source, list(enumerate(value, start=1)), named=False)
    raise InputError(
        f"{source.name} is JSON, but not a table. Give a record for each row, as in "
        '{"name": "Ann", "value": 5}, on a line each or in an array; or save it as CSV.'
    )


def _is_flat(row: object) -> bool:
    return isinstance(row, list) and not any(isinstance(cell, dict | list) for cell in row)


def _rows_of(fields: dict[str, Any]) -> list[Any] | None:
    """Find the rows in an object. A grid of bare numbers is not taken: it may be transposed."""
    values = list(fields.values())
    if all(type(value) in (int, float) for value in values):
        return [{"name": name, "value": value} for name, value in fields.items()]
    if _is_flat(values):
        return [fields]
    tables = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(v, dict) and all(map(str.isdigit, v)) for v in values):  # As pandas writes.
        values = [[column.get(row) for row in values[0]] for column in values]
    columns = all(map(_is_flat, values)) and len(set(map(len, values))) == 1
    if columns and any(isinstance(cell, str) for column in values for cell in column):
        return [dict(zip(fields, row, strict=True)) for row in zip(*values, strict=True)]
    return None


def from_records(
    source: Source, records: Sequence[tuple[int, Any]], first: Sequence[str] = ()
) -> Table:
    """Lay out numbered records below their fields' names, beginning with those in `first`."""
    titles = dict.fromkeys(first)
    for line, record in records:
        if isinstance(record, InputError):
            raise InputError(f"{source.name}, line {line}: {record}")
        titles.update(dict.fromkeys(record))
    require_cells(source.name, len(records) * len(titles), source.max_cells)
    require_dense(source.name, len(records), len(titles), sum(len(own) for _, own in records))
    rows = [(line, list(map(record.get, titles))) for line, record in records]
    return _table(source, [(0, list(titles)), *rows], named=True)


def _table(source: Source, rows: list[tuple[int, list[Any]]], named: bool) -> Table:
    table = assemble(source, ((line, list(map(_text, row))) for line, row in rows))
    stored = np.zeros(table.cells.shape, dtype=bool)
    for marks, (_, row) in zip(stored, rows, strict=True):
        marks[: len(row)] = [type(cell) in (int, float) for cell in row]
    return replace(table, stored=stored, named=named)


def _text(value: object) -> str:
    if isinstance(value, str):  # JSON can spell half of a character, which no array can hold.
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else json.dumps(value)
