"""The best placing of ads under logit clicks, by Dinkelbach's method over matchings."""

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.question import Method
from regretless._numerics.arrays import Floats
from regretless.markets._placement.checker import MEASURE

Placing = list[tuple[int, int]]
"""Pairs of an ad and its position."""


def clicks(odds: Floats, placed: Placing) -> Floats:
    """Return each ad's chance of the click."""
    found = np.zeros(len(odds))
    for ad, place in placed:
        found[ad] = odds[ad, place]
    return np.asarray(found / (1 + found.sum()))


def best_placing(bids: Floats, odds: Floats) -> Placing:
    """Take the heaviest matching at the welfare so far, until the welfare stops rising."""
    from scipy.optimize import linear_sum_assignment

    best, welfare = Placing(), 0.0
    while True:
        checkpoint()
        weights = (odds * (bids - welfare)[:, None]).clip(0)
        pairs = zip(*linear_sum_assignment(weights, maximize=True), strict=True)
        placed = [(int(ad), int(place)) for ad, place in pairs if weights[ad, place] > 0]
        if not (reached := float(bids @ clicks(odds, placed))) > welfare:
            return best
        best, welfare = placed, reached


def position_prices(bids: Floats, odds: Floats, placed: Placing) -> Floats:
    """Return the least prices at which every ad is content with its position, or with none."""
    weights = odds * (bids - bids @ clicks(odds, placed))[:, None]
    prices, gains = np.zeros(odds.shape[1]), np.zeros(len(bids))
    for _ in range(len(prices) + 1):
        for ad, place in placed:
            gains[ad] = weights[ad, place] - prices[place]
        prices = (weights - gains[:, None]).max(axis=0).clip(0)
    return prices


def greedy(bids: Floats, rates: Floats) -> Placing:
    """Fill the positions by bid times rate, the largest first."""
    scores, placed = rates * bids[:, None], Placing()
    while scores.max() > 0:
        ad, place = divmod(int(scores.argmax()), scores.shape[1])
        scores[ad], scores[:, place] = 0, 0
        placed.append((ad, place))
    return placed


MATCHING = Method(
    name="logit_matching",
    question="place_ads",
    source="Balseiro et al. 2025",
    accepts="bids, and each ad's click rate alone in each position",
    certifies=MEASURE,
    run=best_placing,
)
