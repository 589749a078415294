"""From any kind of table file, or a DataFrame, to a `Table` without what surrounds it."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._io.delimited import read_delimited
from regretless._io.labels import listed, quoted
from regretless._io.options import MAX_CELLS, flag, require_cells
from regretless._io.records import is_json, read_json
from regretless._io.source import Source, open_source, unzipped
from regretless._io.spelling import is_placeholder, looks_numeric
from regretless._io.table import TEXT, Table

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0")
PREFLIB = r"(?:#[^\n]*\n)*?# (?:DATA TYPE|NUMBER ALTERNATIVES):"
_AS_CSV = "Save the table as CSV or Parquet."
_SAMPLE_ROWS = 50
FRAME = "The DataFrame"


class _Other(NamedTuple):
    """A format that is not read as a table, known by a pattern for its start or its extension."""

    name: str
    opening: str
    suffixes: str
    advice: str


_OTHERS = (
    _Other(
        "a web page or XML",
        r"(?i:<(?:!doctype|html|\?xml|table))",
        "",
        "If it was downloaded, fetch the raw file; otherwise open it in a spreadsheet and save it "
        "as CSV.",
    ),
    _Other(
        "Vowpal Wabbit text",
        r"(?:shared ?\|.*\n)?(?: ?\|.*\n)*\w+:-?[\d.e-]+:(?:1|[01]?\.\d+)\b[^|\n]*\|",
        ".vw",
        'Give a row for each decision, with the columns "arm", "cost" and "probability".',
    ),
    _Other(
        "a PrefLib file",
        PREFLIB,
        ".soc .soi .toc .toi .wmd",
        "The divide command reads complete orders (soc and toc). Otherwise give a table with a "
        "header.",
    ),
    _Other(
        "chess notation (PGN)",
        r'\[(?:Event|Site|White) "',
        ".pgn",
        'Give a row for each game, with the columns "white", "black" and "result".',
    ),
    _Other("a Gambit game", r"(?:NFG 1|EFG 2) [RD]", "", "The solve command reads it."),
    _Other("LIBSVM text", r"[+-]?[\d.]+(?: (?:qid|\d+):[-\d.e]+){2}", ".libsvm", _AS_CSV),
    _Other("a Weka file (ARFF)", r"(?:(?:%.*)?\n)*(?i:@relation)\s", ".arff", _AS_CSV),
    _Other("YAML or TOML", r"(?!)", ".yaml .yml .toml", _AS_CSV),
    _Other("a SQLite database", r"SQLite format 3", "", _AS_CSV),
    _Other("an Arrow (Feather) file", r"ARROW1", "", _AS_CSV),
    _Other("a Stata, SPSS or R file", r"<stata_dta>|\$FL[23]", ".dta .sav .rds .rdata", _AS_CSV),
    _Other("a pickle", r"(?!)", ".pkl .pickle", _AS_CSV),
)


def read_table(source: Source, *, sheet: str | None = None, delimiter: str | None = None) -> Table:
    """Read a table, without the blank space, titles and footnotes around it.

    The content decides the format, since exports often carry the wrong extension.
    `delimiter` overrides detection in a text file.
    """
    source = unzipped(source)
    if source.data.startswith(_WORKBOOK_SIGNATURES):
        from regretless._io.workbook import read_workbook

        return trimmed(read_workbook(source, sheet))
    if source.data.startswith((b"PAR1\x15", b"PAR1\x19")) or source.suffix == ".parquet":
        from regretless._io.parquet import read_parquet

        return trimmed(read_parquet(source))
    if is_json(source):
        return trimmed(read_json(source))
    opening = source.opening.replace("\r\n", "\n")
    for other in _OTHERS:
        if source.suffix in other.suffixes.split() or re.match(other.opening, opening):
            raise InputError(f"{source.name} is {other.name}, not a table. {other.advice}")
    return trimmed(read_delimited(source, delimiter))


def trimmed(table: Table) -> Table:
    """Drop blank rows, outer empty columns, and text above and below, with a note for the text."""
    table = _without_blanks(table)
    if table.named:
        return table
    first = _title_rows(table[:_SAMPLE_ROWS, :])
    if first:
        table = table[first:, :].noting(_skipped(table[:first, :], "above"))
    last = _footnote_rows(table[-_SAMPLE_ROWS:, :])
    if last:
        table = table[:-last, :].noting(_skipped(table[-last:, :], "below"))
    return _without_blanks(table) if first or last else table


def _without_blanks(table: Table) -> Table:
    filled = table.filled()
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if not rows.size:
        raise InputError(f"{table.name} is empty: no cell holds anything. Export it again.")
    table = table[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    # A record of nulls is missing data, not spacing.
    return table if table.named or rows.size == table.height else table[rows - rows[0], :]


def _skipped(part: Table, side: str) -> str:
    rows = f"row {part.rows[0]}" if part.height == 1 else f"rows {part.rows[0]}-{part.rows[-1]}"
    text = next(filter(None, part.row(0)))
    return f"Skipped {rows} {side} the table ({quoted(text)})."


def _is_value(text: str) -> bool:
    return looks_numeric(text) or is_placeholder(text)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "//")) and not is_placeholder(cells[0])


def _title_rows(head: Table) -> int:
    """Count the leading rows that are neither the header nor data."""
    rows = [list(filter(None, head.row(row))) for row in range(head.height)]
    extents = head.extents().tolist()
    width = max(map(len, rows[len(rows) // 2 :]))
    wordy = [len(row) > 1 and not any(map(_is_value, row)) for row in rows]
    data = next((i for i, row in enumerate(rows) if len(row) >= width and not wordy[i]), len(rows))
    gaps = (np.diff(head.rows) > 1).tolist()
    for i, row in enumerate(rows[:-1]):
        complete = extents[i] >= extents[-1] and all(head.row(i)[1 : extents[i]])
        header_follows = any(
            wordy[j] and (len(rows[j]) > len(row) or extents[j] > extents[i])
            for j in range(i + 1, min(data + 1, len(rows)))
        )
        if _is_comment(row):
            title = len(row) == 1 or not complete or wordy[i + 1] or _is_comment(rows[i + 1])
        elif complete:
            title = False
        elif len(row) == 1 and not _is_value(row[0]):
            title = True
        else:
            set_apart = len(row) < width - 1 and any(gaps[i:data]) and not _is_value(row[0])
            title = header_follows or set_apart
        if not title:
            return i
    return len(rows) - 1


def _footnote_rows(tail: Table) -> int:
    """Count the closing rows of prose. Without a gap or a "#", one could be a row cut short."""
    count = 0
    if np.count_nonzero(tail.cells != "", axis=1).max() > 1:
        for i in range(tail.height - 1, 0, -1):
            row = list(filter(None, tail.row(i)))
            if any(map(_is_value, row)) or (len(row) > 1 and not _is_comment(row)):
                break
            if _is_comment(row) or (tail.rows[i] > tail.rows[i - 1] + 1 and " " in row[0]):
                count = tail.height - i
    return count


def table_of(given: Any, sheet: str | None = None, max_cells: int = MAX_CELLS) -> Table:
    """Return all rows, the header included, of a path, a DataFrame, a `Source` or a `Table`."""
    if isinstance(given, Table):
        return given
    if isinstance(given, Source):
        return read_table(given, sheet=sheet)
    if isinstance(given, str | os.PathLike):
        return read_table(open_source(given, max_cells), sheet=sheet)
    return _from_frame(given, max_cells)


def open_table(given: Any, sheet: str | None = None, max_cells: int = MAX_CELLS) -> Table:
    """Return the rows below the header of whatever `table_of` takes."""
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


def as_frame(given: Any) -> tuple[Any, bool]:
    """Return any DataFrame as a Narwhals one, and whether its first columns were an index."""
    import narwhals

    # pandas keeps the rows' names apart from the columns.
    levels = list(getattr(getattr(given, "index", None), "names", ()))
    indexed = hasattr(given, "columns") and any(name is not None for name in levels)
    if indexed := indexed and not any(name in given.columns for name in levels):
        given = given.reset_index()
    try:
        return narwhals.from_native(given, eager_only=True), indexed
    except (TypeError, ValueError):
        raise InputError(
            f"Expected a file's name or a DataFrame with distinct columns, not {given!r:.60}."
        ) from None


def _from_frame(given: Any, max_cells: int) -> Table:
    frame, indexed = as_frame(given)
    height, width = frame.shape
    require_cells(FRAME, height * width, max_cells)
    cells = np.zeros((height + 1, width), dtype=TEXT)
    stored = np.zeros(cells.shape, dtype=bool)
    for place, series in enumerate(frame.iter_columns()):
        cells[:, place] = [str(series.name), *map(str, series.to_list())]
        cells[1:, place][series.is_null().to_numpy()] = ""
        stored[1:, place] = series.dtype.is_numeric()
    rows, columns = np.arange(height + 1), np.arange(1, width + 1)
    cells = np.strings.strip(cells)
    return Table(FRAME, cells, rows, columns, stored=stored, named=True, indexed=indexed)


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
