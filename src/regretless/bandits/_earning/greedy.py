"""Even play, and greedy play with some even play mixed in."""

import numpy as np

from regretless._core.errors import number
from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.jit import subroutine
from regretless.bandits import _steps
from regretless.bandits._arms import ArmNames
from regretless.bandits._compiled import CompiledPolicy, Rule
from regretless.bandits._draws import Stream
from regretless.bandits._earning import tallies
from regretless.bandits._earning.tallies import COUNT, MEAN, OWN
from regretless.bandits._rewards import RewardRange, Rewards
from regretless.bandits._steps import BY_WEIGHT, WEIGHT, favour_top, write_out


@subroutine
def mix_in_even_play(arms: Floats, available: Flags, share: float) -> int:
    """Finish `weigh` by spreading `share` of the probability evenly over the available arms."""
    count = 0
    for arm in range(len(arms)):
        count += available[arm]
    each = share / count
    for arm in range(len(arms)):
        arms[arm, WEIGHT] = (1 - share) * arms[arm, WEIGHT] + each * available[arm]
    return BY_WEIGHT


@subroutine
def _weigh(arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags) -> int:
    for arm in range(len(arms)):
        arms[arm, WEIGHT] = arms[arm, MEAN] if arms[arm, COUNT] > 0 else np.inf
    write_out(arms, favour_top(arms, available))
    return mix_in_even_play(arms, available, common[OWN])


class Uniform(CompiledPolicy):
    """Choose evenly at random, as an A/B test does. It is the baseline that learns nothing."""

    _name = "uniform"
    _rule = Rule(_steps.weigh, _steps.learn)

    def __init__(
        self, arms: ArmNames, *, reward_range: RewardRange | None = None, rng: Seed = None
    ) -> None:
        super().__init__(arms, Rewards(reward_range), rng)
        self._start([0.0], [])


class EpsilonGreedy(tallies.Tallying):
    """Play the arm with the best mean, but with chance `epsilon` any arm. Untried arms come first.

    Parameters
    ----------
    discount
        Below 1, each reward counts that much less with every later one, for arms that change.
        The policy then remembers about `1 / (1 - discount)` rewards.
    reward_range
        If given, rewards outside it are refused.
    """

    _name = "epsilon_greedy"
    _rule = Rule(_weigh, tallies.tally)

    def __init__(
        self,
        arms: ArmNames,
        *,
        epsilon: float = 0.1,
        discount: float = 1.0,
        reward_range: RewardRange | None = None,
        rng: Seed = None,
    ) -> None:
        epsilon, discount = number("epsilon", epsilon, 0, 1), tallies.checked_discount(discount)
        super().__init__(arms, Rewards(reward_range), rng, epsilon=epsilon, discount=discount)
        self._start(tallies.FIRST_ROW, tallies.first_common(discount, None, epsilon))
