"""From a rough answer to a zero-sum table, the exact vertex.

Actions are ranked by weight less slack. The clear winners are taken to be in the support and are
eliminated by linear algebra; the clear losers are dropped; the simplex method runs on the doubtful
band between them. Actions that turn out misjudged join the band.
"""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.linear import cubic, solve
from regretless._numerics.simplex import maximise
from regretless.games._nash.methods.newton import Profile
from regretless.games._payoffs import Payoffs

_DOUBTFUL_SHARE = 0.07
_LEAST_DOUBTFUL = 16
_REPAIRS = 4
_WRONG = 1e-12
_SINGULAR = 1e-9

Split = tuple[Indices, Indices]
"""One player's sure actions, best first, and the doubtful ones."""


def band(actions: int) -> int:
    """Return how many actions to doubt on either side. The work on them grows as its cube."""
    return max(_LEAST_DOUBTFUL, int(min(_DOUBTFUL_SHARE * actions, 2.2 * actions**0.5)))


def polish(
    table: Payoffs, row_scores: Floats, column_scores: Floats, rng: np.random.Generator
) -> Iterator[Profile]:
    """Yield the vertex if it is found. A score is positive where an action looks used."""
    scores = row_scores, column_scores
    counts = [int(np.count_nonzero(own > 0)) for own in scores]
    margin = band(min(table.centred.shape))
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
    sure = rows[0].size
    block = _bordered(table, rows, columns)
    core, right, below = (
        block[: sure + 1, : sure + 1],
        block[: sure + 1, sure + 1 :],
        block[sure + 1 :, : sure + 1],
    )
    solved = solve(core, right)
    if solved is None or np.abs(solved[:, -1]).max() * _SINGULAR > 1:
        kept = cubic(sure, lambda: _independent(table, rows, columns))
        return _solve_band(table, *kept, rng) if 0 < kept[0][0].size < sure else None
    solved = solved[:, :-1]
    tableau = block[sure + 1 :, sure + 1 : -1] - cubic(sure, lambda: below @ solved)
    if (vertex := maximise(tableau, rng, part_of=table.centred.size)) is None:
        return None
    if (prices := solve(core.T, -np.append(vertex.dual, 1.0) @ below)) is None:
        return None
    x, y = map(np.zeros, table.centred.shape)
    x[rows[1]], y[columns[1]] = vertex.dual, vertex.primal
    x[rows[0]], y[columns[0]] = prices[1:], (solved @ np.append(-vertex.primal, 1.0))[1:]
    return x, y


def _bordered(table: Payoffs, rows: Split, columns: Split) -> Floats:
    """Return the program's tableau, with the weights' sum as first row and the value as column.

    After the right-hand side comes an arbitrary column, which a singular block would blow up.
    """
    own, others = np.concatenate(rows), np.concatenate(columns)
    block = np.zeros((own.size + 2, others.size + 3))
    table.unit_block(own, others, block[1:-1, 1:-2])
    block[0, 1:-1], block[1:-1, 0], block[-1, 0] = 1.0, -1.0, 1.0
    block[:, -1] = np.sin(np.arange(len(block)) ** 2.0)
    return block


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
