"""Thompson (1933) sampling: draw a mean for each arm from its posterior, and play the largest."""

import math

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.jit import subroutine
from regretless.bandits._arms import ArmNames
from regretless.bandits._compiled import Rule
from regretless.bandits._decision import Chances
from regretless.bandits._draws import Stream, gamma, normal
from regretless.bandits._earning import tallies
from regretless.bandits._earning.tallies import (
    COUNT,
    DISCOUNT,
    MEAN,
    OWN,
    SPREAD,
    SUM,
    TOTAL,
    tally,
)
from regretless.bandits._posteriors import BetaBeliefs, NormalBeliefs
from regretless.bandits._rewards import LARGEST, RewardRange, Rewards
from regretless.bandits._steps import WEIGHT, favour_top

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
    _rule = Rule(_weigh_beta, tally)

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
    _rule = Rule(_weigh_normal, _learn_normal)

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
