"""What a policy is told at the start: the names of its arms, and the range of their rewards."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from numbers import Integral, Real

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._io.labels import quoted
from regretless._numerics.arrays import Flags

Arm = str | int
ArmNames = int | Iterable[Arm]
"""Names, or a count n for the names 0 to n - 1."""

MAX_ARMS = 10_000_000
_MOST_LISTED = 8


def arm_name(arm: object) -> Arm:
    """Return a name that JSON gives back as it was."""
    if type(arm) is int:
        return arm
    if isinstance(arm, str):
        return str.__str__(arm)
    if isinstance(arm, Integral) and not isinstance(arm, bool):
        return int(arm)
    raise InputError(f"An arm's name must be a string or a whole number, not {arm!r:.60}.")


def shown(arm: object) -> str:
    """Write an arm for a message, so that 1 and "1" can be told apart."""
    return quoted(arm) if isinstance(arm, str) else f"{arm!s:.40}"


class Arms:
    """Distinct names in a fixed order. `every` marks them all as available."""

    def __init__(self, arms: ArmNames) -> None:
        if isinstance(arms, Integral):
            names: list[Arm] = list(range(whole("The number of arms", arms, 1, MAX_ARMS)))
        elif isinstance(arms, str | bytes) or not isinstance(arms, Iterable):
            raise InputError(f"arms must be a list of names or a count, not {arms!r:.60}.")
        else:
            names = list(map(arm_name, arms))
        if isinstance(arms, set | frozenset):  # Its order changes from run to run.
            names.sort(key=lambda name: (isinstance(name, str), name))
        self.names = tuple(names)
        self.places = {name: place for place, name in enumerate(names)}
        self.every = np.ones(len(names), dtype=bool)
        if not names:
            raise InputError("There are no arms. Name at least one.")
        if len(self.places) < len(names):
            twice = next(name for place, name in enumerate(names) if self.places[name] != place)
            raise InputError(f"There is already an arm {shown(twice)}. Give each its own name.")

    def __len__(self) -> int:
        return len(self.names)

    def place(self, arm: object) -> int:
        """Return an arm's position, or say which arms there are."""
        place = self.places.get(arm if type(arm) is str else arm_name(arm))
        if place is not None:
            return place
        texts = {str(name).casefold(): name for name in self.names}
        if near := get_close_matches(str(arm).casefold(), texts, 1, 0.75):
            advice = f"Did you mean {shown(texts[near[0]])}?"
        else:
            more = ", ..." if len(self) > _MOST_LISTED else "."
            advice = f"The arms are {', '.join(map(shown, self.names[:_MOST_LISTED]))}{more}"
        raise InputError(f"There is no arm {shown(arm)}. {advice}")

    def mask(self, available: Iterable[Arm]) -> Flags:
        """Mark the named arms."""
        if isinstance(available, str | bytes | Mapping) or not isinstance(available, Iterable):
            raise InputError(f"available must be a list of arms, not {available!r:.60}.")
        places = [self.place(arm) for arm in available]
        if not places:
            raise InputError("No arm is available. Name at least one, or leave `available` out.")
        mask = np.zeros(len(self), dtype=bool)
        mask[places] = True
        return mask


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


def switch(name: str, value: object) -> bool:
    """Refuse text above all, since "no" would count as true."""
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return bool(value)
    raise InputError(f"{name} must be true or false, not {value!r:.60}.")
