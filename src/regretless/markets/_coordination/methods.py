"""Pace campaigns on their own, and as a team that sends one bid (after Chen et al. 2023)."""

import math

import numpy as np

from regretless._core.question import Method
from regretless._numerics.arrays import Floats, Matrix, row_blocks
from regretless._numerics.jit import kernel
from regretless.markets._bidding.methods.steps import less
from regretless.markets._coordination.checker import MEASURE


@kernel(small=2000)
def _play(
    work: int,
    values: Matrix[Floats],
    outside: Floats,
    state: Matrix[Floats],
    alone: Matrix[Floats],
    together: Matrix[Floats],
) -> None:
    """The state has each campaign's budget per auction and step, and in each scheme its multiplier
    and money left.
    """
    rates, steps, own, own_left, joint, joint_left = (
        state[0],
        state[1],
        state[2],
        state[3],
        state[4],
        state[5],
    )
    for t in range(len(values)):
        leader, top, second = 0, 0.0, 0.0
        for i in range(rates.size):
            alone[t, i] = bid = min(values[t, i] / (1 + own[i]), own_left[i])
            leader, top, second = (
                i if bid > top else leader,
                max(top, bid),
                max(second, min(top, bid)),
            )
        bid = min(values[t, leader] / (1 + joint[leader]), joint_left[leader]) if top > 0 else 0.0
        together[t, leader] = bid
        imagined = max(second, outside[t]) if top >= outside[t] else 0.0
        paid = outside[t] if bid >= outside[t] else 0.0
        own_left[leader] = less(own_left[leader], imagined)
        joint_left[leader] = less(joint_left[leader], paid)
        for i in range(rates.size):
            own[i] = max(own[i] + steps[i] * (imagined * (i == leader) - rates[i]), 0.0)
            joint[i] = min(
                max(joint[i] + steps[i] * (paid * (i == leader) - rates[i]), 0.0), own[i]
            )


def both_schemes(
    values: Floats, outside: Floats, budgets: Floats, alone: Floats, together: Floats
) -> None:
    """Write the bids of independent campaigns, and of coordinated ones."""
    budgets = np.minimum(budgets, 2 * values.sum(axis=0))
    rates, zeros = budgets / len(values), np.zeros(len(budgets))
    # A step of 1 / sqrt(auctions), with each campaign's money counted in its budget per auction.
    steps = np.divide(1 / math.sqrt(len(values)), rates, out=zeros.copy(), where=rates > 0)
    state = np.array([rates, steps, zeros, budgets, zeros, budgets])
    for rows in row_blocks(len(values), len(budgets), 1 << 20):
        _play(values[rows], outside[rows], state, alone[rows], together[rows])


def budget_prices(values: Floats, outside: Floats, budgets: Floats) -> Floats:
    """Lower the checker's bound by setting each price in turn to its best, given the others."""
    prices, gains = np.zeros(len(budgets)), np.array(values.T - outside, order="C")
    paid = np.flatnonzero(outside > 0)
    for _ in range(8):
        before = prices.copy()
        later = np.maximum.accumulate(gains[::-1], axis=0)[::-1]
        earlier = np.zeros(len(outside))
        for i, budget in enumerate(budgets):
            rivals = np.maximum(earlier, later[i + 1]) if i + 1 < len(budgets) else earlier
            limits = (values[paid, i] - rivals[paid]) / outside[paid] - 1
            order = np.flatnonzero(limits > 0)
            order = order[np.argsort(-limits[order])]
            beyond = outside[paid][order].cumsum() > budget
            prices[i] = limits[order][beyond].max(initial=0.0)
            gains[i] = values[:, i] - (1 + prices[i]) * outside
            earlier = np.maximum(earlier, gains[i])
        if np.allclose(prices, before, rtol=1e-3):
            break
    return prices


COORDINATED = Method(
    name="coordinated_pacing",
    question="coordinate_bids",
    source="Chen et al. 2023",
    accepts="one owner's campaigns in second-price auctions",
    certifies=MEASURE,
    run=both_schemes,
)
