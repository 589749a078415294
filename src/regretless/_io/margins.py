"""What surrounds a table without being part of it: blank space, titles and footnotes."""

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.spelling import is_placeholder, looks_numeric
from regretless._io.table import Table

_SAMPLE_ROWS = 50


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
