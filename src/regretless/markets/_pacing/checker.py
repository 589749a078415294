"""Judge multipliers and shares by the duality gap of the equilibrium's convex program.

The multipliers minimise f = (sum of top bids) - sum(budget * log(multiplier)) (after Conitzer et
al. 2022). Any shares give a lower bound on f, and the gap is a sum of terms that are not negative.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Floats, row_blocks
from regretless.markets._pacing.model import Shares

MEASURE = "duality gap"


class Outcome(NamedTuple):
    """What the bids come to. `flaw` is the largest overspend, underspend of a paced bidder, or
    payment by a winner whose bid is not the top one, each as a share of the bidder's budget.
    """

    prices: Floats
    spend: Floats
    won: Floats
    gap: float
    flaw: float


def binding(values: Floats, budgets: Floats) -> Floats:
    """Cut the budgets that nobody could spend. That changes no equilibrium."""
    most = 2 * values.sum(axis=0)
    return np.asarray(np.minimum(budgets, np.where(most > 0, most, float(most.max()) or 1.0)))


def outcome(values: Floats, budgets: Floats, multipliers: Floats, shares: Shares) -> Outcome:
    """The multipliers must lie from 0 to 1. Shares are scaled down where they exceed the whole."""
    (auctions, bidders, parts), size, limits = shares, len(budgets), binding(values, budgets)
    blocks = row_blocks(*values.shape)
    prices = np.concatenate([(values[rows] * multipliers).max(axis=1) for rows in blocks])
    sold = np.bincount(auctions, parts, len(values))
    parts = parts.clip(0) / np.maximum(sold, 1.0)[auctions] * (limits[bidders] > 0)
    worths = values[auctions, bidders], prices[auctions]
    won, spend = (np.bincount(bidders, parts * own, size).astype(float) for own in worths)
    kept, revenue, funded = np.maximum(limits - won, 0), math.fsum(prices.tolist()), limits > 0
    with np.errstate(divide="ignore"):
        logs = np.log((multipliers * (won + kept))[funded] / limits[funded])
    gap = revenue + math.fsum(kept - limits) - math.fsum(limits[funded] * logs)
    # A bidder's value won is a sum of k products, which errs by about k roundoffs.
    terms = np.bincount(bidders, minlength=size) + size + 16
    sizes = 4 * revenue + (terms * limits).sum() + 4 * (limits[funded] * np.abs(logs)).sum()
    unspent = (limits - spend) * (multipliers < 1)
    flaws = np.max([spend - limits, unspent, spend - multipliers * won], axis=0)
    unsold = (revenue - spend.sum()) / (revenue or 1)
    flaw = max(float((flaws[funded] / limits[funded]).max(initial=0)), unsold)
    return Outcome(prices, spend, won, max(gap, 0.0) + 2 * ROUNDOFF * float(sizes), flaw)


def certificate(gap: float) -> Certificate:
    """A multiplier of 0 for a bidder with money has no finite gap."""
    finite = math.isfinite(gap)
    return Certificate(MEASURE, gap if finite else None, "numerical" if finite else "none")
