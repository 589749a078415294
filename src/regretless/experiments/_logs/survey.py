"""Totals of a whole log by each of its spare columns, gathered while a method reads it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._io.keys import BLANK, DAY, TEXTS
from regretless._numerics.arrays import Floats, Indices
from regretless.experiments._checkers.one_look import Cells
from regretless.experiments._logs.groups import Grouped, Groups, run_numbers, scrambled
from regretless.experiments._logs.rows import Reader
from regretless.experiments._logs.units import Rows

MOST_CELLS = 3_000_000
STEPS = (60, 3600, DAY)
"""The lengths of the periods into which times may be grouped."""
_MOST_KEYS = {"ids": 1 << 14, "times": 1 << 12, "rows": 64, "labels": MOST_CELLS}
_LONG_RUN = 50


class Breakdown:
    """The log's totals by one column, in bounded memory and whatever the order of the rows.

    When there are too many keys, `level` rises. Times and row numbers then fall into longer
    periods. Of ids, half are kept, chosen by their hash, each with all its rows.
    """

    def __init__(self, kind: Literal["ids", "times", "rows", "labels"]) -> None:
        self.kind, self.level, self._groups = kind, 0, Groups()

    def add(self, rows: Grouped) -> None:
        """Take rows whose sums are those of `Cells`."""
        if self._groups.add(self._coarse(rows)):
            self.table()

    def table(self) -> Grouped:
        """Return the totals by key and arm."""
        while True:
            table = self._groups.table()
            keys = np.count_nonzero(table.keys[1:] != table.keys[:-1])
            if keys < _MOST_KEYS[self.kind] or (self.kind == "times" and self.level == 2):
                return table
            if self.kind == "labels":
                raise _too_many(int(keys), int(table.arm.max()) + 1)
            self._rise(self.level + 1)

    def stretch(self, rows: int) -> int:
        """Return the length that stretches of rows must have if there are to be so many rows."""
        if (level := ((rows - 1) // _MOST_KEYS["rows"]).bit_length()) > self.level:
            self._rise(level)
        return 1 << self.level

    def _rise(self, level: int) -> None:
        held, self.level, self._groups = self._groups, level, Groups()
        if held:
            self._groups.add(self._coarse(held.table()))

    def _coarse(self, rows: Grouped) -> Grouped:
        if self.kind == "ids" and self.level:
            kept = scrambled(rows.keys) < np.uint64(1 << (64 - self.level))
            return rows.where(np.flatnonzero(kept))
        if self.kind in ("times", "rows") and self.level:
            step = STEPS[self.level] if self.kind == "times" else 2**self.level
            return replace(rows, keys=floored(rows.keys, step))
        return rows


def _add_to_each(columns: dict[Breakdown, Floats], arm: Indices, sums: list[Floats | None]) -> None:
    """Give each breakdown the rows with its keys.

    Keys that seldom change from row to row, as days do, share one adding up of the runs between.
    """
    cuts, steady = np.zeros(arm.size - 1, dtype=bool), {}
    for breakdown, keys in columns.items():
        if _LONG_RUN * np.count_nonzero(changes := keys[1:] != keys[:-1]) < arm.size:
            cuts |= changes
            steady[breakdown] = keys
        else:
            breakdown.add(Grouped(keys, arm, sums))
    if steady:
        starts = np.append(0, np.flatnonzero(cuts) + 1)
        runs = Grouped(keys, arm, sums).summed(1.0 * starts, run_numbers(starts, arm.size))
        for breakdown, keys in steady.items():
            breakdown.add(replace(runs, keys=keys[runs.keys.astype(int)]))


def floored(keys: Floats, step: float) -> Floats:
    """Round times down to a multiple of `step`, and leave texts as they are."""
    whole = np.floor(keys / step) * step
    return whole if keys.max(initial=0) < TEXTS else np.where(keys < TEXTS, whole, keys)


def cells_of(table: Grouped, arms: int) -> Cells:
    """Lay totals out by key, in order, and arm."""
    keys, places = np.unique(table.keys, return_inverse=True)
    if keys.size * arms > MOST_CELLS:
        raise _too_many(keys.size, arms)
    cell, size = places * arms + table.arm, keys.size * arms
    return Cells(
        *np.array([np.bincount(cell, part, size).reshape(-1, arms) for part in table.sums])
    )


def _too_many(periods: int, arms: int) -> InputError:
    return InputError(
        f"There are {periods:,} periods or more for {arms:,} arms, too many to compare. "
        "Name a coarser column."
    )


class Survey:
    """Yields a reader's rows, and on the first pass takes stock of them.

    Attributes
    ----------
    values, times
        The totals by each spare column that holds no times, and by each that may.
    order
        The totals along the rows. Rows of totals are numbered within their arm.
    origin
        What was taken off each reward, since squares lose their digits if means dwarf the noise.
    switches, jumps
        From row to row: how often the arm changes, and the sum of the squared changes in reward.
    chosen
        The sum of the chosen arms' probabilities.
    repeating
        The columns, of those that were `watched`, in which some value is in two rows of a batch.
    """

    def __init__(self, reader: Reader, watched: Sequence[int] = ()) -> None:
        self.reader, self.order, self._watched = reader, Breakdown("rows"), watched
        self.values: dict[int, Breakdown] = {}
        self.times: dict[int, Breakdown] = {}
        self.repeating: set[int] = set()
        self.origin, self.jumps, self.switches, self.chosen = 0.0, 0.0, 0, 0.0
        self._seen, self._ticks, self._done = np.zeros(0), dict[int, float](), False

    @property
    def arms(self) -> int:
        """The number of arms."""
        return len(self.reader.arms)

    def cells(self, breakdown: Breakdown) -> Cells:
        """Return a breakdown's totals by key and arm."""
        return cells_of(breakdown.table(), self.arms)

    def __iter__(self) -> Iterator[Rows]:
        for rows in self.reader:
            checkpoint()
            if not self._done:
                self._add(rows)
            yield rows
        if not self._seen.size:
            raise InputError(f"{self.reader.log.head.name} has no units with a final reward.")
        self._done = True

    def sums(self, rows: Rows) -> list[Floats | None]:
        """Return each row's share of `Cells`."""
        counts, sums, squares = rows.counts, rows.sums, rows.squares
        if counts is None:
            hits = sums if squares is sums else (sums != 0).astype(float)
            if self.origin:
                sums = sums - self.origin
                squares = sums * sums
            return [None, None, None, sums, squares, sums, None, hits]
        if rows.clustered:
            units = (counts > 0).astype(float)
            return [None, units, counts, sums, squares, counts * sums, counts**2, 1.0 * (sums != 0)]
        converted = self.reader.columns.squares is None and not self.reader.columns.frequency
        return [None, counts, counts, sums, squares, sums, counts, sums if converted else counts]

    def keys_of(self, rows: Rows, place: int) -> Floats:
        """Return a column's keys, with Unix times as other times are."""
        ticks, keys = self._ticks.get(place), rows.keys[place]
        return floored(np.where(keys < TEXTS, keys / ticks + 1e-3, keys), 60) if ticks else keys

    def _add(self, rows: Rows) -> None:
        if not self._seen.size:
            self._begin(rows)
        columns = {self.order: self._positions(rows)}
        columns |= {own: rows.keys[place] for place, own in self.values.items()}
        columns |= {own: self.keys_of(rows, place) for place, own in self.times.items()}
        _add_to_each(columns, rows.arm, self.sums(rows))
        for place in set(self._watched).intersection(rows.keys) - self.repeating:
            ids = rows.keys[place]
            if not (ids[1:] > ids[:-1]).all():
                ids = np.sort(ids)
                if ((ids[1:] == ids[:-1]) & (ids[1:] != BLANK)).any():
                    self.repeating.add(place)
        steps = np.diff(rows.sums)
        self.jumps += float(np.einsum("i,i", steps, steps))
        self.switches += int(np.count_nonzero(rows.arm[1:] != rows.arm[:-1]))
        self.chosen += 0.0 if rows.chosen is None else float(rows.chosen.sum())

    def _begin(self, rows: Rows) -> None:
        """What is chosen here by the first rows affects only what is tried, and precision."""
        if rows.counts is None and abs(rows.sums[0]) > 1000 * max(np.ptp(rows.sums), 1):
            self.origin = float(rows.sums[0])
        for place, keys in rows.keys.items():
            kind = self.reader.keys[place].kind
            if kind == "time":
                self.times[place] = Breakdown("times")
                continue
            named = place == self.reader.columns.period
            if ticks := _ticks(keys):
                self.times[place], self._ticks[place] = Breakdown("times"), ticks
            if not (named and ticks):
                self.values[place] = Breakdown("labels" if named else "ids")

    def _positions(self, rows: Rows) -> Floats:
        seen = self._seen = np.pad(self._seen, (0, self.arms - self._seen.size))
        if rows.counts is None or rows.clustered:
            first, seen[0] = int(seen[0]), seen[0] + rows.arm.size
            step = self.order.stretch(int(seen[0]))
            edges = np.arange(first - first % step, seen[0], step)
            return np.repeat(edges, np.diff(edges.clip(first), append=seen[0]).astype(int))
        places = ranks(rows.arm) + seen[rows.arm]
        seen += np.bincount(rows.arm, minlength=seen.size)
        return places


def ranks(arm: Indices) -> Floats:
    """Number the rows within each arm."""
    sizes, places = np.bincount(arm), np.empty(arm.size)
    places[arm.argsort(kind="stable")] = np.arange(arm.size)
    return np.asarray(places - (sizes.cumsum() - sizes)[arm])


def _ticks(keys: Floats) -> float | None:
    """Return how many make a second, if these may be Unix or spreadsheet times up to 2040."""
    numbers = keys[(keys != BLANK) & (keys < TEXTS)]
    if not numbers.size or numbers.min() < 1e9:
        serial = numbers.size and numbers.min() > 36_526 and numbers.max() < 51_136
        return 1 / DAY if serial else None
    ticks = 1000.0 ** math.floor(math.log10(numbers.min() / 1e9) / 3)
    return ticks if numbers.max() < 2.21e9 * ticks else None
