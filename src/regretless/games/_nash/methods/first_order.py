"""Zero-sum games by restarted, reflected Halpern primal-dual steps (after Lu and Yang 2024).

The steps only have to tell which actions are used; `polish` then finds the exact vertex. They are
bound by memory traffic, so they read a 16-bit copy of the table, and only those rows of it that are
in the current support.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Floats, Floats32, Indices, Matrix, aligned, row_blocks
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.lanes import LANES, load, load_shorts, splat, store
from regretless._numerics.parallel import cores, in_threads
from regretless._numerics.team import FINISHED, FRESH, finish, is_due, take, together
from regretless.games._nash.methods.newton import Profile
from regretless.games._nash.methods.polish import band, polish
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

Shorts = NDArray[np.int16]

_LEVELS = 65_000
_FIRST_STEP = 1.5
_POLISH_GAP = 8.0
"""Times the share of the actions that are in doubt, in deviations per action."""
_ACTIONS_PER_ATTEMPT = 400
_ITERATIONS_PER_ATTEMPT = 600
_FIRST_REPORT, _BETWEEN_REPORTS = 20, 300
_CELLS_PER_THREAD = 400_000
_LINE = 2 * LANES
"""Entries of the table in a cache line."""
_ROWS = 8
"""So many rows are added in one pass."""

# Rows of a player's state: each point's weights, and what the opponent's actions earn against it.
_POINT, _ANCHOR, _LATEST = 0, 1, 2
# Entries of the shared state.
_STEP, _AGE, _FIRST_RESIDUAL, _LAST_RESIDUAL, _ITERATIONS, _GAP, _RESTING = range(7)


class _Side(NamedTuple):
    """One player's part."""

    table: Matrix[Shorts]
    """Own actions by the opponent's, padded to whole cache lines."""
    points: Matrix[Floats32]
    values: Matrix[Floats32]
    scores: Floats32
    used: Indices
    """Where the rows in use begin, and some more of weight 0. The last entry is their number."""
    weights: Floats32
    sums: Floats32
    """What the opponent's actions earn against those."""


