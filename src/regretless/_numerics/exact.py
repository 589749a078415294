"""Arrays of numbers whose exact values are kept beside their nearest floats."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Objects, row_blocks


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array of rationals. Exact values are worked out only for the cells that need them.

    Attributes
    ----------
    floats
        The nearest float to each value.
    source
        None if the floats are the values. Otherwise an array of the same shape whose items
        are integers, floats, Fractions, Decimals, or text (str or bytes) such as "-1.5e3" or "1/3".
    """

    floats: Floats
    source: NDArray[Any] | None = None

    def rearranged(self, move: Callable[[NDArray[Any]], NDArray[Any]]) -> "Numbers":
        """Apply an indexing, reshaping or transposing function."""
        return Numbers(move(self.floats), None if self.source is None else move(self.source))

    def __getitem__(self, index: Any) -> "Numbers":
        return self.rearranged(lambda array: np.asarray(array[index], dtype=array.dtype))

    def _ratios(self) -> list[tuple[int, int]]:
        items = (self.floats if self.source is None else self.source).ravel()
        ratios: list[tuple[int, int]] = []
        for block in row_blocks(items.size, 1, 1 << 14):
            checkpoint()
            ratios.extend(map(_ratio, items[block].tolist()))
        return ratios

    def fractions(self) -> Objects:
        """Return the exact values as Fractions."""
        values = [Fraction(*ratio) for ratio in self._ratios()]
        return np.array(values, dtype=object).reshape(self.floats.shape)

    def integers(self) -> tuple[Objects, int]:
        """Return the exact values as Python integers over one positive denominator."""
        ratios = self._ratios()
        common = math.lcm(*{denominator for _, denominator in ratios})
        values = [numerator * (common // denominator) for numerator, denominator in ratios]
        return np.array(values, dtype=object).reshape(self.floats.shape), common


def _ratio(item: Any) -> tuple[int, int]:
    if isinstance(item, bytes):
        item = item.decode()
    if isinstance(item, str):
        above, _, below = item.partition("/")
        item = Fraction(Decimal(above)) / Fraction(Decimal(below)) if below else Decimal(above)
    ratio: tuple[int, int] = item.as_integer_ratio()
    return ratio


def to_fraction(item: Any) -> Fraction:
    """Convert anything that `Numbers.source` may hold, however many digits it has."""
    return Fraction(*_ratio(item))


def from_fractions(values: Any) -> Numbers:
    """Wrap an array or nested list of Fractions or Python integers."""
    source = np.array(values, dtype=object)
    return Numbers(source.astype(np.float64), source)


def round_up(value: Fraction) -> float:
    """Return the smallest float that is not below `value`."""
    nearest = float(value)
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)


def fraction_text(value: Fraction) -> str:
    """Write "1/3" or "2". Unlike `str`, this has no limit on the number of digits."""
    above = f"{Decimal(value.numerator):f}"
    return above if value.denominator == 1 else f"{above}/{Decimal(value.denominator):f}"


def short_fraction(value: Fraction, most: int = 60) -> str:
    """Write a fraction if it fits in a table."""
    text = fraction_text(value)
    return text if len(text) <= most else "(too long to show)"
