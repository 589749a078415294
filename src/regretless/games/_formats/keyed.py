"""Tables whose rows name a game's players or actions, and give numbers for them."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import key, listed, quoted, unescaped
from regretless._io.table import Table
from regretless._numerics.arrays import Indices
from regretless.games._strategic import StrategicGame

_NO_CHOICE = -1


def required(table: Table, columns: str, *names: str) -> int:
    """Find a column by one of its names. `columns` says which ones the table should have."""
    if (found := table.find(*names)) is None:
        raise InputError(f"{table.name} has no column {quoted(names[0])}. It needs {columns}.")
    return found


def positions(table: Table, column: int, names: Sequence[str], rows: Any = None) -> Indices:
    """Look up a column's cells among `names`: as written, or else in any case or spacing."""
    exact = {name: position for position, name in enumerate(names)}
    loose: dict[str, int] = {}
    for name, position in exact.items():
        loose[key(name)] = _NO_CHOICE if key(name) in loose else position
    cells, found = table.column(column), []
    for row in range(table.height) if rows is None else rows:
        if (text := cells[row]) not in exact:
            exact[text] = exact.get(unescaped(text), loose.get(key(text), _NO_CHOICE))
        if exact[text] == _NO_CHOICE:
            raise table.error(row, column, f"{quoted(text)} is not one of {listed(names)}.")
        found.append(exact[text])
    return np.array(found, np.int64)


def players_and_actions(table: Table, game: StrategicGame, columns: str) -> tuple[Indices, Indices]:
    """Read the columns `player` and `action`."""
    players = positions(table, required(table, columns, "player"), game._player_names)
    column = required(table, columns, "action", "strategy", "choice")
    actions = np.zeros_like(players)
    for player, names in enumerate(game._action_names):
        rows = np.flatnonzero(players == player)
        actions[rows] = positions(table, column, names, rows.tolist())
    return players, actions


def player_columns(table: Table, game: StrategicGame) -> list[int | None]:
    """Find the column that holds each player's action, if there is one."""
    titles = list(map(unescaped, table.row(0) if table.header is None else table.header.tolist()))
    return [
        titles.index(name) if name in titles else table.find(name, f"{name} action")
        for name in game._player_names
    ]


def refuse_repeats(table: Table, keys: Sequence[object], what: str) -> None:
    """Refuse two rows about the same thing."""
    first: dict[object, int] = {}
    for row, own in enumerate(keys):
        if (earlier := first.setdefault(own, row)) != row:
            problem = f"row {table.rows[earlier]} has the same {what}. Keep one."
            raise table.error(row, None, problem)


def decimal_places(texts: Sequence[object]) -> int | None:
    """Return the most places with which any of these numbers was written, if any has some."""
    numbers = (Decimal(str(text)) for text in texts if "/" not in str(text))
    return max([0, *(-int(one.as_tuple().exponent) for one in numbers)]) or None
