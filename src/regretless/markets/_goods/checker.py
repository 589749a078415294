"""Bound the duality gap of a trade in goods, whatever made it."""

import math
from collections.abc import Sequence

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.markets._goods.model import ConcaveValue

Proposal = tuple[Floats, Floats, Sequence[Floats]]
"""Bundles, prices, and for each buyer a weight on each of its pieces. The rest is on its cap."""


def best_surplus(
    value: ConcaveValue, cap: float, supply: Floats, prices: Floats, weights: Floats
) -> tuple[float, float]:
    """Bound capped value less cost over all bundles, and give the size of the terms.

    A minimum is at most any average of its terms, and that average splits by good.
    """
    weights = np.maximum(weights, 0.0)
    weights = weights / max(1.0, float(weights.sum()))
    share, power = min(1.0, float(weights.sum())), value.exponent
    linear, curve = weights @ value.slopes - prices, share * value.weights
    with np.errstate(all="ignore"):
        peak = np.where(linear < 0, (power * curve / -linear) ** (1 / (1 - power)), np.inf)
        at = np.minimum(np.maximum(peak, 1e-300), supply)
        slope = linear + np.where(curve * at > 0, power * curve * at ** (power - 1), 0.0)
    # The tangent covers whatever the computed peak misses.
    best = linear * at + curve * at**power + np.maximum(slope * (supply - at), -slope * at)
    fixed = (1 - share) * cap + weights @ value.intercepts
    sizes = (weights @ value.slopes + prices) @ supply + curve @ supply**power
    return float(fixed + best.sum()), float(sizes + cap + fixed)


def clearing_gap(
    values: Sequence[ConcaveValue], caps: Floats, supply: Floats, proposal: Proposal
) -> tuple[float, Certificate]:
    """Return the capped value of an allocation, and bound what any other could add to it."""
    bundles, prices, weights = proposal
    terms = len(values) + len(supply) + max(map(len, weights), default=0)
    slack = 8 * (terms + 4) * ROUNDOFF
    unbounded = Certificate("duality gap", None, "none")
    within = (bundles >= 0).all() and (bundles.sum(axis=0) <= supply * (1 + slack)).all()
    if not within or not (prices >= 0).all():
        return 0.0, unbounded
    achieved = math.fsum(min(v(q), cap) for v, q, cap in zip(values, bundles, caps, strict=True))
    upper = size = float(prices @ supply)
    for value, cap, shares in zip(values, caps, weights, strict=True):
        surplus, magnitude = best_surplus(value, cap, supply, prices, shares)
        upper, size = upper + surplus, size + magnitude
    gap = upper - achieved + slack * (size + achieved)
    if not math.isfinite(gap):
        return achieved, unbounded
    return achieved, Certificate("duality gap", max(gap, 0.0), "numerical")
