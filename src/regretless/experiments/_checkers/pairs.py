"""Always-valid intervals for the gaps between arms, and what follows from them.

Rewards lie in [0, 1]. Matrices have arms a, b on their last two axes and speak of a minus b. Any
axes before those hold separate experiments.
"""

from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Flags, Floats
from regretless.experiments._checkers.boundary import boundary, crossed

LATE_SHARE = 0.1
"""The part of an error rate that is kept for arms added after the start."""


class Pairs(NamedTuple):
    """Sums over the decisions in which both arms could have been drawn."""

    weight: Floats
    reward: Floats
    """Over `weight`, an estimate of the mean of a while it was compared with b."""
    squares: Floats
    cubes: Floats

    @property
    def lead(self) -> Floats:
        """The sum of the steps, whose expectation is `weight` times the gap."""
        return self.reward - self.reward.swapaxes(-1, -2)


def overlap_sums(
    probabilities: Floats,
    baseline: Floats,
    counts: Floats,
    sums: Floats,
    squares: Floats,
    common: Floats | None = None,
) -> Pairs:
    """Turn per-arm totals, a row per group, into each group's sums for every pair.

    `common` probabilities, none above a positive one of the group's, set the weights in place of
    its own. Groups that share them count by their units, however those were split.
    """
    weighing = probabilities if common is None else common * (probabilities > 0)
    own, other = weighing[..., :, None], weighing[..., None, :]
    shared = (own > 0) & (other > 0) & ~np.eye(probabilities.shape[-1], dtype=bool)
    scale = shared * other / np.where(shared, own + other, 1.0)
    guess = baseline[..., None, None]
    first, second = residuals(baseline[..., None], counts, sums, squares)
    weight = scale * own * counts.sum(axis=-1)[..., None, None]
    if common is not None:
        scale = scale * own / np.where(probabilities > 0, probabilities, 1.0)[..., None]
    spread = scale * scale * second[..., None]
    skew = spread * scale
    return Pairs(
        weight,
        scale * first[..., None] + weight * guess,
        spread + spread.swapaxes(-1, -2),
        guess * skew + (1 - guess) * skew.swapaxes(-1, -2),
    )


def absent_weight(probabilities: Floats, common: Floats, counts: Floats) -> Floats:
    """Return each group's weight for the pairs in which b was available to it and a was not."""
    own = (common * (probabilities == 0))[..., :, None]
    other = (common * (probabilities > 0))[..., None, :]
    overlap = own * other / np.maximum(own + other, 1e-300)
    return np.asarray(overlap * counts.sum(axis=-1)[..., None, None])


def residuals(
    baseline: Floats, counts: Floats, sums: Floats, squares: Floats
) -> tuple[Floats, Floats]:
    """Return the sums of the rewards less the baseline, and of the squares of those."""
    first = sums - baseline * counts
    return first, np.maximum(squares - baseline * (sums + first), 0.0)


def arm_shares(n_arms: int, founders: int) -> Floats:
    """Split an error rate over arms, so that the parts add up to at most 1 however many join."""
    late = np.arange(1.0, n_arms - founders + 1)
    return np.append(
        np.full(founders, (1 - LATE_SHARE) / founders), LATE_SHARE / (late * (late + 1))
    )


def pair_levels(n_arms: int, founders: int, alpha: float) -> Floats:
    """Split `alpha` over ordered pairs. A late arm pays for its pairs with all earlier arms."""
    arms = np.arange(n_arms)
    pairs = np.where(arms < founders, max(founders - 1, 1), 2 * arms)
    return np.asarray((alpha * arm_shares(n_arms, founders) / pairs)[np.maximum.outer(arms, arms)])


def lower_bounds(pairs: Pairs, levels: Floats) -> Floats:
    """Bound every gap from below. The upper bound for a, b is minus the lower one for b, a."""
    least = pairs.lead - boundary(pairs.squares, pairs.cubes, levels)
    bounds = np.clip(least, -pairs.weight, pairs.weight) / np.maximum(pairs.weight, 1e-300)
    apart = ~np.eye(levels.shape[-1], dtype=bool)
    return np.asarray(np.where(pairs.weight > 0, bounds, -1.0) * apart)


def for_everyone(lower: Floats, weight: Floats, absent: Floats) -> Floats:
    """Extend lower bounds to all units that could have b. On those without a, a may lose all."""
    share = absent / np.maximum(weight + absent, 1e-300)
    return np.asarray(lower - share * np.maximum(1 + lower, 0.0))


def survivors(pairs: Pairs, levels: Floats, live: Flags, lower: Floats | None = None) -> Flags:
    """Drop each live arm that an unbeaten one beats, directly or through others.

    Arms that only beat each other in a circle, as they can when rankings change, all stay.
    Any `lower` bounds must be above 0 as well for a win to count.
    """
    beats = crossed(pairs.lead, pairs.squares, pairs.cubes, levels)
    beats &= live[..., :, None] & live[..., None, :]
    if lower is not None:
        beats &= lower > 0
    unbeaten = live & ~beats.any(axis=-2)
    reached = unbeaten
    while ((more := reached | (beats & reached[..., :, None]).any(axis=-2)) != reached).any():
        reached = more
    return np.asarray(unbeaten | (live & ~reached))


def shortfalls(lower: Floats, rivals: Flags) -> Floats:
    """Bound what shipping each arm loses to the best of `rivals`."""
    return np.asarray(np.where(rivals[..., None, :], -lower, 0.0).max(axis=-1, initial=0.0) + 0.0)
