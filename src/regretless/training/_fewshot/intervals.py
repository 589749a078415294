"""Intervals for an accuracy, and for the difference of two on the same examples."""

import math
from statistics import NormalDist

_HALVINGS = 50


def accuracy_interval(right: int, total: int, confidence: float) -> tuple[float, float]:
    """Return the exact interval of Clopper and Pearson 1934."""
    from scipy.special import betaincinv

    tail = (1 - confidence) / 2
    low = betaincinv(right, total - right + 1, tail) if right else 0
    high = betaincinv(right + 1, total - right, 1 - tail) if right < total else 1
    return float(low), float(high)


def gain_interval(wins: int, losses: int, total: int, confidence: float) -> tuple[float, float]:
    """Return the score interval of Tango 1998, from the examples that only one side got right.

    The continuity correction matters: without it, 4 wins to none would count as proof at 95%.
    """
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    return _lower_end(wins, losses, total, z), -_lower_end(losses, wins, total, z)


def _lower_end(wins: int, losses: int, total: int, z: float) -> float:
    rejected, kept = -1.0, (wins - losses) / total
    for _ in range(_HALVINGS):
        gain = (rejected + kept) / 2
        slope = (2 * total - wins + losses) * gain - wins - losses
        root = math.sqrt(max(slope**2 + 8 * total * losses * gain * (1 - gain), 0))
        likeliest_loss_rate = (root - slope) / (4 * total)
        variance = total * (2 * likeliest_loss_rate + gain * (1 - gain))
        if wins - losses - total * gain - 1 > z * math.sqrt(max(variance, 0)):
            rejected = gain
        else:
            kept = gain
    return rejected
