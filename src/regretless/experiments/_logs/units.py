"""Batches of a log's rows, and their totals by unit in memory that follows the units."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from regretless._core.clock import checkpoint
from regretless._io.keys import BLANK, STEP, TEXTS
from regretless._io.table import Table
from regretless._numerics.arrays import Floats, Indices
from regretless.experiments._logs.columns import Columns
from regretless.experiments._logs.groups import Numbering

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Each row is `counts` units, or one if that is None, whose rewards add up to `sums`.

    If `clustered`, each row is instead one unit that was seen `counts` times.

    Attributes
    ----------
    crossed, nameless
        How many units have the id of one in another arm, and how many rows had no id.
    moving
        The columns of `keys` that may be times, and differ between the rows of some unit.
    every, common
        Each arm's probability, if all were logged; and that before any restriction.
    keys
        The period, and all columns that have no role, by position.
    values
        By position: the measures, with 0 for an empty cell; the traits, with NaN; and the codes of
        the labels. A unit whose rows differ in a label has the code -1.
    blanks, samples
        For a measure with empty cells, their number; and its single values, each with its row here.
    """

    arm: Indices
    counts: Floats | None
    sums: Floats
    squares: Floats
    clustered: bool = False
    crossed: int = 0
    nameless: int = 0
    moving: frozenset[int] = frozenset()
    keys: dict[int, Floats] = field(default_factory=dict)
    values: dict[int, Floats] = field(default_factory=dict)
    blanks: dict[int, Floats] = field(default_factory=dict)
    samples: dict[int, tuple[Indices, Floats]] = field(default_factory=dict)
    chosen: Floats | None = None
    every: list[Floats] = field(default_factory=list)
    common: list[Floats] = field(default_factory=list)
    baseline: Floats | None = None
    late: Floats | None = None
    target: Floats | None = None
    context: Indices | None = None


def joined(batches: Sequence[Rows]) -> Rows:
    """Put batches end to end."""
    first = batches[0]
    if len(batches) == 1:
        return first
    parts: dict[str, Any] = {}
    for name, kind in vars(first).items():
        own = [getattr(rows, name) for rows in batches]
        if isinstance(kind, np.ndarray):
            parts[name] = np.concatenate(own)
        elif isinstance(kind, list):
            parts[name] = list(map(np.concatenate, zip(*own, strict=True)))
        elif isinstance(kind, dict):
            filled = list(zip(own, batches, strict=True))
            parts[name] = {
                c: np.concatenate([by[c] if c in by else 0.0 * rows.arm for by, rows in filled])
                for c in set().union(*own)
            }
    return replace(first, **parts)


class _Totals:
    """For each of some quantities, every unit's sum or least value."""

    def __init__(self, combine: np.ufunc, start: float) -> None:
        self._combine, self._start, self.kept = combine, start, dict[Hashable, Floats]()

    def grown(self, name: Hashable, size: int) -> Floats:
        if (own := self.kept.get(name, np.zeros(0))).size < size:
            own = self.kept[name] = np.append(own, np.full(2 * size - own.size, self._start))
        return own

    def add(self, name: Hashable, units: Indices, values: Floats | float, size: int) -> None:
        own = self.grown(name, size)
        if (
            isinstance(values, np.ndarray)
            and self._start == 0
            and 4 * values[::64].astype(bool).mean() < 1
        ):
            rows = np.flatnonzero(values != 0)  # Most events earn nothing.
            units, values = units.take(rows), values.take(rows)
        self._combine.at(own, units, values)


def _ahead(batches: Iterator[T]) -> Iterator[T]:
    """Prepare each batch on another thread while the one before it is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (rows := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            checkpoint()
            yield rows


class _Arrivals:
    """Numbers the units, and keeps the number, id and arm of each in order of appearance."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._numbering = columns, Numbering()
        self.firsts, self.nameless = list[tuple[Indices, Floats, Indices]](), 0

    def numbered(self, rows: Rows) -> tuple[Rows, Indices, int]:
        """Return the rows, each one's unit, and the number of units so far."""
        assert self._columns.unit is not None
        ids, known = rows.keys[self._columns.unit], self._numbering.size
        if (blank := (ids == BLANK) | (ids == self._columns.nobody)).any():
            ids = np.where(blank, -TEXTS - STEP * (self.nameless + blank.cumsum()), ids)
            self.nameless += int(np.count_nonzero(blank))
        units = self._numbering.of(ids, rows.arm)
        new, first = np.flatnonzero(units >= known), np.full(self._numbering.size - known, ids.size)
        np.minimum.at(first, units[new] - known, new)
        first.sort()
        self.firsts.append((units[first], ids[first], rows.arm[first]))
        return rows, units, self._numbering.size


