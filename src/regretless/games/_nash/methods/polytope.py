"""A best-response polytope `matrix @ z + w = 1`, and batches of its bases and faces.

Exact pivots are fraction-free. Variables are numbered with `z` first and the slacks `w` after them.
Entries are integers, held as floats for as long as that is provably exact and as Python integers
from then on.

What can be proved in floats is decided there. That matrix has entries from 0 to 1, each the nearest
float to its true value. Every tableau is computed afresh with a bound on its error, and whatever
lies within that bound is left undecided. All comparisons are written so that an overflow or NaN
decides nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices, Objects, row_blocks

Integers = NDArray[Any]
"""Whole numbers with dtype float64 or object."""

# Let M be a table's largest entry and d its denominator, with M**2 <= 2**48 * d. A pivot in floats
# then errs by at most 6 * 2**-53 * M**2 / d < 1/2, which rounding to a whole number removes. And
# as d divides every 2 by 2 minor, unequal ratios differ by a factor of at least 1 + 2**-48, so
# their floats are unequal too.
_FLOAT_ROOM = 2.0**48
LARGEST_FLOAT_ENTRY = 2**24

_WORK_BETWEEN_CHECKPOINTS = 1 << 13


@dataclass
class Tableaux:
    """Row `i` of a table says `denominator * basis[i] + row[:-1] @ cobasis = row[-1]`.

    The first axis of every field runs over the bases. A table may leave out the columns of
    variables `z` that stay at 0, and may end with an objective row, which has no basic variable.
    """

    table: Integers
    denominator: Integers
    basis: Indices
    cobasis: Indices
    first_slack: int

    @classmethod
    def at_origin(
        cls, matrix: Integers, columns: Indices, summed: Flags | None = None
    ) -> "Tableaux":
        """Start at `z = 0`. The objective, if any, is the sum of the slacks marked in `summed`."""
        (rows, first_slack), (count, width) = matrix.shape, columns.shape
        table = np.ones((count, rows + (summed is not None), width + 1), matrix.dtype)
        table[:, :rows, :width] = matrix.T[columns].transpose(0, 2, 1)
        if summed is not None:
            table[:, rows] = table[:, :rows].sum(axis=1, where=summed[:, :, None], initial=0)
        basis = np.tile(np.arange(first_slack, first_slack + rows), (count, 1))
        tableaux = cls(table, np.ones(count, matrix.dtype), basis, columns.copy(), first_slack)
        tableaux._stay_exact()
        return tableaux

    @classmethod
    def at(cls, matrix: Integers, basic: Flags, free: Flags) -> "Tableaux":
        """Pivot to bases that all hold equally many `z`, keeping the `free` variables' columns."""
        width = matrix.shape[1]
        used, unmet = basic[:, :width], ~basic[:, width:]
        kept = used | free[:, :width]
        order = np.argsort(-used.astype(np.int8) - kept, axis=1, kind="stable")
        tableaux = cls.at_origin(matrix, order[:, : kept.sum(axis=1).max()])
        each = np.arange(len(basic))
        for column in range(used[0].sum()):
            rows = (unmet & (tableaux.table[:, :, column] != 0)).argmax(axis=1)
            unmet[each, rows] = False
            tableaux.pivot(rows, np.full(len(basic), column))
        negative = tableaux.denominator < 0
        tableaux.table[negative] *= -1
        tableaux.denominator[negative] *= -1
        return tableaux

    def __getitem__(self, which: Flags) -> "Tableaux":
        fields = (self.table, self.denominator, self.basis, self.cobasis)
        table, denominator, basis, cobasis = (field[which] for field in fields)
        return Tableaux(table, denominator, basis, cobasis, self.first_slack)

    def pivot(self, rows: Indices, columns: Indices) -> None:
        """Exchange one basic and one non-basic variable in every table."""
        table, each = self.table, np.arange(len(rows))
        row, column, entry = table[each, rows], table[each, :, columns], table[each, rows, columns]
        if table.dtype == object:
            work = row.size * work_per_entry(np.abs(entry).max().bit_length())
            for block in row_blocks(table.shape[1], work, _WORK_BETWEEN_CHECKPOINTS):
                checkpoint()
                cross = table[:, block] * entry[:, None, None]
                cross -= column[:, block, None] * row[:, None]
                table[:, block] = cross // self.denominator[:, None, None]
        else:
            checkpoint()
            table *= (entry / self.denominator)[:, None, None]
            table -= np.einsum("bi,bj->bij", column, row / self.denominator[:, None])
            np.rint(table, out=table)
        table[each, rows] = row
        table[each, :, columns] = -column
        table[each, rows, columns] = self.denominator
        self.denominator = entry
        leaving = self.basis[each, rows]
        self.basis[each, rows] = self.cobasis[each, columns]
        self.cobasis[each, columns] = leaving
        self._stay_exact()

    def _stay_exact(self) -> None:
        if self.table.dtype == object:
            return
        sizes, room = np.abs(self.table), _FLOAT_ROOM * np.abs(self.denominator)
        if sizes.max() ** 2 > room.min() and (sizes.max(axis=(1, 2)) ** 2 > room).any():
            self.table = python_integers(self.table)
            self.denominator = python_integers(self.denominator)

    def leaving_rows(self, tables: Indices, columns: Indices) -> Indices:
        """Return the row that blocks each of the given columns, by the lexicographic rule.

        Ties are broken as if the right-hand side were raised by (e, e**2, ...) for a tiny e > 0,
        which makes the polytope simple and loses none of its vertices.
        """
        # Rows come first below, as NumPy reduces far faster along a short axis when it leads.
        rows, width = self.basis.shape[1], self.table.shape[2]
        body = self.table[:, :rows].transpose(1, 0, 2).reshape(rows, -1)
        entering = body.take(tables * width + columns, axis=1)
        tied = _least_ratios(body.take(tables * width + width - 1, axis=1), entering, entering > 0)
        # Each slack's power of e has its turn. If the slack is basic, its row then leaves the tie.
        # So `turns` holds the turn of every row still tied, and 0 for all other rows.
        last = self.first_slack + rows
        all_turns = (self.basis + last * (self.basis < self.first_slack)).astype(np.int32)
        all_turns = all_turns.T.take(tables, axis=1)
        slacks = np.where(self.cobasis < self.first_slack, last, self.cobasis)
        turns, undecided = all_turns * tied, np.arange(len(tables))
        latest = turns.max(axis=0)
        for column in np.argsort(slacks, axis=1).T:
            own = tables[undecided]
            tied = turns >= slacks[own, column[own]].astype(np.int32)
            going = np.flatnonzero(tied.sum(axis=0, dtype=np.int32) > 1)
            if not going.size:
                break
            own, undecided, entering = own[going], undecided[going], entering.take(going, axis=1)
            inverse = body.take(own * width + column[own], axis=1)
            tied = _least_ratios(inverse, entering, tied.take(going, axis=1))
            turns = turns.take(going, axis=1) * tied
            latest[undecided] = turns.max(axis=0)
        leaving: Indices = (all_turns == latest).argmax(axis=0)
        return leaving


