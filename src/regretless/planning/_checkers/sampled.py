"""Bounds from simulated runs. Each reads only the samples and the range that the user declared."""

import math

import numpy as np

from regretless._numerics.arrays import Floats, Indices

_STAKES = 0.9 * 0.5 ** np.arange(8)
_EPS = float(np.finfo(float).eps)


def weight_of_steps(discount: float, start: float, stop: float) -> float:
    """Return the sum of discount**t for start <= t < stop, where `stop` may be infinite."""
    if discount == 1:
        return stop - start
    if discount == 0:
        return float(start == 0 < stop)
    rest = -math.expm1((stop - start) * math.log(discount))
    return float(discount**start * rest / (1 - discount))


def value_error(reached: Floats, discount: float, horizon: float, risk: float) -> float:
    """Bound the error of the discounted sum of mean rewards, for rewards in a range of width 1.

    `reached[t]` independent runs covered step t. The steps that none covered must be counted
    at the middle of the range. This is Hoeffding's inequality with one term for each run.
    """
    reached = reached[reached > 0]
    influence = np.cumsum(discount ** np.arange(len(reached)) / reached)
    ending = -np.diff(reached, append=0)
    noise = math.sqrt(math.log(2 / risk) / 2 * float(ending @ influence**2))
    return noise + weight_of_steps(discount, len(reached), horizon) / 2


class Advantage:
    """A bet against "this action is no better than the base's", valid whenever it is stopped.

    If the mean difference is at most `margin`, the wealth is a positive supermartingale, and by
    Ville's inequality it ever reaches 1 / risk with probability at most `risk`.
    """

    def __init__(self, spread: float, margin: float, risk: float) -> None:
        self._scale, self._margin = (spread + margin) or 1.0, margin
        self._goal = math.log(len(_STAKES) / risk)
        self._log_wealth = np.zeros(len(_STAKES))
        self.proven = False

    def add(self, difference: float) -> None:
        """Take one paired difference of returns, which lies within `spread` of zero."""
        self._log_wealth += np.log1p(_STAKES * ((difference - self._margin) / self._scale))
        self.proven = self.proven or bool(np.logaddexp.reduce(self._log_wealth) >= self._goal)


class GainCheck:
    """Bracket the average reward, from samples that played no part in choosing `potential`.

    For any potential v, let d = E[reward + v(next)] - v(state). No policy gains more than the
    largest d, and a policy gains at least the smallest d among its own actions. This needs no
    mixing time and holds from every start. Each d gets an empirical Bernstein interval (Maurer
    and Pontil 2009), or Hoeffding's where that is narrower.
    """

    def __init__(self, owners: Indices, potential: Floats, low: float, high: float):
        self._owners, self._low, self._high = owners, low, high
        self._potential = potential - potential.min()
        self._moments = np.zeros((3, len(owners)))

    def add(self, pair: int, nexts: Indices, rewards: Floats, counts: Floats) -> None:
        """Take outcomes of one state-action pair, and how often each came up."""
        found = rewards - self._low + self._potential[nexts]
        self._moments[:, pair] += counts.sum(), counts @ found, counts @ found**2

    def bracket(self, chosen: Indices, risk: float) -> tuple[float, float]:
        """Return a floor on the gain of the chosen pairs, and a ceiling on that of any policy."""
        n, total, squares = self._moments
        mean, more = total / n, np.maximum(n - 1, 1)
        spread = self._high - self._low + float(self._potential.max())
        variance = np.maximum(squares - n * mean**2, 0) / more + 64 * _EPS * spread**2
        # One-sided events: each pair from above, each chosen pair from below. A third of an
        # event's risk goes to Hoeffding, and two thirds to Bernstein, whose term is log(2 / risk).
        log = math.log(3 * (len(n) + len(chosen)) / risk)
        bernstein = np.sqrt(2 * variance * log / n) + 7 * spread * log / (3 * more)
        radius = np.minimum(bernstein, spread * np.sqrt(log / (2 * n)))
        radius += 16 * _EPS * max(abs(self._low), abs(self._high))
        drift = mean + self._low - self._potential[self._owners]
        floor, ceiling = float((drift - radius)[chosen].min()), float((drift + radius).max())
        floor = min(max(floor, self._low), self._high)
        return floor, max(min(ceiling, self._high), floor)
