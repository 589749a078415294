"""Optimism: play the arm whose mean could plausibly be highest."""

import math

import numpy as np

from regretless._core.errors import number
from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.jit import subroutine
from regretless.bandits._arms import ArmNames
from regretless.bandits._compiled import Rule
from regretless.bandits._draws import Stream
from regretless.bandits._earning import tallies
from regretless.bandits._earning.tallies import COUNT, DISCOUNT, MEAN, OWN, SPREAD, TOTAL, tally
from regretless.bandits._rewards import LARGEST, RewardRange, Rewards
from regretless.bandits._steps import WEIGHT, favour_top

# UCB1's working entries of `common`. With a leader of -1 the others mean nothing.
_LEADER, _BONUS, _RIVAL, _RISE = range(OWN + 1, OWN + 5)
_NEWTON_STEPS = 50


@subroutine
def _weigh_ucb1(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    """Most steps only confirm that the last leader's index still beats a bound on the others'."""
    leader, total = int(common[_LEADER]), common[TOTAL]
    if leader >= 0 and available[leader]:
        least = arms[leader, MEAN] + common[_BONUS] * arms[leader, SPREAD]
        if least > common[_RIVAL] + common[_RISE] * total:
            return leader
    root = math.sqrt(2 * math.log(max(total, 1.0)))
    bonus, top, second = common[OWN] * root, -np.inf, -np.inf
    for arm in range(len(arms)):
        index = arms[arm, MEAN] + bonus * arms[arm, SPREAD]
        index = arms[arm, WEIGHT] = index if arms[arm, COUNT] > 0 else np.inf
        leader = arm if index > top else leader
        top, second = max(top, index), max(second, min(top, index))
    if not (top > second and available[leader]):
        leader = favour_top(arms, available)
    # The bonus is concave in time and no spread exceeds 1, so a tangent bounds the others' rise.
    common[_LEADER] = leader if total > 1 and top < np.inf else -1
    common[_BONUS], common[_RISE] = bonus, common[OWN] / max(total * root, 1.0)
    rival = second if arms[leader, WEIGHT] == top else top
    common[_RIVAL] = rival - common[_RISE] * (total - 1)
    return leader


@subroutine
def _learn_ucb1(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    if arm != common[_LEADER] or common[DISCOUNT] < 1:
        common[_LEADER] = -1
    tally(arms, common, stream, arm, reward, memo)


@subroutine
def kl_upper(mean: float, level: float) -> float:
    """Return the largest q with KL(mean, q) <= level, for coins.

    In x = -ln(1 - q) the divergence is convex and close to linear, so Newton's method falls to the
    root in a few steps from any point above it.
    """
    if mean >= 1 or level <= 0:
        return min(mean, 1.0)
    if mean <= 0:
        return -math.expm1(-level)
    target = level - mean * math.log(mean) - (1 - mean) * math.log1p(-mean)
    x, near = target / (1 - mean), mean + level + math.sqrt(level * (level + 2 * mean))
    if near < 1:
        x = min(x, -math.log1p(-near))
    for _ in range(_NEWTON_STEPS):
        q = -math.expm1(-x)
        fall = ((1 - mean) * x - mean * math.log(q) - target) / (1 - mean / q)
        if not fall > 1e-10 * x:
            break
        x -= fall
    return -math.expm1(-x)


@subroutine
def _weigh_kl(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    level = math.log(max(common[TOTAL], 1.0))
    for arm in range(len(arms)):
        count = arms[arm, COUNT]
        arms[arm, WEIGHT] = kl_upper(arms[arm, MEAN], level / count) if count > 0 else np.inf
    return favour_top(arms, available)


class UCB1(tallies.Tallying):
    """Play the largest `mean + width * sqrt(2 ln t / n)`, after Auer et al. (2002).

    Parameters
    ----------
    width
        In units of reward. By default it is the width of `reward_range`. For unbounded rewards
        pass `reward_range=None` and about twice their standard deviation.
    discount
        Below 1, each reward counts that much less with every later one, for arms that change.
    """

    _name = "ucb1"
    _rule = Rule(_weigh_ucb1, _learn_ucb1)

    def __init__(
        self,
        arms: ArmNames,
        *,
        width: float | None = None,
        discount: float = 1.0,
        reward_range: RewardRange | None = (0, 1),
        rng: Seed = None,
    ) -> None:
        if width is None:
            width = Rewards.required(reward_range, "UCB1 without a width").span
        width, discount = number("width", width, 0, 2 * LARGEST), tallies.checked_discount(discount)
        super().__init__(arms, Rewards(reward_range), rng, width=width, discount=discount)
        self._start(tallies.FIRST_ROW, tallies.first_common(discount, None, width, -1, 0, 0, 0))

    def _added(self) -> None:
        super()._added()
        self._common[_LEADER] = -1

    def _retired(self, place: int) -> None:
        super()._retired(place)
        self._common[_LEADER] = -1


class KLUCB(tallies.Tallying):
    """Play the largest q with `n KL(mean, q) <= ln t`, after Garivier and Cappé (2011).

    Its bounds are much tighter than UCB1's where rewards are rare, as clicks are.

    Parameters
    ----------
    discount
        Below 1, each reward counts that much less with every later one, for arms that change.
    """

    _name = "kl_ucb"
    _rule = Rule(_weigh_kl, tally)

    def __init__(
        self,
        arms: ArmNames,
        *,
        discount: float = 1.0,
        reward_range: RewardRange = (0, 1),
        rng: Seed = None,
    ) -> None:
        rewards = Rewards.required(reward_range, "KLUCB")
        discount = tallies.checked_discount(discount)
        super().__init__(arms, rewards, rng, discount=discount)
        self._start(tallies.FIRST_ROW, tallies.first_common(discount, rewards))
