"""From a rough solution of a zero-sum game to a vertex, accurate to rounding.

Actions are ranked by weight less slack. The clear winners are taken to be in the support and
are eliminated with one LU factorisation; the clear losers are dropped; the simplex method runs
on the doubtful band between them. Actions that turn out misjudged join the band.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.linear import cubic
from regretless._numerics.simplex import maximise
from regretless.games._nash.methods.newton import Profile
from regretless.games._payoffs import Payoffs

_DOUBTFUL_SHARE = 0.08
_LEAST_DOUBTFUL = 16
_REPAIRS = 4
_WRONG = 1e-12
_SINGULAR = 1e-9

Split = tuple[Indices, Indices]
"""One player's sure actions, best first, and the doubtful ones."""


def polish(
    table: Payoffs, row_scores: Floats, column_scores: Floats, rng: np.random.Generator
) -> Iterator[Profile]:
    """Yield the vertex if it is found. A score is positive where an action looks used."""
    scores = row_scores, column_scores
    counts = [int(np.count_nonzero(own > 0)) for own in scores]
    margin = max(_LEAST_DOUBTFUL, int(_DOUBTFUL_SHARE * min(table.centred.shape)))
    sure = max(1, sum(counts) // 2 - margin if max(counts) - min(counts) < margin else min(counts))
    orders = (np.argsort(-own) for own in scores)
    rows, columns = (
        (order[:sure], order[sure : max(sure + 2 * margin, count + margin // 2)])
        for order, count in zip(orders, counts, strict=True)
    )
    scale = table.unit_map[1]
    for _ in range(_REPAIRS):
        if (profile := _solve_band(table, rows, columns, rng)) is None:
            return
        x, y = profile
        row_values, column_values = scale * (table.centred @ y), scale * (x @ table.centred)
        value = x @ row_values
        wrong_rows = np.flatnonzero((x < -_WRONG) | (row_values > value + _WRONG))
        wrong_columns = np.flatnonzero((y < -_WRONG) | (column_values < value - _WRONG))
        doubtful = rows[1].size + columns[1].size
        rows, columns = _doubt(rows, wrong_rows), _doubt(columns, wrong_columns)
        added = rows[1].size + columns[1].size - doubtful
        if not 0 < added <= 2 * margin:
            yield profile
            return
        sure = min(rows[0].size, columns[0].size)
        rows, columns = _doubt(rows, rows[0][sure:]), _doubt(columns, columns[0][sure:])


def _doubt(split: Split, actions: Indices) -> Split:
    sure, doubtful = split
    return sure[~np.isin(sure, actions)], np.union1d(doubtful, actions)


def _solve_band(
    table: Payoffs, rows: Split, columns: Split, rng: np.random.Generator
) -> Profile | None:
    """Solve the game in which sure actions break even and may take either sign."""
    factors = cubic(rows[0].size, lambda: _factorise(table, rows[0], columns[0]))
    if factors is None:
        rows, columns = cubic(rows[0].size, lambda: _independent(table, rows, columns))
        factors = cubic(rows[0].size, lambda: _factorise(table, rows[0], columns[0]))
    if factors is None:
        return None
    from scipy.linalg import lu_solve

    right = _bordered(table, rows[0], columns[1], last_column=0.0)
    right[-1, -1] = 1.0
    solved = cubic(rows[0].size, lambda: lu_solve(factors, right, trans=1, check_finite=False))
    below = _bordered(table, rows[1], columns[0], last_column=-1.0)
    below[-1, :-1], below[-1, -1] = 0.0, 1.0
    tableau = cubic(rows[0].size, lambda: -(below @ solved))
    tableau[:-1, :-1] += table.unit(np.ix_(rows[1], columns[1]))
    if (vertex := maximise(tableau, rng, part_of=table.centred.size)) is None:
        return None
    x, y = map(np.zeros, table.centred.shape)
    x[rows[1]], y[columns[1]] = vertex.dual, vertex.primal
    x[rows[0]] = lu_solve(factors, -np.append(vertex.dual, 1.0) @ below, check_finite=False)[:-1]
    y[columns[0]] = (solved @ np.append(-vertex.primal, 1.0))[:-1]
    return x, y


def _bordered(table: Payoffs, rows: Indices, columns: Indices, last_column: float) -> Floats:
    """Return a block of payoffs with a column for the value, and a row that sums the weights."""
    block = np.empty((rows.size + 1, columns.size + 1))
    block[:-1, :-1] = table.unit(np.ix_(rows, columns))
    block[:-1, -1], block[-1, :-1], block[-1, -1] = last_column, 1.0, 0.0
    return block


def _factorise(table: Payoffs, rows: Indices, columns: Indices) -> tuple[Any, Any] | None:
    """Factorise the transposed sure block, which LAPACK can do in place; None if singular."""
    from scipy.linalg.lapack import dgetrf

    lu, pivots, _ = dgetrf(_bordered(table, rows, columns, -1.0).T, overwrite_a=True)
    return (lu, pivots) if np.abs(lu.diagonal()).min() > _SINGULAR else None


def _independent(table: Payoffs, rows: Split, columns: Split) -> tuple[Split, Split]:
    """Keep a nonsingular part of the sure block. Cloned actions and low rank make this needed."""
    from scipy.linalg import qr

    block = table.unit(np.ix_(rows[0], columns[0])) + 1.0
    if block.size == 0:
        return rows, columns
    triangle, column_order = qr(block, mode="r", pivoting=True, check_finite=False)
    rank = int(np.count_nonzero(np.abs(triangle.diagonal()) > 1e3 * _SINGULAR))
    kept = block[:, column_order[:rank]]
    row_order = qr(kept.T, mode="r", pivoting=True, check_finite=False)[1]
    return _doubt(rows, rows[0][row_order[rank:]]), _doubt(columns, columns[0][column_order[rank:]])
