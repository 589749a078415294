"""The greedy search for a partition: from single coordinates, make the cheapest merge each time."""

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices
from regretless.bandits._factor import least_squares, solved, with_rows
from regretless.bandits._symmetry.partitions import Partitions, belongs


def search(
    factor: Floats, blocks: int, partitions: Partitions, unrestricted_first: bool
) -> Indices:
    """Merging within a class can block its own way to a partition that lies in the class."""
    if unrestricted_first and belongs(labels := _merged(factor, blocks, "any"), partitions):
        return labels
    return _merged(factor, blocks, partitions)


def merge_costs(values: Floats, root: Floats) -> Floats:
    """Return the rise in the residual from merging each pair. `root root'` is `(B'X'XB)^-1`."""
    centred = root - root.mean(axis=0)  # What all blocks share would only cancel below.
    covariance = centred @ centred.T
    sums = np.add.outer(covariance.diagonal(), covariance.diagonal())
    variances = np.maximum(sums - 2 * covariance, 1e-15 * sums + 1e-300)
    with np.errstate(over="ignore"):
        return np.asarray(np.subtract.outer(values, values) ** 2 / variances)


def refitted(factor: Floats, labels: Indices) -> Floats:
    """Return the best weights that are constant on each block."""
    members = np.eye(labels.max() + 1)[labels]
    pooled = np.column_stack([factor[:, :-1] @ members, factor[:, -1]])
    return least_squares(with_rows(np.zeros((pooled.shape[1],) * 2), pooled))[labels]


def _merged(factor: Floats, blocks: int, partitions: Partitions) -> Indices:
    values = least_squares(factor)
    labels, root = np.arange(values.size), solved(factor[:-1, :-1], np.eye(values.size))
    while values.size > blocks:
        checkpoint()
        if (merge := _cheapest(merge_costs(values, root), labels, partitions)) is None:
            break
        kept, dropped, labels = merge
        contrast = root[kept] - root[dropped]
        pull = root @ contrast / (contrast @ contrast)
        values = np.delete(values - pull * (values[kept] - values[dropped]), dropped)
        root = np.delete(root - np.outer(pull, contrast), dropped, axis=0)
    return labels


def _cheapest(
    costs: Floats, labels: Indices, partitions: Partitions
) -> tuple[int, int, Indices] | None:
    """Blocks are numbered by their first members, so an interval's neighbour is the next block."""
    if partitions == "interval":
        firsts, seconds = np.arange(len(costs) - 1), np.arange(1, len(costs))
    else:
        firsts, seconds = np.triu_indices(len(costs), 1)
    prices = costs[firsts, seconds]
    for pair in [prices.argmin()] if partitions == "any" else prices.argsort(kind="stable"):
        checkpoint()
        kept, dropped = int(firsts[pair]), int(seconds[pair])
        merged = np.where(labels == dropped, kept, labels - (labels > dropped))
        if belongs(merged, partitions):
            return kept, dropped, merged
    return None
