"""One player's payoffs, held so that scale and offset cost no accuracy."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.arrays import (
    ROUNDOFF,
    UNDERFLOW,
    Floats,
    Indices,
    Objects,
    frozen,
    row_blocks,
)
from regretless._numerics.exact import Numbers
from regretless._numerics.parallel import in_threads
from regretless._numerics.scales import ordinary

LARGEST_PAYOFF = 1e290
SMALLEST_RANGE = Fraction(1, 10**290)

_SINGLE_PRECISION = 1e-6
_HARMLESS_OFFSET = 16.0
_OFFSET_FLOATS_CAN_CARRY = 2.0**14


@dataclass(frozen=True, eq=False)
class Payoffs:
    """Each payoff is `sign * (centred + offset)`, to within `error`, and exactly `sign * numbers`.

    The two players of a zero-sum game share their arrays and differ in `sign`.
    """

    numbers: Numbers
    centred: Floats
    offset: Fraction
    low: float
    high: float
    """The least and greatest entries of `centred`."""
    error: float
    sign: int = 1
    known_ordinary: float | None = None

    @property
    def spread(self) -> float:
        """The payoff range. It is 0 only if all payoffs are exactly equal."""
        return self.high - self.low

    @cached_property
    def ordinary(self) -> float:
        """The range without any payoffs that dwarf the differences among the others."""
        return self.known_ordinary or ordinary(self.centred)[1]

    @property
    def underflow(self) -> float:
        """Added to a size, it makes a relative error cover probabilities that underflow too."""
        return UNDERFLOW * (1 + max(-self.low, self.high))

    @property
    def common_error(self) -> float:
        """Each entry of `centred` is within this, plus a roundoff of its own size, of the truth."""
        return self.error if self.offset else 0.0

    @property
    def unit_map(self) -> tuple[float, float]:
        """`(centred - worst) * scale` runs from 0 for the worst payoff to 1 for the best."""
        worst = self.low if self.sign > 0 else self.high
        return worst, self.sign / (self.spread or 1.0)

    def unit(self, index: Any = ...) -> Floats:
        """Return a new array of the payoffs, or some of them, rescaled to run from 0 to 1."""
        worst, scale = self.unit_map
        values: Floats = self.centred[index] - worst
        values *= scale
        return values

    def unit_block(self, rows: Indices, columns: Indices, out: Floats) -> None:
        """Write `unit(np.ix_(rows, columns))` into `out`, in a fifth of the time."""
        worst, scale = self.unit_map

        def write(block: slice) -> None:
            checkpoint()
            values = self.centred[rows[block]].take(columns, axis=1)
            values -= worst
            np.multiply(values, scale, out=out[block])

        in_threads(write, row_blocks(rows.size, self.centred.shape[1]), out.size > 1_000_000)

    def below_best(self, player: int) -> Floats:
        """Return each payoff less the best against the same moves. That changes no equilibrium."""
        values = self.sign * self.centred
        values -= values.max(axis=player, keepdims=True)
        return values

    def floats(self, index: Any = ...) -> Floats:
        """Return the nearest floats to the payoffs, or to some of them."""
        values: Floats = self.numbers.floats[index]
        return values if self.sign > 0 else 0.0 - values

    def integers(self, index: Any = ...) -> tuple[Objects, int]:
        """Return the exact payoffs, or some of them, as Python integers over one denominator."""
        values, denominator = self.numbers[index].integers()
        return (values if self.sign > 0 else -values), denominator

    def negated(self) -> "Payoffs":
        """Return the opponent's payoffs in a zero-sum game, without copying."""
        return replace(self, sign=-self.sign)


def opposed(first: Payoffs, second: Payoffs) -> bool:
    """Whether one player's gain is the other's loss, up to scale, shift and rounding."""
    if first.centred is second.centred:
        return first.sign != second.sign
    if not (first.spread and second.spread):
        return False
    sizes = (abs(float(table.offset)) / table.spread for table in (first, second))
    slack = min(_SINGLE_PRECISION + 4 * ROUNDOFF * sum(sizes), 1e-3)
    rows = len(first.centred)
    blocks = chain([slice(1)], row_blocks(rows, first.centred.size // rows))
    return all(np.abs(first.unit(b) + second.unit(b) - 1).max() <= slack for b in blocks)


def centre(numbers: Numbers, low: float, high: float, name: str) -> Payoffs:
    """Take out an offset that is large beside the range. `low` and `high` span the floats."""
    floats = frozen(numbers.floats)
    size, spread = max(-low, high), high - low
    error = 0.0 if numbers.source is None else ROUNDOFF * size
    if numbers.source is not None and (size >= _OFFSET_FLOATS_CAN_CARRY * spread):
        return _centre_exactly(numbers, name)
    _require_usable_range(Fraction(spread), name)
    if size <= _HARMLESS_OFFSET * spread:
        return Payoffs(numbers, floats, Fraction(0), low, high, error)
    # All entries lie within a factor of two of `low`, so these differences are exact (Sterbenz).
    return Payoffs(numbers, frozen(floats - low), Fraction(low), 0.0, spread, error)


def _centre_exactly(numbers: Numbers, name: str) -> Payoffs:
    values, denominator = numbers.integers()
    least = values.min()
    values = values - least
    _require_usable_range(Fraction(values.max(), denominator), name)
    centred = frozen((values / denominator).astype(np.float64))
    high = float(centred.max())
    return Payoffs(numbers, centred, Fraction(least, denominator), 0.0, high, ROUNDOFF * high)


def _require_usable_range(spread: Fraction, name: str) -> None:
    if 0 < spread < SMALLEST_RANGE:
        raise InputError(
            f"{name}: they differ by less than 1e-290, which floats cannot bound. "
            "Multiply them by a constant; that changes no equilibrium."
        )
