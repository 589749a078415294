"""The range that rewards are declared to lie in."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real

import numpy as np

from regretless._core.errors import InputError, number

RewardRange = Sequence[float]

LARGEST = 1e100
"""No reward or feature may be larger, so that no sum of squares can overflow."""


class Rewards:
    """Checks rewards against a range. With None for the range, any finite number passes."""

    def __init__(self, reward_range: RewardRange | None) -> None:
        self.bounded = reward_range is not None
        self.low, self.high = -LARGEST, LARGEST
        if reward_range is not None:
            try:
                low, high = reward_range
            except (TypeError, ValueError):
                raise InputError(
                    f"reward_range must be a pair such as (0, 1), not {reward_range!r:.60}."
                ) from None
            self.low = number("The low end of reward_range", low, -LARGEST, LARGEST)
            self.high = number("The high end of reward_range", high, self.low, LARGEST, above=True)

    @classmethod
    def required(cls, reward_range: RewardRange | None, who: str) -> "Rewards":
        """Insist on a range."""
        if reward_range is None:
            raise InputError(f"{who} needs bounded rewards. Declare a reward_range such as (0, 1).")
        return cls(reward_range)

    @property
    def span(self) -> float:
        """The width of the range."""
        return self.high - self.low

    @property
    def declared(self) -> list[float] | None:
        """The range as JSON-ready data."""
        return [self.low, self.high] if self.bounded else None

    def checked(self, reward: object) -> float:
        """Return a reward as a float, or refuse it. True and False count as 1 and 0."""
        if not isinstance(reward, float | int | Real | Decimal | np.bool_):
            raise InputError(f"A reward must be a number, not {reward!r:.60}.")
        try:
            value = float(reward)
        except (OverflowError, ValueError):
            value = np.inf
        if self.low <= value <= self.high:
            return value
        if not (self.bounded and abs(value) <= LARGEST):
            raise InputError(f"A reward must be a finite number up to {LARGEST:g}, not {value}.")
        raise InputError(
            f"The reward {value!r} lies outside the declared range, {self.low:g} to "
            f"{self.high:g}. Correct it, or declare a wider reward_range."
        )
