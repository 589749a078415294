"""Classes of partitions. A partition is an array that gives each coordinate its block's number."""

from typing import Literal, get_args

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Indices

Partitions = Literal["any", "non_crossing", "non_nesting", "interval"]


def checked_class(partitions: object) -> Partitions:
    """Return the name of a class, or list the names."""
    names: tuple[Partitions, ...] = get_args(Partitions)
    for name in names:
        if isinstance(partitions, str) and partitions.replace("-", "_") == name:
            return name
    raise InputError(f"partitions must be one of {', '.join(names)}, not {partitions!r:.60}.")


def belongs(labels: Indices, partitions: Partitions) -> bool:
    """Test the arcs that join consecutive members of each block."""
    if partitions == "any":
        return True
    order = labels.argsort(kind="stable")
    joined = labels[order[1:]] == labels[order[:-1]]
    left, right = order[:-1][joined], order[1:][joined]
    if partitions == "interval":
        return bool((right - left == 1).all())
    if partitions == "non_nesting":
        return bool((np.diff(right[left.argsort()]) > 0).all())
    a, b = left[:, None], right[:, None]
    return not ((a < left) & (left < b) & (b < right)).any()


def random_partition(
    size: int, blocks: int, partitions: Partitions, rng: np.random.Generator
) -> Indices:
    """Draw a partition with exactly so many blocks, as in the paper's experiments."""
    labels = np.arange(size) % blocks
    if partitions == "non_nesting":
        return labels
    if partitions == "any":
        return rng.permutation(labels)
    if partitions == "interval":
        cuts = np.sort(rng.choice(size - 1, blocks - 1, replace=False))
        return cuts.searchsorted(np.arange(size))
    labels[:] = 0
    for new in range(1, blocks):
        members = np.flatnonzero(labels == rng.choice(np.flatnonzero(np.bincount(labels) > 1)))
        length = int(rng.integers(1, members.size))
        first = int(rng.integers(members.size - length + 1))
        labels[members[first : first + length]] = new
    return labels
