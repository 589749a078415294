"""The two sequences, the probabilities for the next decisions, and how long a verdict will take.

No interval depends on the allocation being wise.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.errors import InputError, number, whole
from regretless._core.question import Method
from regretless._numerics.arrays import Flags, Floats
from regretless.experiments._checkers.sequences import (
    LATE_SHARE,
    Pairs,
    boundary,
    for_everyone,
    lower_bounds,
    pair_levels,
    survivors,
)
from regretless.experiments._sequences.statistics import PairStatistics, Uncounted, widened
from regretless.experiments._standings import checked_confidence, checked_range

Goal = Literal["decide", "earn"]
GOALS = ("decide", "earn")
_EVEN_SHARE = 0.1
_RECENT_BLOCKS = 4
_MOST_UNITS = 1e15

_CERTIFIES = "the loss from shipping the leader, at any time and under drift"
OVERLAP = Method(
    name="overlap_sequence",
    question="experiment",
    source="Howard et al. 2021",
    accepts="every arm's probability",
    certifies=_CERTIFIES,
    run=PairStatistics.add,
)
INVERSE = Method(
    name="inverse_probability_sequence",
    question="experiment",
    source="Waudby-Smith et al. 2022",
    accepts="the chosen arm's probability",
    certifies=_CERTIFIES,
    run=PairStatistics.from_chosen,
)


def allocation(
    evidence: PairStatistics,
    goal: Goal,
    live: ArrayLike | None = None,
    *,
    confidence: float = 0.95,
    uncounted: Sequence[Uncounted] = (),
) -> tuple[Floats, float]:
    """Return the probabilities to draw from, and the baseline to log with them.

    `live` has a flag per arm: those that may be drawn. "decide" gives eliminated arms nothing.
    "earn" spreads a tenth of the units evenly, which is its floor, and the rest by Thompson.
    """
    flags = live_flags(live, evidence.n_arms)
    if not flags.any():
        raise InputError("No arm is available. Resume one, or allow more.")
    if goal == "earn":
        return _thompson(evidence, flags, uncounted), _baseline(evidence)
    levels = pair_levels(evidence.n_arms, evidence.founders, 1 - confidence)
    pairs, lower = evidence.pairs, None
    if uncounted or evidence.absent.any():
        lower = widened(lower_bounds(pairs, levels), pairs, uncounted)
        lower = for_everyone(lower, pairs.weight, evidence.absent)
    return deciding(pairs, survivors(pairs, levels, flags, lower)), _baseline(evidence)


def live_flags(live: ArrayLike | None, n_arms: int) -> Flags:
    """Validate a flag per arm. None means all."""
    flags = np.ones(n_arms, dtype=bool) if live is None else np.asarray(live)
    if flags.shape != (n_arms,) or flags.dtype != bool:
        raise InputError(f"live must hold True or False for each of the {n_arms} arms.")
    return flags


def scores(pairs: Pairs) -> Floats:
    """Fit a number to each arm whose differences match the gaps. Common drift cancels."""
    # The added unit pins the free constant, and puts an arm without data in the middle.
    degrees = pairs.weight.sum(axis=-1, keepdims=True) + 1
    laplacian = degrees * np.eye(pairs.weight.shape[-1]) - pairs.weight
    return np.asarray(np.linalg.solve(laplacian, pairs.lead.sum(axis=-1, keepdims=True))[..., 0])


def deciding(pairs: Pairs, racing: Flags) -> Floats:
    """Weigh the leader by the root of its rivals' number, as it is in every comparison."""
    fitted = np.where(racing, scores(pairs), -np.inf)
    leading = fitted >= fitted.max(axis=-1, keepdims=True) - 1e-12
    alone = leading.sum(axis=-1, keepdims=True) == 1
    rivals = np.maximum(racing.sum(axis=-1, keepdims=True) - 1, 1)
    weights = np.where(leading & alone, np.sqrt(rivals), racing)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _thompson(evidence: PairStatistics, live: Flags, uncounted: Sequence[Uncounted]) -> Floats:
    from regretless.bandits._posteriors import NormalBeliefs

    units, total, squares = evidence.blocks.sum(axis=(1, 2)) + np.array([2, 1, 1])
    variance = squares / units - (total / units) ** 2
    # Units that an arm had to itself say nothing about how it compares.
    compared = np.minimum(evidence.counts, 2 * evidence.pairs.weight.sum(axis=1))
    pairs, doubt = evidence.pairs, variance / (compared + 1)
    for _, shift, noise in uncounted:
        # The shifts of a, b and of b, a are the two ends of one forecast. Take its middle.
        pairs = pairs._replace(reward=pairs.reward + pairs.weight * shift.T / 2)
        spread = pairs.weight * (noise + (shift + shift.T) ** 2 / 4)
        doubt = doubt + spread.sum(axis=1) / (2 * pairs.weight.sum(axis=1) + 1)
    beliefs = np.column_stack([scores(pairs), np.sqrt(doubt)])
    best = NormalBeliefs(beliefs, live).vector()
    return np.asarray((1 - _EVEN_SHARE) * best + _EVEN_SHARE * live / live.sum())


