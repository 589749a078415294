"""Square tables of win rates, percentages, counts of wins, or margins."""

from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import Names, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import too_large
from regretless._io.spelling import is_placeholder, looks_numeric
from regretless._io.table import Table
from regretless._io.totals import without_margins
from regretless._numerics.arrays import Flags, Floats
from regretless.games._ranking.league import League

_TABLES_HELD = 4
_ROUNDING = 0.0201
_MOST_EXCESS = 0.1001
_BLANKS = ("", "-", "\u2013", "\u2014", "x", "X", "*", "nan", "NaN", "NA", "N/A", "n/a")


def require_players(place: str, count: int, max_cells: int) -> None:
    """Refuse a league whose tables of pairs would be too large."""
    if (cells := _TABLES_HELD * count * count) > max_cells:
        raise too_large(place, f"{count:,} players need {cells:,} cells", max_cells)


def from_grid(table: Table, decimal: str | None, max_cells: int) -> League | None:
    """Read a table with names on both sides, on top or nowhere. None if it is no such table."""
    if table.height <= table.width + 3 and len({*table.row(0)} & {*table.column(0)[1:]}) > 1:
        table = without_margins(table)
    if (parts := _labelled(table) or _among_others(table)) is None:
        return None
    names, body = parts
    require_players(table.name, len(names), max_cells)
    blank = np.eye(len(names), dtype=bool)
    for mark in _BLANKS:
        blank |= body.cells == mark
    if body.delimiter and not any(body.row(-1)[-2:]) and (body.cells[:-1] != "").all():
        raise body.ragged(body.height - 1, 0)
    cells = body.cells.copy()
    cells[blank] = "0"
    (numbers,), notes = read_numbers([replace(body, cells=cells)], decimal)
    league = from_square(table.name, names, np.where(blank, np.nan, numbers.floats))
    return replace(league, notes=(*body.notes, *notes, *league.notes))


def _labelled(table: Table) -> tuple[tuple[str, ...], Table] | None:
    if table.height > table.width + 1 or table.height < 2:
        return None
    top, side = table.row(0), table.column(0)[1:]
    if table.height == table.width + 1 and all(map(_is_value, table.row(1))):
        return distinct(list(map(unescaped, top))), table[1:, :]
    if table.height != table.width:
        return None
    # R writes no cell for the corner.
    heads = top[:-1] if not top[-1] and not _is_value(top[0]) else top[1:]
    order = list(map(Names(heads).find, side))
    numbered = all(map(looks_numeric, top))
    if None not in order and len(set(order)) == len(order) > 1 and not numbered:
        columns = [1 + place for place in order if place is not None]
        return distinct(list(map(unescaped, side))), table[1:, columns]
    if all(map(_is_value, top + side)):
        return distinct([""] * table.height), table
    if table.width > 2 and all(map(_is_value, table.row(1)[1:])):
        if heads == [str(place) for place in range(1, table.width)]:
            return distinct(list(map(unescaped, side))), table[1:, 1:]
        row = next(i for i, place in enumerate(order) if place is None or place in order[:i])
        problem = "has no column of its own. Rows and columns must name the same players, once."
        raise table.error(row + 1, 0, f"{quoted(side[row])} {problem}")
    return None


def _among_others(table: Table) -> tuple[tuple[str, ...], Table] | None:
    """Find a table that has more columns, such as totals, or its names in a later column."""
    if not 2 < table.height <= table.width:
        return None
    top = table.row(0)
    heads = Names(top)
    for column in range(table.width):
        if _is_value(table.cells[1, column]):
            continue
        side = table.column(column)[1:]
        places = [at for at in map(heads.find, side) if at is not None and at != column]
        if len(set(places)) == len(side) and all(map(_is_value, table.cells[1, places])):
            others = [title for i, title in enumerate(top) if i not in (column, *places)]
            notes = [f"Skipped the columns that have no row: {listed(others)}."] * bool(others)
            return distinct(list(map(unescaped, side))), table[1:, places].noting(*notes)
    return None


def _is_value(text: str) -> bool:
    return text in _BLANKS or looks_numeric(text) or is_placeholder(text)


def from_square(place: str, names: tuple[str, ...], values: Floats) -> League:
    """Tell what the entries are from what each pair adds up to. NaN is an unplayed pair."""
    np.fill_diagonal(values, np.nan)
    known = ~np.isnan(values)
    both, filled = known & known.T, np.where(known, values, 0.0)

    def refuse(wrong: Flags, problem: str) -> None:
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            raise InputError(
                f"{place}: {quoted(names[i])} has {values[i, j]:g} against {quoted(names[j])}, "
                f"who has {values[j, i]:g} in return. {problem}"
            )

    if not known.any():
        raise InputError(f"{place} holds no result between two players. Add some.")
    refuse(np.abs(filled) > 1e100, "Entries must be finite, and below 1e100.")
    sums, largest = filled + filled.T, float(np.abs(filled).max())
    if filled.min() < 0:
        refuse(both & (np.abs(sums) > _MOST_EXCESS * largest), "Margins must be opposite.")
        margins = (filled - filled.T) / np.where(both, 2, 1)
        note = "The table has negative entries, so it was read as the row player's margins."
        return _of_margins(names, margins, known | known.T, [note])
    hundreds = both.any() and (np.abs(sums[both & (sums > 0)] - 100) <= 100 * _ROUNDING).all()
    if largest > 1 and not hundreds and (2 * filled % 1 == 0).all():
        refuse(known & ~both & (filled > 0) & ~both.any(), "Give the wins of both, or use rates.")
        refuse(filled > 1e12, "That is too many for a count of wins.")
        draws = np.maximum(2 * filled % 2, 2 * filled.T % 2)
        refuse(2 * filled % 2 != draws, "Half a win is a draw, so both must have one.")
        note = "The entries were read as counts of the row player's wins."
        return League.of_counts(names, filled - draws / 2, draws, (note,))
    unit = 100 if largest > 1 + _MOST_EXCESS and sums.max() > 50 else 1
    rule = f"Two players' win rates must add up to {unit}, or less with draws."
    refuse((sums > unit * (1 + _MOST_EXCESS)) | (filled > unit * (1 + 1e-9)), rule)
    notes = ["The entries were read as percentages."] * (unit == 100)
    if (off := np.abs(sums[both & (sums > 0)] / unit - 1).max(initial=0.0)) > _ROUNDING:
        notes.append(
            f"A pair's win rates miss 100% by up to {100 * off:.3g} points. Their difference was "
            "used, which counts what is missing as draws."
        )
    rates = np.where(known, filled / unit, np.where(known.T, 1 - filled.T / unit, 0.0))
    margins = rates - rates.T
    if (filled.round(10) == filled).all():  # Differences that are equal in decimals stay equal.
        margins = margins.round(12)
    return _of_margins(names, margins, rates + rates.T > 0, notes)


def _of_margins(names: tuple[str, ...], margins: Floats, met: Flags, notes: list[str]) -> League:
    points = met * (1 + margins / max(1.0, np.abs(margins).max())) / 2
    return League(names, margins, points, None, tuple(notes))
