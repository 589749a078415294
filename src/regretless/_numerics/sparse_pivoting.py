"""Simplex pivots on a large sparse system in floats: LU factors and product-form updates."""

from typing import TYPE_CHECKING

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_UPDATES = 64
_SMALLEST_PIVOT = 1e-9


class Breakdown(ArithmeticError):
    """Rounding has made the basis singular, or left no row to pivot on."""


class SparseBasis:
    """A basis of `matrix @ v = rhs`. The variables in its first `bounded` rows stay at 0 or above.

    The caller perturbs `rhs` so that the ratio test has no ties.

    Attributes
    ----------
    basis, values
        The basic variable of each row, and its value.
    """

    def __init__(self, matrix: "csc_array", rhs: Floats, basis: Indices, bounded: int) -> None:
        self._matrix, self._rhs, self.basis, self._bounded = matrix, rhs, basis, bounded
        self._etas, self._rows = np.empty((_UPDATES, rhs.size)), np.empty(_UPDATES, np.int64)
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
        self.values = self.solve(self._rhs)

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
        entries, column = slice(*self._matrix.indptr[variable : variable + 2]), 0 * self._rhs
        column[self._matrix.indices[entries]] = self._matrix.data[entries]
        column = self.solve(column)
        bounded = column[: self._bounded]
        rows = np.flatnonzero(bounded > _SMALLEST_PIVOT * np.abs(bounded).max())
        if not rows.size:
            raise Breakdown
        row = rows[(self.values[rows] / column[rows]).argmin()]
        count, entry = self._count, column[row]
        column[row] -= 1
        self._etas[count], self._rows[count], self._count = column / entry, row, count + 1
        self._inverse[count, :count] = -self._etas[:count, row] @ self._inverse[:count, :count]
        self.values -= self.values[row] * self._etas[count]
        left, self.basis[row] = int(self.basis[row]), variable
        return left
