"""The most score for a mean cost, when each row mixes its options: one price settles it.

Tables have a row for each request or group, and a column for each option.
"""

from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices

_TIE = 1e-11


class Price(NamedTuple):
    """Take the largest `score - rate * cost`. On a tie take the dearest with the chance `part`."""

    rate: float
    part: float
    tie: float = _TIE
    """Options tie if they differ by no more than this share of a row's range and cost."""

    def ends(self, score: Floats, cost: Floats) -> tuple[Indices, Indices]:
        """Return each row's cheapest and dearest best option."""
        net = score - self.rate * cost
        best = np.arange(len(net)), net.argmax(axis=1)
        paid = self.rate * cost[best]
        slack = self.tie * (np.ptp(score, axis=1) + paid) + _TIE * np.abs(score[best])
        tied = net >= (net[best] - slack)[:, None]
        return np.where(tied, cost, np.inf).argmin(axis=1), np.where(tied, cost, -1).argmax(axis=1)

    def mixtures(self, score: Floats, cost: Floats) -> Floats:
        """Return each row's chance of each option."""
        chances, rows, (cheap, dear) = (
            np.zeros(cost.shape),
            np.arange(len(cost)),
            self.ends(score, cost),
        )
        chances[rows, dear] = self.part
        chances[rows, cheap] = np.where(cheap == dear, 1.0, 1 - self.part)
        return chances


class Upgrades:
    """Every step up each row's concave hull, in order of gain for the cost."""

    def __init__(self, masses: Floats, score: Floats, cost: Floats) -> None:
        self._table = masses, score, cost
        rows = np.arange(len(masses))
        held = np.where(cost == cost.min(axis=1, keepdims=True), score, -np.inf).argmax(axis=1)
        self.least = float(masses @ cost[rows, held])
        rates, extras = [], []
        while rows.size:
            checkpoint()
            gain, extra = (own[rows] - own[rows, held, None] for own in (score, cost))
            slopes = np.divide(gain, extra, out=np.zeros(gain.shape), where=extra > 0)
            best = np.arange(len(rows)), slopes.argmax(axis=1)
            useful = slopes[best] > 0
            rows, held = rows[useful], best[1][useful]
            rates.append(slopes[best][useful])
            extras.append(masses[rows] * extra[best][useful])
        order = np.argsort(-np.concatenate(rates))
        self._rates = np.append(np.concatenate(rates)[order], 0.0)
        self._spent = self.least + np.concatenate(extras)[order].cumsum()

    def price(self, budget: float, tie: float = _TIE) -> Price:
        """Return the price that spends the budget, or as much of it as is useful."""
        masses, score, cost = self._table
        if not (rate := float(self._rates[self._spent.searchsorted(budget, side="right")])):
            return Price(0.0, 0.0, tie)
        rows = np.arange(len(masses))
        low, high = (masses @ cost[rows, own] for own in Price(rate, 0.0, tie).ends(score, cost))
        part = np.clip((budget - low) / (high - low), 0, 1) if high > low else 0.0
        return Price(rate, float(part), tie)


def best_split(masses: Floats, score: Floats, cost: Floats, budget: float) -> tuple[Floats, float]:
    """Return each row's mixture of options, and the price of a unit of cost."""
    price = Upgrades(masses, score, cost).price(budget)
    return price.mixtures(score, cost), price.rate