def by_unit(batches: Iterable[Rows], columns: Columns, head: Table) -> Rows | None:
    """Add up each unit's rows in an arm. It keeps its first period; no id is a new unit."""
    arrivals, sums, least = _Arrivals(columns), _Totals(np.add, 0.0), _Totals(np.fmin, np.nan)
    samples: dict[int, list[tuple[Indices, Floats]]] = {c: [] for c in columns.samples}
    last, moving = None, set[int]()
    for last, units, size in _ahead(map(arrivals.numbered, _ahead(iter(batches)))):
        sums.add("rows", units, 1.0 if last.counts is None else last.counts, size)
        added = {c: last.values[c] for c in columns.measures} | {columns.reward: last.sums}
        for c, values in added.items():
            sums.add(c, units, values, size)
            if c in last.blanks:
                sums.add(("blanks", c), units, last.blanks[c], size)
            if c in samples:
                kept = last.blanks[c] == 0 if c in last.blanks else slice(None)
                samples[c].append((units[kept], last.values[c][kept]))
        for c in last.keys.keys() - {columns.unit}:
            own = np.where(last.keys[c] == BLANK, np.nan, last.keys[c])
            least.add(c, units, own, size)
            if c not in moving and (c == columns.period or not own[0] >= TEXTS):
                least.add((c, "most"), units, -own, size)
                moving |= {c} if (least.kept[c] + least.kept[c, "most"] < 0).any() else set()
        for name, values in _fixed(last, columns).items():
            least.add((name, 1), units, 1.0 * values, size)
            least.add((name, -1), units, -1.0 * values, size)
    if last is None:
        return None
    (order, ids, arm), fixed = map(np.concatenate, zip(*arrivals.firsts, strict=True)), {}
    for name in _fixed(last, columns):
        fixed[name], highest = least.kept[name, 1][order], -least.kept[name, -1][order]
        differs = highest - fixed[name] > 1e-9 * np.maximum(abs(highest), 1)
        if name in columns.labels:
            fixed[name] = np.where(differs, -1, np.nan_to_num(fixed[name]))
        elif differs.any():
            raise _varying(head, columns.unit, name)
    place = np.empty_like(order)
    place[order] = np.arange(order.size)
    totals = {c: sums.grown(c, order.size)[order] for c in sums.kept}
    return Rows(
        arm=arm,
        nameless=arrivals.nameless,
        moving=frozenset(moving),
        crossed=int(np.count_nonzero(np.diff(np.sort(ids)) == 0)),
        counts=totals["rows"],
        sums=totals[columns.reward],
        squares=totals[columns.reward],
        keys={c: np.fmax(least.kept[c][order], BLANK) for c in last.keys if c != columns.unit},
        values={c: totals[c] if c in columns.measures else fixed[c] for c in last.values},
        blanks={c: totals["blanks", c] for c in columns.measures if ("blanks", c) in totals},
        samples={
            c: (place[np.concatenate([u for u, _ in own])], np.concatenate([v for _, v in own]))
            for c, own in samples.items()
        },
        every=[fixed["arm", at] for at in range(len(last.every))],
        chosen=fixed.get("chosen"),
        target=fixed.get("target"),
        context=None if last.context is None else fixed["context"].astype(np.int64),
    )


def _fixed(rows: Rows, columns: Columns) -> dict[Hashable, Any]:
    """Return what is the same in all rows of a unit. Empty cells do not count."""
    found: dict[Hashable, Any] = {("arm", at): own for at, own in enumerate(rows.every)}
    found |= {"chosen": rows.chosen, "target": rows.target, "context": rows.context}
    found |= {c: rows.values[c] for c in columns.traits}
    found |= {c: np.where(rows.values[c] > 0, rows.values[c], np.nan) for c in columns.labels}
    return {name: values for name, values in found.items() if values is not None}


def _varying(head: Table, unit: int | None, name: Hashable) -> Exception:
    if isinstance(name, int):
        problem = (
            "this differs between the rows of one unit, so it was not fixed before the unit was "
            "assigned. Give every row the unit's value from before the experiment."
        )
        return head.error(None, name, problem)
    problem = (
        "these units keep their arm, yet their rows have different probabilities. Log the "
        "probability with which each was first assigned. If every row was assigned afresh, "
        'pass --unit "".'
    )
    return head.error(None, unit, problem)
