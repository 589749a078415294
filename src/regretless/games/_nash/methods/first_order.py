"""Zero-sum games by restarted, reflected Halpern primal-dual steps (after Lu and Yang 2024).

The steps only have to tell which actions are used; `polish` then finds the exact vertex. They are
bound by memory traffic, so they read a 16-bit copy of the table, and only those rows of it that are
in the current support.

`polish` ranks actions by weight less slack. The clear winners are taken to be in the support and
are eliminated with one LU factorisation; the clear losers are dropped; the simplex method runs on
the doubtful band between them. Actions that turn out misjudged join the band.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Floats32, Indices, Matrix, row_blocks
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.linear import cubic
from regretless._numerics.simplex import maximise
from regretless.games._nash.methods.newton import Profile
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

Shorts = NDArray[np.int16]

_LEVELS = 65_000
_FIRST_STEP = 1.5
_POLISH_GAP = 0.1
_ACTIONS_PER_ATTEMPT = 400
_ITERATIONS_PER_ATTEMPT = 600

# Rows of a player's state: each point's weights, and what the opponent's actions earn against it.
_POINT, _ANCHOR, _LATEST = 0, 1, 2
# Entries of the shared state.
_STEP, _AGE, _FIRST_RESIDUAL, _LAST_RESIDUAL, _ITERATIONS, _GAP = range(6)


def first_order(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield iterates, and polished vertices each time the gap has fallen far enough."""
    table = game._tables[0]
    m, n = game.shape
    matrix, transpose, deviation = _quantise(table)
    x, y = np.full((3, m), 1 / m, np.float32), np.full((3, n), 1 / n, np.float32)
    xa = np.tile(matrix.mean(axis=0, dtype=np.float32), (3, 1))
    ay = np.tile(transpose.mean(axis=0, dtype=np.float32), (3, 1))
    state = np.zeros(6)
    # For a random table this is near 1 / norm on the supports. The kernel shortens it as needed.
    state[_STEP] = _FIRST_STEP / (deviation * (m**0.5 + n**0.5))
    scratch, used = np.empty(max(m, n), np.float32), np.empty(max(m, n) + 4, np.int64)
    target = _POLISH_GAP * deviation / min(m, n)
    # The smaller the game, the cheaper it is to leave it to the simplex method.
    for _ in range(min(4, 1 + min(m, n) // _ACTIONS_PER_ATTEMPT)):
        reported = state[_ITERATIONS]
        last = reported + _ITERATIONS_PER_ATTEMPT + min(m, n) // 2
        while not _iterate(matrix, transpose, x, y, xa, ay, state, scratch, used, target):
            if state[_ITERATIONS] >= last:
                break
            if state[_ITERATIONS] >= reported + min(10 + reported, 100):
                reported = state[_ITERATIONS]
                yield x[_LATEST].astype(np.float64), y[_LATEST].astype(np.float64)
        yield x[_LATEST].astype(np.float64), y[_LATEST].astype(np.float64)
        step, value = state[_STEP], x[_LATEST] @ ay[_LATEST]
        row_scores = x[_LATEST] + step * (ay[_LATEST] - value)
        column_scores = y[_LATEST] + step * (value - xa[_LATEST])
        yield from polish(table, row_scores, column_scores, rng)
        if state[_GAP] > 4 * target:
            return
        target /= 4


def _quantise(table: Payoffs) -> tuple[Shorts, Shorts, float]:
    """Return the table in 16 bits, its transpose, and the standard deviation of its entries."""
    m, n = table.centred.shape
    matrix, transpose = np.empty((m, n), np.int16), np.empty((n, m), np.int16)
    middle, scale = (table.low + table.high) / 2, table.unit_map[1] * _LEVELS
    total = squares = 0.0
    for block in row_blocks(m, n):
        checkpoint()
        levels = table.centred[block] - middle
        levels *= scale
        matrix[block] = np.rint(levels, out=levels)
        total += levels.sum()
        squares += np.vdot(levels, levels)
    for block in row_blocks(m, 1, 128):
        transpose[:, block] = matrix[block].T
    return matrix, transpose, max(squares / (m * n) - (total / (m * n)) ** 2, 1.0) ** 0.5


@subroutine
def _project(scores: Floats32, out: Floats32) -> None:
    """Project on the simplex by raising the threshold until it stops moving (Michelot 1986)."""
    threshold, previous = np.float32(-1e30), out.size + 1
    while True:
        total, count = 0.0, 0
        for i in range(out.size):
            inside = scores[i] > threshold
            total += float(scores[i]) if inside else 0.0
            count += 1 if inside else 0
        if count >= previous or count == 0:
            break
        threshold, previous = np.float32((total - 1.0) / count), count
    for i in range(out.size):
        excess = scores[i] - threshold
        out[i] = excess if excess > 0 else np.float32(0)


@subroutine
def _combine_rows(matrix: Shorts, weights: Floats32, used: Indices, out: Floats32) -> None:
    count = 0
    for i in range(weights.size):
        used[count] = i
        count += 1 if weights[i] > 0 else 0
    for j in range(out.size):
        out[j] = 0
    for k in range(0, count - 3, 4):
        a, b, c, d = matrix[used[k]], matrix[used[k + 1]], matrix[used[k + 2]], matrix[used[k + 3]]
        p, q = weights[used[k]], weights[used[k + 1]]
        r, s = weights[used[k + 2]], weights[used[k + 3]]
        for j in range(out.size):
            out[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for k in range(count - count % 4, count):
        a, p = matrix[used[k]], weights[used[k]]
        for j in range(out.size):
            out[j] += p * a[j]


@subroutine
def _advance(points: Floats32, share: float) -> None:
    """Reflect through the latest point and pull toward the anchor; with share 0, restart."""
    keep, pull = np.float32(share), np.float32(1.0 - share)
    point, anchor, latest = points[_POINT], points[_ANCHOR], points[_LATEST]
    if share == 0.0:
        for i in range(point.size):
            anchor[i] = latest[i]
    for i in range(point.size):
        point[i] = keep * (latest[i] + latest[i] - point[i]) + pull * anchor[i]


@subroutine
def _movement(points: Floats32, values: Floats32, sign: float) -> tuple[float, float, float]:
    """Return a step's squared length, its product with the change in values, and the best value."""
    length, product, best = 0.0, 0.0, -1e30
    for i in range(points.shape[1]):
        move = points[_LATEST, i] - points[_POINT, i]
        length += move * move
        product += move * (values[_LATEST, i] - values[_POINT, i])
    for value in values[_LATEST]:
        best = sign * value if sign * value > best else best
    return length, product, best


@subroutine
def _halpern_share(state: Floats, length: float, product: float) -> float:
    """Return the weight of the reflected point, or 0 to restart."""
    coupling = 2.0 * state[_STEP] * abs(product)
    residual = length + 2.0 * state[_STEP] * product
    if state[_AGE] == 0:
        state[_FIRST_RESIDUAL] = residual
    fallen = residual / state[_FIRST_RESIDUAL]
    restart = fallen < 0.04 or (fallen < 0.64 and residual > state[_LAST_RESIDUAL])
    restart = restart or state[_AGE] > 0.36 * state[_ITERATIONS]
    if coupling > 0.95 * length > 0:  # The step is too long for the part of the table in play.
        state[_STEP] *= 0.9 * length / coupling
        restart = True
    state[_LAST_RESIDUAL] = residual
    state[_ITERATIONS] += 1
    state[_AGE] = 0 if restart else state[_AGE] + 1
    return float(state[_AGE] / (state[_AGE] + 1))


@kernel(fastmath=True)
def _iterate(
    work: int,
    matrix: Matrix[Shorts],
    transpose: Matrix[Shorts],
    x: Matrix[Floats32],
    y: Matrix[Floats32],
    xa: Matrix[Floats32],
    ay: Matrix[Floats32],
    state: Floats,
    scratch: Floats32,
    used: Indices,
    target: float,
) -> bool:
    """Take steps, and say whether the gap of the latest point is down to `target`."""
    m, n = matrix.shape
    for _ in range(work // matrix.size + 1):
        step = np.float32(state[_STEP])
        for i in range(m):
            scratch[i] = x[_POINT, i] + step * (ay[_POINT, i] - ay[_POINT, 0])
        _project(scratch, x[_LATEST])
        _combine_rows(matrix, x[_LATEST], used, xa[_LATEST])
        for j in range(n):
            ahead = xa[_LATEST, j] + xa[_LATEST, j] - xa[_POINT, j]
            scratch[j] = y[_POINT, j] - step * (ahead - xa[_POINT, 0])
        _project(scratch, y[_LATEST])
        _combine_rows(transpose, y[_LATEST], used, ay[_LATEST])
        x_length, product, upper = _movement(x, ay, 1.0)
        y_length, _, lower = _movement(y, xa, -1.0)
        state[_GAP] = upper + lower
        share = _halpern_share(state, x_length + y_length, product)
        for points in (x, y, xa, ay):
            _advance(points, share)
        if state[_GAP] <= target:
            return True
    return False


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
