"""Confidence sequences for the gaps between arms, and alarms that are valid at any time.

All rest on one boundary: how far a sum of steps, each at least -1, can run above its expectation.
For a step Z, c at least the size of its negative part, c <= k and a stake 0 < l < 1 / k,

    ln(1 + l Z) >= l Z - l^2 Z^2 / 2 - r(l k) c Z^2 / k^3,   r(x) = -ln(1 - x) - x - x^2 / 2.

Averaging the resulting supermartingales over stakes gives it; docs/confidence-sequences.md has the
proof. Below, `squares` is the sum of Z^2 and `cubes` the sum of c Z^2. Rewards lie in [0, 1].
Matrices have arms a, b on their last two axes and speak of a minus b. Any axes before those hold
separate experiments.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regretless._numerics.arrays import Flags, Floats

_RUNGS = np.arange(-2, 32)
_LADDER = 0.9 * 2.0 ** (-_RUNGS / 2)
# The best stake is near gap / variance, which for conversions is the relative lift whatever the
# base rate. So the weights peak at a lift of a tenth, with heavy tails for all others.
_SHAPE = (_RUNGS >= 0) / (1 + ((_RUNGS - 6) / 4) ** 2)
_SHAPE /= _SHAPE.sum()
# Amounts that fill little of their range have a tiny variance, and want the largest stake there is.
_WIDE = 0.7 * _SHAPE + np.pad([0.18, 0.08, 0.04], (0, _RUNGS.size - 3))
_NEWTON_STEPS = 6
_ROUNDING = 1 + 1e-9


class Stakes(NamedTuple):
    """A mixture of bets, fixed in advance, and what each pays for the cubes."""

    sizes: Floats
    log_weights: Floats
    remainders: Floats | float = 0.0


def _stakes(weights: Floats, reach: float) -> Stakes:
    kept = (weights > 0) & (_LADDER * reach < 0.95)
    x = _LADDER[kept] * reach
    return Stakes(_LADDER[kept], np.log(weights[kept]), (-np.log1p(-x) - x - x * x / 2) / reach**3)


STAKES = _stakes(_SHAPE, 1.0)


def stakes_for(span: tuple[float, float], reach: float) -> Stakes:
    """Return the bets for a range of rewards, if no step so far could have been below -`reach`.

    A stake that has grown too large for that is lost for good, so the mixture stays fair.
    """
    return STAKES if span == (0, 1) else _stakes(_WIDE, min(max(reach, 0.5), 1.0))


def log_wealth(
    total: ArrayLike, squares: ArrayLike, cubes: ArrayLike, stakes: Stakes = STAKES
) -> Floats:
    """Return the logarithm of the mixture, given the sum less its expectation."""
    terms = np.asarray(total)[..., None] * stakes.sizes + _offsets(squares, cubes, stakes)
    top = terms.max(axis=-1)
    return np.asarray(top + np.log(np.exp(terms - top[..., None]).sum(axis=-1)))


def crossed(
    total: Floats, squares: Floats, cubes: Floats, level: ArrayLike, stakes: Stakes = STAKES
) -> Flags:
    """Say where `total` is beyond the boundary, at a fraction of the cost of finding it."""
    total, squares, cubes, needed = np.broadcast_arrays(total, squares, cubes, -np.log(level))
    # No stake earns more than total^2 / (2 squares).
    found = (total > 0) & (total**2 > 2 * squares * needed)
    wealth = log_wealth(total[found], squares[found], cubes[found], stakes)
    found[found] = wealth > needed[found] * _ROUNDING
    return np.asarray(found)


def boundary(
    squares: ArrayLike, cubes: ArrayLike, level: ArrayLike, stakes: Stakes = STAKES
) -> Floats:
    """Return the excess that is ever passed with probability at most `level`."""
    offsets = _offsets(squares, cubes, stakes) + np.log(level)[..., None]
    # Any one stake gives a start above the root, and on a convex curve Newton stays above it.
    excess = (-offsets / stakes.sizes).min(axis=-1)
    for _ in range(_NEWTON_STEPS):
        terms = np.exp(excess[..., None] * stakes.sizes + offsets)
        wealth = terms.sum(axis=-1)
        excess = excess - np.log(wealth) * wealth / (terms @ stakes.sizes)
    return np.asarray(excess * _ROUNDING)


def _offsets(squares: ArrayLike, cubes: ArrayLike, stakes: Stakes) -> Floats:
    second, third = np.asarray(squares)[..., None], np.asarray(cubes)[..., None]
    return np.asarray(stakes.log_weights - second * stakes.sizes**2 / 2 - third * stakes.remainders)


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


def reach(probabilities: Floats, common: Floats | None) -> float:
    """Return the most by which `overlap_sums` could multiply a reward of these groups."""
    weighing = probabilities if common is None else common * (probabilities > 0)
    other = weighing.max(axis=-1, keepdims=True)
    scale = other * weighing / np.maximum((other + weighing) * probabilities, 1e-300)
    return float(scale.max(initial=0))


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


def lower_bounds(pairs: Pairs, levels: Floats, stakes: Stakes = STAKES) -> Floats:
    """Bound every gap from below. The upper bound for a, b is minus the lower one for b, a."""
    least = pairs.lead - boundary(pairs.squares, pairs.cubes, levels, stakes)
    bounds = np.clip(least, -pairs.weight, pairs.weight) / np.maximum(pairs.weight, 1e-300)
    apart = ~np.eye(levels.shape[-1], dtype=bool)
    return np.asarray(np.where(pairs.weight > 0, bounds, -1.0) * apart)


def for_everyone(lower: Floats, weight: Floats, absent: Floats) -> Floats:
    """Extend lower bounds to all units that could have b. On those without a, a may lose all."""
    share = absent / np.maximum(weight + absent, 1e-300)
    return np.asarray(lower - share * np.maximum(1 + lower, 0.0))


def survivors(
    pairs: Pairs, levels: Floats, live: Flags, lower: Floats | None = None, stakes: Stakes = STAKES
) -> Flags:
    """Drop each live arm that an unbeaten one beats, directly or through others.

    Arms that only beat each other in a circle, as they can when rankings change, all stay.
    Any `lower` bounds must be above 0 as well for a win to count.
    """
    beats = crossed(pairs.lead, pairs.squares, pairs.cubes, levels, stakes)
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
