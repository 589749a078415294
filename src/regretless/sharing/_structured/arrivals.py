"""Average contributions when a coalition's value depends only on its weight.

If everyone joins with chance p, a player's mean contribution is a polynomial in p. Its value at
one half is Banzhaf's, and its integral is Shapley's (Owen 1972), which Gauss's rule gives exactly.
"""

from collections.abc import Sequence

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices

_NOISE = 1e-14


def mean_contributions(weights: Sequence[int], needed: int, rule: str, divisible: bool) -> Floats:
    """Return each player's chance of reaching `needed`, or if `divisible` the units it adds."""
    sizes, position = np.unique(weights, return_inverse=True)
    mirror = sum(weights) - needed + (not divisible)
    means = np.zeros(sizes.size)
    for chance, mass in _nodes(len(weights), rule):
        below = _weight_distribution(weights, chance, max(needed, mirror)).cumsum()
        if divisible:
            below = below.cumsum()
        # Taking a player out is stable only up to one half. Above, count those who stay away.
        direct, mirrored = (_swings(below[:end], sizes, chance) for end in (needed, mirror))
        if rule == "banzhaf":  # Both sides agree, and the shorter one loses fewer digits.
            flipped = sizes - mirrored if divisible else mirrored
            means = direct if needed <= mirror else flipped
        else:
            means += mass * (direct + (sizes - mirrored if divisible else mirrored))
    means[means < _NOISE * means.max()] = 0
    return means[position]


def _nodes(players: int, rule: str) -> list[tuple[float, float]]:
    """Return the chances up to one half, with their masses."""
    if rule == "banzhaf":
        return [(0.5, 1.0)]
    pairs = players // 4 + 1
    points, masses = np.polynomial.legendre.leggauss(2 * pairs)
    return list(zip((points[:pairs] + 1) / 2, masses[:pairs] / 2, strict=True))


def _weight_distribution(weights: Sequence[int], chance: float, length: int) -> Floats:
    odds, reach = np.zeros(length + max(weights) + 1), 1
    odds[0] = 1
    for weight in sorted(weights):
        checkpoint()
        joined = chance * odds[:reach]
        odds[:reach] -= joined
        odds[weight : weight + reach] += joined
        reach = min(reach + weight, length)
    return odds


def _swings(below: Floats, sizes: Indices, chance: float) -> Floats:
    """Divide each player out of the cumulative distribution, and take its last step."""
    swings = np.zeros(len(sizes))
    for index, size in enumerate(sizes):
        checkpoint()
        if size:
            steps = -np.diff(below[::-size], append=0)
            terms = np.cumprod(np.full(steps.size, -chance / (1 - chance)))
            swings[index] = -(terms @ steps) / chance
    return swings
