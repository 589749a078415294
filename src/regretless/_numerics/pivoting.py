"""Simplex pivots, for methods that choose the entering variable themselves.

`IntegerTableau` is exact without fractions (Edmonds 1967), with the lexicographic ratio test.
`SparseBasis` is for a large sparse system in floats: LU factors and product-form updates.
"""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, Objects, row_blocks

_WORK_BETWEEN_CHECKPOINTS = 1 << 15
_BITS_PER_UNIT_OF_WORK = 256
_UPDATES = 64
_SMALLEST_PIVOT = 1e-9
_TIE = 1e-15


class IntegerTableau:
    """A basis of `matrix @ z + w = rhs` with `z, w >= 0`, starting from `z = 0`.

    `matrix` (m by n) and `rhs` hold Python integers. Variables 0 to n - 1 are `z`, and n to
    n + m - 1 are the slacks `w`. Only the columns of non-basic variables are stored. Every entry
    is a minor of the input, so it grows no longer than a determinant. If `rhs` has further
    columns, they are the terms in the rising powers of a tiny number.

    Attributes
    ----------
    basis
        The basic variable of each row.

    Examples
    --------
    >>> tableau = IntegerTableau(np.array([[2], [3]], dtype=object), np.array([1, 1], dtype=object))
    >>> tableau.pivot(tableau.leaving_row(0), 0)
    2
    >>> tableau.values()
    ([1], 3)
    """

    def __init__(self, matrix: Objects, rhs: Objects) -> None:
        rows, columns = matrix.shape
        self.basis = list(range(columns, columns + rows))
        self._column_of = {variable: variable for variable in range(columns)}
        self._table: Objects = np.column_stack([matrix.astype(object), np.array(rhs, dtype=object)])
        self._denominator, self._columns = 1, columns

    def copy(self) -> "IntegerTableau":
        """Return a tableau that pivots independently of this one."""
        twin = copy.copy(self)  # The table can be shared, as a pivot replaces it.
        twin.basis, twin._column_of = self.basis.copy(), self._column_of.copy()
        return twin

    def leaving_row(self, variable: int) -> int | None:
        """Return the row that blocks a non-basic variable as it grows, or None on a ray.

        Ties are broken as if `rhs` were raised by (e, e**2, ...) for a tiny e > 0. That problem
        has no ties, so a path of such pivots is reversible and cannot cycle.
        """
        entering = self._table[:, self._column_of[variable]].tolist()
        rows = [row for row, entry in enumerate(entering) if entry > 0]
        if not rows:
            return None
        for power in range(self._columns, self._table.shape[1]):
            if len(rows) > 1:
                rows = _least_ratios(self._table[:, power].tolist(), entering, rows)
        slack = self._columns
        while len(rows) > 1:
            if slack in self._column_of:
                inverse = self._table[:, self._column_of[slack]].tolist()
                rows = _least_ratios(inverse, entering, rows)
            else:
                # A basic slack's column is positive in its own row and 0 in all others.
                rows = [row for row in rows if self.basis[row] != slack]
            slack += 1
        return rows[0]

    def pivot(self, row: int, variable: int) -> int:
        """Make `variable` basic in `row`, and return the variable that left.

        The entry may be negative, as in the first step of Lemke's method, but not 0. A pivot
        that a time limit cuts short changes nothing.
        """
        old, column = self._table, self._column_of[variable]
        sign = 1 if old[row, column] > 0 else -1
        pivot_row = sign * old[row]
        entry = pivot_row[column]
        new = np.empty_like(old)
        work = (1 + entry.bit_length() // _BITS_PER_UNIT_OF_WORK) ** 2
        for block in row_blocks(len(old), work * old.shape[1], _WORK_BETWEEN_CHECKPOINTS):
            checkpoint()
            cross = old[block] * entry - old[block, column, None] * pivot_row
            new[block] = cross // self._denominator
        new[row] = pivot_row
        new[:, column] = -sign * old[:, column]
        new[row, column] = sign * self._denominator
        left, self.basis[row] = self.basis[row], variable
        self._column_of[left] = self._column_of.pop(variable)
        self._table, self._denominator = new, entry
        return left

    def row(self, row: int) -> tuple[dict[int, int], int]:
        """Return a row's numerators, by non-basic variable and on the right: say, an objective."""
        *entries, right = self._table[row].tolist()
        return {variable: entries[at] for variable, at in self._column_of.items()}, right

    def values(self, power: int = 0) -> tuple[list[int], int]:
        """Return the numerators of `z`, or of its terms in a power, and their denominator."""
        numerators, column = [0] * self._columns, self._table[:, self._columns + power]
        for variable, value in zip(self.basis, column.tolist(), strict=True):
            if variable < len(numerators):
                numerators[variable] = value
        return numerators, self._denominator


def _least_ratios(above: Sequence[int], below: Sequence[int], rows: Sequence[int]) -> list[int]:
    """Return the rows that tie for the least `above / below`, where `below` is positive."""
    least = [rows[0]]
    for row in rows[1:]:
        excess = above[row] * below[least[0]] - above[least[0]] * below[row]
        if excess < 0:
            least = [row]
        elif excess == 0:
            least.append(row)
    return least


if TYPE_CHECKING:
    from scipy.sparse import csc_array


class Breakdown(ArithmeticError):
    """Rounding has made the basis singular, or left no row to pivot on."""


class SparseBasis:
    """A basis of `matrix @ v = rhs`. The variables in its first `bounded` rows stay at 0 or above.

    `rhs` has a column per power of a tiny number, and values within `zero` of 0 count as 0. The
    caller perturbs the last column so that the ratio test has no ties.

    Attributes
    ----------
    basis, values
        The basic variable of each row, and a row of their values per power.
    """

    def __init__(
        self, matrix: "csc_array", rhs: Floats, basis: Indices, bounded: int, zero: float
    ) -> None:
        self._matrix, self._rhs, self.basis, self._bounded = matrix, rhs, basis, bounded
        self._etas, self._rows = np.empty((_UPDATES, len(rhs))), np.empty(_UPDATES, np.int64)
        self._zero = zero
        # Applying the updates one by one is a triangular solve. With its inverse kept here, it
        # takes two matrix products instead of a loop.
        self._inverse = np.eye(_UPDATES)
        self.refactor()

    def refactor(self) -> None:
        """Factorise the basis afresh, which discards the rounding errors of the updates."""
        from scipy.sparse.linalg import splu

        try:
            self._factors = splu(self._matrix[:, self.basis], relax=1, panel_size=1)
        except RuntimeError as error:
            raise Breakdown from error
        self._count = 0
        self.values = np.ascontiguousarray(self._factors.solve(self._rhs).T)

    def solve(self, right: Floats) -> Floats:
        """Express a vector in the basis."""
        solution, count = np.asarray(self._factors.solve(right), np.float64), self._count
        amounts = self._inverse[:count, :count] @ solution[self._rows[:count]]
        solution -= amounts @ self._etas[:count]
        return solution

    def pivot(self, variable: int) -> int:
        """Raise a non-basic variable until a basic one falls to 0, and return that one."""
        checkpoint()
        if self._count == _UPDATES:
            self.refactor()
        entries = slice(*self._matrix.indptr[variable : variable + 2])
        column = np.zeros(len(self._rhs))
        column[self._matrix.indices[entries]] = self._matrix.data[entries]
        column = self.solve(column)
        bounded = column[: self._bounded]
        rows = np.flatnonzero(bounded > _SMALLEST_PIVOT * np.abs(bounded).max())
        if not rows.size:
            raise Breakdown
        steps = np.zeros(len(self.values))
        for power, values in enumerate(self.values):
            own, rates = values[rows], column[rows]
            if rows.size > 1:
                tied = own - (own / rates).min() * rates <= self._zero + _TIE * np.abs(own)
                rows, own = rows[tied], own[tied]
            steps[power] = np.abs(own).min() > self._zero
        row = rows[0]
        count, entry = self._count, column[row]
        column[row] -= 1
        self._etas[count], self._rows[count], self._count = column / entry, row, count + 1
        self._inverse[count, :count] = -self._etas[:count, row] @ self._inverse[:count, :count]
        self.values[:, row] *= steps  # Dividing rounding by a small pivot would magnify it.
        for power in np.flatnonzero(steps).tolist():
            self.values[power] -= self.values[power, row] * self._etas[count]
        left, self.basis[row] = int(self.basis[row]), variable
        return left
