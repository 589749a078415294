"""The terms that every question of the area takes."""

from regretless._core.errors import InputError, number

Range = tuple[float, float]

LARGEST_AMOUNT = 1e100
"""Rewards, and the reciprocal of their range, stay below this so that they can be squared."""


def checked_confidence(confidence: object, name: str = "confidence") -> float:
    """Validate the probability with which intervals and verdicts are to hold."""
    return number(name, confidence, 0, 1, above=True, below=True)


def checked_range(reward_range: object) -> Range:
    """Validate the least and the most that a unit can count for."""
    ends = reward_range.tolist() if hasattr(reward_range, "tolist") else reward_range
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise InputError(f"The reward range must be two numbers, not {reward_range!r:.60}.")
    low = number("The low end of the reward range", ends[0], -LARGEST_AMOUNT, LARGEST_AMOUNT)
    high = number("The high end of the reward range", ends[1], low, LARGEST_AMOUNT, above=True)
    if high - low < 1 / LARGEST_AMOUNT:
        raise InputError(f"The reward range is only {high - low:g} wide. Rescale the rewards.")
    return low, high
