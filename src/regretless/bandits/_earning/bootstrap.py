"""Exploration by the multiplier bootstrap, after Wan, Wei, Kveton and Song (2023)."""

import numpy as np

from regretless._core.errors import number, whole
from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.jit import subroutine
from regretless.bandits._arms import ArmNames
from regretless.bandits._compiled import CompiledPolicy, Rule
from regretless.bandits._draws import Stream, normal
from regretless.bandits._rewards import RewardRange, Rewards
from regretless.bandits._steps import BY_WEIGHT, WEIGHT

# After WEIGHT, an arm's row has a weighted sum and a total weight for each replica.
_LOW, _SPAN, _SCALE, _PSEUDO = range(4)


@subroutine
def _estimate(arms: Floats, arm: int, column: int) -> float:
    weight: float = arms[arm, column + 1]
    return arms[arm, column] / weight if weight > 0 else np.inf


@subroutine
def _weigh(arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags) -> int:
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
def _learn(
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
    _rule = Rule(_weigh, _learn)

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
