"""Bounds on a maximin share. Values are whole numbers, and those of chores are negative."""

import math
from collections.abc import Sequence

Parts = Sequence[Sequence[int]]


def require_partition(parts: Parts, people: int, items: int) -> None:
    """Refuse anything but one bundle per person, with each item in exactly one."""
    if len(parts) != people or sorted(j for part in parts for j in part) != list(range(items)):
        raise ValueError("The bundles must hold every item once, and be one per person.")


def witnessed(values: Sequence[int], parts: Parts, people: int) -> int:
    """Return the worst bundle of a split. The maximin share is no worse."""
    require_partition(parts, people, len(values))
    return min(sum(values[j] for j in part) for part in parts)


def counting_bound(values: Sequence[int], people: int) -> int:
    """Return a value that the worst bundle of no split can beat."""
    unit = math.gcd(*values) or 1
    sizes = sorted((abs(value) // unit for value in values), reverse=True)
    total = sum(sizes)
    if min(values) >= 0:
        # The k largest goods lie in at most k bundles, and the others share the rest.
        return unit * min(sum(sizes[k:]) // (people - k) for k in range(people))
    # Of the k * people + 1 largest chores, some bundle holds k + 1.
    crowded = (
        sum(sizes[k * people - k : k * people + 1]) for k in range((len(sizes) - 1) // people + 1)
    )
    return -unit * max(-(-total // people), *crowded)