def _baseline(evidence: PairStatistics) -> float:
    """The recent mean reward. It starts at 0, as most rewards are rare."""
    counts, sums, _ = evidence.blocks.sum(axis=2)
    recent = np.flatnonzero(counts)[-_RECENT_BLOCKS:]
    return float(np.clip(sums[recent].sum() / max(counts[recent].sum(), 1), 0, 1))


def units_needed(
    mean: float,
    effect: float,
    *,
    arms: int = 2,
    power: float = 0.8,
    sd: float | None = None,
    reward_range: tuple[float, float] = (0.0, 1.0),
    tol: float = 0.0,
    confidence: float = 0.95,
) -> int:
    """Estimate the units, over all arms, within which the goal "decide" reaches a verdict.

    This is a normal approximation for planning, not a promise.

    Parameters
    ----------
    mean, effect
        One arm is taken to earn `mean + effect` and all others `mean`, in units of reward.
    arms
        The number of arms.
    power
        The share of experiments that should have ended by then.
    sd
        The rewards' standard deviation. The default is the largest that the range allows,
        which is exact for conversions.
    tol
        The loss that a verdict may leave. Without one, equal arms never end.

    Examples
    --------
    >>> units_needed(0.10, 0.03, arms=5)
    24200
    """
    least, most = checked_range(reward_range)
    width, rivals = most - least, whole("arms", arms, 2) - 1
    base = (number("mean", mean, least, most) - least) / width
    gap = number("effect", effect, 0) / width
    if base + gap > 1 + 1e-12:
        raise InputError(f"mean + effect must be at most {most:g}. For amounts, give their range.")
    margin = gap + number("tol", tol, 0) / width
    if not margin:
        raise InputError("Equal arms never reach a verdict. Give an effect or a tol above 0.")
    alpha = 1 - checked_confidence(confidence)
    luck = NormalDist().inv_cdf(number("power", power, 0.5, 1, below=True))
    level = alpha * (1 - LATE_SHARE) / (rivals * (rivals + 1))
    root = math.sqrt(rivals)
    scale = root / (root + 1)
    middle = base + gap * (1 - scale)
    variance = middle * (1 - middle) if sd is None else (number("sd", sd, 0) / width) ** 2
    units = float(rivals + 1)
    while units < _MOST_UNITS:
        weight = units * scale / (root + rivals)
        squares = weight * variance
        cubes = squares * ((1 - scale) ** 2 * middle + scale**2 * (1 - middle))
        wanted = (float(boundary(squares, cubes, level)) + luck * math.sqrt(squares)) / margin
        if wanted <= weight * (1 + 1e-6):
            return int(float(f"{math.ceil(units):.3g}"))
        units *= wanted / weight
    raise InputError("A verdict would take over 1e15 units. Give a larger effect or tol.")
