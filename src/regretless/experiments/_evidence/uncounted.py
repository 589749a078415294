"""What the rewards that an experiment does not count would do to its gaps.

These are estimates, and serve only to withhold: they never narrow a bound. Rewards are scaled to
the range, and matrices have arms a, b on their axes.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.experiments._checkers.pairs import Pairs
from regretless.experiments._evidence.totals import Evidence

SLOW = 0.5
"""A reward is slow after this part of the window. The slow ones tell how many will be late."""
_ERRORS = 3.0
"""Standard errors allowed for, near the width of the confidence sequence at a first verdict."""
_EVIDENT = 2.5
"""Standard errors at which a mean delay is ruled out."""
_LONGEST = 10
"""The longest mean delay that is entertained, in ages of the oldest unit."""
_FEWEST = 8
"""Fewer slow rewards than this, and than a tenth of all, are strays: they fit any delay."""
_LEAST_MATURE = 1 / 16
_TINY = 1e-300


class Uncounted(NamedTuple):
    """How much more per unit b would gain than a, and the variance of that estimate."""

    kind: Literal["late_rewards", "capped_rewards"]
    shift: Floats
    variance: Floats


class Arrivals(NamedTuple):
    """For each arm: the units whose reward changed after some delay, and sums over those."""

    units: Floats
    delay: Floats
    """In windows."""
    change: Floats
    squares: Floats


def widened(lower: Floats, pairs: Pairs, uncounted: Sequence[Uncounted]) -> Floats:
    """Lower the bounds on those gaps that the uncounted rewards may take much from."""
    if not uncounted:
        return lower
    shift = np.sum([part.shift for part in uncounted], axis=0)
    error = np.sqrt(np.sum([part.variance for part in uncounted], axis=0))
    gap = pairs.lead / np.maximum(pairs.weight, _TINY)
    margin = np.maximum(gap - lower, 0.0)
    least = gap - shift - np.hypot(margin, _ERRORS * error)
    if all(part.kind == "late_rewards" for part in uncounted):
        least = np.maximum(least, -1.0)
    # What fits well inside the sequence's own margin would only delay a right verdict.
    material = (pairs.weight > 0) & (shift + 2 * error > margin / 2)
    return np.where(material, np.minimum(lower, least), lower)


def capped(evidence: Evidence) -> Uncounted:
    """Turn the weighted sums of what capping took, and their squared steps, into its effect."""
    weight, excess = np.maximum(evidence.pairs.weight, 1e-50), evidence.excess
    return Uncounted("capped_rewards", (excess[0].T - excess[0]) / weight, excess[1] / weight**2)


def late(
    slow: Arrivals, overdue: Arrivals, ages: Floats, units: Floats, evidence: Evidence
) -> Uncounted:
    """Estimate the late rewards, those that have come and those still on their way.

    `units` has a row for each of the `ages`, in windows, and a column per arm. In each pair, b
    gets the highest of its plausible forecasts and a the lowest.
    """
    n_counted = np.maximum(evidence.counts, 1)
    n_old = np.maximum(n_counted, (ages > 1) @ units)
    seen = overdue.change / n_old

    # Delays of about one length: the units too young for them will earn as the others did.
    mature = (ages[:, None] >= overdue.delay / np.maximum(overdue.units, 1) - 1e-9) * units
    matured = seen / np.clip(mature.sum(axis=0) / n_old, _LEAST_MATURE, 1)

    # A flow that dies away exponentially. There is a row for each mean delay that it might have.
    means = np.geomspace(0.01, _LONGEST * max(ages.max(), 1), 128)[:, None]
    waited = np.maximum(ages - SLOW, 0)
    exposed, in_time = (
        np.maximum(-np.expm1(-time / means) @ units, 1e-9)
        for time in (waited, np.minimum(waited, 1 - SLOW))
    )
    fit = -slow.units * np.log(means * exposed) - (slow.delay - SLOW * slow.units) / means
    plausible = fit >= fit.max(axis=0) - _EVIDENT**2 / 2
    # Such a flow shows before the window closes, so one burst after it is not projected.
    whole, early = slow.change / exposed, (slow.change - overdue.change) / in_time
    to_come = (np.exp(-waited / means) * (ages > 1)) @ units / n_old
    flowing = np.where(abs(whole) < abs(early), whole, early) * to_come

    # Each forecast falls short where the other one's shape is right.
    size = np.sqrt(np.maximum(slow.squares / np.maximum(slow.units, 1), 1))
    rewarded = evidence.sums**2 / np.maximum(evidence.blocks[2].sum(axis=0), _TINY)
    room = (slow.units >= np.minimum(rewarded / 10, _FEWEST)) * size * evidence.open / n_counted
    more = np.where(abs(flowing) > abs(matured - seen), flowing, matured - seen).clip(-room, room)
    low = seen + more.min(axis=0, where=plausible, initial=np.inf)
    high = seen + more.max(axis=0, where=plausible, initial=-np.inf)
    variance = overdue.squares / n_old**2
    return Uncounted("late_rewards", high - low[:, None], variance + variance[:, None])
