"""Searches that need no budget: they pull the leader and whichever arm most threatens it."""

import math
from abc import abstractmethod

import numpy as np

from regretless._core.run import Seed
from regretless._numerics.arrays import Flags, Floats
from regretless.bandits._arms import ArmNames
from regretless.bandits._best_arm.search import UNIT, Offer, Search, declared
from regretless.bandits._rewards import RewardRange

_TINY = 1e-300


class _Anytime(Search):
    def __init__(
        self,
        arms: ArmNames,
        *,
        noise: float | None = None,
        reward_range: RewardRange | None = UNIT,
        tol: float | None = None,
        confidence: float = 0.95,
        rng: Seed = None,
    ) -> None:
        super().__init__(arms, declared(confidence, reward_range, noise), tol, rng)


class _Race(_Anytime):
    def _offer(self, available: Flags) -> Offer:
        ranks = self._means if available is self._arms.every else None
        if ranks is None or not self._counts.all():
            if available.sum() == 1 or not self._loads[available].all():
                return self._least_pulled(available)
            if not self._counts[available].all():  # Rewards are late, and may never come.
                heard = available & (self._counts > 0)
                if heard.sum() < 2 or self._loads[available].min() ** 2 < self._count:
                    return self._least_pulled(available)
                available = heard
            ranks = np.where(available, self._means, -np.inf)
        return self._duel(int(ranks.argmax()), ranks, np.maximum(self._loads, 1))

    @abstractmethod
    def _duel(self, leader: int, means: Floats, loads: Floats) -> Offer:
        """Choose the leader or a challenger. An arm that is out of play has the mean -inf."""

    def _variances(self) -> tuple[Floats | float, float]:
        """Return each arm's variance, and the range in which a reward not yet seen could lie."""
        if self._model.noise is not None:
            return self._model.noise**2 + _TINY, 0.0
        variances = self._spreads / np.maximum(self._counts, 1) + _TINY
        if self._rewards.bounded:
            return variances, self._rewards.span
        return variances, float(np.ptp(self._means[self._counts > 0]) + variances.max() ** 0.5)


class LUCB(_Race):
    """Pull in turn the leader and the other arm with the highest upper confidence limit.

    After Kalyanakrishnan, Tewari, Auer and Stone (2012).

    Parameters
    ----------
    noise
        A sub-Gaussian scale for unbounded rewards, such as the standard deviation of normal noise.
        It replaces the default `reward_range` of 0 to 1.
    tol
        The search is `done` once the bound on the shortfall of `best` is at most this. Without
        it, you decide when to stop.
    confidence
        The chance that the bound holds at all times.
    """

    _name = "lucb"

    def _duel(self, leader: int, means: Floats, loads: Floats) -> Offer:
        if self._count % 2 == 0:
            return [(leader, 1.0)]
        level = math.log(self._pulls + 1)
        if self._tol is not None:  # Limits narrower than the checker's would starve an arm.
            level -= math.log(1 - self._model.confidence)
        variances, span = self._variances()
        shares = level / loads
        limits = means + np.sqrt(2 * variances * shares) + span * shares
        limits[leader] = -np.inf
        return [(int(limits.argmax()), 1.0)]


class TopTwo(_Race):
    """Toss a coin between the leader and the arm that is hardest to tell from it.

    After Jourdan, Degenne, Baudry, de Heide and Kaufmann (2022): the empirical leader and the
    penalised transportation cost. The coin favours whichever arm is less well known. The
    parameters are those of `LUCB`.
    """

    _name = "top_two"

    def _duel(self, leader: int, means: Floats, loads: Floats) -> Offer:
        variances, span = self._variances()
        gaps = self._means[leader] - self._means + (self._tol or 0.0)
        # Bernstein's term: an arm whose rewards have all been equal may yet surprise.
        variances = variances + span / 4 * (gaps + span / loads)
        own, theirs = (variances[leader] + span / 4 * gaps) / loads[leader], variances / loads
        with np.errstate(over="ignore"):
            costs = np.minimum(gaps * gaps / (2 * (own + theirs)), 1 / _TINY) + np.log(loads)
        costs[means == -np.inf] = costs[leader] = np.inf
        rival = int(costs.argmin())
        if rival == leader:
            return [(leader, 1.0)]
        share = float(own[rival] / (own[rival] + theirs[rival]))
        return [(leader, share), (rival, 1 - share)]


class RoundRobin(_Anytime):
    """Pull the arms in turn and name the highest raw mean. The parameters are those of `LUCB`."""

    _name = "round_robin"

    def _offer(self, available: Flags) -> Offer:
        return self._least_pulled(available)
