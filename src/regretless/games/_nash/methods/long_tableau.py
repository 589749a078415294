"""Compiled fraction-free pivots on `matrix @ z + w = 1`, in integers of several machine words.

Row `i` says `denominator * basis[i] + row[:-1] @ cobasis = row[-1]`. Variables are numbered with
`z` first and the slacks `w` after them. Every entry is a minor of the matrix, so Hadamard's bound
gives its length beforehand, and arithmetic modulo a larger power of 2 is exact. There a division by
an odd number is a product (Jebelean 1993), which is done once a row instead of once an entry.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Axes3, Flags, Indices, Matrix
from regretless._numerics.jit import subroutine
from regretless._numerics.lanes import high_word

Words = NDArray[np.uint64]

_DENOMINATOR, _ODD, _SUM, _FACTOR, _TABLE = range(5)
WIDTH, ORDER = range(2)
_ZERO, _ONE = np.uint64(0), np.uint64(1)


class Tableau(NamedTuple):
    """The table may leave out variables `z` that stay at 0. It ends with an objective row."""

    matrix: Axes3[Words]
    bits: Indices
    """By the number of `z` in the basis, up to as many as there is room for: an entry's length."""
    cells: Matrix[Words]
    """Some spare numbers, the table and a spare row, in two's complement, lowest word first."""
    basis: Indices
    cobasis: Indices
    places: Indices
    """Per variable: its row, or else -1 less its column."""
    sizes: Indices
    """The number of columns, and of `z` in the basis."""


