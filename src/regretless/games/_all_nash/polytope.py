"""A best-response polytope, and what the search asks about batches of its bases and faces."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Flags, Indices, Objects, row_blocks
from regretless.games._all_nash import rounded
from regretless.games._all_nash.tableaux import (
    LARGEST_FLOAT_ENTRY,
    Tableaux,
    python_integers,
    work_per_entry,
)

_BATCH_WORK = 1 << 16
_LARGEST_ENTRY_WITH_COMMON_TIES = 4


class Faces(NamedTuple):
    """Faces of a polytope: the caller's number, one basis and the variables that may enter."""

    number: Indices
    basic: Flags
    free: Flags


class Edges(NamedTuple):
    """Pivots that lead away from a batch of bases."""

    source: Indices
    entering: Indices
    leaving: Indices


class Polytope:
    """The points `z >= 0` with slacks `w = 1 - matrix @ z >= 0`.

    The matrix holds non-negative Python integers and has no zero column. A set of variables is
    a row of flags, with `z` first. Every answer is exact: floats settle only what they can prove.
    """

    def __init__(self, matrix: Objects) -> None:
        self.constraints, self.dimension = matrix.shape
        self._rounded = np.empty(matrix.shape)
        largest = 0
        for block in row_blocks(self.dimension, self.constraints):
            checkpoint()
            scales = matrix[:, block].max(axis=0)
            self._rounded[:, block] = matrix[:, block] / scales  # Only changes the units of z.
            largest = max(largest, scales.max())
        self._exact = matrix.astype(np.float64) if largest <= LARGEST_FLOAT_ENTRY else matrix
        self._work = matrix.size * work_per_entry(largest.bit_length() * min(matrix.shape) // 4)
        self._ties_are_common = largest <= _LARGEST_ENTRY_WITH_COMMON_TIES

    def whole(self) -> Faces:
        """Return the polytope as a face of itself, with the basis at the origin."""
        basic = np.arange(self.dimension + self.constraints)[None] >= self.dimension
        return Faces(np.zeros(1, np.int64), basic, np.ones_like(basic))

    def edges(self, basic: Flags, free: Flags) -> tuple[Flags, Edges]:
        """Return each basis's positive variables, and its pivots that bring in a free variable."""
        positive, found = basic.copy(), []
        doubtful = np.ones(len(basic), dtype=bool)
        if not self._ties_are_common:
            for group in self._groups(basic, doubtful):
                sure, entering, leaving = rounded.exchanges(self._rounded, basic[group])
                doubtful[group] = ~sure
                own, column = np.nonzero(free[group[:, None], entering] & sure[:, None])
                found.append((group[own], entering[own, column], leaving[own, column]))
        for group in self._groups(basic, doubtful):
            exact = Tableaux.at(self._exact, basic[group], free[group])
            positive[group[:, None], exact.basis] = exact.table[:, :, -1] > 0
            own, column = np.nonzero(free[group[:, None], exact.cobasis])
            row = exact.leaving_rows(own, column)
            found.append((group[own], exact.cobasis[own, column], exact.basis[own, row]))
        return positive, Edges(*map(np.concatenate, zip(*found, strict=True)))

    def points(self, basic: Flags) -> Objects:
        """Return `z` at each basis, up to a positive factor, as Python integers."""
        values = np.zeros(basic.shape, dtype=object)
        for group in self._groups(basic, np.ones(len(basic), dtype=bool)):
            exact = Tableaux.at(self._exact, basic[group], basic[group])
            values[group[:, None], exact.basis] = python_integers(exact.table[:, :, -1])
        return values[:, : self.dimension]

    def faces(self, free: Flags) -> Faces | None:
        """Find, for each row, the face on which all other variables are 0. Omit empty faces."""
        possible = np.ones(len(free), dtype=bool)
        for group in self._groups(free, free.sum(axis=1) == self.constraints):
            possible[group] = ~rounded.infeasible(self._rounded, free[group])
        numbers = np.flatnonzero(possible)
        found = [
            faces
            for block in row_blocks(len(numbers), self._work, 2 * _BATCH_WORK)
            for faces in self._reach(numbers[block], free[numbers[block]])
        ]
        return Faces(*map(np.concatenate, zip(*found, strict=True))) if found else None

    def _reach(self, numbers: Indices, free: Flags) -> Iterator[Faces]:
        """Run the simplex method to push the slacks that are not free down to 0."""
        allowed, binding = free[:, : self.dimension], ~free[:, self.dimension :]
        columns = np.argsort(~allowed, axis=1, kind="stable")[:, : allowed.sum(axis=1).max()]
        exact = Tableaux.at_origin(self._exact, columns, summed=binding)
        while True:
            usable = np.take_along_axis(free, exact.cobasis, axis=1)
            gains = np.where(usable, exact.table[:, -1, :-1], -1)
            going = gains.max(axis=1) > 0
            reached = ~going & (exact.table[:, -1, -1] == 0)
            if reached.any():
                # Binding slacks may still be basic. Variables that would raise them are barred.
                basic = np.zeros_like(free[reached])
                np.put_along_axis(basic, exact.basis[reached], True, axis=1)
                level = basic.copy()
                np.put_along_axis(level, exact.cobasis[reached], gains[reached] == 0, axis=1)
                yield Faces(numbers[reached], basic, level)
            if not going.any():
                return
            if not going.all():
                exact, numbers, free = exact[going], numbers[going], free[going]
            entering = gains[going].argmax(axis=1)
            exact.pivot(exact.leaving_rows(np.arange(len(numbers)), entering), entering)

    def _groups(self, basic: Flags, among: Flags) -> Iterator[Indices]:
        """Split some of the bases into small batches that hold equally many `z`."""
        sizes = basic[:, : self.dimension].sum(axis=1)
        for size in np.flatnonzero(np.bincount(sizes[among])):
            group = np.flatnonzero(among & (sizes == size))
            for block in row_blocks(len(group), self._work, _BATCH_WORK):
                checkpoint()
                yield group[block]
