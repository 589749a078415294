"""Zero-sum games as linear programs, whole or on a growing set of actions."""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.highs import minimise
from regretless._numerics.simplex import Basis, maximise
from regretless.games._nash.methods.newton import Profile
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

_FIRST_BATCH = 16
_QUICKER_AFRESH = 48
"""A basis of up to this size is found again sooner than it is restored."""
_NO_GAIN = 1e-13
_ROUNDING = 1e-10


def simplex(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Solve the minimax program on the whole table."""
    rows, columns = map(np.arange, game.shape)
    if (found := _solve_restricted(game._tables[0], rows, columns, None, rng)) is not None:
        yield found[0]


def double_oracle(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Solve a small subgame, add the best replies to its solution, and repeat from its basis.

    After McMahan, Gordon and Blum (2003). It wins when few actions are used, so it gives up
    once the subgame is a sizeable part of the table, and sooner if most of it is in use.
    """
    table = game._tables[0]
    matrix, scale = table.centred, table.unit_map[1]
    m, n = game.shape
    sample = matrix[:: -(-m // _FIRST_BATCH)]
    columns = _best(-sample.sum(axis=0), _FIRST_BATCH)
    strip = matrix[:, columns].T.copy()
    rows = _best(strip.sum(axis=0), _FIRST_BATCH)
    yield from _saddle(matrix, strip.min(axis=0), matrix[rows].max(axis=0))
    # Pivoting up to here takes a few percent of what the other methods would.
    largest = max((m * n) ** (2 / 3), 80**2)
    largest_if_promising = max(m * n // 9, 400**2)
    # Random tables use half of each side. Many ties make the other methods slow, so hold on longer.
    sparse_share = 0.2 if np.count_nonzero(np.diff(np.sort(sample[0]))) < n / 4 else 0.15
    basis = None
    while (found := _solve_restricted(table, rows, columns, basis, rng)) is not None:
        (x, y), basis = found
        used_rows, used_columns = np.flatnonzero(x > _NO_GAIN), np.flatnonzero(y > _NO_GAIN)
        row_values = scale * (matrix[:, used_columns] @ y[used_columns])
        column_values = scale * (x[used_rows] @ matrix[used_rows])
        value = x @ row_values
        row_values[rows], column_values[columns] = value, value
        if solved := max(row_values.max() - value, value - column_values.min()) < _ROUNDING:
            yield x, y
        basis = basis if basis[0].size > _QUICKER_AFRESH else None
        batch = max(_FIRST_BATCH, min(rows.size, columns.size) // 2)
        size = rows.size * columns.size
        rows = np.append(rows, _best(row_values - value, batch, above=_NO_GAIN))
        columns = np.append(columns, _best(value - column_values, batch, above=_NO_GAIN))
        promising = used_rows.size * used_columns.size < sparse_share * size
        if not size < rows.size * columns.size <= (largest_if_promising if promising else largest):
            break
    if found is not None and not solved:
        yield x, y


def _saddle(matrix: Floats, floors: Floats, ceilings: Floats) -> Iterator[Profile]:
    """Yield a pure equilibrium if any. The rows' and columns' extremes are over a few cells."""
    rows, columns = (
        np.flatnonzero(floors >= ceilings.min()),
        np.flatnonzero(ceilings <= floors.max()),
    )
    if rows.size and columns.size:
        floors, ceilings = matrix[rows].min(axis=1), matrix[:, columns].max(axis=0)
        if floors.max() == ceilings.min():
            m, n = matrix.shape
            yield (
                np.eye(1, m, rows[floors.argmax()])[0],
                np.eye(1, n, columns[ceilings.argmin()])[0],
            )


def _best(gains: Floats, count: int, above: float = -np.inf) -> Indices:
    found = (gains > above).nonzero()[0]
    return found[(-gains[found]).argsort()[:count]]


def _solve_restricted(
    table: Payoffs, rows: Indices, columns: Indices, start: Basis | None, rng: np.random.Generator
) -> tuple[Profile, Basis] | None:
    """Maximise `sum(y)` subject to `(1 + payoffs) @ y <= 1`; the row player's mix is the dual."""
    tableau = np.ones((rows.size + 1, columns.size + 1))
    table.unit_block(rows, columns, tableau[:-1, :-1])
    tableau[:-1, :-1] += 1.0
    tableau[-1, :-1], tableau[-1, -1] = -1.0, 0.0
    if (vertex := maximise(tableau, rng, start=start, part_of=table.centred.size)) is None:
        return None
    x, y = map(np.zeros, table.centred.shape)
    x[rows], y[columns] = vertex.dual / vertex.dual.sum(), vertex.primal / vertex.primal.sum()
    return (x, y), vertex.basis


_INTERIOR_POINT_ACTIONS = 500


def highs(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Minimise `v` subject to `payoffs @ y <= v` over mixes `y`; the dual is the other mix."""
    m, n = game.shape
    matrix = np.ones((m + 1, n + 1))
    matrix[:m, :n], matrix[:m, n], matrix[m, n] = game._tables[0].unit(), -1.0, 0.0
    cost = np.append(np.zeros(n), 1.0)
    rows = np.append(np.full(m, -np.inf), 1.0), np.append(np.zeros(m), 1.0)
    variables = np.append(np.zeros(n), -np.inf), np.full(n + 1, np.inf)
    large = min(m, n) > _INTERIOR_POINT_ACTIONS
    for interior_point in (large, not large):
        optimum = minimise(cost, matrix, rows, variables, interior_point=interior_point)
        if optimum is not None:
            yield -optimum.dual[:m], optimum.primal[:n]
