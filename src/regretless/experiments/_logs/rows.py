"""The rows of an experiment's log, checked, a batch at a time."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._io.keys import BLANK, Keys
from regretless._io.labels import Names, counted, key, quoted
from regretless._io.long import Batch, Labels, Log
from regretless._io.options import flag
from regretless._io.reading import titles
from regretless._io.table import TRUTH
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.experiments._logs.columns import EACH_ROW, Columns, decoded
from regretless.experiments._logs.units import Rows, by_unit
from regretless.experiments._standings import LARGEST_AMOUNT, ROUNDING, Range, checked_range

MOST_ARMS = 1000
MOST_CONTEXTS = 1_000_000
EMPTY = "(empty)"


class Reader:
    """Passes over a log. Its attributes describe the rows that have been read.

    Totals by unit are `held` for later passes, and so are the rows of a log with further measures.
    `empty` has the first row in which each measure has no value.
    Labels are `loose` as in `Labels`.
    """

    def __init__(
        self, log: Log, columns: Columns, reward_range: Range | None, *, loose: bool = True
    ) -> None:
        self.log, self.columns = log, columns
        self.limits = None if reward_range is None else checked_range(reward_range)
        self.low, self.high, self.capped, self.pending = math.inf, -math.inf, 0, 0
        self.whole, self.rows = True, 0
        self.held, self.empty = list[Rows](), dict[int, int]()
        self._arms = Labels(columns.arm or 0, MOST_ARMS, loose=not columns.probabilities)
        self._labels = {
            c: Labels(c, sys.maxsize, loose=loose, blank=EMPTY, codes={EMPTY: 0})
            for c in columns.labels
        }
        self._contexts = None if columns.context is None else Labels(columns.context, MOST_CONTEXTS)
        self._places = np.empty(0, dtype=np.int64)
        log.counts = [] if columns.count is None else [columns.count]
        taken = {columns.arm, columns.context, *columns.numeric()}
        searching = columns.baseline is None and columns.arm is not None
        self.keys = {
            place: Keys.of(log.head, place, log.decimal, loose=place == columns.period)
            for place in range(log.head.width)
            if place in (columns.period, columns.unit)
            or (place not in taken and searching and not self._is_flag(place))
        }

    def _is_flag(self, column: int) -> bool:
        """Whether a column seems to hold yes and no, which tell neither units nor periods apart."""
        texts = set(self.log.head.column(column)) - {""}
        return 0 < len(texts) < 9 and all(key(t) in TRUTH and not t.isdigit() for t in texts)

    @property
    def arms(self) -> list[str]:
        """The arms in order of appearance, or in that of their probabilities' columns."""
        if not self.columns.probabilities:
            return list(self._arms.codes)
        spelled = dict(zip(self._places.tolist(), self._arms.codes, strict=False))
        return [spelled.get(i, name) for i, name in enumerate(self.columns.probabilities)]

    @property
    def contexts(self) -> list[str]:
        """The contexts in order of appearance; one without a name if there are none."""
        return list(self._contexts.codes) if self._contexts else [""]

    def names(self, column: int) -> list[str]:
        """Return the labels of a column, in the order of their codes. The first is `EMPTY`."""
        return list(self._labels[column].codes)

    @property
    def reward_range(self) -> tuple[float, float]:
        """The declared range; else 0 to 1, widened to hold all rewards."""
        return self.limits or (min(self.low, 0.0), max(self.high, 1.0))

    @property
    def bounded(self) -> bool:
        """Whether the range is known. That of amounts cannot be told from those seen so far."""
        return self.limits is not None or self.reward_range == (0, 1)

    def notes(self, period: int | None) -> list[str]:
        """Say what was interpreted, given the column that served as the period."""
        columns, head = replace(self.columns, period=period), self.log.head
        notes = [*columns.notes(head), *self.log.notes]
        if self.pending:
            notes.append(f"Left out {counted(self.pending, 'unit')} whose reward is still pending.")
        if self.capped:
            notes.append(f"Capped {counted(self.capped, 'reward')} to the declared range.")
        for name, first in list(self._arms.merged.items())[:5]:
            notes.append(f"The arm {quoted(name)} was taken to be {quoted(first)}.")
        if columns.encoding is not None:
            notes.append(f"The probability is logged as its {columns.encoding}.")
        if columns.opposite is not None:
            notes.append(f"The probability is that of not getting {quoted(columns.opposite)}.")
        if columns.frequency:
            notes.append("Each row counts the units that had its reward.")
        if columns.unit is not None and columns.measures:
            notes.append("Rows with one id are one unit." * (columns.unit != EACH_ROW))
        elif columns.unit is not None:
            per = "row" if columns.count is None else quoted(titles(head)[columns.count])
            mean = "each unit's mean" if columns.any_time else "the reward"
            source = "Each row is" if columns.unit == EACH_ROW else "Rows with one id are"
            notes.append(f"{source} one unit, and arms are compared by {mean} per {per}.")
        return list(filter(None, notes))

    def __iter__(self) -> Iterator[Rows]:
        columns = self.columns
        if columns.unit not in (None, EACH_ROW) and not self.held:
            self.held += filter(None, [by_unit(self._read(), columns, self.log.head)])
        elif columns.measures and not self.held:
            self.held = list(self._read())
        rows = iter(self.held) if self.held else self._read()
        return rows if columns.unit is None else map(self._as_units, rows)

    def _read(self) -> Iterator[Rows]:
        columns, self.capped, self.pending, self.rows = self.columns, 0, 0, 0
        labels = [self._arms] * (columns.arm is not None) + list(self._labels.values())
        labels += filter(None, [self._contexts])
        optional = [*columns.probabilities.values(), *columns.common.values()]
        optional += [columns.reward, *columns.measures, *columns.traits]
        optional += [] if columns.uncapped is None else [columns.uncapped]
        batches = self.log.batches(labels, columns.numeric(), optional, list(self.keys.values()))
        for batch in map(self._final, batches):
            if not batch.rows.size:
                continue
            self.rows += batch.rows.size
            if columns.period is not None and "period" in columns.settled:
                self._require_filled(batch, columns.period)
            values, blanks = self._values(batch)
            counts, sums, squares = self._rewards(batch)
            if columns.reward in values and not columns.frequency:
                values[columns.reward] = sums
            arm, chosen, every = self._assignment(batch)
            yield Rows(
                arm=arm,
                counts=counts,
                sums=sums,
                squares=squares,
                keys=batch.keys,
                values=values,
                blanks=blanks,
                chosen=chosen,
                every=every,
                common=[self._probability(batch, place) for place in columns.common.values()],
                baseline=None if columns.baseline is None else batch.numbers[columns.baseline],
                late=None if columns.late is None else batch.numbers[columns.late],
                target=None if columns.target is None else self._probability(batch, columns.target),
                context=None if columns.context is None else batch.labels[columns.context],
            )

    def _values(self, batch: Batch) -> tuple[dict[int, Floats], dict[int, Floats]]:
        """Return the further columns, and where measures are empty. Those cells become 0."""
        columns, blanks = self.columns, {}
        for c in (*columns.measures, *columns.traits):
            values = batch.numbers[c]
            if not (values.min() >= -LARGEST_AMOUNT and values.max() <= LARGEST_AMOUNT):
                self._refuse(batch, abs(values) > LARGEST_AMOUNT, c, "that is too large. Rescale.")
                if c in columns.measures:
                    blanks[c], batch.numbers[c] = 1.0 * np.isnan(values), np.nan_to_num(values)
                    self.empty.setdefault(c, int(batch.rows[blanks[c].argmax()]))
        found = {c: batch.numbers[c] for c in (*columns.measures, *columns.traits)}
        return found | {c: batch.labels[c].astype(float) for c in columns.labels}, blanks

    def _as_units(self, rows: Rows) -> Rows:
        """A sequence needs a reward of known range from each unit, so it takes the unit's mean."""
        assert rows.counts is not None
        if not self.columns.any_time:
            return replace(rows, squares=rows.sums**2, clustered=True)
        means = rows.sums / np.maximum(rows.counts, 1)
        self.low, self.high = min(self.low, means.min()), max(self.high, means.max())
        means = means.clip(*self.reward_range)
        return replace(rows, counts=None, sums=means, squares=means**2)

    def unfilled(self, row: int, column: int) -> InputError:
        """Return the error for an empty cell in a metric that does not say what that means."""
        total, mean = (quoted(f"{how}({titles(self.log.head)[column]})") for how in ("sum", "mean"))
        problem = (
            f"the cell is empty. Fill in a number; or ask for {total} if it means 0, or for {mean} "
            "to leave such rows out."
        )
        return self.log.error(row, column, problem)

    def _require_filled(self, batch: Batch, column: int) -> None:
        if (blank := batch.keys[column] == BLANK).any():
            problem = "the cell is empty. Fill it in or delete the row."
            raise self.log.error(batch.rows[blank.argmax()], column, problem)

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
        if np.isnan(sums.min()):
            raise self.unfilled(batch.rows[np.isnan(sums).argmax()], columns.reward)
        if columns.uncapped is not None:  # An export does not say to what range it was capped.
            sums = np.where(np.isnan(whole := batch.numbers[columns.uncapped]), sums, whole)
        low, high = float(sums.min()), float(sums.max())
        if max(-low, high) > LARGEST_AMOUNT:
            huge = abs(sums) > LARGEST_AMOUNT
            self._refuse(batch, huge, columns.reward, "that is too large. Rescale.")
        counts = None if columns.count is None else batch.numbers[columns.count]
        if columns.count is not None and counts is not None:
            problem = "a number of units is whole and not negative. Correct it."
            bad = (counts < 0) | (counts % 1 != 0) | (counts > 1e15)
            self._refuse(batch, bad, columns.count, problem)
            if not columns.frequency:
                return counts, sums, self._squares(batch, columns.count, sums)
        if self.limits and (low < self.limits[0] or high > self.limits[1]):
            capped = sums.clip(*self.limits)
            self.capped += int(np.count_nonzero(capped != sums))
            sums = capped
        self.low, self.high = min(self.low, low), max(self.high, high)
        self.whole = self.whole and bool((sums == sums.round()).all())
        squares = sums if self.whole and low >= 0 and high <= 1 else sums * sums
        return (
            (None, sums, squares) if counts is None else (counts, counts * sums, counts * squares)
        )

    def _squares(self, batch: Batch, count: int, sums: Floats) -> Floats:
        """Check rows of totals, and return the sums of their squared rewards."""
        columns, counts = self.columns, batch.numbers[count]
        if columns.unit is not None:
            problem = f"{self.log.head.where(None, count)} is 0 in this row. Correct one of them."
            self._refuse(batch, (counts == 0) & (sums != 0), columns.reward, problem)
            return sums
        if columns.squares is None:
            problem = (
                f"with {self.log.head.where(None, count)} as the number of units, this must count "
                f"those that converted. For amounts, pass {flag('squares')}; if each row is one "
                'unit, pass --count "".'
            )
            self._refuse(
                batch, (sums < 0) | (sums > counts) | (sums % 1 != 0), columns.reward, problem
            )
            return sums
        squares = batch.numbers[columns.squares]
        least = sums**2 / np.maximum(counts, 1e-100) * (1 - 1e-6)
        problem = "the squares of rewards with this total add up to more. Correct the row."
        self._refuse(batch, squares < least, columns.squares, problem)
        if self.limits:
            low, high = self.limits
            outside = squares > ((low + high) * sums - low * high * counts) * (1 + 1e-6) + 1e-9
            problem = "rewards in the declared range cannot give that. Widen the range."
            self._refuse(batch, outside, columns.squares, problem)
        elif columns.any_time:
            raise InputError(f"Totals do not show the rewards' range. Pass {flag('reward-range')}.")
        return squares

    def _probability(self, batch: Batch, column: int) -> Floats:
        encoding = self.columns.encoding if column == self.columns.probability else None
        values = decoded(batch.numbers[column], encoding)
        if not (values.min() >= 0 and values.max() <= 1):
            problem = "a probability lies between 0 and 1. Correct it, or add a percent sign."
            self._refuse(batch, (values < 0) | (values > 1), column, problem)
            return np.nan_to_num(values)
        return values

    def _assignment(self, batch: Batch) -> tuple[Indices, Floats | None, list[Floats]]:
        if (columns := self.columns).arm is None:
            return np.zeros_like(batch.rows), None, []
        arm = batch.labels[columns.arm]
        never = "this arm was played, so its probability is above 0. Correct it."
        if not columns.probabilities:
            if columns.probability is None:
                return arm, None, []
            chosen = self._probability(batch, columns.probability)
            if columns.opposite is not None:
                chosen = np.where(arm == self._arms.codes.get(columns.opposite), 1 - chosen, chosen)
            self._refuse(batch, chosen < 1e-100, columns.probability, never)
            return arm, chosen, []
        arm = self._by_column(batch, arm)
        places = list(columns.probabilities.values())
        every = np.array([self._probability(batch, place) for place in places])
        total, chosen = every.sum(axis=0), every.take(arm * arm.size + np.arange(arm.size))
        if (bad := (abs(total - 1) > ROUNDING) | (chosen < 1e-100)).any():
            row = int(bad.argmax())
            wrong = f"the arms' probabilities add up to {total[row]:.6g}, not 1. Correct them."
            problem = wrong if chosen[row] >= 1e-100 else never
            raise self.log.error(batch.rows[row], places[arm[row]], problem)
        return arm, chosen, list(every)

    def _by_column(self, batch: Batch, arm: Indices) -> Indices:
        names = Names(list(self.columns.probabilities))
        for code, name in list(enumerate(self._arms.codes))[self._places.size :]:
            if (place := names.find(name)) is None:
                problem = f"other arms have a column of probabilities, but not {quoted(name)}."
                row = batch.rows[np.argmax(arm == code)]
                raise self.log.error(row, self._arms.column, f"{problem} Add it.")
            self._places = np.append(self._places, place)
        return self._places.take(arm)
