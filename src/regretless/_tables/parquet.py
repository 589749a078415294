"""Parquet files, read by Polars."""

import io

import numpy as np
import polars as pl

from regretless._tables.foreign import parsing
from regretless._tables.options import require_cells
from regretless._tables.source import Source
from regretless._tables.table import TEXT, Table

_PANDAS_INDEX = "__index_level_0__"


def read_parquet(source: Source) -> Table:
    """Read the columns' names as row 0 and the records as rows 1 and on."""
    with parsing(source, "Parquet"):
        scan = pl.scan_parquet(io.BytesIO(source.data))
        schema = scan.collect_schema()
        height = scan.select(pl.len()).collect().item()
        require_cells(source.name, height * len(schema), source.max_cells)
        frame = scan.collect()
        names = sorted(schema, key=lambda name: name != _PANDAS_INDEX)
        cells = np.zeros((height + 1, len(names)), dtype=TEXT)
        stored = np.zeros(cells.shape, dtype=bool)
        for column, name in enumerate(names):
            cells[0, column] = "" if name == _PANDAS_INDEX else name.strip()
            cells[1:, column] = _texts(frame[name])
            stored[1:, column] = schema[name].is_numeric()
    rows, columns = np.arange(height + 1), np.arange(1, len(names) + 1)
    return Table(source.name, cells, rows, columns, stored=stored, named=True)


def _texts(column: pl.Series) -> list[str]:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return ["" if item is None else str(item) for item in column.to_list()]
    texts = column.cast(pl.String).fill_null("").str.strip_chars()
    return (texts.str.strip_suffix(".0") if column.dtype.is_float() else texts).to_list()
