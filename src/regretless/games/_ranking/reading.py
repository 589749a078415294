"""Tell a match log from a win table, and read the table: of rates, counts or margins."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import Names, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS
from regretless._io.reading import table_of
from regretless._io.source import is_readable
from regretless._io.spelling import is_placeholder, looks_numeric
from regretless._io.table import TEXT, Table
from regretless._io.totals import without_margins
from regretless._numerics.arrays import Flags, Floats
from regretless.games._ranking.columns import FORMS, Columns
from regretless.games._ranking.logs import HEADERS, from_log, from_unknown_log, has_header
from regretless.games._ranking.model import League, require_players
from regretless.games._strategic import StrategicGame

_ROUNDING = 0.0201
_MOST_EXCESS = 0.1001
_BLANKS = ("", "-", "\u2013", "\u2014", "x", "X", "*", "nan", "NaN", "NA", "N/A", "n/a")


def league_of(
    given: Any,
    players: Sequence[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
    **columns: Any,
) -> League:
    """Read whatever `rank` accepts. `columns` are the fields of `Columns`."""
    named = Columns(**columns)
    if isinstance(given, League):
        return given
    if isinstance(given, StrategicGame):
        return _from_game(given)
    if is_readable(given):
        table = _with_index(table_of(given, sheet, max_cells), getattr(given, "index", None))
    else:
        given = list(given) if isinstance(given, Iterator) else given
        rows, titled = _rows(given)
        square = _numeric(rows) if rows.shape[0] == rows.shape[1] else None
        if square is not None and (players is not None or not _are_matches(square, given)):
            require_players("The table", len(square), max_cells)
            return _from_square("The table", _names(players, len(square)), square)
        table = _as_log(rows, titled, named)
    if players is not None:
        raise InputError("players= names the rows of a square array. This input has its own names.")
    if has_header(table):
        return from_log(table.below_header(), named, decimal, max_cells)
    grid = None if named else _from_grid(table, decimal, max_cells)
    return grid or from_unknown_log(table, named, decimal, max_cells)


def _with_index(table: Table, index: Any) -> Table:
    """A pandas table keeps its rows' names in the index, perhaps in another order."""
    if not isinstance(index, Iterable) or table.height != table.width + 1:
        return table
    names = [str(name).strip() for name in index]
    if set(names) != set(table.row(0)):
        return table
    cells = np.column_stack([np.array(["", *names], dtype=TEXT), table.cells])
    return replace(table, cells=cells, columns=np.arange(table.width + 1), stored=None)


def _rows(given: Any) -> tuple[Any, bool]:
    """Return the cells, and whether the first row is known to hold titles."""
    titles = []
    if isinstance(given, Iterable) and not isinstance(given, np.ndarray | Mapping):
        given = list(given)
        if given and all(isinstance(row, Mapping) for row in given):
            titles = list(dict.fromkeys(title for row in given for title in row))
            given = [titles, *([row.get(title) for title in titles] for row in given)]
    try:
        rows = given if isinstance(given, np.ndarray) else np.array(given, dtype=object)
    except ValueError:
        rows = np.empty(0)
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"Expected {FORMS}, with rows of one length, not {given!r:.60}.")
    return rows, bool(titles)


def _numeric(rows: Any) -> Any:
    if rows.dtype.kind not in "biufO" or (
        rows.dtype.kind == "O" and any(isinstance(cell, str) for cell in rows.flat)
    ):
        return None
    try:
        return np.array(rows, dtype=float)
    except (TypeError, ValueError, OverflowError):
        return None


def _are_matches(square: Floats, given: Any) -> bool:
    """Tell a few matches between numbered players from a table of wins with as many cells."""
    if len(square) not in HEADERS or not ((square >= 0) & (np.floor(square) == square)).all():
        return False
    first, second, *rest = square.T
    if (first == second).any() or not np.isfinite(square).all():
        return False
    if len(rest) == 1 and not ((rest[0] <= 1) | (rest[0] == first) | (rest[0] == second)).all():
        return False
    own = square.diagonal()
    table = not own.any() or (square + square.T == 2 * own[0]).all()
    tuples = all(isinstance(row, tuple) for row in given)
    if table == tuples and (table or len(square) == 4):
        raise InputError(
            f"These {len(square)} rows could be matches between numbered players, or a table of "
            "wins. For matches write the players as text; for a table pass players=."
        )
    return not table


def _as_log(rows: Any, titled: bool, named: Columns) -> Table:
    cells = np.strings.strip(np.where(np.equal(rows, np.array(None)), "", rows).astype(TEXT))
    height, width = cells.shape
    table = Table("The matches", cells, np.arange(1, height + 1), np.arange(1, width + 1))
    if titled or named or has_header(table) or width not in HEADERS:
        return replace(table, named=titled)
    cells = np.vstack([np.array(HEADERS[width], dtype=TEXT), cells])
    return replace(table, cells=cells, rows=np.arange(height + 1))


def _names(players: Sequence[str] | None, size: int) -> tuple[str, ...]:
    if players is None:
        return distinct([""] * size)
    if isinstance(players, str) or not hasattr(players, "__len__") or len(players) != size:
        raise InputError(f"players must list {size} names, one per row, not {players!r:.60}.")
    return distinct(list(map(str, players)))


def _from_game(game: StrategicGame) -> League:
    own = np.array(game.payoffs[0], dtype=float)
    if len(game.shape) != 2 or not np.array_equal(own, own.T * -1):
        raise InputError("To be ranked, a game must be symmetric and zero-sum. Pass win rates.")
    if not np.array_equal(game.payoffs[1], -own):
        raise InputError("To be ranked, a game must be zero-sum. Pass win rates.")
    return _from_square("The game", distinct(game.actions[0]), own)


def _from_grid(table: Table, decimal: str | None, max_cells: int) -> League | None:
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
    league = _from_square(table.name, names, np.where(blank, np.nan, numbers.floats))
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


def _from_square(place: str, names: tuple[str, ...], values: Floats) -> League:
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
