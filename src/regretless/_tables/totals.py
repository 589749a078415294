"""Rows and columns that sum up the others and are not data themselves."""

import re
from collections.abc import Callable

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._tables.labels import key, quoted
from regretless._tables.spelling import MARKS, approximate
from regretless._tables.table import Place, Table, Texts

TOTAL = re.compile(r"(?:grand|row|col|column)?(?:totals?|totale|sums?|summe|somme|gesamt):?|合计")
_SUMMARY = re.compile(
    r"(?:row|col|column)?(?:all|average|avg|mean|m(?:in|ax)(?:imum|ima)?|maximin|minimax):?|"
)
_STATISTICS: tuple[Callable[..., Floats], ...] = (np.sum, np.mean, np.min, np.max)
_SAMPLE = 20


def without_totals(table: Table, *, columns: bool = False) -> Table:
    """Drop closing rows, or columns, that are both labelled and computed as summaries.

    A row's label is its first cell, and a column's its header. One that is labelled as a total
    but does not add up is an error, because it may as well be data.
    """
    while True:
        cells = table.cells.T if columns else table.cells
        if len(cells) < 2 or (columns and table.header is None):
            return table
        label = table.header[-1] if table.header is not None and columns else cells[-1, 0]
        place: Place = (None, -1) if columns else (-1, None)
        certain = bool(TOTAL.fullmatch(key(label)))
        if not certain and (len(cells) < 3 or not _SUMMARY.fullmatch(key(label))):
            return table
        if not columns and label in cells[:-1, 0]:
            return table
        if _summarises(cells[:, :_SAMPLE], _STATISTICS if label else _STATISTICS[:1]):
            note = f"Skipped {table.where(*place)}, which sums up the others."
            table = (table[:, :-1] if columns else table[:-1, :]).noting(note)
        elif certain:
            raise table.error(
                *place,
                f"{quoted(label)} looks like a total, but could not be confirmed as a sum. "
                "Delete it if it is a total; give it another name if it is data.",
            )
        else:
            return table


def _summarises(cells: Texts, statistics: tuple[Callable[..., Floats], ...]) -> bool:
    """Whether the last row is one statistic of the rows above, to within printed rounding."""
    for mark in MARKS:
        values = np.array([[approximate(text, mark) for text in row] for row in cells.tolist()])
        values = values[:, np.isfinite(values).all(axis=0)]
        for statistic in statistics if values.size else ():
            with np.errstate(all="ignore"):
                slack = 0.005 * np.ptp(values, axis=0) + 1e-12 * np.abs(values[-1])
                agree = np.abs(statistic(values[:-1], axis=0) - values[-1]) <= slack
            # One cell may differ where a row of summaries crosses a column of them.
            if agree.all() or (len(agree) > 2 and agree[:-1].all()):
                return True
    return False
