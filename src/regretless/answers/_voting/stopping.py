"""Rules that say when a vote is settled."""

import math
from fractions import Fraction
from functools import lru_cache

from regretless.answers._checkers.votes import evidence

ADAPTIVE = "beta", "lossless", "sequential"


def beta_probability(first: int, second: int) -> Fraction:
    """Return P(Beta(first + 1, second + 1) > 1/2), which is a binomial tail."""
    trials = first + second + 1
    return 1 - Fraction(sum(math.comb(trials, k) for k in range(second + 1)), 2**trials)


@lru_cache(maxsize=1 << 16)
def is_convincing(rule: str, first: int, second: int, arrival: int, confidence: float) -> bool:
    """Apply the Beta rule or the sequential test to the two largest counts.

    The leader was the `arrival`-th distinct answer to appear.
    """
    if first <= second:
        return False
    if rule == "beta":
        return beta_probability(first, second) >= confidence
    return evidence(first - 1, second) * (1 - Fraction(confidence)) >= arrival * (arrival + 1)