def first_order(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield iterates, and polished vertices each time the gap has fallen far enough."""
    table = game._tables[0]
    m, n = game.shape
    threads = max(1, min(cores(), m * n // _CELLS_PER_THREAD, min(m, n) // (4 * _LINE)))
    matrix, transpose, deviation = _quantise(table, threads > 1)
    row, column = _side(matrix, n), _side(transpose, m)
    x, y, state = row.points[_LATEST], column.points[_LATEST], np.zeros(7)
    # For a random table this is near 1 / norm on the supports. The kernel shortens it as needed.
    state[_STEP] = _FIRST_STEP / (deviation * (m**0.5 + n**0.5))
    target = _POLISH_GAP * deviation * band(min(m, n)) / min(m, n) ** 2

    def serve(thread: int, counters: Indices, ticket: int) -> int:
        return _iterate((row, column), state, target, until, threads, counters, ticket)

    # The smaller the game, the cheaper it is to leave it to the simplex method.
    for _ in range(min(4, 1 + max(m, n) // _ACTIONS_PER_ATTEMPT)):
        last, state[_GAP] = state[_ITERATIONS] + _ITERATIONS_PER_ATTEMPT + min(m, n) // 2, np.inf
        while state[_GAP] > target and (done := state[_ITERATIONS]) < last:
            until = min(done + min(3 * done, _BETWEEN_REPORTS) or _FIRST_REPORT, last)
            state[_RESTING] = False
            together(threads, serve)
            yield x.astype(np.float64), y.astype(np.float64)
        ay, xa = column.values[_LATEST], row.values[_LATEST]
        step, value = state[_STEP], x @ ay
        yield from polish(table, x + step * (ay - value), y + step * (value - xa), rng)
        if state[_GAP] > 4 * target:
            return
        target /= 4


def _side(table: Shorts, replies: int) -> _Side:
    size = len(table)
    return _Side(
        table,
        points=np.full((3, size), 1 / size, np.float32),
        values=np.zeros((3, replies), np.float32),
        scores=np.empty(size, np.float32),
        used=np.zeros(size + _ROWS + 1, np.int64),
        weights=np.zeros(size + _ROWS, np.float32),
        sums=aligned(table.shape[1]),
    )


def _quantise(table: Payoffs, threaded: bool) -> tuple[Shorts, Shorts, float]:
    """Return the table in 16 bits, its transpose, and the standard deviation of its entries."""
    m, n = table.centred.shape
    matrix, transpose = (
        aligned(rows * -(-columns // _LINE) * LANES).view(np.int16).reshape(rows, -1)
        for rows, columns in ((m, n), (n, m))
    )
    middle, scale = (table.low + table.high) / 2, table.unit_map[1] * _LEVELS

    def fill(rows: slice) -> tuple[float, float]:
        return _round(
            np.ascontiguousarray(table.centred[rows]), middle, scale, rows.start, matrix, transpose
        )

    blocks = row_blocks(m, 1, _LINE * (1 + (1 << 15) // n))
    total, squares = np.sum(in_threads(fill, blocks, threaded), axis=0) / (m * n)
    return matrix, transpose, max(squares - total**2, 1.0) ** 0.5


@kernel(fastmath=True)
def _round(
    work: int,
    rows: Matrix[Floats],
    middle: float,
    scale: float,
    first: int,
    matrix: Matrix[Shorts],
    transpose: Matrix[Shorts],
) -> tuple[float, float]:
    """Fill in some rows of both, and return the sum of their entries and of the squares."""
    total = squares = 0.0
    for top in range(0, len(rows), _LINE):
        count = min(_LINE, len(rows) - top)
        for i in range(top, top + count):
            source, target = rows[i], matrix[first + i]
            for j in range(source.size):
                level = np.rint((source[j] - middle) * scale)
                target[j] = np.int32(level)
                total, squares = total + level, squares + level * level
        strip = matrix[first + top :]
        for j in range(rows.shape[1]):
            target = transpose[j, first + top :]
            for i in range(count):
                target[i] = strip[i, j]
    return total, squares


@subroutine
def _project(scores: Floats32, out: Floats32) -> None:
    """Project on the simplex by raising the threshold until it stops moving (Michelot 1986)."""
    zero, one = np.float32(0), np.float32(1)
    total, count, previous = zero, np.float32(out.size), np.float32(np.inf)
    for i in range(out.size):
        total += scores[i]
    threshold = zero
    while zero < count < previous:
        threshold += (total - one) / count
        total, count, previous = zero, zero, count
        for i in range(out.size):
            out[i] = excess = max(scores[i] - threshold, zero)
            total += excess
            count += one if excess > zero else zero


@subroutine
def _list_used(side: _Side) -> None:
    point, used, weights, count = side.points[_LATEST], side.used, side.weights, np.uint64(0)
    for i in range(point.size):
        used[count], weights[count] = i * side.table.shape[1], point[i]
        count += np.uint64(point[i] > 0)
    weights[count:][:_ROWS], used[-1] = 0, count


@subroutine
def _combine_rows(side: _Side, part: int, parts: int) -> None:
    """Add up the rows in use, in one of so many parts of the columns."""
    table, used, weights, sums = side.table, side.used, side.weights, side.sums
    width = table.shape[1]
    first, end = (
        (width // _LINE * part // parts) * _LINE,
        (width // _LINE * (part + 1) // parts) * _LINE,
    )
    for j in range(first, end, LANES):
        store(sums, j, splat(0))
    for k in range(0, used[-1], _ROWS):
        at, by = used[k:], weights[k:]
        a, b, c, d, e, f, g, h = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
        p, q, r, s, t, u, v, w = by[0], by[1], by[2], by[3], by[4], by[5], by[6], by[7]
        for j in range(first, end, LANES):
            total = _times(p, table, a + j) + _times(q, table, b + j) + _times(r, table, c + j)
            total = (
                total + _times(s, table, d + j) + _times(t, table, e + j) + _times(u, table, f + j)
            )
            total = total + _times(v, table, g + j) + _times(w, table, h + j)
            store(sums, j, load(sums, j) + total)


@subroutine
def _times(weight: float, table: Shorts, at: int) -> Floats32:
    return splat(weight) * load_shorts(table, at)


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
    length, product, best = np.float32(0), np.float32(0), np.float32(-1e30)
    point, latest, before, after = points[_POINT], points[_LATEST], values[_POINT], values[_LATEST]
    for i in range(point.size):
        move = latest[i] - point[i]
        length += move * move
        product += move * (after[i] - before[i])
    for value in after:
        best = max(best, np.float32(sign) * value)
    return float(length), float(product), float(best)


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
    state[_AGE] = 0 if restart else state[_AGE] + 1
    return float(state[_AGE] / (state[_AGE] + 1))


@subroutine
def _conclude(row: _Side, column: _Side, state: Floats) -> None:
    """End an iteration. The first only finds the values of even play."""
    share = 0.0
    if state[_ITERATIONS] > 0:
        x_length, product, upper = _movement(row.points, column.values, 1.0)
        y_length, _, lower = _movement(column.points, row.values, -1.0)
        state[_GAP], share = upper + lower, _halpern_share(state, x_length + y_length, product)
    state[_ITERATIONS] += 1
    for points in (row.points, column.points, row.values, column.values):
        _advance(points, share)


@subroutine
def _move(own: _Side, other: _Side, step: float, ahead: float) -> None:
    """Step along the values of the opponent's point, or `ahead` times as far as the latest."""
    base, latest, point = other.values[_POINT], other.values[_LATEST], own.points[_POINT]
    length, reach, scores = np.float32(step), np.float32(ahead), own.scores
    for i in range(scores.size):
        scores[i] = point[i] + length * ((base[i] - base[0]) + reach * (latest[i] - base[i]))
    _project(scores, own.points[_LATEST])


@kernel(fastmath=True)
def _iterate(
    work: int,
    sides: tuple[_Side, _Side],
    state: Floats,
    target: float,
    until: float,
    parts: int,
    counters: Indices,
    ticket: int,
) -> int:
    """Take steps until the gap is down to `target`, or their number is up to `until`.

    This is the work of a `team`. In each round one player moves, and the rows are then combined.
    """
    for _ in range(2 + 4 * work * parts // sides[0].table.size):
        ticket = take(counters, ticket)
        turn, job = divmod(ticket, parts + 1)
        if not is_due(counters, ticket, job):
            return ticket
        own, other = sides[turn % 2], sides[1 - turn % 2]
        if job == 0 and turn > 0 and not state[_RESTING]:
            values = other.values[_LATEST]
            for i in range(values.size):
                values[i] = other.sums[i]
            if turn % 2 == 0:
                _conclude(own, other, state)
                state[_RESTING] = state[_GAP] <= target or state[_ITERATIONS] >= until
        if state[_RESTING]:
            finish(counters)
            return FINISHED
        if job > 0:
            _combine_rows(own, job - 1, parts)
        else:
            if state[_ITERATIONS] > 0:
                _move(own, other, state[_STEP] * (1 - 2 * (turn % 2)), 2.0 * (turn % 2))
            _list_used(own)
        ticket = finish(counters)
    return FRESH
