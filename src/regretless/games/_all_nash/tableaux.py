"""Exact fraction-free pivots on many bases of `matrix @ z + w = 1` at once.

Variables are numbered with `z` first and the slacks `w` after them. Entries are integers, held
as floats for as long as that is provably exact and as Python integers from then on.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Flags, Indices, row_blocks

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
