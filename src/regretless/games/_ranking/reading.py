"""Tell a match log from a win table, in a file, a DataFrame or a list."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.options import MAX_CELLS
from regretless._io.reading import table_of
from regretless._io.table import TEXT, Table
from regretless._numerics.arrays import Floats
from regretless.games._ranking.columns import FORMS, Columns
from regretless.games._ranking.league import League
from regretless.games._ranking.logs import HEADERS, from_log, from_unknown_log, has_header
from regretless.games._ranking.win_tables import from_grid, from_square, require_players
from regretless.games._strategic import StrategicGame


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
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns"):
        table = _with_index(table_of(given, sheet, max_cells), getattr(given, "index", None))
    else:
        given = list(given) if isinstance(given, Iterator) else given
        rows, titled = _rows(given)
        square = _numeric(rows) if rows.shape[0] == rows.shape[1] else None
        if square is not None and (players is not None or not _are_matches(square, given)):
            require_players("The table", len(square), max_cells)
            return from_square("The table", _names(players, len(square)), square)
        table = _as_log(rows, titled, named)
    if players is not None:
        raise InputError("players= names the rows of a square array. This input has its own names.")
    if has_header(table):
        return from_log(table.below_header(), named, decimal, max_cells)
    grid = None if named else from_grid(table, decimal, max_cells)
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
    return from_square("The game", distinct(game.actions[0]), own)
