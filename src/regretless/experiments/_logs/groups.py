"""Running totals by arm and by a key whose values are not known in advance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regretless._numerics.arrays import Floats, Indices

_FEW = 4096
"""Up to so many keys, looking each row's up is quicker than sorting the rows."""
_HANDFUL = 32


@dataclass(frozen=True)
class Grouped:
    """Rows with a key and an arm: values to add up, and values of which to keep the least.

    A value of None is 1. Values that are one object are added up once, and stay one object.
    """

    keys: Floats
    arm: Indices
    sums: Sequence[Floats | None]
    least: Sequence[Floats] = ()

    def merged(self) -> "Grouped":
        """Return one row for each key and arm, in the order of the keys."""
        return self.summed(*_numbered(self.keys))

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
        least = np.full((len(self.least), rows.size), np.inf)
        for lowest, values in zip(least, self.least, strict=True):
            np.minimum.at(lowest, cell, values)
        key, arm = np.divmod(cells if sparse else kept, arms)
        return Grouped(distinct[key], arm, [sums[id(v)] for v in self.sums], list(least[:, kept]))

    def where(self, kept: Indices) -> "Grouped":
        """Return some of the rows."""
        taken = {id(v): v if v is None else v[kept] for v in {id(v): v for v in self.sums}.values()}
        sums = [taken[id(values)] for values in self.sums]
        return Grouped(self.keys[kept], self.arm[kept], sums, [v[kept] for v in self.least])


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
            sums, least = (
                list(map(np.concatenate, zip(*(getattr(p, name) for p in parts), strict=True)))
                for name in ("sums", "least")
            )
            keys, arm = (np.concatenate([getattr(p, x) for p in parts]) for x in ("keys", "arm"))
            parts.clear()
            parts.append(Grouped(keys, arm, sums, least).merged())
        self._held = parts[0].keys.size
        self._due = 2 * self._held + _FEW
        return parts[0]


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


def _numbered(keys: Floats) -> tuple[Floats, Indices]:
    """Return the distinct keys in order, and each row's place among them."""
    if keys.size and (keys[1:] >= keys[:-1]).all():
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        return keys[starts], run_numbers(starts, keys.size)
    if found := few_values(keys):
        return found
    if (distinct := np.unique(keys)).size <= _FEW:
        return distinct, distinct.searchsorted(keys)
    return np.unique(keys, return_inverse=True)
