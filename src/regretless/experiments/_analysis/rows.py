"""The rows of an experiment's log, checked, a batch at a time."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless._tables.labels import Names, counted, quoted
from regretless._tables.long import Batch, Labels, Log
from regretless._tables.options import flag
from regretless.experiments._analysis.asked import ROUNDING
from regretless.experiments._analysis.columns import Columns
from regretless.experiments._evidence.settings import LARGEST_AMOUNT, Range, checked_range

MOST_ARMS = 1000
MOST_PERIODS = 1_000_000
_TIME_OF_DAY = r"[ T,]+\d\d?:\d\d.*$"


@dataclass(frozen=True)
class Rows:
    """Each row is `counts` units, or one if that is None, whose rewards add up to `sums`."""

    arm: Indices
    period: Indices | None
    counts: Floats | None
    sums: Floats
    squares: Floats
    chosen: Floats | None
    every: list[Floats]
    """Each arm's probability, if all were logged."""
    baseline: Floats | None
    target: Floats | None


class Reader:
    """One pass over a log. Its attributes describe the rows that have been read."""

    def __init__(self, log: Log, columns: Columns, reward_range: Range | None) -> None:
        self.log, self.columns = log, columns
        self.limits = None if reward_range is None else checked_range(reward_range)
        self.low, self.high, self.capped, self.pending = math.inf, -math.inf, 0, 0
        self._arms = Labels(columns.arm, MOST_ARMS, loose=not columns.probabilities)
        self._periods = None
        if columns.period is not None:
            self._periods = Labels(columns.period, MOST_PERIODS, self._cut(columns.period))
        self._places = np.empty(0, dtype=np.int64)

    @property
    def arms(self) -> list[str]:
        """The arms in order of appearance, or in that of their probabilities' columns."""
        if not self.columns.probabilities:
            return list(self._arms.codes)
        spelled = dict(zip(self._places.tolist(), self._arms.codes, strict=False))
        return [spelled.get(i, name) for i, name in enumerate(self.columns.probabilities)]

    @property
    def periods(self) -> list[str]:
        """The periods in order of appearance; one without a name if there are none."""
        return list(self._periods.codes) if self._periods else [""]

    @property
    def reward_range(self) -> tuple[float, float]:
        """The declared range; else 0 to 1, widened to hold all rewards."""
        return self.limits or (min(self.low, 0.0), max(self.high, 1.0))

    def notes(self) -> list[str]:
        """Say what was interpreted, and what looks wrong."""
        head, notes = self.log.head, [self.columns.note(self.log.head), *self.log.notes]
        if self.pending:
            notes.append(f"Left out {counted(self.pending, 'unit')} whose reward is still pending.")
        if self.capped:
            notes.append(f"Capped {counted(self.capped, 'reward')} to the declared range.")
        for name, first in list(self._arms.merged.items())[:5]:
            notes.append(f"The arm {quoted(name)} was taken to be {quoted(first)}.")
        if self.columns.unit is not None and self.columns.count is None:
            units = [unit for unit in head.column(self.columns.unit) if unit]
            if len(set(units)) < len(units):
                notes.append(
                    f"Some units repeat in {head.where(None, self.columns.unit)}. The intervals "
                    "are too narrow unless each row was assigned afresh: keep a row per unit."
                )
        return notes

    def _cut(self, column: int) -> str | None:
        """A moment that few rows share compares no arms, so its day is the period."""
        texts = self.log.head[:1000, [column]].column(0)
        if 10 * len(set(texts)) <= len(texts) or self.columns.count is not None:
            return None
        if not any(re.search(_TIME_OF_DAY, text) for text in texts):
            return None
        self.log.notes["Times were grouped by day."] = None
        return _TIME_OF_DAY

    def __iter__(self) -> Iterator[Rows]:
        columns, self.capped, self.pending = self.columns, 0, 0
        labels = [self._arms, *filter(None, [self._periods])]
        optional = list(columns.probabilities.values())
        for batch in map(self._final, self.log.batches(labels, columns.numeric(), optional)):
            if not batch.rows.size:
                continue
            counts, sums, squares = self._rewards(batch)
            arm, chosen, every = self._assignment(batch)
            yield Rows(
                arm,
                None if columns.period is None else batch.labels[columns.period],
                counts,
                sums,
                squares,
                chosen,
                every,
                None if columns.baseline is None else batch.numbers[columns.baseline],
                None if columns.target is None else self._probability(batch, columns.target),
            )

    def _final(self, batch: Batch) -> Batch:
        """Counting rewards before their window has closed would favour the fast arms."""
        if self.columns.pending is None:
            return batch
        final = batch.numbers[self.columns.pending] == 0
        self.pending += int(np.count_nonzero(~final))
        return batch if final.all() else batch.where(final)

    def _refuse(self, batch: Batch, bad: Flags, column: int, problem: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            found = batch.numbers[column][row]
            raise self.log.error(batch.rows[row], column, f"found {found:.10g}, but {problem}")

    def _rewards(self, batch: Batch) -> tuple[Floats | None, Floats, Floats]:
        columns, sums = self.columns, batch.numbers[self.columns.reward]
        low, high = float(sums.min()), float(sums.max())
        if max(-low, high) > LARGEST_AMOUNT:
            huge = abs(sums) > LARGEST_AMOUNT
            self._refuse(batch, huge, columns.reward, "that is too large. Rescale.")
        if columns.count is not None:
            return self._totals(batch, columns.count, sums)
        if self.limits and (low < self.limits[0] or high > self.limits[1]):
            capped = sums.clip(*self.limits)
            self.capped += int(np.count_nonzero(capped != sums))
            sums = capped
        self.low, self.high = min(self.low, low), max(self.high, high)
        return None, sums, sums * sums

    def _totals(self, batch: Batch, count: int, sums: Floats) -> tuple[Floats, Floats, Floats]:
        columns, counts = self.columns, batch.numbers[count]
        whole = "a number of units is whole and not negative. Correct it."
        self._refuse(batch, (counts < 0) | (counts % 1 != 0) | (counts > 1e15), count, whole)
        if columns.squares is None:
            problem = (
                f"with {self.log.head.where(None, count)} as the number of units, this must count "
                f"those that converted. For amounts, pass {flag('squares')}; if each row is one "
                'unit, pass --count "".'
            )
            self._refuse(
                batch, (sums < 0) | (sums > counts) | (sums % 1 != 0), columns.reward, problem
            )
            return counts, sums, sums
        squares = batch.numbers[columns.squares]
        least = sums**2 / np.maximum(counts, 1e-100) * (1 - 1e-6)
        problem = "the squares of rewards with this total add up to more. Correct the row."
        self._refuse(batch, squares < least, columns.squares, problem)
        if self.limits:
            low, high = self.limits
            outside = squares > ((low + high) * sums - low * high * counts) * (1 + 1e-6) + 1e-9
            problem = "rewards in the declared range cannot give that. Widen the range."
            self._refuse(batch, outside, columns.squares, problem)
        elif columns.probability is not None or columns.probabilities:
            raise InputError(f"Totals do not show the rewards' range. Pass {flag('reward-range')}.")
        return counts, sums, squares

    def _probability(self, batch: Batch, column: int) -> Floats:
        values = batch.numbers[column]
        if not (values.min() >= 0 and values.max() <= 1):
            problem = "a probability lies between 0 and 1. Correct it, or add a percent sign."
            self._refuse(batch, (values < 0) | (values > 1), column, problem)
            return np.nan_to_num(values)
        return values

    def _assignment(self, batch: Batch) -> tuple[Indices, Floats | None, list[Floats]]:
        columns, arm = self.columns, batch.labels[self.columns.arm]
        never = "this arm was played, so its probability is above 0. Correct it."
        if not columns.probabilities:
            if columns.probability is None:
                return arm, None, []
            chosen = self._probability(batch, columns.probability)
            self._refuse(batch, chosen < 1e-100, columns.probability, never)
            return arm, chosen, []
        arm = self._by_column(batch, arm)
        places = list(columns.probabilities.values())
        every = [self._probability(batch, place) for place in places]
        total, chosen = np.zeros(arm.size), np.zeros(arm.size)
        for own, values in enumerate(every):
            total += values
            chosen += values * (arm == own)
        if (bad := (abs(total - 1) > ROUNDING) | (chosen < 1e-100)).any():
            row = int(bad.argmax())
            wrong = f"the arms' probabilities add up to {total[row]:.6g}, not 1. Correct them."
            problem = wrong if chosen[row] >= 1e-100 else never
            raise self.log.error(batch.rows[row], places[arm[row]], problem)
        return arm, chosen, every

    def _by_column(self, batch: Batch, arm: Indices) -> Indices:
        names = Names(list(self.columns.probabilities))
        for code, name in list(enumerate(self._arms.codes))[self._places.size :]:
            if (place := names.find(name)) is None:
                problem = f"other arms have a column of probabilities, but not {quoted(name)}."
                row = batch.rows[np.argmax(arm == code)]
                raise self.log.error(row, self.columns.arm, f"{problem} Add it.")
            self._places = np.append(self._places, place)
        return self._places.take(arm)
