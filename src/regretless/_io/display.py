"""Numbers and labels written for people."""

import math
import re

TRACE = 5e-5
"""A probability that two decimals of a percentage would show as 0."""

_UNSHOWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def percent(probability: float) -> str:
    """Write two decimals, or more if those would show a mixed action as never or always played."""
    if 0 < probability < TRACE:
        return f"{100 * probability:.2g}%"
    rest = 100 * (1 - probability)
    decimals = 1 - math.floor(math.log10(rest)) if 0 < rest < 5e-3 else 2
    return f"{100 * probability:.{decimals}f}%"


def brief_percent(probability: float) -> str:
    """Write a probability in few characters, yet never a mixed action as 0% or 100%.

    >>> brief_percent(1e-12), brief_percent(0.25), brief_percent(1 - 1e-12)
    ('<0.01%', '25.00%', '>99.99%')
    """
    if 0 < probability < TRACE:
        return "<0.01%"
    return ">99.99%" if 0 < 1 - probability < TRACE else percent(probability)


def amount(payoff: float, spread: float) -> str:
    """Write six digits, and more where a large offset would swallow them."""
    if abs(payoff) <= 1e-14 * spread or not payoff:
        return "0"
    extra = math.log10(abs(payoff)) - math.log10(spread) if spread else 9
    whole = len(f"{abs(payoff):.0f}") if abs(payoff) < 1e16 else 0
    return f"{payoff:.{min(max(6 + int(extra), 6, whole), 17)}g}"


def visible(text: str) -> str:
    r"""Spell out the characters that a terminal or a browser would drop or act on.

    >>> print(visible("a\x00b\n"))
    a\x00b\n
    """
    return _UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], text)
