"""Exponential weights on importance-weighted rewards, which need not be random."""

import math

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.jit import subroutine
from regretless.bandits._arms import ArmNames
from regretless.bandits._compiled import CompiledPolicy, Rule
from regretless.bandits._draws import Stream
from regretless.bandits._earning import tallies
from regretless.bandits._earning.greedy import mix_in_even_play
from regretless.bandits._earning.tallies import DISCOUNT, LOW, OWN, SPAN, TOTAL
from regretless.bandits._policy import Context
from regretless.bandits._rewards import RewardRange, Rewards
from regretless.bandits._steps import WEIGHT

_SCORE = 1
_LEAST_PROBABILITY = 1e-100


@subroutine
def _weigh(arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags) -> int:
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
def _remember(context: Floats, arm: int, probability: float, memo: Floats) -> None:
    memo[0] = probability


@subroutine
def _learn(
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
    _rule = Rule(_weigh, _learn, _remember)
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
