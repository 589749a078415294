"""Policies that rank arms by their counts and sums of rewards: uniform, greedy and UCB."""

import math
from collections.abc import Sequence

import numpy as np

from regretless._core.errors import number
from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.jit import subroutine
from regretless.bandits import _steps
from regretless.bandits._arms import LARGEST, ArmNames, RewardRange, Rewards
from regretless.bandits._compiled import CompiledPolicy, Steps
from regretless.bandits._steps import BY_WEIGHT, WEIGHT, Stream, favour_top, write_out

# Columns of `arms`. MEAN and SPREAD, one over the root of COUNT, follow from the two before them.
COUNT, SUM, MEAN, SPREAD = range(1, 5)
FIRST_ROW = (0.0, 0.0, 0.0, 0.0, 0.0)
# Entries of `common`. A policy's own settings begin at OWN.
TOTAL, DISCOUNT, LOW, SPAN, OWN = range(5)

_FORGOTTEN = 1e-100


def checked_discount(discount: float) -> float:
    """Validate the share of its weight that a reward keeps at each later one."""
    return number("discount", discount, 0, 1, above=True)


def first_common(discount: float, unit: Rewards | None, *own: float) -> Sequence[float]:
    """Start `common`. Rewards are tallied as shares of the range `unit`, if there is one."""
    return (0.0, discount, *((unit.low, unit.span) if unit else (0.0, 1.0)), *own)


class Tallying(CompiledPolicy):
    """A policy whose rows begin with the tallies."""

    def _is_sound(self) -> bool:
        return bool(self._table[:, [COUNT, SPREAD]].min() >= 0 and self._common[TOTAL] >= 0)


@subroutine
def tally(
    arms: Floats, common: Floats, stream: Stream, arm: int, reward: float, memo: Floats
) -> None:
    """Discount all earlier rewards (Garivier and Moulines 2011), then add this one."""
    discount = common[DISCOUNT]
    if discount < 1:
        growth = 1 / math.sqrt(discount)
        for other in range(len(arms)):
            kept = arms[other, COUNT] > _FORGOTTEN
            arms[other, COUNT] *= discount * kept
            arms[other, SUM] *= discount * kept
            arms[other, SPREAD] *= growth * kept
    common[TOTAL] = common[TOTAL] * discount + 1
    count = arms[arm, COUNT] = arms[arm, COUNT] + 1
    arms[arm, SUM] += (reward - common[LOW]) * (1 / common[SPAN])
    arms[arm, MEAN] = arms[arm, SUM] / count
    arms[arm, SPREAD] = math.sqrt(count) * (1 / count)  # The two slow steps then overlap.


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
def _weigh_greedy(
    arms: Floats, common: Floats, stream: Stream, context: Floats, available: Flags
) -> int:
    for arm in range(len(arms)):
        arms[arm, WEIGHT] = arms[arm, MEAN] if arms[arm, COUNT] > 0 else np.inf
    write_out(arms, favour_top(arms, available))
    return mix_in_even_play(arms, available, common[OWN])


class Uniform(CompiledPolicy):
    """Choose evenly at random, as an A/B test does. It is the baseline that learns nothing."""

    _name = "uniform"
    _code = Steps(_steps.weigh, _steps.learn)

    def __init__(
        self, arms: ArmNames, *, reward_range: RewardRange | None = None, rng: Seed = None
    ) -> None:
        super().__init__(arms, Rewards(reward_range), rng)
        self._start([0.0], [])


class EpsilonGreedy(Tallying):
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
    _code = Steps(_weigh_greedy, tally)

    def __init__(
        self,
        arms: ArmNames,
        *,
        epsilon: float = 0.1,
        discount: float = 1.0,
        reward_range: RewardRange | None = None,
        rng: Seed = None,
    ) -> None:
        epsilon, discount = number("epsilon", epsilon, 0, 1), checked_discount(discount)
        super().__init__(arms, Rewards(reward_range), rng, epsilon=epsilon, discount=discount)
        self._start(FIRST_ROW, first_common(discount, None, epsilon))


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


class UCB1(Tallying):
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
    _code = Steps(_weigh_ucb1, _learn_ucb1)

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
        width, discount = number("width", width, 0, 2 * LARGEST), checked_discount(discount)
        super().__init__(arms, Rewards(reward_range), rng, width=width, discount=discount)
        self._start(FIRST_ROW, first_common(discount, None, width, -1, 0, 0, 0))

    def _added(self) -> None:
        super()._added()
        self._common[_LEADER] = -1

    def _retired(self, place: int) -> None:
        super()._retired(place)
        self._common[_LEADER] = -1


class KLUCB(Tallying):
    """Play the largest q with `n KL(mean, q) <= ln t`, after Garivier and Cappé (2011).

    Its bounds are much tighter than UCB1's where rewards are rare, as clicks are.

    Parameters
    ----------
    discount
        Below 1, each reward counts that much less with every later one, for arms that change.
    """

    _name = "kl_ucb"
    _code = Steps(_weigh_kl, tally)

    def __init__(
        self,
        arms: ArmNames,
        *,
        discount: float = 1.0,
        reward_range: RewardRange = (0, 1),
        rng: Seed = None,
    ) -> None:
        rewards = Rewards.required(reward_range, "KLUCB")
        discount = checked_discount(discount)
        super().__init__(arms, rewards, rng, discount=discount)
        self._start(FIRST_ROW, first_common(discount, rewards))
