"""Zero-sum games as linear programs, whole or on a growing set of actions."""

from collections.abc import Iterator

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, row_blocks
from regretless._numerics.simplex import maximise
from regretless.games._nash.proposal import Profile
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

_FIRST_BATCH = 16
_RESTRICTED_SHARE = 36
_NO_GAIN = 1e-13


def simplex(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Solve the minimax program (Dantzig 1951) on the whole table."""
    rows, columns = map(np.arange, game.shape)
    if (profile := _solve_restricted(game._tables[0], rows, columns, rng)) is not None:
        yield profile


def double_oracle(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Solve a small subgame, add the best replies to its solution, and repeat.

    After McMahan, Gordon and Blum (2003). It wins when few actions are used, so it gives up
    once the subgame is a sizeable part of the table, and sooner if most of its actions are used.
    """
    table = game._tables[0]
    matrix, scale = table.centred, table.unit_map[1]
    m, n = game.shape
    rows = _best(scale * (matrix @ np.ones(n)), _FIRST_BATCH)
    columns = _best(-scale * (np.ones(m) @ matrix), _FIRST_BATCH)
    largest = max(game._cells // _RESTRICTED_SHARE, 80**2)
    while (profile := _solve_restricted(table, rows, columns, rng)) is not None:
        x, y = profile
        used_rows, used_columns = np.flatnonzero(x), np.flatnonzero(y)
        row_values = scale * (matrix[:, used_columns] @ y[used_columns])
        column_values = scale * (x[used_rows] @ matrix[used_rows])
        value = x @ row_values
        batch = max(_FIRST_BATCH, min(rows.size, columns.size) // 3)
        size = rows.size * columns.size
        rows = np.union1d(rows, _best(row_values - value, batch, above=_NO_GAIN))
        columns = np.union1d(columns, _best(value - column_values, batch, above=_NO_GAIN))
        promising = 4 * used_rows.size * used_columns.size < size
        if not size < rows.size * columns.size <= largest * (4 if promising else 1):
            yield profile
            return


def _best(gains: Floats, count: int, above: float = -np.inf) -> Indices:
    order = np.argsort(-gains)[:count]
    return order[gains[order] > above]


def _solve_restricted(
    table: Payoffs, rows: Indices, columns: Indices, rng: np.random.Generator
) -> Profile | None:
    """Maximise `sum(y)` subject to `(1 + payoffs) @ y <= 1`; the row player's mix is the dual."""
    tableau = np.ones((rows.size + 1, columns.size + 1))
    for block in row_blocks(rows.size, columns.size):
        checkpoint()
        tableau[block, :-1] += table.unit(np.ix_(rows[block], columns))
    tableau[-1, :-1], tableau[-1, -1] = -1.0, 0.0
    if (vertex := maximise(tableau, rng)) is None:
        return None
    x, y = map(np.zeros, table.centred.shape)
    x[rows], y[columns] = vertex.dual / vertex.dual.sum(), vertex.primal / vertex.primal.sum()
    return x, y
