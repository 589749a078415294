"""Running totals by arm and by a key whose values are not known in advance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Floats, Indices

_FEW = 4096
"""Up to so many keys, looking each row's up is quicker than sorting the rows."""
_HANDFUL = 32
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Grouped:
    """Rows with a key and an arm, and values to add up.

    A value of None is 1. Values that are one object are added up once, and stay one object.
    """

    keys: Floats
    arm: Indices
    sums: Sequence[Floats | None]

    def merged(self) -> "Grouped":
        """Return one row for each key and arm, in the order of the keys."""
        return self.summed(*numbered(self.keys))

    def summed(self, distinct: Floats, places: Indices) -> "Grouped":
        """Likewise for other keys, given each row's place among them."""
        arms = int(self.arm.max(initial=0)) + 1
        cell, cells = places * arms + self.arm, np.arange(0)
        if sparse := distinct.size * arms > 4 * cell.size:
            cells, cell = np.unique(cell, return_inverse=True)
        rows = np.bincount(cell)
        kept = np.flatnonzero(rows)
        sums = {id(None): rows[kept].astype(float)}
        for values in self.sums:
            if id(values) not in sums:
                sums[id(values)] = np.bincount(cell, values)[kept]
        key, arm = np.divmod(cells if sparse else kept, arms)
        return Grouped(distinct[key], arm, [sums[id(v)] for v in self.sums])

    def where(self, kept: Indices) -> "Grouped":
        """Return some of the rows."""
        taken = {id(v): v if v is None else v[kept] for v in {id(v): v for v in self.sums}.values()}
        sums = [taken[id(values)] for values in self.sums]
        return Grouped(self.keys[kept], self.arm[kept], sums)


class Groups:
    """Takes batches of rows, in memory that follows the number of distinct keys."""

    def __init__(self) -> None:
        self._parts: list[Grouped] = []
        self._held = self._due = 0

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, rows: Grouped) -> bool:
        """Take more rows, and say whether enough have come to be worth a call of `table`."""
        self._parts.append(rows.merged())
        self._held += self._parts[-1].keys.size
        return self._held > self._due

    def table(self) -> Grouped:
        """Return one row for each key and arm so far."""
        if len(parts := self._parts) > 1:
            sums = list(map(np.concatenate, zip(*(p.sums for p in parts), strict=True)))
            keys, arm = (np.concatenate([getattr(p, x) for p in parts]) for x in ("keys", "arm"))
            parts.clear()
            parts.append(Grouped(keys, arm, sums).merged())
        self._held = parts[0].keys.size
        self._due = 2 * self._held + _FEW
        return parts[0]


def scrambled(keys: Floats) -> NDArray[np.uint64]:
    """Map keys one to one onto whole numbers whose leading bits are evenly spread."""
    bits = keys.view(np.uint64)
    mixed = bits >> np.uint64(32)
    mixed ^= bits
    mixed *= _SCRAMBLE
    return mixed


class Numbering:
    """Numbers pairs of a key and an arm as they come: a hash table that takes a batch at a time.

    Sorting each batch and merging it with the earlier ones takes ten times as long.
    """

    def __init__(self) -> None:
        self.size = 0
        self._slots, self._marks = np.full(2, -1, np.int32), np.zeros(2, np.uint64)

    def of(self, keys: Floats, arm: Indices) -> Indices:
        """Return each row's number."""
        marks = scrambled(keys) + np.uint64(0xD6E8FEB86659FD93) * arm.view(np.uint64)
        if (needed := self.size + marks.size) > self._slots.size // 2:
            known, room = self._marks[: self.size], 4 << needed.bit_length()
            self._slots, self._marks = np.full(room, -1, np.int32), np.zeros(room // 2, np.uint64)
            self._marks[: self.size], waiting = known, np.arange(self.size)
            at = self._homes(known)
            while waiting.size:
                free = self._slots[at] < 0
                self._slots[at[free]] = waiting[free]
                lost = self._slots[at] != waiting
                waiting, at = waiting[lost], (at[lost] + 1) % room
        return self._found(marks, self._homes(marks))

    def _homes(self, marks: NDArray[np.uint64]) -> Indices:
        return (marks >> np.uint64(65 - self._slots.size.bit_length())).view(np.int64)

    def _found(self, marks: NDArray[np.uint64], at: Indices) -> Indices:
        numbers = self._slots.take(at).astype(np.int64)
        if (rows := np.flatnonzero(numbers < 0)).size:
            free = at[rows]
            self._slots[free] = rows  # Of the rows that want one slot, one is left holding it.
            new = rows[self._slots[free] == rows]
            self._slots[at[new]] = np.arange(self.size, self.size + new.size)
            self._marks[self.size : self.size + new.size] = marks[new]
            self.size += new.size
            numbers[rows] = self._slots[free]
        if (rows := np.flatnonzero(self._marks.take(numbers) != marks)).size:
            numbers[rows] = self._found(marks[rows], (at[rows] + 1) % self._slots.size)
        return numbers


def few_values(keys: Floats) -> tuple[Floats, Indices] | None:
    """Number the keys by comparisons, which is quickest, if they have only a handful of values."""
    distinct = np.unique(keys[:: 1 + keys.size // _FEW])
    if distinct.size > _HANDFUL:
        return None
    ranks = np.zeros(keys.size, np.uint8)
    for value in distinct[1:]:
        ranks += (keys >= value).view(np.uint8)
    places = ranks.astype(np.int64)
    return (distinct, places) if (distinct.take(places) == keys).all() else None


def run_numbers(starts: Indices, size: int) -> Indices:
    """Return the number of each row's run, given where the runs start."""
    return np.repeat(np.arange(starts.size), np.diff(starts, append=size))


def numbered(keys: Floats) -> tuple[Floats, Indices]:
    """Return the distinct keys in order, and each row's place among them."""
    if keys.size and (keys[1:] >= keys[:-1]).all():
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        return keys[starts], run_numbers(starts, keys.size)
    if found := few_values(keys):
        return found
    if (distinct := np.unique(keys)).size <= _FEW:
        return distinct, distinct.searchsorted(keys)
    return np.unique(keys, return_inverse=True)
