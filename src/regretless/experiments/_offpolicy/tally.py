"""Running sums by period and arm."""

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats, Indices

_MOST_CELLS = 10_000_000


class Tally:
    """`sums[quantity, period, arm]`. It grows as new periods and arms appear."""

    def __init__(self, quantities: int) -> None:
        self.sums = np.zeros((quantities, 1, 1))

    def add(self, period: Indices | None, arm: Indices, *values: Floats | None) -> None:
        """Add one value of each quantity for each row. None counts the rows."""
        self.widen(1 if period is None else int(period.max()) + 1, int(arm.max()) + 1)
        _, height, width = self.sums.shape
        cell = arm if period is None else period * width + arm
        for total, value in zip(self.sums, values, strict=True):
            total += np.bincount(cell, value, height * width).reshape(height, width)

    def widen(self, periods: int, arms: int) -> Floats:
        """Make room for so many periods and arms, and return the sums."""
        _, height, width = self.sums.shape
        if periods > height or arms > width:
            if periods * arms > _MOST_CELLS // len(self.sums):
                raise InputError(
                    f"There are over {periods:,} periods or contexts for {arms:,} arms, too many "
                    "to compare. Name a coarser column."
                )
            more = (0, 0), (0, max(periods - height, 0)), (0, max(arms - width, 0))
            self.sums = np.pad(self.sums, more)
        return self.sums