def work_per_entry(bits: int) -> int:
    """Estimate how much longer arithmetic takes on integers this long than on short ones."""
    return 1 + (bits // 1024) ** 2


def python_integers(values: Integers) -> Integers:
    """Return the same numbers with dtype object."""
    return values if values.dtype == object else values.astype(np.int64).astype(object)


def _least_ratios(above: Integers, below: Integers, among: Flags) -> Flags:
    """Mark, in each column, the entries of `among` that tie for the least `above / below`."""
    checkpoint()
    if above.dtype == object:
        ratios = np.full(above.shape, np.inf, dtype=object)
        above, below = above[among], below[among]
        # Unequal ratios differ by at least 1 / below.max()**2, so these quotients differ too.
        shift, quotients = 2 * below.max(initial=0).bit_length(), np.empty_like(above)
        for block in row_blocks(above.size, work_per_entry(shift), _WORK_BETWEEN_CHECKPOINTS):
            checkpoint()
            quotients[block] = (above[block] << shift) // below[block]
        ratios[among] = quotients
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = above / below * (among / among)  # 0 / 0 masks the rest without a branch.
    least: Flags = ratios == np.fmin.reduce(ratios, axis=0)
    return least


@np.errstate(all="ignore")
def exchanges(matrix: Floats, basic: Flags) -> tuple[Flags, Indices, Indices]:
    """Find the variable that leaves for each one that could enter.

    The bases are feasible and hold equally many `z`. Return which of them are proved to have
    no basic variable at 0 and no tie in a ratio test, then the entering and leaving variables.
    """
    width = matrix.shape[1]
    rows, columns, size = _arrange(basic, width)
    table, error = _tableaux(matrix, rows, columns, size, width)
    values = table[:, :, -1]
    # The leaving row is the one whose value falls at the fastest relative rate. While
    # 0 < doubt < 1/4, each rate is right to within doubt * (1 + |rate|).
    rates = np.ascontiguousarray(table[:, :, :-1].transpose(1, 2, 0)) / values.T[:, None]
    doubt = 3 * error / values.min(axis=1)
    fastest = rates.max(axis=0)
    close = rates >= fastest - 4 * doubt * (1 + np.abs(fastest))
    sure = (doubt > 0) & (doubt < 0.25) & (close.sum(axis=0) == 1).all(axis=0)
    basis = np.hstack([columns[:, :size], rows[:, size:] + width])
    cobasis = np.hstack([rows[:, :size] + width, columns[:, size:]])
    return sure, cobasis, np.take_along_axis(basis, close.argmax(axis=0).T, axis=1)


@np.errstate(all="ignore")
def infeasible(matrix: Floats, basic: Flags) -> Flags:
    """Mark the sets of variables that are proved to be bases with a negative value."""
    rows, columns, size = _arrange(basic, matrix.shape[1])
    table, error = _tableaux(matrix, rows, columns, size, size)
    negative: Flags = table[:, :, -1].min(axis=1) < -error
    return negative


def _arrange(basic: Flags, width: int) -> tuple[Indices, Indices, int]:
    """Put the binding rows and the basic columns first, and count them."""
    rows = np.argsort(basic[:, width:], axis=1, kind="stable")
    columns = np.argsort(~basic[:, :width], axis=1, kind="stable")
    return rows, columns, int(basic[0, :width].sum())


def _tableaux(
    matrix: Floats, rows: Indices, columns: Indices, size: int, width: int
) -> tuple[Floats, Floats]:
    """Return `width` columns and the values of each tableau, and a bound on any entry's error."""
    table = np.ones((*rows.shape, width + 1))
    table[:, :, :width] = matrix.take(rows[:, :, None] * matrix.shape[1] + columns[:, None, :width])
    core, rest = table[:, :size, :size].copy(), table[:, size:, :size].copy()
    inverse = _approximate_inverses(core)
    table[:, :, :size] = np.eye(len(matrix), size)
    table[:, :size] = inverse @ table[:, :size]
    table[:, size:] -= rest @ table[:, :size]
    # Write Y for the inverse, C for the true core, and G for a true column. Norms are row sums.
    # A product of `size` terms errs by at most `rounding` of their sizes, the input's rounding
    # included (Higham 2002, section 3.5), so `defect` bounds |I - YC|. If that is below 1/2, C is
    # regular and X = inv(C) G has |X| <= 2 |Y|. As X - YG = (I - YC) X, the upper rows err by at
    # most |Y| (2 defect + rounding). A lower row adds up `size` of those, and rounds once more.
    # The bound below has room to spare for its own rounding and for underflow.
    rounding = (size + 3) * ROUNDOFF
    norm = _norms(inverse)
    defect = _norms(inverse @ core - np.eye(size)) + rounding * norm * size
    error = (size + 1) * (norm + 1) * (2 * defect + 4 * rounding)
    return table, np.where(defect < 0.25, error, np.inf)


def _approximate_inverses(cores: Floats) -> Floats:
    try:
        return np.asarray(np.linalg.inv(cores), dtype=np.float64)
    except np.linalg.LinAlgError:
        # One singular matrix fails the whole batch. Its stand-in shows up as a large defect.
        singular = np.linalg.slogdet(cores).sign == 0
        regular = np.where(singular[:, None, None], np.eye(cores.shape[1]), cores)
        return np.asarray(np.linalg.inv(regular), dtype=np.float64)


def _norms(matrices: Floats) -> Floats:
    norms: Floats = np.einsum("bij->ib", np.abs(matrices)).max(axis=0, initial=0.0)
    return norms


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
                sure, entering, leaving = exchanges(self._rounded, basic[group])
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
            possible[group] = ~infeasible(self._rounded, free[group])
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
