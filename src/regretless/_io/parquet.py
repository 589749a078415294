"""Parquet files, read by Polars."""

import io
import json
import re
from typing import BinaryIO

import numpy as np
import polars as pl

from regretless._io.options import require_cells
from regretless._io.source import Source, parsing
from regretless._io.table import TEXT, Table

_UNNAMED = re.compile(r"__index_level_\d+__")


def read_parquet(source: Source) -> Table:
    """Read the columns' names as row 0 and the records as rows 1 and on. An index comes first."""
    with parsing(source, "Parquet"):
        scan = pl.scan_parquet(io.BytesIO(source.data))
        height = scan.select(pl.len()).collect().item()
        require_cells(source.name, height * len(scan.collect_schema()), source.max_cells)
        frame = scan.collect()
        index, ranges = _pandas_index(io.BytesIO(source.data))
        for name, (start, step) in ranges.items():
            frame = frame.with_columns(pl.Series(name, start + step * np.arange(height)))
        index = [name for name in frame.columns if name in index or _UNNAMED.fullmatch(name)]
        names = list(dict.fromkeys([*index, *frame.columns]))
        cells = np.zeros((height + 1, len(names)), dtype=TEXT)
        stored = np.zeros(cells.shape, dtype=bool)
        for column, name in enumerate(names):
            cells[0, column] = "" if _UNNAMED.fullmatch(name) else name.strip()
            cells[1:, column] = _texts(frame[name])
            stored[1:, column] = frame[name].dtype.is_numeric()
    rows, columns = np.arange(height + 1), np.arange(1, len(names) + 1)
    return Table(source.name, cells, rows, columns, stored=stored, named=True, indexed=bool(index))


def _pandas_index(stream: BinaryIO) -> tuple[list[str], dict[str, tuple[int, int]]]:
    """Return the names of the index, and the start and step of one that is stored as a range."""
    levels = json.loads(pl.read_parquet_metadata(stream).get("pandas", "{}")).get(
        "index_columns", []
    )
    ranges = {
        str(level["name"]): (level["start"], level["step"])
        for level in levels
        if isinstance(level, dict) and level["name"] is not None
    }
    return [*(level for level in levels if isinstance(level, str)), *ranges], ranges


def _texts(column: pl.Series) -> list[str]:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return ["" if item is None else str(item) for item in column.to_list()]
    texts = column.cast(pl.String).fill_null("").str.strip_chars()
    return (texts.str.strip_suffix(".0") if column.dtype.is_float() else texts).to_list()
