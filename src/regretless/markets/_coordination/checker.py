"""Replay one owner's bids in second-price auctions, and bound the surplus of any others."""

import math

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Floats, row_blocks

MEASURE = "surplus forgone against hindsight"


def replayed(values: Floats, outside: Floats, bids: Floats) -> tuple[Floats, Floats]:
    """Return each campaign's surplus and spend. A tie goes to the first campaign."""
    winners, rows = bids.argmax(axis=1), np.arange(len(bids))
    won = (bids[rows, winners] >= outside) & (bids[rows, winners] > 0)
    paid = np.partition(np.column_stack([bids, outside]), -2, axis=1)[:, -2] * won
    columns = values[rows, winners] * won - paid, paid
    surplus, spend = (
        np.array([math.fsum(own[winners == at].tolist()) for at in range(bids.shape[1])])
        for own in columns
    )
    return surplus, spend


def ceiling(values: Floats, outside: Floats, budgets: Floats, prices: Floats) -> float:
    """Bound the total surplus within the budgets, from any prices on them."""
    prices = np.where(np.isfinite(budgets), prices.clip(0), 0.0)
    charges = (1 + prices) * (1 - 8 * ROUNDOFF)
    blocks = row_blocks(*values.shape)
    gains = ((values[rows] - outside[rows, None] * charges).max(axis=1).clip(0) for rows in blocks)
    terms = [
        *(prices[prices > 0] * budgets[prices > 0]),
        *(math.fsum(own.tolist()) for own in gains),
    ]
    return math.fsum(terms) * (1 + 8 * ROUNDOFF)


def certificate(surplus: Floats, spend: Floats, budgets: Floats, best: float) -> Certificate:
    """Bids that overspend get no bound."""
    if (spend > budgets).any():
        return Certificate(MEASURE, None, "none")
    gap = best - math.fsum(surplus) + 8 * ROUNDOFF * math.fsum(np.abs(surplus) + spend)
    return Certificate(MEASURE, gap, "numerical", assumes="outsiders would have bid the same")
