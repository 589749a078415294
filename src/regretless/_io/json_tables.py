"""JSON as a table: JSON Lines, an array of records or of rows, or an object of columns."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.options import require_cells
from regretless._io.records import MAX_CHARACTERS, records_of
from regretless._io.source import Source
from regretless._io.table import Table, assemble, require_dense

_OPENING = re.compile(r'(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*"\s*:|\[\s*\[')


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
