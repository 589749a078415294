"""What is declared about a noisy game, and its samples: from a function, or collected before."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, number
from regretless._io.labels import listed, quoted
from regretless._io.options import flag
from regretless._io.source import is_readable
from regretless._numerics.arrays import Indices
from regretless.sharing._coalitions.masks import members
from regretless.sharing._coalitions.rows import (
    LARGEST,
    Rows,
    keyed_groups,
    match_players,
    read_rows,
)
from regretless.sharing._expected.checker import SampleMeans

_MOST_PER_ARRAY = 1 << 20
_SUM_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class Declared:
    """What the user states about the game, in the user's units."""

    names: tuple[str, ...]
    low: float
    high: float
    cost: bool
    total: float | None
    confidence: float

    @property
    def sign(self) -> float:
        """A value times this is a gain."""
        return -1.0 if self.cost else 1.0

    def completed_by(self, rows: Rows) -> "Declared":
        """Add what a table says. A single row for everyone makes the total a known amount."""
        values = rows.values[rows.masks == (1 << len(rows.players)) - 1]
        total = float(values[0]) if self.total is None and values.size == 1 else self.total
        return replace(self, names=rows.players, cost=self.cost or rows.cost, total=total)

    def blank(self, masks: Sequence[int]) -> SampleMeans:
        """Return the evidence before any sample."""
        low, high = sorted((self.sign * self.low, self.sign * self.high))
        means = np.full(len(masks), (low + high) / 2)
        if self.total is not None:
            means[-1] = self.sign * self.total
        return SampleMeans(
            players=len(self.names),
            masks=masks,
            counts=np.zeros(len(masks), np.int64),
            means=means,
            low=low,
            high=high,
            known=self.total is not None,
            confidence=self.confidence,
        )

    def label(self, mask: int) -> str:
        """Write a coalition as a user would."""
        return "+".join(members(mask, self.names))

    def outside(self, mask: int, value: float, what: str = "a sample") -> str:
        """Say that the declared range does not hold."""
        return (
            f"{what} of {quoted(self.label(mask))} is {value:.15g}, outside the declared range "
            f"from {self.low:.15g} to {self.high:.15g}. Correct it, or declare a range that holds "
            "for every possible sample: --reward-range LO HI (reward_range= in Python)."
        )


def declare(
    players: tuple[Any, ...], limits: Any, total: float | None, cost: bool, confidence: float
) -> Declared:
    """Validate what the user says about the samples."""
    try:
        low, high = limits
    except (TypeError, ValueError):
        raise InputError(f"reward_range must be (least, most), not {limits!r:.60}.") from None
    low = number("The lower end of the range", low, -LARGEST, LARGEST)
    return Declared(
        names=tuple(" ".join(str(player).split()) for player in players),
        low=low,
        high=number("The upper end of the range", high, low, LARGEST, above=True),
        cost=bool(cost),
        total=None if total is None else number("The total", total, -LARGEST, LARGEST),
        confidence=number("The confidence", confidence, 0, 1, above=True, below=True),
    )


@dataclass(frozen=True)
class Sampler:
    """Calls the user's function, and keeps what it returned even if it is cut short."""

    function: Callable[..., Any]
    players: tuple[Any, ...]
    batch: str | None
    declared: Declared

    def fill(self, evidence: SampleMeans, count: int) -> None:
        """Sample until each coalition has been seen this many times."""
        for place in range(evidence.sampled):
            mask = evidence.masks[place]
            group = frozenset(members(mask, self.players))
            while (seen := int(evidence.counts[place])) < count:
                checkpoint()
                if self.batch is None:
                    self._one_by_one(evidence, place, group, min(count - seen, _MOST_PER_ARRAY))
                else:
                    self._record(evidence, place, *self._at_once(mask, group, count - seen))

    def _one_by_one(self, evidence: SampleMeans, place: int, group: object, count: int) -> None:
        values, low, high = [], self.declared.low, self.declared.high
        try:
            for _ in range(count):
                checkpoint()
                value = self._number(evidence.masks[place], self.function(group))
                if not low <= value <= high:
                    raise self._outside(evidence.masks[place], value)
                values.append(value)
        finally:
            if values:
                self._record(evidence, place, len(values), math.fsum(values) / len(values))

    def _at_once(self, mask: int, group: object, count: int) -> tuple[int, float]:
        low, high = self.declared.low, self.declared.high
        if self.batch == "sum":
            mean = self._number(mask, self.function(group, count)) / count
            slack = _SUM_ROUNDING * max(-low, high)
            if not low - slack <= mean <= high + slack:
                raise self._outside(mask, mean, f"the mean of {count:,} samples")
            return count, min(max(mean, low), high)
        count = min(count, _MOST_PER_ARRAY)
        values = _numbers(found := self.function(group, count))
        if values is None or values.shape != (count,):
            raise self._returned(mask, found, f"an array of {count:,} numbers")
        if not low <= values.min() <= values.max() <= high:
            raise self._outside(mask, values[~((low <= values) & (values <= high))][0])
        return count, float(values.mean())

    def _record(self, evidence: SampleMeans, place: int, count: int, mean: float) -> None:
        seen = int(evidence.counts[place]) + count
        evidence.means[place] += (self.declared.sign * mean - evidence.means[place]) * (
            count / seen
        )
        evidence.counts[place] = seen

    def _number(self, mask: int, found: Any) -> float:
        try:
            return float(found)
        except (TypeError, ValueError, OverflowError):
            raise self._returned(mask, found, "one number") from None

    def _returned(self, mask: int, found: object, wanted: str) -> InputError:
        return InputError(
            f"For {quoted(self.declared.label(mask))} the function returned {found!r:.60}. "
            f"With batch={self.batch!r} it must return {wanted}."
        )

    def _outside(self, mask: int, value: float, what: str = "a sample") -> InputError:
        return InputError(f"From the function, {self.declared.outside(mask, value, what)}")


