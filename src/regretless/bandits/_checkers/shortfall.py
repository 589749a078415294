"""Bound how far a chosen arm lies below the best, however the pulls were allocated and stopped.

Every limit inverts a mixture of nonnegative supermartingales, so by Ville's inequality it holds at
all times at once. The chosen arm depends on the data but the best does not. So the risk is split
among the arms that might be chosen wrongly, and the best arm is paid for only once.
"""

import math
from dataclasses import dataclass

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import number
from regretless._numerics.arrays import Floats, row_blocks
from regretless.bandits._arms import LARGEST, RewardRange, Rewards

UNIT: RewardRange = tuple(map(float, range(2)))
"""The default range. It is known by identity, so that it can give way to a declared `noise`."""

_LOG_ODDS = np.arange(-16, 7.25, 0.5)
_STAKES = 1 / (1 + np.exp(-_LOG_ODDS))
_PRIOR = 1 / (1 + ((_LOG_ODDS + 1.5) / 2.5) ** 2)
_LOG_PRIOR = np.log(_PRIOR / _PRIOR.sum())
_NEWTON_STEPS = 60
_PRIOR_PULLS = 2.0
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Tallies:
    """The pulls of the arms tried. `spreads` are sums of squared deviations from the means."""

    counts: Floats
    means: Floats
    spreads: Floats
    untried: int = 0
    retired: int = 0


@dataclass(frozen=True)
class Model:
    """What the user declared about rewards. Where both are given, the bound rests on `noise`."""

    confidence: float
    reward_range: list[float] | None
    noise: float | None

    def covers_untried(self, tallies: Tallies) -> bool:
        """Whether the bound also speaks of arms that were never pulled."""
        return not tallies.untried or self.reward_range is not None


def declared(confidence: float, reward_range: RewardRange | None, noise: float | None) -> Model:
    """Check what the user says about rewards."""
    if noise is not None:
        noise = number("noise", noise, 0, LARGEST)
        reward_range = None if reward_range is UNIT else reward_range
    level = number("confidence", confidence, 0, 1, above=True, below=True)
    return Model(level, Rewards(reward_range).declared, noise)


def lower_limits(counts: Floats, means: Floats, spreads: Floats, risk: float) -> Floats:
    """Bound from below the means of nonnegative rewards, each failing with chance `risk` at most.

    A gambler who stakes a fixed share on `reward / mean` plays a fair game. Among all samples with
    these two moments, he gains least from one that takes only the values 0 and `prize`. For coin
    flips that is the sample itself, which gives the KL limit; less variance gives a tighter one.
    """
    limits = np.zeros(counts.size)
    positive = np.flatnonzero(means > 1e-100)
    for block in row_blocks(positive.size, _STAKES.size):
        rows = positive[block]
        prize = means[rows] + spreads[rows] / counts[rows] / means[rows]
        wins = counts[rows] * means[rows] / prize
        limits[rows] = prize * np.exp(-_refuted_log_odds(wins, counts[rows] - wins, risk))
    return limits


def _refuted_log_odds(wins: Floats, losses: Floats, risk: float) -> Floats:
    """Find the least log(prize / mean) at which the mixture's wealth reaches 1 / risk.

    Log wealth is convex and rising in it, so Newton's steps from above never pass the root.
    """
    kept = np.log1p(-_STAKES)
    needed = -math.log(risk) - _LOG_PRIOR - losses[:, None] * kept
    growth = needed / wins[:, None]
    point = (growth + np.log(_STAKES - (1 - _STAKES) * np.expm1(-growth)) - np.log(_STAKES)).min(1)
    for _ in range(_NEWTON_STEPS):
        factor = _STAKES + (1 - _STAKES) * np.exp(-point)[:, None]
        logs = wins[:, None] * (np.log(factor) + point[:, None]) - needed
        top = logs.max(axis=1)
        terms = np.exp(logs - top[:, None])
        total = terms.sum(axis=1)
        step = (top + np.log(total)) * total / (wins * (terms * _STAKES / factor).sum(axis=1))
        point -= step
        if (abs(step) <= 1e-7 * np.maximum(point, 1)).all():
            break
    return np.asarray(point)


def _bounded(tallies: Tallies, chosen: int, model: Model, suspects: int) -> float:
    assert model.reward_range is not None
    low, high = model.reward_range
    span, risk = high - low, (1 - model.confidence) / 2
    counts, spreads = tallies.counts, tallies.spreads / span / span
    own, rest = [chosen], np.arange(counts.size) != chosen
    floor = lower_limits(
        counts[own], (tallies.means[own] - low) / span, spreads[own], risk / suspects
    )
    room = 0.0
    if not tallies.untried:
        below_top = (high - tallies.means[rest]) / span
        room = lower_limits(counts[rest], below_top, spreads[rest], risk / _bests(tallies)).min()
    return span * float(1 - room - floor[0] + _ROUNDING)


def _sub_gaussian(tallies: Tallies, chosen: int, model: Model, suspects: int) -> float:
    """Multiply two arms' normal mixtures: their errors then lie in an ellipse, not just a box."""
    assert model.noise is not None
    counts, means = tallies.counts, tallies.means
    bests = suspects + 1 if tallies.untried and model.reward_range is None else _bests(tallies)
    variances = (counts + _PRIOR_PULLS) / counts**2
    costs = np.log1p(counts / _PRIOR_PULLS)
    level = 2 * math.log(suspects * bests / (1 - model.confidence)) + costs[chosen]
    radii = model.noise * np.sqrt((level + costs) * (variances + variances[chosen]))
    gaps = np.delete(means - means[chosen] + radii * (1 + _ROUNDING), chosen)
    bound = float(gaps.max(initial=0))
    if model.reward_range is None:
        return bound
    low, high = model.reward_range
    if tallies.untried:
        floor = means[chosen] - model.noise * math.sqrt(level * variances[chosen])
        bound = max(bound, high - floor)
    return float(min(bound, high - low))


def _bests(tallies: Tallies) -> int:
    """Once arms have been retired, perhaps for their rewards, any of them may be the best left."""
    return 1 + tallies.retired


def certify(tallies: Tallies, chosen: int | None, model: Model) -> Certificate:
    """Judge the arm at a position of the tallies. None stands for an arm that was never pulled."""
    arms = tallies.counts.size + tallies.untried
    measure = "shortfall from the best arm"
    if tallies.untried and arms > 1:
        covered = model.covers_untried(tallies)
        measure += ", those never pulled included" if covered else " among those pulled"
    if arms == 1:
        return Certificate(measure, 0.0, "exact")
    if model.reward_range is None and (model.noise is None or chosen is None):
        return Certificate(measure, None, "none")
    if chosen is None:
        assert model.reward_range is not None
        bound = model.reward_range[1] - model.reward_range[0]
    else:
        judge = _bounded if model.noise is None else _sub_gaussian
        bound = max(0.0, judge(tallies, chosen, model, arms - 1 + tallies.retired))
    assumes = "each arm's mean stays the same, whatever was pulled before"
    if model.noise is not None:
        assumes += f"; noise is sub-Gaussian with scale at most {model.noise:g}"
    if model.reward_range is not None:
        low, high = model.reward_range
        bound = min(bound, high - low)
        assumes += f"; rewards lie from {low:g} to {high:g}"
    return Certificate(measure, bound, "statistical", model.confidence, assumes)
