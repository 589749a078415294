"""Least squares with the weights tied in groups that are found from the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.errors import InputError, number, whole
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless.bandits._factor import (
    least_squares,
    residual,
    undetermined,
    with_ridge,
    with_rows,
)
from regretless.bandits._rewards import LARGEST
from regretless.bandits._symmetry import merging
from regretless.bandits._symmetry.partitions import Partitions, checked_class

MOST_FEATURES = 2_000
_FALSE_ALARMS = 1e-3


@dataclass(frozen=True, eq=False)
class PartitionFit:
    """The groups that a greedy search found. A better partition may exist.

    There are no intervals: computed on the data that chose the groups, they would be too narrow.

    Attributes
    ----------
    blocks
        The features in each group: their names if they have any, else positions from 0.
    weights
        One per feature.
    rss, full_rss
        The residual sum of squares with these groups, and with no groups.
    warnings
        Reasons to doubt the fit, in words.
    """

    blocks: tuple[tuple[int | str, ...], ...]
    weights: Floats
    rss: float
    full_rss: float
    warnings: tuple[str, ...]


def fit_partition(
    x: ArrayLike,
    y: ArrayLike,
    *,
    blocks: int,
    partitions: Partitions = "any",
    ridge: float = 0.0,
    unrestricted_first: bool = True,
) -> PartitionFit:
    """Fit `y = x . weights` with only `blocks` different weights, after Tran et al. (2024).

    Parameters
    ----------
    x, y
        A row of features and a reward per observation. There is no intercept.
    partitions
        Which groupings are allowed: "any", "non_crossing", "non_nesting" or "interval".
    ridge
        A penalty on the squared weights. It is needed if the rows do not determine them all.
    unrestricted_first
        Keep the answer of a search over all partitions if it lies in the class. Without this,
        the search is the paper's, which gets stuck among non-nesting partitions.

    Examples
    --------
    >>> fit = fit_partition(np.eye(4), [1, 3, 3.2, 1.1], blocks=2)
    >>> fit.blocks, fit.weights.round(2).tolist()
    (((0, 3), (1, 2)), [1.05, 3.1, 3.1, 1.05])
    """
    rows, rewards = _numbers("x", x, 2), _numbers("y", y, 1)
    if len(rows) != len(rewards):
        raise InputError(f"x has {counted(len(rows), 'row')}, but y has {len(rewards):,}.")
    size = whole("The number of features", rows.shape[1], 1, MOST_FEATURES)
    blocks, partitions = whole("blocks", blocks, 1, size), checked_class(partitions)
    factor = with_rows(np.zeros((size + 1, size + 1)), np.column_stack([rows, rewards]))
    ridge = number("ridge", ridge, 0, LARGEST)
    if not ridge and undetermined(factor):
        raise InputError(
            f"These {counted(len(rows), 'row')} do not determine all {size:,} weights: there are "
            "too few, or some features are collinear. Add rows, or give a ridge above 0."
        )
    labels = merging.search(with_ridge(factor, ridge), blocks, partitions, unrestricted_first)
    columns = list(getattr(x, "columns", ()))
    names = columns if columns and all(isinstance(name, str) for name in columns) else None
    return described(factor, len(rows), labels, blocks, ridge, names)


def described(
    factor: Floats,
    rows: int,
    labels: Indices,
    blocks: int,
    ridge: float,
    names: Sequence[str] | None,
) -> PartitionFit:
    """Fit a given partition, and say what is doubtful about it."""
    size, found, padded = labels.size, int(labels.max()) + 1, with_ridge(factor, ridge)
    weights = merging.refitted(padded, labels)
    rss, full_rss = residual(factor, weights), residual(factor, least_squares(padded))
    warnings = []
    if found > blocks:
        warnings.append(
            f"The search stopped at {found:,} blocks, not {blocks:,}: no further merge stays in "
            'the class. Try partitions="any".'
        )
    if undetermined(factor):
        warnings.append("The data do not determine every weight, so some groups may be arbitrary.")
    if _misfits(rss, full_rss, size - found, rows - size, residual(factor, 0 * weights)):
        warnings.append(
            f"The residual is {rss:.4g} with these groups and {full_rss:.4g} without, which noise "
            "does not explain. Allow more blocks or a wider class."
        )
    shown: Sequence[int | str] = names or range(size)
    members = (np.flatnonzero(labels == block).tolist() for block in range(found))
    groups = tuple(tuple(shown[place] for place in places) for places in members)
    return PartitionFit(groups, frozen(weights), rss, full_rss, tuple(warnings))


def _misfits(rss: float, full_rss: float, tied: int, spare: int, total: float) -> bool:
    """Fisher's F test. Having chosen the groups to fit only makes it alarm less often."""
    from scipy.special import fdtri

    if min(tied, spare) < 1:
        return False
    noise = max(full_rss, 1e-20 * total) / spare
    return bool((rss - full_rss) / tied > noise * fdtri(tied, spare, 1 - _FALSE_ALARMS))


def _numbers(name: str, given: Any, dimensions: int) -> Floats:
    try:
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.zeros(())
    if dimensions == 1 and array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != dimensions or not array.size:
        wanted = "a list of numbers" if dimensions == 1 else "rows of numbers of equal length"
        raise InputError(f"{name} must be {wanted}, not {given!r:.60}.")
    if (faults := np.argwhere(~(abs(array) <= LARGEST))).size:
        where = tuple(faults[0].tolist())
        raise InputError(
            f"{name}{list(where)} is {array[where]}. Give a finite number up to {LARGEST:g}, "
            "or drop that row."
        )
    return array
