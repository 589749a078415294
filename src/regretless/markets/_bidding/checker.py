"""Judge bids from the log alone: what they win, whether they overspend, and what they forgo."""

import math

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.markets._bidding.model import AuctionLog, by_episode

MEASURE = "value forgone against hindsight"
AT_FIRST_PRICE = "value forgone against the best fixed shading"
_ASSUMES = "other bids would not have changed the logged prices"


def hindsight_bound(log: AuctionLog, budget: float, length: int) -> float:
    """Bound the value of every choice of auctions that keeps to each episode's budget.

    For any m >= 0, m * budget + sum(max(0, value - m * price)) is such a bound. The sort only
    picks the m that makes it the fractional knapsack's value, so its rounding does no harm.
    """
    prices, values = by_episode(log.prices, length), by_episode(log.values, length)
    ratios = np.divide(values, prices, out=np.zeros_like(values), where=prices > 0)
    order = np.argsort(-ratios, axis=1)
    beyond = np.take_along_axis(prices, order, axis=1).cumsum(axis=1) > budget
    multipliers = (np.take_along_axis(ratios, order, axis=1) * beyond).max(axis=1, keepdims=True)
    charges = multipliers * prices * (1 - 4 * ROUNDOFF)
    surplus = np.maximum(values - charges, 0)
    total = _sum(multipliers * budget) + _sum(surplus)
    return total * (1 + 8 * ROUNDOFF)


def shading_bound(log: AuctionLog, budget: float, length: int) -> float:
    """Bound the value of bidding one share of value in each episode, at first price.

    A share s wins only where price <= s * value, and buys at most budget / s of value. Both hold
    also if the bidder skips auctions or runs out of money.
    """
    prices, values = by_episode(log.prices, length), by_episode(log.values, length)
    shares = np.divide(prices, values, out=np.full_like(values, np.inf), where=values > 0)
    order = np.argsort(shares, axis=1)
    shares, won = (
        np.take_along_axis(shares, order, 1),
        np.take_along_axis(values, order, 1).cumsum(1),
    )
    affordable = np.divide(budget, shares, out=np.full_like(won, np.inf), where=shares > 0)
    most = np.minimum(won, affordable).max(axis=1)
    return _sum(most) * (1 + 2 * (min(length, len(log)) + 8) * ROUNDOFF)


def payments(log: AuctionLog, bids: Floats, first_price: bool) -> Floats:
    """Return what each auction costs."""
    return np.where(bids >= log.prices, bids if first_price else log.prices, 0.0)


def total(column: Floats, won: Floats) -> float:
    """Add up a column over the auctions that were won, with one rounding."""
    return _sum(column[won > 0])


def winnings(log: AuctionLog, bids: Floats) -> Floats:
    """Return 1 for each auction won and 0 for the others. A tie wins."""
    return (bids >= log.prices).astype(float)


def judge(
    log: AuctionLog,
    bids: Floats,
    budget: float,
    length: int,
    first_price: bool,
    best: float,
    tol: float | None = None,
) -> Audit:
    """Audit bids, given the `hindsight_bound` or `shading_bound` of the same log and terms."""
    won, measure = winnings(log, bids), AT_FIRST_PRICE if first_price else MEASURE
    paid = by_episode(payments(log, bids, first_price), length)
    if fault := _malformed(bids) or _overspent(paid, budget):
        return Audit(Certificate(measure, None, "none"), False, (Finding(fault),))
    gap = (best - total(log.values, won) * (1 - 4 * ROUNDOFF)) * (1 + 4 * ROUNDOFF)
    certificate = Certificate(measure, max(gap, 0.0), "numerical", assumes=_ASSUMES)
    if tol is None or gap <= tol:
        return Audit(certificate, True)
    rival = "A fixed shading" if first_price else "Hindsight"
    short = f"{rival} may win up to {format_bound(gap)} more, which is above tol={tol:g}."
    return Audit(certificate, False, (Finding(short),))


def _sum(terms: Floats) -> float:
    return math.fsum(memoryview(terms[terms != 0]))


def _malformed(bids: Floats) -> str | None:
    bad = np.flatnonzero(~(bids >= 0))
    return f"Bid {bad[0] + 1:,} is {bids[bad[0]]:g}, but must be 0 or more." if bad.size else None


def _overspent(paid: Floats, budget: float) -> str | None:
    doubtful = paid.sum(axis=1) * (1 + 4 * paid.shape[1] * ROUNDOFF) > budget
    for episode in np.flatnonzero(doubtful):
        if (
            excess := _sum(np.append(paid[episode].clip(max=1e200), -budget))
        ) > 0:  # The sign of fsum is exact.
            return f"Episode {episode + 1:,} spends {excess:g} more than its budget of {budget:g}."
    return None
