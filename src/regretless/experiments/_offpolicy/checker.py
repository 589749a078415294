"""Bounds on a target policy's mean reward from importance weights w, and when to give none."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.experiments._checkers.sequences import boundary

LEAST_EFFECTIVE = 100
_CENTRES = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Moments:
    """The number of units, and the sums of w, w y, w^2, w^2 y and w^2 y^2."""

    n: float
    w: float
    wy: float
    ww: float
    wwy: float
    wwyy: float

    @property
    def effective(self) -> float:
        """The effective sample size (Kish)."""
        return self.w**2 / self.ww if self.ww else 0.0

    def of(self, origin: float, unit: float) -> "Moments":
        """Return the moments of (y - origin) / unit."""
        second = self.wwyy - 2 * origin * self.wwy + origin**2 * self.ww
        first = self.wy - origin * self.w, self.wwy - origin * self.ww
        return Moments(self.n, self.w, first[0] / unit, self.ww, first[1] / unit, second / unit**2)


def interval(moments: Moments, low: float, high: float, alpha: float) -> tuple[float, float]:
    """Bound the mean at all times at once. Each side needs only that w y is never negative."""
    span = high - low
    return (
        low + span * _lower(moments.of(low, span), alpha / 2),
        high - span * _lower(moments.of(high, -span), alpha / 2),
    )


def _lower(m: Moments, delta: float) -> float:
    """The centre is picked after the fact, so the candidates share the risk."""
    spread = max(min(m.wwyy - 2 * c * m.wy + c * c * m.n for c in _CENTRES), 0.0)
    return min(max((m.wy - float(boundary(spread, spread, delta / len(_CENTRES)))) / m.n, 0.0), 1.0)


def normal_interval(
    m: Moments, low: float, high: float, alpha: float
) -> tuple[float, float] | None:
    """Return the delta-method interval of the self-normalised mean, unless nothing varies."""
    mean = m.wy / m.w
    radius = -NormalDist().inv_cdf(alpha / 2) * math.sqrt(max(m.of(mean, 1).wwyy, 0)) / m.w
    if radius <= 1e-7 * (high - low):
        return None
    return max(mean - radius, low), min(mean + radius, high)


def objections(m: Moments, largest: float) -> list[str]:
    """Say why these weights cannot stand in for the target policy."""
    found, mean = [], m.w / m.n
    if m.effective < LEAST_EFFECTIVE:
        found.append(
            f"its {m.n:,.0f} units are worth only {m.effective:.1f} for this policy, where "
            f"{LEAST_EFFECTIVE} are needed (the largest weight is {largest:,.5g})"
        )
    error = math.sqrt(max(m.ww / m.n - mean**2, 0) / m.n)
    if abs(mean - 1) > max(4 * error, 0.02):
        found.append(
            f"the weights average {mean:.3g}, not 1, so the logged probabilities are wrong or the "
            "target plays arms where the log could not"
        )
    return found


def gain_sums(
    chances: Floats, floor: Floats, arm: Indices, rewards: Floats, guess: Floats
) -> Floats:
    """Compare each unit's likeliest arm with every single arm that it could have had.

    Rewards and their guesses lie in [0, 1], and no positive probability is below the unit's floor.
    Each step is floor * (reward - guess) * (the one's inverse-probability weight - the other's),
    so it lies in [-1, 1] and its expectation is the floor times the gain. The rows, by arm, are the
    sums of the floors, of the likeliest arm's rewards, of the steps and of their squares; and
    the cubes that `boundary` takes, for either sign.
    """
    open_, places = chances > 0, np.arange(arm.size)
    weight = floor / chances[places, arm]
    favoured = (weight * (arm == chances.argmax(axis=1)))[:, None]
    factor = open_ * (favoured - weight[:, None] * (arm[:, None] == np.arange(chances.shape[1])))
    guess, surprise = guess[:, None], (rewards - guess)[:, None]
    steps, floors = factor * surprise, open_ * floor[:, None]
    falls = [np.maximum(sign * factor * guess, sign * factor * (guess - 1)) for sign in (1, -1)]
    earned = floors * guess + open_ * favoured * surprise
    cubes = [fall * steps**2 for fall in falls]
    return np.asarray(np.sum([floors, earned, steps, steps**2, *cubes], axis=1))


def gain_over_best(sums: Floats, alpha: float) -> tuple[int, float, float, float, float]:
    """Return the best single arm, the likeliest arms' mean, their gain over it, and its bounds.

    The bounds are on the least of the gains over single arms, and hold at all times at once.
    """
    weight, earned, lead, squares, *cubes = sums
    below, above = boundary(squares, cubes, alpha / (2 * weight.size))
    gains = np.array([lead, lead - below, lead + above]) / weight
    best = int(gains[0].argmin())
    gain, least, most = gains.min(axis=1).clip(-1, 1).tolist()
    return best, float(np.clip(earned[best] / weight[best], 0, 1)), gain, least, most
