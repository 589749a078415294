"""Tests, valid at any time, of the split and of whether the arms' means are constant."""

import math
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Flags, Floats
from regretless.experiments._checkers.boundary import crossed

ALARM_LEVEL = 0.01
"""The most that each kind of alarm ever rings falsely."""
BLOCKS = 32
FIRST_WIDTH = 128

_log_gamma = np.vectorize(math.lgamma, otypes=[float])


class Change(NamedTuple):
    """The likeliest point of change, in units, and the mean reward either side of it."""

    at: int
    before: float
    after: float


def split_sums(probabilities: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return each arm's draws less their expectation, and the sum of the squared steps."""
    units = counts.sum(axis=-1, keepdims=True)
    squares = counts * (1 - probabilities) ** 2 + (units - counts) * probabilities**2
    return counts - units * probabilities, squares


def mismatched(surplus: Floats, squares: Floats, shares: Floats) -> Flags:
    """Say which arms have more or fewer units than their probabilities can explain."""
    return crossed(np.abs(surplus), squares, squares, ALARM_LEVEL * shares / 2)


def change(counts: Floats, sums: Floats, width: int) -> Change | None:
    """Find a change in the arms' means, from totals with a row per block of `width` units.

    Forecasts that start afresh at a block's edge are set against the best constant means in
    hindsight. The Bernoulli likelihood ratio is convex in the reward, so it serves all of [0, 1].
    """
    early, early_sums = counts.cumsum(axis=0), sums.cumsum(axis=0)
    total, total_sums = early[-1], early_sums[-1]
    late, late_sums = total - early, total_sums - early_sums
    means = np.clip(total_sums / np.maximum(total, 1), 1e-300, 1 - 1e-16)
    constant = total_sums @ np.log(means) + (total - total_sums) @ np.log1p(-means)
    evidence = _forecast(early, early_sums) + _forecast(late, late_sums) - constant
    doublings = math.log2(width / FIRST_WIDTH)
    edge = int(evidence.argmax())
    if evidence[edge] <= math.log(BLOCKS * (doublings + 1) * (doublings + 2) / ALARM_LEVEL):
        return None
    # The same mix of arms on both sides, or a change of allocation would show as one of rewards.
    mix = early[edge] * late[edge] / np.maximum(total, 1)
    before, after = (
        float(np.average(rewards[edge] / np.maximum(units[edge], 1), weights=mix))
        for rewards, units in ((early_sums, early), (late_sums, late))
    )
    return Change(int(early[edge].sum()), before, after)


def _forecast(counts: Floats, sums: Floats) -> Floats:
    """The log likelihood under Jeffreys' prior for every arm."""
    logs = _log_gamma(sums + 0.5) + _log_gamma(counts - sums + 0.5) - _log_gamma(counts + 1)
    return np.asarray((logs - math.log(math.pi)).sum(axis=-1))
