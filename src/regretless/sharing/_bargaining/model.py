"""Lots of identical items, and the ways to split them between two."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._io.labels import listed, position_of, quoted
from regretless._numerics.arrays import Indices

MOST_SPLITS = 100_000


def per_item(
    given: Any, items: Sequence[str], what: str, most: Sequence[int], missing: int
) -> Indices:
    """Read a whole number for each item, in order or by name."""
    if isinstance(given, Mapping):
        named = {position_of(name, items, "item"): own for name, own in given.items()}
        given = [named.get(at, missing) for at in range(len(items))]
    if isinstance(given, str) or not np.iterable(given) or len(given := list(given)) != len(items):
        raise InputError(f"{what} needs a whole number for each of {listed(items)}.")
    parts = zip(items, given, most, strict=True)
    return np.array([whole(f"{what} of {quoted(item)}", own, 0, top) for item, own, top in parts])


def counts_of(given: Any, items: Sequence[str]) -> Indices:
    """Read how many there are of each item: one, unless it is said otherwise."""
    counts = per_item(
        {} if given is None else given, items, "The count", [MOST_SPLITS] * len(items), 1
    )
    if not counts.all():
        raise InputError(
            f"There is no {quoted(items[int(counts.argmin())])} to divide. Leave it out."
        )
    if math.prod((counts + 1).tolist()) > MOST_SPLITS:
        raise InputError(f"The items can be split in over {MOST_SPLITS:,} ways. Bundle some.")
    return counts


def splits(counts: Indices) -> Indices:
    """Return a row for each split: how many of each item the first person keeps."""
    return np.indices((counts + 1).tolist()).reshape(len(counts), -1).T
