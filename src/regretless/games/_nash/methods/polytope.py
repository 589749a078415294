"""A best-response polytope `matrix @ z + w = 1`, and batches of its bases and faces.

What can be proved in floats is decided there. That matrix has entries from 0 to 1, each the nearest
float to its true value. Every tableau is computed afresh with a bound on its error, and whatever
lies within that bound is left to exact pivots. All comparisons are written so that an overflow or
NaN decides nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless._numerics.arrays import (
    ROUNDOFF,
    Axes3,
    Flags,
    Floats,
    Indices,
    Matrix,
    Objects,
    row_blocks,
)
from regretless._numerics.jit import kernel, subroutine
from regretless.games._nash.methods.long_tableau import (
    ORDER,
    WIDTH,
    Tableau,
    Words,
    at_basis,
    at_origin,
    cell,
    is_larger,
    leaving_row,
    pivot,
    sign,
    with_room,
)

_LARGEST_ENTRY_WITH_COMMON_TIES = 4
_WORK_PER_CALL = 30_000_000


class Rounded(NamedTuple):
    """The matrix in floats, and room to work on it."""

    matrix: Matrix[Floats]
    rows: Indices
    columns: Indices
    """The binding rows and the basic columns come first."""
    table: Matrix[Floats]
    core: Matrix[Floats]
    inverse: Matrix[Floats]
    scratch: Matrix[Floats]


@subroutine
def _arrange(flags: Flags, first: bool, order: Indices) -> int:
    """List the positions at which the flags equal `first`, then the others. Count the former."""
    count, end = 0, flags.size - 1
    for at in range(flags.size):
        chosen = flags[at] == first
        order[count if chosen else end] = at
        count, end = count + chosen, end - (not chosen)
    return count


@subroutine
def _invert(core: Floats, size: int, out: Floats) -> None:
    """Invert by Gauss-Jordan elimination with partial pivoting, in `size` by `2 * size` entries."""
    for i in range(size):
        for j in range(size):
            out[i, j], out[i, size + j] = core[i, j], i == j
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            best = i if abs(out[i, k]) > abs(out[best, k]) else best
        scale = 1 / out[best, k]
        for j in range(2 * size):
            out[best, j], out[k, j] = out[k, j], out[best, j] * scale
        for i in range(size):
            factor = out[i, k] if i != k else 0.0
            for j in range(2 * size):
                out[i, j] -= factor * out[k, j]


@subroutine
def _float_tableau(floats: Rounded, basic: Flags, whole: bool) -> tuple[int, float]:
    """Fill in the table, or only its values, which come first. Return the number of basic `z`, and
    a bound on any entry's error. The other columns are the binding slacks', then the other `z`.
    """
    matrix, rows, columns, table, core, inverse, scratch = floats
    count = columns.size
    size, width = _arrange(basic[:count], True, columns), 1 + count * whole
    _arrange(basic[count:], False, rows)
    for i in range(rows.size):
        line = matrix[rows[i]]
        for j in range(size):
            core[i, j] = line[columns[j]]
        out = scratch[i] if i < size else table[i]
        out[0] = 1.0
        for j in range(width - 1):
            out[1 + j] = (i == j) if j < size else line[columns[j]]
    _invert(core, size, inverse)
    norm = defect = 0.0
    for i in range(size):
        out, total, missed = table[i], 0.0, 0.0
        for j in range(width):
            out[j] = 0.0
        for k in range(size):
            factor, product = inverse[i, size + k], -1.0 * (i == k)
            for j in range(width):
                out[j] += factor * scratch[k, j]
            for j in range(size):
                product += inverse[i, size + j] * core[j, k]
            total, missed = total + abs(factor), missed + abs(product)
        if not missed < 0.25:
            return size, np.inf
        norm, defect = max(norm, total), max(defect, missed)
    for i in range(size, rows.size):
        out = table[i]
        for k in range(size):
            factor, line = core[i, k], table[k]
            for j in range(width):
                out[j] -= factor * line[j]
    # Write Y for the inverse, C for the true core, and G for a true column. Norms are row sums.
    # A product of `size` terms errs by at most `rounding` of their sizes, the input's rounding
    # included (Higham 2002, section 3.5), so `defect` bounds |I - YC|. If that is below 1/2, C is
    # regular and X = inv(C) G has |X| <= 2 |Y|. As X - YG = (I - YC) X, the upper rows err by at
    # most |Y| (2 defect + rounding). A lower row adds up `size` of those, and rounds once more.
    # The bound below has room to spare for its own rounding and for underflow.
    rounding = (size + 3) * ROUNDOFF
    defect += rounding * (norm * size + 1)
    return size, (size + 1) * (norm + 1) * (2 * defect + 4 * rounding) if defect < 0.25 else np.inf


@subroutine
def _float_edges(floats: Rounded, basic: Flags, free: Flags, leaving: Indices) -> bool:
    """Fill in `leaving`, if no basic variable can be 0 and no ratio test can tie."""
    (size, error), (_, rows, columns, table, _, _, _) = _float_tableau(floats, basic, True), floats
    count, doubt = columns.size, 0.0
    # The leaving row is the one whose value falls at the fastest relative rate. While
    # 0 < doubt < 1/4, each rate is right to within doubt * (1 + |rate|).
    for i in range(rows.size):
        if not 12 * error < table[i, 0]:
            return False
        table[i, 0] = 1 / table[i, 0]
        doubt = max(doubt, 3 * error * table[i, 0])
    for j in range(count):
        fastest, second, best = -np.inf, -np.inf, 0
        for i in range(rows.size):
            rate = table[i, 1 + j] * table[i, 0]
            best = i if rate > fastest else best
            fastest, second = max(fastest, rate), max(second, min(fastest, rate))
        if not second < fastest - 4 * doubt * (1 + abs(fastest)):
            return False
        entering = count + rows[j] if j < size else columns[j]
        if free[entering]:
            leaving[entering] = columns[best] if best < size else count + rows[best]
    return True


@kernel(fastmath=True, inline=True)
def _edges(
    work: int,
    floats: Rounded,
    rough: bool,
    exact: Tableau,
    basic: Matrix[Flags],
    free: Matrix[Flags],
    positive: Matrix[Flags],
    leaving: Matrix[Indices],
) -> int:
    for at in range(len(basic)):
        if rough and _float_edges(floats, basic[at], free[at], leaving[at]):
            continue
        at_basis(exact, basic[at], free[at])
        for row, variable in enumerate(exact.basis):
            positive[at, variable] = sign(exact, row, -1) > 0
        for column in range(exact.sizes[WIDTH] - 1):
            if free[at, exact.cobasis[column]]:
                leaving[at, exact.cobasis[column]] = exact.basis[leaving_row(exact, column)]
    return len(basic)


@kernel()
def _points(work: int, exact: Tableau, basic: Matrix[Flags], values: Axes3[Words]) -> int:
    for at in range(len(basic)):
        at_basis(exact, basic[at], basic[at])
        for row, variable in enumerate(exact.basis):
            for k in range(values.shape[2] if variable < values.shape[1] else 0):
                values[at, variable, k] = exact.cells[cell(exact, row, -1), k]
    return len(basic)


@subroutine
def _is_infeasible(floats: Rounded, variables: Flags) -> bool:
    """Whether these are proved to be a basis with a negative value."""
    count, least = 0, np.inf
    for flag in variables:
        count += flag
    if count != floats.rows.size:
        return False
    error = _float_tableau(floats, variables, False)[1]
    for i in range(count):
        least = min(least, floats.table[i, 0])
    return bool(least < -error)


@kernel(fastmath=True, inline=True)
def _faces(
    work: int,
    floats: Rounded,
    exact: Tableau,
    free: Matrix[Flags],
    basic: Matrix[Flags],
    level: Matrix[Flags],
) -> int:
    """Run the simplex method to push the slacks that are not free down to 0.

    Return the number of faces done, which falls short if one needs more room.
    """
    rows, count = exact.matrix.shape[:2]
    for at in range(len(free)):
        if _is_infeasible(floats, free[at]):
            continue
        at_origin(exact, free[at], free[at])
        while True:
            best = -1
            for j in range(exact.sizes[WIDTH] - 1):
                gains = free[at, exact.cobasis[j]] and sign(exact, rows, j) > 0
                best = j if gains and (best < 0 or is_larger(exact, rows, j, best)) else best
            if best < 0:
                break
            row = leaving_row(exact, best)
            grows = exact.cobasis[best] < count <= exact.basis[row]
            if exact.sizes[ORDER] + grows == exact.bits.size:
                return at
            pivot(exact, row, best)
        if sign(exact, rows, -1) == 0:
            # Binding slacks may still be basic. Variables that would raise them are barred.
            for variable in exact.basis:
                basic[at, variable] = level[at, variable] = True
            for j in range(exact.sizes[WIDTH] - 1):
                level[at, exact.cobasis[j]] = free[at, exact.cobasis[j]] and not sign(
                    exact, rows, j
                )
    return len(free)


class Faces(NamedTuple):
    """Faces of a polytope: the caller's number, one basis and the variables that may enter."""

    number: Indices
    basic: Flags
    free: Flags


