"""Policies that explore by drawing: Thompson sampling, the multiplier bootstrap and EXP3."""

import math

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.jit import subroutine
from regretless.bandits._arms import LARGEST, ArmNames, RewardRange, Rewards
from regretless.bandits._compiled import CompiledPolicy, Steps
from regretless.bandits._policy import Chances, Context
from regretless.bandits._posteriors import BetaBeliefs, NormalBeliefs
from regretless.bandits._regret.methods import tallies
from regretless.bandits._regret.methods.tallies import (
    COUNT,
    DISCOUNT,
    LOW,
    MEAN,
    OWN,
    SPAN,
    SPREAD,
    SUM,
    TOTAL,
    mix_in_even_play,
    tally,
)
from regretless.bandits._steps import BY_WEIGHT, WEIGHT, Stream, favour_top, gamma, normal

# Working columns after the tallies: the two parameters of each posterior.
_FIRST, _SECOND = SPREAD + 1, SPREAD + 2
_ROW = (*tallies.FIRST_ROW, 0.0, 0.0)
# Entries of `common` for Gaussian rewards. The last two are over all rewards of all arms.
_NOISE, _GRAND_MEAN, _SQUARES = range(OWN, OWN + 3)


@subroutine
def _weigh_beta(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    for arm in range(len(arms)):
        a = arms[arm, _FIRST] = common[OWN] + arms[arm, SUM]
        b = arms[arm, _SECOND] = common[OWN + 1] + max(arms[arm, COUNT] - arms[arm, SUM], 0.0)
        if available[arm]:  # The odds order the arms as the draws themselves would.
            arms[arm, WEIGHT] = gamma(stream, a) / gamma(stream, b)
    return favour_top(arms, available)


@subroutine
def _weigh_normal(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    noise = common[_NOISE] or math.sqrt(common[_SQUARES] / max(common[TOTAL] - 1, 1.0))
    for arm in range(len(arms)):
        centre = arms[arm, _FIRST] = arms[arm, MEAN] if arms[arm, COUNT] > 0 else np.inf
        scale = arms[arm, _SECOND] = noise * arms[arm, SPREAD]
        arms[arm, WEIGHT] = centre + scale * normal(stream)
    return favour_top(arms, available)


@subroutine
def _learn_normal(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    tally(arms, common, stream, arm, reward, memo)
    surprise = reward - common[_GRAND_MEAN]
    common[_GRAND_MEAN] += surprise / common[TOTAL]
    common[_SQUARES] *= common[DISCOUNT]
    common[_SQUARES] += surprise * surprise * (1 - 1 / common[TOTAL])


class _Sampling(tallies.Tallying):
    _samples = True

    def _saved_columns(self) -> slice:
        return slice(WEIGHT + 1, _FIRST)


class Thompson(_Sampling):
    """Thompson sampling with Beta posteriors, for clicks, conversions and other bounded rewards.

    A reward inside the range counts as that share of a success. Probabilities are integrated on
    request, to within 1e-6.

    Parameters
    ----------
    prior
        Successes and failures that every arm starts with, each at least 0.1.
    discount
        Below 1, each reward counts that much less with every later one, for arms that change.

    Examples
    --------
    >>> policy = Thompson(["old", "new"])
    >>> policy.observe("new", 1)
    >>> policy.probabilities().round(4).tolist()
    [0.3333, 0.6667]
    """

    _name = "thompson"
    _code = Steps(_weigh_beta, tally)

    def __init__(
        self,
        arms: ArmNames,
        *,
        prior: tuple[float, float] = (1, 1),
        discount: float = 1.0,
        reward_range: RewardRange = (0, 1),
        rng: Seed = None,
    ) -> None:
        if np.array(prior, dtype=object).shape != (2,):
            raise InputError(f"prior must be a pair such as (1, 1), not {prior!r:.60}.")
        counts = [number("Each number in prior", count, 0.1, 1e9) for count in prior]
        rewards = Rewards.required(reward_range, "Thompson, unlike GaussianThompson,")
        discount = tallies.checked_discount(discount)
        super().__init__(arms, rewards, rng, prior=counts, discount=discount)
        self._start(_ROW, tallies.first_common(discount, rewards, *counts))

    def _is_sound(self) -> bool:
        return super()._is_sound() and bool(self._table[:, SUM].min() >= 0)

    def _posterior(self, context: Floats, available: Flags) -> Chances:
        return BetaBeliefs(self._table[:, _FIRST:].copy(), available)


class GaussianThompson(_Sampling):
    """Thompson sampling with normal posteriors and a flat prior, for amounts such as revenue.

    Untried arms come first. Probabilities are integrated on request, to within 1e-6.

    Parameters
    ----------
    noise
        The standard deviation of a reward about its arm's mean. By default that of all rewards so
        far is used, so the unit of the rewards does not matter.
    discount
        Below 1, each reward counts that much less with every later one, for arms that change.
    """

    _name = "gaussian_thompson"
    _code = Steps(_weigh_normal, _learn_normal)

    def __init__(
        self,
        arms: ArmNames,
        *,
        noise: float | None = None,
        discount: float = 1.0,
        reward_range: RewardRange | None = None,
        rng: Seed = None,
    ) -> None:
        noise = None if noise is None else number("noise", noise, 0, LARGEST, above=True)
        discount = tallies.checked_discount(discount)
        super().__init__(arms, Rewards(reward_range), rng, noise=noise, discount=discount)
        self._start(_ROW, tallies.first_common(discount, None, noise or 0.0, 0.0, 0.0))

    def _is_sound(self) -> bool:
        return super()._is_sound() and bool(self._common[_SQUARES] >= 0)

    def _saved_entries(self) -> list[int]:
        return [TOTAL, _GRAND_MEAN, _SQUARES]

    def _posterior(self, context: Floats, available: Flags) -> Chances:
        return NormalBeliefs(self._table[:, _FIRST:].copy(), available)


# After WEIGHT, an arm's row has a weighted sum and a total weight for each replica.
_LOW, _SPAN, _SCALE, _PSEUDO = range(4)


@subroutine
def _estimate(arms: Floats, arm: int, column: int) -> float:
    weight: float = arms[arm, column + 1]
    return arms[arm, column] / weight if weight > 0 else np.inf


@subroutine
def _weigh_replicas(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    """Drawing a replica and playing its favourite is the same as drawing from their votes."""
    replicas = arms.shape[1] // 2
    for arm in range(len(arms)):
        arms[arm, WEIGHT] = 0.0
    for column in range(WEIGHT + 1, arms.shape[1], 2):
        top, ties, first = -np.inf, 0, 0
        for arm in range(len(arms)):
            estimate = _estimate(arms, arm, column)
            if available[arm] and estimate > top:
                top, ties, first = estimate, 0, arm
            ties += available[arm] and estimate == top
        for arm in range(first, len(arms) if ties > 1 else first + 1):
            if available[arm] and _estimate(arms, arm, column) == top:
                arms[arm, WEIGHT] += 1 / ties
    for arm in range(len(arms)):
        arms[arm, WEIGHT] /= replicas
    return BY_WEIGHT


@subroutine
def _learn_replicas(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    """Each replica weighs the reward, a false success and a false failure in its own way."""
    share, scale = (reward - common[_LOW]) / common[_SPAN], common[_SCALE]
    for column in range(WEIGHT + 1, arms.shape[1], 2):
        real = 1 + scale * normal(stream)
        success = common[_PSEUDO] * (1 + scale * normal(stream))
        failure = common[_PSEUDO] * (1 + scale * normal(stream))
        arms[arm, column] += real * share + success
        arms[arm, column + 1] += real + success + failure


class MultiplierBootstrap(CompiledPolicy):
    """Follow one of many randomly reweighted copies of the data. Its probabilities are exact.

    After Wan, Wei, Kveton and Song (2023).

    Parameters
    ----------
    replicas
        How many copies are kept.
    scale
        The standard deviation of the weights, whose mean is 1.
    pseudo_weight
        The weight of the false success and the false failure that join each reward. Without them,
        an arm that starts badly may never be tried again.
    """

    _name = "multiplier_bootstrap"
    _code = Steps(_weigh_replicas, _learn_replicas)

    def __init__(
        self,
        arms: ArmNames,
        *,
        replicas: int = 50,
        scale: float = 1.0,
        pseudo_weight: float = 0.5,
        reward_range: RewardRange = (0, 1),
        rng: Seed = None,
    ) -> None:
        replicas, scale = whole("replicas", replicas, 1, 100_000), number("scale", scale, 0, 1e6)
        pseudo = number("pseudo_weight", pseudo_weight, 0, 1e6)
        rewards = Rewards.required(reward_range, "MultiplierBootstrap")
        super().__init__(arms, rewards, rng, replicas=replicas, scale=scale, pseudo_weight=pseudo)
        self._start(np.zeros(1 + 2 * replicas), [rewards.low, rewards.span, scale, pseudo])

    def _saved_entries(self) -> slice:
        return slice(0)


_SCORE = 1
_LEAST_PROBABILITY = 1e-100


@subroutine
def _weigh_exp3(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    count, exploration = len(arms), common[OWN]
    rate = exploration / count or math.sqrt(math.log(count) / (count * (common[TOTAL] + 1)))
    top, total = -np.inf, 0.0
    for arm in range(count):
        top = max(top, arms[arm, _SCORE] if available[arm] else -np.inf)
    for arm in range(count):
        arms[arm, WEIGHT] = math.exp(rate * (arms[arm, _SCORE] - top)) if available[arm] else 0.0
        total += arms[arm, WEIGHT]
    for arm in range(count):
        arms[arm, WEIGHT] /= total
    return mix_in_even_play(arms, available, exploration)


@subroutine
def _remember_exp3(context: Floats, arm: int, probability: float, memo: Floats) -> None:
    memo[0] = probability


@subroutine
def _learn_exp3(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    """Without forced exploration only losses can be estimated safely, so the score counts those."""
    if common[DISCOUNT] < 1:
        for other in range(len(arms)):
            arms[other, _SCORE] *= common[DISCOUNT]
    common[TOTAL] = common[TOTAL] * common[DISCOUNT] + 1
    share = (reward - common[LOW]) / common[SPAN] - (0.0 if common[OWN] else 1.0)
    arms[arm, _SCORE] += share / max(memo[0], _LEAST_PROBABILITY)


class EXP3(CompiledPolicy):
    """Exponential weights, after Auer et al. (2002), for rewards that an adversary may set.

    A new arm starts level with the leader. `observe` needs the logged probability.

    Parameters
    ----------
    exploration
        The share of even play, which also fixes the learning rate (the paper's gamma). By default
        there is none, and the rate falls as `sqrt(ln K / (K t))`, which suits any horizon.
    discount
        Below 1, each reward counts that much less with every later one, for arms that change.
    """

    _name = "exp3"
    _code = Steps(_weigh_exp3, _learn_exp3, _remember_exp3)
    _memos = 1

    def __init__(
        self,
        arms: ArmNames,
        *,
        exploration: float | None = None,
        discount: float = 1.0,
        reward_range: RewardRange = (0, 1),
        rng: Seed = None,
    ) -> None:
        if exploration is not None:
            exploration = number("exploration", exploration, 0, 1, above=True)
        rewards = Rewards.required(reward_range, "EXP3")
        discount = tallies.checked_discount(discount)
        super().__init__(arms, rewards, rng, exploration=exploration, discount=discount)
        self._start([0.0, 0.0], tallies.first_common(discount, rewards, exploration or 0.0))

    def _is_sound(self) -> bool:
        return bool(self._common[TOTAL] >= 0)

    def _added(self) -> None:
        lead = self._table[:, _SCORE].max()
        super()._added()
        self._table[-1, _SCORE] = lead

    def _observe(
        self, place: int, reward: float, context: Context, probability: float | None
    ) -> None:
        if probability is None:
            raise InputError("EXP3 must be told the probability with which the arm was drawn.")
        super()._observe(place, reward, context, probability)
