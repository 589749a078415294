"""Numbers written for people."""

import math


def percent(probability: float) -> str:
    """Write two decimals, or more if those would show a mixed action as never or always played."""
    if 0 < probability < 5e-5:
        return f"{100 * probability:.2g}%"
    rest = 100 * (1 - probability)
    decimals = 1 - math.floor(math.log10(rest)) if 0 < rest < 5e-3 else 2
    return f"{100 * probability:.{decimals}f}%"


def amount(payoff: float, spread: float) -> str:
    """Write six digits, and more where a large offset would swallow them."""
    if abs(payoff) <= 1e-14 * spread or not payoff:
        return "0"
    extra = math.log10(abs(payoff)) - math.log10(spread) if spread else 9
    whole = len(f"{abs(payoff):.0f}") if abs(payoff) < 1e16 else 0
    return f"{payoff:.{min(max(6 + int(extra), 6, whole), 17)}g}"