class Polytope:
    """The points `z >= 0` with slacks `w = 1 - matrix @ z >= 0`.

    The matrix holds non-negative Python integers and has no zero column. A set of variables is
    a row of flags, with `z` first. Every answer is exact: floats settle only what they can prove.
    """

    def __init__(self, matrix: Objects) -> None:
        rows, columns = self.constraints, self.dimension = matrix.shape
        scales = matrix.max(axis=0)
        self._largest, rounded = int(scales.max()), np.empty(matrix.shape)
        self._words = np.empty((rows, columns, self._largest.bit_length() // 64 + 1), np.uint64)
        for block in row_blocks(rows, self._words[0].size, 1 << 14):
            checkpoint()
            rounded[block] = matrix[block] / scales  # This only changes the units of z.
            for k in range(self._words.shape[2]):
                self._words[block, :, k] = matrix[block] >> 64 * k & 2**64 - 1
        size = min(rows, columns)
        shapes = (rows, columns + 1), (rows, size), (size, 2 * size), (size, columns + 1)
        self._floats = Rounded(rounded, np.arange(rows), np.arange(columns), *map(np.empty, shapes))
        self._exact = with_room(self._words, self._largest, 1)

    def whole(self) -> Faces:
        """Return the polytope as a face of itself, with the basis at the origin."""
        basic = np.arange(self.dimension + self.constraints)[None] >= self.dimension
        return Faces(np.zeros(1, np.int64), basic, np.ones_like(basic))

    def edges(self, basic: Flags, free: Flags) -> tuple[Flags, Indices]:
        """Return each basis's positive variables, and what leaves for each free one, or else -1."""
        positive, leaving = basic.copy(), np.full(basic.shape, -1)
        self._fit(basic)
        rough = self._largest > _LARGEST_ENTRY_WITH_COMMON_TIES
        self._run(partial(_edges, self._floats, rough), basic, free, positive, leaving)
        return positive, leaving

    def points(self, basic: Flags) -> Objects:
        """Return `z` at each basis, up to a positive factor, as Python integers."""
        self._fit(basic)
        words = np.zeros((len(basic), self.dimension, self._exact.bits[-1] // 64 + 1), np.uint64)
        self._run(_points, basic, words)
        return np.asarray(
            words.astype(object) @ (1 << 64 * np.arange(words.shape[2], dtype=object))
        )

    def faces(self, free: Flags) -> Faces | None:
        """Find, for each row, the face on which all other variables are 0. Omit empty faces."""
        basic, level = np.zeros((2, *free.shape), bool)
        self._run(partial(_faces, self._floats), free, basic, level)
        found = np.flatnonzero(basic.any(axis=1))
        return Faces(found, basic[found], level[found]) if found.size else None

    def _fit(self, basic: Flags) -> None:
        if (
            order := basic[:, : self.dimension].sum(axis=1).max(initial=0)
        ) >= self._exact.bits.size:
            self._exact = with_room(self._words, self._largest, order)

    def _run(self, call: Callable[..., int], *batches: Flags | Indices | Words) -> None:
        """Take the rows of the batches in parts that are brief, even if all need exact pivots."""
        done = 0
        while done < len(batches[0]):
            work = (
                self._exact.cells.size
                * (self._exact.cells.shape[1] + 4)
                * self._exact.bits.size
                // 4
            )
            parts = [batch[done : done + 1 + _WORK_PER_CALL // work] for batch in batches]
            step = partial(call, self._exact, *parts)
            count = step() if work < _WORK_PER_CALL else wait_for(step)
            if count < len(parts[0]):
                self._exact = with_room(self._words, self._largest, self._exact.bits.size * 5 // 4)
            done += count
