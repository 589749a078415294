"""Judge a split of a budget by weak duality, in rational arithmetic."""

from collections.abc import Sequence
from fractions import Fraction

from regretless._core.certificate import Certificate
from regretless._numerics.exact import round_up

Table = Sequence[Sequence[float]]
"""A row per bin and a column per option."""

_MEASURE = "accuracy short of the best split"
_ASSUMES = "the accuracies and costs estimated from the recorded samples"


def judge_split(
    masses: Sequence[float], accuracy: Table, cost: Table, budget: float, split: Table, price: float
) -> tuple[Certificate, float]:
    """Return the certificate of `split`, and a ceiling on the accuracy of any split.

    Any `price` of a token that is not negative gives a ceiling. A split that is no distribution
    in each bin, or that overspends, gets no bound.
    """
    rate = max(Fraction(price), Fraction(0))
    ceiling, value, spent = rate * Fraction(budget), Fraction(0), Fraction(0)
    proper = True
    for mass, gains, costs, shares in zip(masses, accuracy, cost, split, strict=True):
        options = [(Fraction(u), Fraction(c)) for u, c in zip(gains, costs, strict=True)]
        ceiling += Fraction(mass) * max(gain - rate * tokens for gain, tokens in options)
        if not (all(share >= 0 for share in shares) and abs(sum(shares) - 1) < 1e-9):
            proper = False
            continue
        scale = Fraction(mass) / sum(map(Fraction, shares))
        for share, (gain, tokens) in zip(shares, options, strict=True):
            value += scale * Fraction(share) * gain
            spent += scale * Fraction(share) * tokens
    if not proper or spent > Fraction(budget) * (1 + Fraction(1, 10**12)):
        return Certificate(_MEASURE, None, "none"), round_up(ceiling)
    gap = round_up(max(ceiling - value, Fraction(0)))
    return Certificate(_MEASURE, gap, "numerical", assumes=_ASSUMES), round_up(ceiling)
