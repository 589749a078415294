"""Audit a trade in goods from anywhere, finding the witnesses that the checker asks for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless.markets._agents.checker import best_surplus, clearing_gap
from regretless.markets._agents.clearing import (
    TOL,
    GoodsClearing,
    caps_of,
    cutting_planes,
    market_of,
)
from regretless.markets._agents.values import ConcaveValue, finite

_CLOSE = 1e-10


def check_clearing(
    values: Any, answer: Any, supply: Any, *, wealth: Any = None, tol: float | None = None
) -> Audit:
    """Pass a trade that is within the supply, and whose gap is at most `tol` of its value."""
    buyers, means, goods = market_of(values, supply, wealth)
    trade = vars(answer) if isinstance(answer, GoodsClearing) else answer
    if not isinstance(trade, Mapping) or not {"bundles", "prices"} <= set(trade):
        raise InputError(f'Expected a trade with "bundles" and "prices", not {answer!r:.60}.')
    try:
        bundles, prices = finite("bundles", trade["bundles"], 2), finite("prices", trade["prices"])
    except InputError as error:
        return _refused(str(error))
    if bundles.shape != (len(buyers), len(goods)) or prices.shape != goods.shape:
        return _refused("There must be a bundle for each buyer, and a price for each good.")
    listed = list(buyers.values())
    caps = caps_of(listed, means, goods)
    weights = [_witness(v, cap, goods, prices) for v, cap in zip(listed, caps, strict=True)]
    value, certificate = clearing_gap(listed, caps, goods, (bundles, prices, weights))
    if certificate.bound is None:
        return _refused("The bundles hold more than the supply, or the numbers overflow.")
    if certificate.bound <= (TOL if tol is None else tol) * value:
        return Audit(certificate, True)
    gap = f"The duality gap is up to {format_bound(certificate.bound)}, on a value of {value:g}."
    return Audit(certificate, False, (Finding(gap),))


def _refused(reason: str) -> Audit:
    return Audit(Certificate("duality gap", None, "none"), False, (Finding(reason),))


def _witness(value: ConcaveValue, cap: float, supply: Floats, prices: Floats) -> Floats:
    """Solve the buyer's own problem at these prices, and return the weights on its pieces."""
    least, best = cap, np.zeros(len(value.intercepts))
    for (bundle,), _, (weights,) in cutting_planes([value], np.array([cap]), supply, prices):
        if (bound := best_surplus(value, cap, supply, prices, weights)[0]) < least:
            least, best = bound, weights
        if least - (min(value(bundle), cap) - prices @ bundle) <= _CLOSE * cap:
            break
    return best
