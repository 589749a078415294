"""One number per cell: a zero-sum game or, if the matrix is square, perhaps a symmetric one."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import key
from regretless._io.options import flag, require_choice
from regretless.games._strategic import StrategicGame, action_orders, is_numbered

MATRICES = ("symmetric", "zero-sum")
ZERO_SUM = "Each payoff is what the first player gains and the second loses (zero-sum)."

_READ_AS_ZERO_SUM = ("(zero-sum).", "zero-sum game.")
_ANYONE = re.compile(r"col(umn)?(player)?|(player|p)2|you|them|against|.*(oppon|other|resident).*")
"""Names for the second player that do not suggest a role of its own."""


def other_notes(game: StrategicGame) -> list[str]:
    """Return the notes on reading, less the one that says that a file had one number per cell."""
    return [note for note in game._notes if not note.endswith(_READ_AS_ZERO_SUM)]


def meaning(matrix: str | None, one_number: bool, stated: Mapping[str, Any]) -> str | None:
    """Return what the numbers are said to mean: by the option, or else by an answer's data."""
    require_choice("matrix", matrix, MATRICES)
    if one_number:
        return matrix or next((own for own in MATRICES if own == stated.get("matrix")), None)
    if matrix is not None:
        raise InputError(f"The game has every player's payoffs. Leave out {flag('matrix')}.")
    return None


def has_roles(game: StrategicGame) -> bool:
    """Whether the second player's name suggests a role of its own."""
    return not _ANYONE.fullmatch(key(game.players[1]))


def as_symmetric(game: StrategicGame) -> tuple[StrategicGame, str]:
    """Return the symmetric game with the first player's payoffs, and a note that says so."""
    rows, columns = game.shape
    if rows != columns:
        raise InputError(f"A symmetric game needs a square matrix, not {rows} x {columns}.")
    note = (
        "Each payoff is what the row's action earns against the column's, in a symmetric game; "
        f"if the column loses that much, pass {flag('matrix', 'zero-sum')}."
    )
    return mirrored(game, same_actions(game) or list(range(rows))), note


def same_actions(game: StrategicGame) -> list[int] | None:
    """Return the column of each row's action, if two players have the same actions."""
    return orders[1] if len(game.shape) == 2 and (orders := action_orders(game)) else None


def mirrored(game: StrategicGame, order: list[int]) -> StrategicGame:
    """Return the symmetric game with the first player's payoffs, and the columns in this order."""
    numbers, (rows, columns) = game._tables[0].numbers[:, order], game._action_names
    named = is_numbered(rows) and not is_numbered(columns)
    names = [columns[at] for at in order] if named else rows
    payoffs = [numbers, numbers.rearranged(np.transpose)]
    return StrategicGame(payoffs, players=game.players, actions=[names] * 2, title=game.title)
