"""Bounds on a maximin share. Values are whole numbers, and those of chores are negative."""

import math
from collections.abc import Sequence
from itertools import accumulate, chain, islice

Parts = Sequence[Sequence[int]]


def require_partition(parts: Parts, people: int, items: int) -> None:
    """Refuse anything but one bundle per person, with each item in exactly one."""
    if len(parts) != people or sorted(chain(*parts)) != list(range(items)):
        raise ValueError("The bundles must hold every item once, and be one per person.")


def witnessed(values: Sequence[int], parts: Parts, people: int) -> int:
    """Return the worst bundle of a split. The maximin share is no worse."""
    require_partition(parts, people, len(values))
    return min(sum(map(values.__getitem__, part)) for part in parts)


def counting_bound(values: Sequence[int], people: int) -> int:
    """Return a value that the worst bundle of no split can beat."""
    unit = math.gcd(*values) or 1
    sizes = sorted(map(abs, values), reverse=True)
    sizes = sizes if unit == 1 else [size // unit for size in sizes]
    total = sum(sizes)
    if min(values) >= 0:
        # The k largest goods lie in at most k bundles, and the others share the rest.
        largest = islice(accumulate(sizes, initial=0), people)
        return unit * min((total - taken) // (people - k) for k, taken in enumerate(largest))
    # Of the k * people + 1 largest chores, some bundle holds k + 1.
    crowded = (
        sum(sizes[k * people - k : k * people + 1]) for k in range((len(sizes) - 1) // people + 1)
    )
    return -unit * max(-(-total // people), *crowded)
