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

    Sorting each batch and merging it with the earlier ones takes several times as long. As long as
    the keys are small whole numbers, each pair has a slot of its own and needs no hash.
    """

    def __init__(self) -> None:
        self.size, self._direct = 0, True
        self._slots, self._marks = np.full(2, -1, np.int32), np.zeros(2, np.uint64)

    def of(self, keys: Floats, arm: Indices) -> Indices:
        """Return each row's number."""
        needed = self.size + keys.size
        small = self._direct and keys.min() >= 0 and keys.max() < 1 << 22 and arm.max() < 4
        if small and ((whole := keys.astype(np.int64)) == keys).all():
            if (last := int((at := 4 * whole + arm).max())) >= self._slots.size:
                more = (1 << last.bit_length()) - self._slots.size
                self._slots = np.pad(self._slots, (0, more), constant_values=-1)
            return self._claimed(at)[0]
        if self._direct:
            at = np.flatnonzero(self._slots >= 0)
            self._marks = np.zeros(self.size, np.uint64)
            self._marks[self._slots[at]] = _marked((at // 4).astype(float), at % 4)
        if self._direct or needed > self._slots.size // 2:
            self._direct = False
            self._spread(2 << needed.bit_length())
        marks = _marked(keys, arm)
        return self._found(marks, self._homes(marks))

    def _spread(self, room: int) -> None:
        known, waiting = self._marks[: self.size], np.arange(self.size)
        self._slots, self._marks = np.full(room, -1, np.int32), np.zeros(room // 2, np.uint64)
        self._marks[: self.size], at = known, self._homes(known)
        while waiting.size:
            free = self._slots[at] < 0
            self._slots[at[free]] = waiting[free]
            lost = self._slots[at] != waiting
            waiting, at = waiting[lost], (at[lost] + 1) % room

    def _homes(self, marks: NDArray[np.uint64]) -> Indices:
        return (marks >> np.uint64(65 - self._slots.size.bit_length())).view(np.int64)

    def _claimed(self, at: Indices) -> tuple[Indices, Indices]:
        """Return the numbers in these slots, and the rows that numbered those still free."""
        numbers = self._slots.take(at).astype(np.int64)
        free = at[rows := np.flatnonzero(numbers < 0)]
        self._slots[free] = rows  # Of the rows that want one slot, one is left holding it.
        new = rows[self._slots[free] == rows]
        self._slots[at[new]] = np.arange(self.size, self.size + new.size)
        self.size += new.size
        numbers[rows] = self._slots[free]
        return numbers, new

    def _found(self, marks: NDArray[np.uint64], at: Indices) -> Indices:
        numbers, new = self._claimed(at)
        self._marks[numbers[new]] = marks[new]
        if (rows := np.flatnonzero(self._marks.take(numbers) != marks)).size:
            numbers[rows] = self._found(marks[rows], (at[rows] + 1) % self._slots.size)
        return numbers


def _marked(keys: Floats, arm: Indices) -> NDArray[np.uint64]:
    return scrambled(keys + 0.0) + np.uint64(0xD6E8FEB86659FD93) * arm.view(np.uint64)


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
