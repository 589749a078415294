"""Judge classifiers on held-out examples: confidence intervals, and tests for a leak.

However good a generator is, it cannot know the luck of a sample that it never saw. Copies,
augmentations, blends and models fitted to the sample all show that they do.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from regretless._numerics.arrays import Floats, Indices, row_blocks
from regretless.training._fewshot.model import Examples, names

_DRAWS = 999
_LEVEL = 0.002
"""The chance that each test finds what is not there."""


def shares_means(synthetic: Examples, real: Examples, rng: np.random.Generator) -> bool:
    """Whether the two kinds' class means agree better than sampling error allows."""
    classes = (
        (real.features[real.labels == name], synthetic.features[synthetic.labels == name])
        for name in names(real.labels)
    )
    spread = _spread(_mean(a, rng) - _mean(b, rng) for a, b in classes if min(len(a), len(b)) > 1)
    return bool((spread <= spread[0]).mean() <= _LEVEL)


def classes_differ(real: Examples, rng: np.random.Generator) -> bool:
    """Whether the class means are further apart than sampling error explains."""
    classes = (real.features[real.labels == name] for name in names(real.labels))
    spread = _spread(_mean(rows, rng) for rows in classes if len(rows) > 1)
    return bool((spread >= spread[0]).mean() <= _LEVEL)


def _mean(features: Floats, rng: np.random.Generator) -> Floats:
    """Return the mean and, below it, draws of its error by the wild bootstrap."""
    size, mean = len(features), features.mean(axis=0)
    signs = rng.choice([-1.0, 1.0], (_DRAWS, size)) / math.sqrt(size * (size - 1))
    return np.vstack([mean, signs @ (features - mean)])


def _spread(classes: Iterable[Floats]) -> Floats:
    """For each row, sum the classes' squared distances from their average."""
    total, squares, count = np.zeros((1 + _DRAWS, 1)), np.zeros(1 + _DRAWS), 0
    for rows in classes:
        total, squares, count = total + rows, squares + (rows**2).sum(axis=1), count + 1
    return squares - (total**2).sum(axis=1) / count if count > 1 else 0 * squares


def crowds(synthetic: Floats, held_out: Floats, trained_on: Floats) -> bool:
    """Whether many synthetic examples lie closer to a held-out one than any real example does.

    Closeness is the distance to the nearest real example over that to the next, which has the same
    law for synthetic and real ones if they are independent, in any dimension.
    """
    real = np.vstack([held_out, np.unique(trained_on, axis=0)])
    if len(real) < 3:
        return False
    nearest, ratios = _closeness(synthetic, real, skip=0)
    close = (ratios < _closeness(real, real, skip=1)[1].min()) & (nearest < len(held_out))
    # The chance that so many come first in a random order. Mutual neighbours count as one.
    left = len(synthetic) - np.arange(close.sum())
    chance = np.prod(left / (left + len(real) / 2))
    return bool(chance <= _LEVEL and len(np.unique(nearest[close])) > 2)


def _closeness(points: Floats, real: Floats, skip: int) -> tuple[Indices, Floats]:
    points, real = points - real.mean(axis=0), real - real.mean(axis=0)
    nearest, ratios = np.zeros(len(points), np.int64), np.ones(len(points))
    lengths = (real**2).sum(axis=1)
    for rows in row_blocks(len(points), len(real)):
        squares = (points[rows] ** 2).sum(axis=1)[:, None] + lengths - 2 * points[rows] @ real.T
        first, second = np.sort(np.partition(squares, skip + 1)[:, : skip + 2])[:, skip:].T
        nearest[rows] = squares.argmin(axis=1)
        np.divide(first, second, out=ratios[rows], where=second > 0)
    return nearest, ratios


def accuracy_interval(right: int, total: int, confidence: float) -> tuple[float, float]:
    """Return the exact interval of Clopper and Pearson 1934."""
    from scipy.stats import binomtest

    low, high = binomtest(right, total).proportion_ci(confidence, "exact")
    return float(low), float(high)


def gain_interval(wins: int, losses: int, total: int, confidence: float) -> tuple[float, float]:
    """Return the score interval of Tango 1998, from the examples that only one side got right.

    The continuity correction matters: without it, 4 wins to none would count as proof at 95%.
    """
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    return _lower_end(wins, losses, total, z), -_lower_end(losses, wins, total, z)


def _lower_end(wins: int, losses: int, total: int, z: float) -> float:
    from scipy.optimize import brentq

    def excess(gain: float) -> float:
        """Positive where the score test rejects this gain as too low."""
        slope = (2 * total - wins + losses) * gain - wins - losses
        root = math.sqrt(max(slope**2 + 8 * total * losses * gain * (1 - gain), 0))
        likeliest_loss_rate = (root - slope) / (4 * total)
        variance = total * (2 * likeliest_loss_rate + gain * (1 - gain))
        return wins - losses - total * gain - 1 - z * math.sqrt(max(variance, 0))

    return float(brentq(excess, -1, (wins - losses) / total)) if excess(-1) > 0 else -1.0
