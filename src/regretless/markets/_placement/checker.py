"""Judge a placing of ads under the logit model of clicks, in rational arithmetic."""

from collections.abc import Sequence
from fractions import Fraction

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import round_up

MEASURE = "welfare short of the best placing"


def certificate(
    bids: Floats, rates: Floats, placed: Sequence[tuple[int, int]], prices: Floats
) -> Certificate:
    """Bound the welfare forgone, from any prices on the positions.

    A placing earns over z only if the weights odds * (bid - z) of its pairs add up to over z.
    Prices on positions and ads that cover every weight bound that sum, and so the gain.
    """
    if any(len(set(side)) < len(placed) for side in zip(*placed, strict=True)):
        return Certificate(MEASURE, None, "none")
    odds = [[Fraction(p) / (1 - Fraction(p)) for p in row] for row in rates.tolist()]
    offers, charges = (
        list(map(Fraction, bids.tolist())),
        list(map(Fraction, prices.clip(0).tolist())),
    )
    shown = sum((odds[ad][place] for ad, place in placed), Fraction(1))
    welfare = sum((odds[ad][place] * offers[ad] for ad, place in placed), Fraction(0)) / shown
    gains = (
        max(
            Fraction(0),
            *(own * (offer - welfare) - charge for own, charge in zip(row, charges, strict=True)),
        )
        for row, offer in zip(odds, offers, strict=True)
        if offer > welfare
    )
    cover = sum([*charges, *gains], Fraction(0))
    gap = round_up(max(cover - welfare, Fraction(0)))
    return Certificate(MEASURE, gap, "numerical", assumes="clicks follow the logit model")