def with_room(matrix: Words, largest: int, order: int) -> Tableau:
    """Make room for bases with up to `order` of the `z`, and for products of two entries."""
    rows, columns, length = matrix.shape
    minors = np.arange(1, order + 2)
    bits = minors * (largest.bit_length() + np.log2(minors) / 2) + rows.bit_length() + 1
    bits = np.ceil(bits).astype(np.int64)
    words = max(length, 2 * bits[-1] // 64 + 1)
    cells = np.empty((_TABLE + (rows + 2) * (columns + 1), words), np.uint64)
    basis, cobasis, places, sizes = (
        np.zeros(n, np.int64) for n in (rows, columns, rows + columns, 2)
    )
    return Tableau(matrix, bits, cells, basis, cobasis, places, sizes)


@subroutine
def _set(cells: Words, out: int, value: np.uint64, words: int) -> None:
    for k in range(words):
        cells[out, k] = value if k == 0 else _ZERO


@subroutine
def _negate(cells: Words, out: int, source: int) -> None:
    carry = _ONE
    for k in range(cells.shape[1]):
        cells[out, k] = word = ~cells[source, k] + carry
        carry = np.uint64(word < carry)


@subroutine
def _shift(cells: Words, out: int, source: int, bits: int, words: int) -> None:
    """Shift right a number of so many words, and extend its sign."""
    fill = _ZERO - (cells[source, words - 1] >> np.uint64(63))
    skip, rest = bits >> 6, np.uint64(bits & 63)
    low = cells[source, skip]
    for k in range(cells.shape[1]):
        high = cells[source, k + skip + 1] if k + skip + 1 < words else fill
        cells[out, k], low = low >> rest | high << _ONE << np.uint64(63) - rest, high


@subroutine
def _add_times(cells: Words, source: int, factor: np.uint64, place: int, words: int) -> None:
    """Add to the sum a number times one word, which stands at this place."""
    carry = _ZERO
    for k in range(words - place):
        word = cells[source, k]
        low = word * factor + carry
        cells[_SUM, k + place] = total = cells[_SUM, k + place] + low
        carry = high_word(word, factor) + np.uint64(low < carry) + np.uint64(total < low)


@subroutine
def _two_products(cells: Words, a: int, b: int, c: int, words: int) -> None:
    """Make the sum `a * b + factor * c`."""
    if words == 1:
        cells[_SUM, 0] = cells[a, 0] * cells[b, 0] + cells[_FACTOR, 0] * cells[c, 0]
        return
    _set(cells, _SUM, _ZERO, words)
    for k in range(words):
        _add_times(cells, a, cells[b, k], k, words)
        _add_times(cells, c, cells[_FACTOR, k], k, words)


@subroutine
def _sign(cells: Words, at: int, words: int) -> int:
    found = _ZERO
    for k in range(words):
        found |= cells[at, k]
    return -1 if cells[at, words - 1] >> np.uint64(63) else int(found != 0)


@subroutine
def cell(tableau: Tableau, row: int, column: int) -> int:
    """Return where an entry is in `cells`. Column -1 is the right-hand side."""
    return int(
        _TABLE + row * tableau.sizes[WIDTH] + (column if column >= 0 else tableau.sizes[WIDTH] - 1)
    )


@subroutine
def sign(tableau: Tableau, row: int, column: int) -> int:
    """Return the sign of an entry."""
    return _sign(tableau.cells, cell(tableau, row, column), tableau.cells.shape[1])


@subroutine
def at_origin(tableau: Tableau, basic: Flags, free: Flags) -> None:
    """Start at `z = 0` with the columns of the `z` that are basic or free.

    The objective is the sum of the slacks that are neither.
    """
    matrix, _, cells, basis, cobasis, places, sizes = tableau
    (rows, columns, length), words, width = matrix.shape, cells.shape[1], 0
    for z in range(columns):
        if basic[z] or free[z]:
            cobasis[width], places[z], width = z, -1 - width, width + 1
    sizes[WIDTH], sizes[ORDER] = width + 1, 0
    for i in range(rows):
        basis[i], places[columns + i] = columns + i, i
    _set(cells, _DENOMINATOR, _ONE, words)
    for j in range(width + 1):
        _set(cells, _SUM, _ZERO, words)
        for i in range(rows):
            at = cell(tableau, i, j)
            _set(cells, at, _ONE, words)
            for k in range(length if j < width else 0):
                cells[at, k] = matrix[i, cobasis[j], k]
            if not (basic[columns + i] or free[columns + i]):
                _add_times(cells, at, _ONE, 0, words)
        _shift(cells, cell(tableau, rows, j), _SUM, 0, words)


@subroutine
def pivot(tableau: Tableau, row: int, column: int) -> None:
    """Exchange a basic and a non-basic variable, whose entry is positive."""
    matrix, bits, cells, basis, cobasis, places, sizes = tableau
    rows, width, room = len(basis), sizes[WIDTH], cells.shape[1]
    entering, leaving = cobasis[column], basis[row]
    sizes[ORDER] += int(entering < matrix.shape[1]) - int(leaving < matrix.shape[1])
    basis[row], cobasis[column], places[entering], places[leaving] = (
        entering,
        leaving,
        row,
        -1 - column,
    )
    twos = 0
    while not cells[_DENOMINATOR, twos >> 6] >> np.uint64(twos & 63) & _ONE:
        twos += 1
    words = min((bits[sizes[ORDER]] + twos) // 64 + 1, room)
    _shift(cells, _ODD, _DENOMINATOR, twos, room)
    inverse = cells[_ODD, 0]  # That is right to 3 bits, and Newton's method doubles them.
    for _ in range(5):
        inverse *= np.uint64(2) - inverse * cells[_ODD, 0]
    _negate(cells, _ODD, _ODD)
    own, divided = cell(tableau, row, 0), cell(tableau, rows + 1, 0)
    for j in range(width):
        _shift(cells, _SUM, own + j, 0, room)
        for k in range(words):
            cells[divided + j, k] = digit = cells[_SUM, k] * inverse
            _add_times(cells, _ODD, digit, k, words)
    for i in range(rows + 1):
        if i != row:
            first = cell(tableau, i, 0)
            _negate(cells, _FACTOR, first + column)
            for j in range(width):
                _two_products(cells, first + j, divided + column, divided + j, words)
                _shift(cells, first + j, _SUM, twos, words)
            _shift(cells, first + column, _FACTOR, 0, room)
    for k in range(room):
        cells[own + column, k], cells[_DENOMINATOR, k] = (
            cells[_DENOMINATOR, k],
            cells[own + column, k],
        )


@subroutine
def at_basis(tableau: Tableau, basic: Flags, free: Flags) -> None:
    """Pivot from the origin to a basis, keeping the columns of the free variables."""
    at_origin(tableau, basic, free)
    rows, columns = tableau.matrix.shape[:2]
    for column in range(tableau.sizes[WIDTH] - 1):
        for row in range(rows if basic[tableau.cobasis[column]] else 0):
            held = tableau.basis[row]
            found = sign(tableau, row, column)
            if held >= columns and not basic[held] and found != 0:
                # With its row negated, the pivot is one for the negative of the leaving variable.
                for j in range(tableau.sizes[WIDTH] if found < 0 else 0):
                    _negate(tableau.cells, cell(tableau, row, j), cell(tableau, row, j))
                pivot(tableau, row, column)
                for i in range(rows if found < 0 else 0):
                    _negate(tableau.cells, cell(tableau, i, column), cell(tableau, i, column))
                break


@subroutine
def _blocks_first(tableau: Tableau, row: int, rival: int, column: int) -> bool:
    """Compare two rows' ratios, and on a tie those of each slack's column in turn."""
    cells, (rows, columns) = tableau.cells, tableau.matrix.shape[:2]
    words = 2 * tableau.bits[tableau.sizes[ORDER]] // 64 + 1
    own, other = cell(tableau, row, 0), cell(tableau, rival, 0)
    _negate(cells, _FACTOR, own + column)
    for slack in range(-1, rows):
        place = tableau.places[columns + slack] if slack >= 0 else -tableau.sizes[WIDTH]
        if place < 0:
            _two_products(cells, own - 1 - place, other + column, other - 1 - place, words)
            found = _sign(cells, _SUM, words)
            if found != 0:
                return found < 0
        elif place == row:
            return False
        elif place == rival:
            return True
    return False


@subroutine
def leaving_row(tableau: Tableau, column: int) -> int:
    """Return the row that blocks a column, by the lexicographic rule.

    Ties are broken as if the right-hand side were raised by (e, e**2, ...) for a tiny e > 0,
    which makes the polytope simple and loses none of its vertices.
    """
    best = -1
    for row in range(len(tableau.basis)):
        if sign(tableau, row, column) > 0 and (
            best < 0 or _blocks_first(tableau, row, best, column)
        ):
            best = row
    return best


@subroutine
def is_larger(tableau: Tableau, row: int, column: int, rival: int) -> bool:
    """Compare two positive entries of a row."""
    own, other = tableau.cells[cell(tableau, row, column)], tableau.cells[cell(tableau, row, rival)]
    k = own.size - 1
    while k > 0 and own[k] == other[k]:
        k -= 1
    return bool(own[k] > other[k])
