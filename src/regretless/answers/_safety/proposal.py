"""What a method hands to the checker."""

from collections.abc import Sequence
from typing import NamedTuple

Point = tuple[float, float, int]
"""An answer's risk, its helpfulness and its position."""
Mixture = dict[int, float]


class Frontier(NamedTuple):
    """A witness: slopes of lines that lie above all points, and the risks at which they hand over.

    For a cap or a bounded multiplier it has one slope, the price of risk.
    """

    slopes: Sequence[float]
    breaks: Sequence[float] = ()
