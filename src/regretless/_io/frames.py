"""A table with named columns, from a file or a DataFrame."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import listed, quoted
from regretless._io.options import MAX_CELLS, flag, require_cells
from regretless._io.reading import read_table
from regretless._io.source import open_source
from regretless._io.table import TEXT, Table


def table_of(given: Any, sheet: str | None = None, max_cells: int = MAX_CELLS) -> Table:
    """Return all rows, the header included."""
    if isinstance(given, Table):
        return given
    if isinstance(given, str | os.PathLike):
        return read_table(open_source(given, max_cells), sheet=sheet)
    return _from_frame(given, max_cells)


def open_table(given: Any, sheet: str | None, max_cells: int) -> Table:
    """Return the rows below the header."""
    table = table_of(given, sheet, max_cells)
    body = table.below_header()
    if table.delimiter is not None and not table.cells[0, -1]:
        raise body.error(
            int(np.argmax(body.cells[:, -1] != "")),
            -1,
            "the row has more cells than the header. Name the column or remove the cell. "
            "A cell that holds the delimiter needs quotes.",
        )
    return body


def _from_frame(given: Any, max_cells: int) -> Table:
    import narwhals

    # pandas keeps the rows' names apart from the columns.
    levels = list(getattr(getattr(given, "index", None), "names", ()))
    indexed = hasattr(given, "columns") and any(name is not None for name in levels)
    if indexed := indexed and not any(name in given.columns for name in levels):
        given = given.reset_index()
    try:
        frame = narwhals.from_native(given, eager_only=True)
    except (TypeError, ValueError):
        raise InputError(
            f"Expected a file's name or a DataFrame with distinct columns, not {given!r:.60}."
        ) from None
    height, width = frame.shape
    require_cells("The DataFrame", height * width, max_cells)
    cells = np.zeros((height + 1, width), dtype=TEXT)
    stored = np.zeros(cells.shape, dtype=bool)
    for place, series in enumerate(frame.iter_columns()):
        cells[:, place] = [str(series.name), *map(str, series.to_list())]
        cells[1:, place][series.is_null().to_numpy()] = ""
        stored[1:, place] = series.dtype.is_numeric()
    rows, columns = np.arange(height + 1), np.arange(1, width + 1)
    cells = np.strings.strip(cells)
    return Table("The DataFrame", cells, rows, columns, stored=stored, named=True, indexed=indexed)


def column(table: Table, option: str, given: str | None, usual: Sequence[str] = ()) -> int:
    """Find the column that an option names, or else the one with a usual name."""
    found = table.find(*usual) if given is None else table.find(str(given))
    if found is None:
        fault = f"no column is named {quoted(usual[0] if given is None else str(given))}"
        raise InputError(
            f"{table.name}: {fault}. Pass {flag(option)} with one of: {listed(titles(table), 20)}."
        )
    return found


def titles(table: Table) -> list[str]:
    """Return the columns' names."""
    return [] if table.header is None else list(table.header.tolist())