def _numbers(found: Any) -> Any:
    try:
        return np.asarray(found, dtype=float)
    except (TypeError, ValueError, OverflowError):
        return None


def rows_of(given: Any, names: tuple[str, ...] | None, most: int, **reading: Any) -> Rows:
    """Read a path, a DataFrame, or a mapping from coalitions to their samples."""
    if isinstance(given, Rows):
        return given
    if is_readable(given):
        return read_rows(given, names, max_players=most, **reading)
    if not isinstance(given, Mapping):
        raise InputError(f"Samples must be a function, a table or a mapping, not {given!r:.60}.")
    (groups, where), columns = keyed_groups(list(given)), list(map(_numbers, given.values()))
    players, masks = match_players(groups, names, "The game", where, most)
    for index, column in enumerate(columns):
        if column is None or column.ndim > 1 or not np.isfinite(column).all():
            raise InputError(f"The game, {where(index)}: samples must be a list of finite numbers.")
    owners = np.repeat(np.arange(len(groups)), [column.size for column in columns])
    return Rows(players, masks[owners], np.hstack(columns), "The game", lambda r: where(owners[r]))


def tally(rows: Rows, declared: Declared, masks: Sequence[int]) -> SampleMeans:
    """Average the rows of these coalitions. Each needs at least one."""
    evidence = declared.blank(masks)
    wanted = np.asarray(masks[: evidence.sampled], dtype=np.int64)
    order = rows.masks.argsort(kind="stable")
    present, starts, counts = np.unique(rows.masks[order], return_index=True, return_counts=True)
    if (gaps := wanted[~np.isin(wanted, present)]).size:
        raise _missing(rows, declared, gaps)
    _require_range(rows, declared)
    places = present.searchsorted(wanted)
    means = np.add.reduceat(rows.values[order], starts) / counts
    evidence.counts[: wanted.size] = counts[places]
    evidence.means[: wanted.size] = declared.sign * means[places]
    return evidence


def _missing(rows: Rows, declared: Declared, gaps: Indices) -> InputError:
    """A misspelt name is one more player, seen in a single coalition, and leaves many gaps."""
    names = listed(map(declared.label, gaps[:9].tolist()))
    advice = "Add rows for what is missing."
    if gaps[-1] == (1 << len(rows.players)) - 1:
        advice += f" If the value of everyone is known, give it as {flag('total')}."
    for bit, name in enumerate(rows.players):
        inside = np.flatnonzero(rows.masks >> bit & 1)
        if len(rows.players) > 2 and np.unique(rows.masks[inside]).size == 1:
            place = rows.where(int(inside[0]))
            advice = f"{quoted(name)} in {place} is in no other coalition: check its spelling."
            advice += " If it is right, add rows for what is missing."
    return InputError(f"{rows.source}: there are no samples of {names}. {advice}")


def _require_range(rows: Rows, declared: Declared) -> None:
    wrong = (rows.values < declared.low) | (rows.values > declared.high)
    if declared.total is not None:
        wrong &= rows.masks != (1 << len(rows.players)) - 1
    wrong = np.where(rows.masks, wrong, rows.values != 0)
    if wrong.any():
        row = int(wrong.argmax())
        fault = "a coalition of nobody must be worth 0."
        if mask := int(rows.masks[row]):
            fault = declared.outside(mask, rows.values[row])
        raise InputError(f"{rows.source}, {rows.where(row)}: {fault}")
