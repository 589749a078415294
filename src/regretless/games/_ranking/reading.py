"""Tell a match log from a win table, in a file, a DataFrame or a list."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._tables.frames import table_of
from regretless._tables.options import MAX_CELLS
from regretless._tables.table import TEXT, Table
from regretless.games._ranking.league import League
from regretless.games._ranking.logs import HEADERS, from_bare_log, from_log, has_header
from regretless.games._ranking.win_tables import from_grid, from_square, require_players
from regretless.games._strategic import StrategicGame

_FORMS = 'rows of "winner,loser" or "a,b,score_a,score_b", or a square table of win rates'


def league_of(
    given: Any,
    players: Sequence[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> League:
    """Read whatever `rank` accepts."""
    if isinstance(given, League):
        return given
    if isinstance(given, StrategicGame):
        return _from_game(given)
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns"):
        table = _with_index(table_of(given, sheet, max_cells), getattr(given, "index", None))
    else:
        rows = _rows(given)
        if rows.shape[0] == rows.shape[1] and (square := _numeric(rows)) is not None:
            require_players("The table", len(square), max_cells)
            return from_square("The table", _names(players, len(square)), square)
        table = _as_log(rows)
    if players is not None:
        raise InputError("players= names the rows of a square array. This input has its own names.")
    if has_header(table):
        league = from_log(table.below_header(), decimal, max_cells)
    elif found := from_grid(table, decimal, max_cells) or from_bare_log(table, decimal, max_cells):
        league = found
    else:
        raise table.error(0, None, f"expected {_FORMS}. Name the columns or the players that way.")
    return replace(league, notes=(*table.notes, *league.notes))


def _with_index(table: Table, index: Any) -> Table:
    """A pandas table keeps its rows' names in the index, perhaps in another order."""
    if not isinstance(index, Iterable) or table.height != table.width + 1:
        return table
    names = [str(name).strip() for name in index]
    if set(names) != set(table.row(0)):
        return table
    cells = np.column_stack([np.array(["", *names], dtype=TEXT), table.cells])
    return replace(table, cells=cells, columns=np.arange(table.width + 1), stored=None)


def _rows(given: Any) -> Any:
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
        raise InputError(f"Expected {_FORMS}, with rows of one length, not {given!r:.60}.")
    return rows


def _numeric(rows: Any) -> Any:
    if rows.dtype.kind not in "biufO" or (
        rows.dtype.kind == "O" and any(isinstance(cell, str) for cell in rows.flat)
    ):
        return None
    try:
        return np.array(rows, dtype=float)
    except (TypeError, ValueError, OverflowError):
        return None


def _as_log(rows: Any) -> Table:
    cells = np.strings.strip(np.where(np.equal(rows, np.array(None)), "", rows).astype(TEXT))
    height, width = cells.shape
    table = Table("The matches", cells, np.arange(1, height + 1), np.arange(1, width + 1))
    if has_header(table) or width not in HEADERS:
        return table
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
