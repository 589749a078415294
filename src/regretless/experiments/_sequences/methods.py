"""The two sequences, and the probabilities for the next decisions.

No interval depends on the allocation being wise.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.errors import InputError
from regretless._core.question import Method
from regretless._numerics.arrays import Flags, Floats
from regretless.experiments._checkers.sequences import (
    Pairs,
    for_everyone,
    lower_bounds,
    pair_levels,
    stakes_for,
    survivors,
)
from regretless.experiments._sequences.statistics import PairStatistics, Uncounted, widened
from regretless.experiments._standings import Range

Goal = Literal["decide", "earn"]
GOALS = ("decide", "earn")
_EVEN_SHARE = 0.1
_RECENT_BLOCKS = 4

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
    reward_range: Range = (0.0, 1.0),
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
    pairs, lower, stakes = evidence.pairs, None, stakes_for(reward_range, evidence.reach)
    if uncounted or evidence.absent.any():
        lower = widened(lower_bounds(pairs, levels, stakes), pairs, uncounted)
        lower = for_everyone(lower, pairs.weight, evidence.absent)
    return deciding(pairs, survivors(pairs, levels, flags, lower, stakes)), _baseline(evidence)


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
