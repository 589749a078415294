"""Learn the distribution of prices, and shade a first-price bid against it.

Prices fall in bins, and the last bin is beyond every bid. A win or a loss that does not reveal its
price counts for all bins on one side of the bid, and Turnbull's (1976) iteration shares it out.
Each doubling of the value has a distribution of its own, which starts from that of all auctions.

The state is one matrix: the bins' upper ends, some numbers, a spare row, and four rows for each
distribution. Those are its running total, and counts of prices in, up to and above each bin.
"""

import math

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.jit import subroutine

_CLASSES = 9
_ENDS, _NUMBERS, _SPARE, _FIRST = range(4)
_TOTAL, _IN, _UP_TO, _ABOVE = range(4)
# Among the numbers: for each distribution its count and when it is next fitted, then a usual value.
_DUE, _USUAL = _CLASSES + 1, 2 * _CLASSES + 2
ROWS, BINS = _FIRST + 4 * (_CLASSES + 1), 512
_BORROWED = 30.0
"""How many auctions of its own a class needs to outweigh the distribution of all."""


def blank(budget: float, auctions: int, prices: Floats | None = None) -> Floats:
    """Return a state that knows nothing. Half of its bins end at past prices, if there are any."""
    even, state = (budget or 1.0) / auctions, np.zeros((ROWS, BINS))
    low, high, known = even / 1000, even * min(auctions, 10**6), np.empty(0)
    if prices is not None and (paid := prices[prices > 0]).size:
        low, high = paid.min() / 10, paid.max() * 10
        known = np.unique(np.quantile(paid, np.linspace(0, 1, BINS // 2), method="nearest"))
    ends = np.r_[0, known, np.geomspace(low, high, BINS - known.size - 2), 1e200]
    state[_ENDS], state[_FIRST::4] = np.sort(ends), np.arange(1, BINS + 1) / BINS
    return state


def is_sound(state: Floats) -> bool:
    """Whether a saved state has its bins and totals in order."""
    return bool((np.diff(state[[_ENDS, *range(_FIRST, ROWS, 4)]]) >= 0).all())


@subroutine
def _class(state: Floats, value: float) -> int:
    if state[_NUMBERS, _USUAL] == 0:
        state[_NUMBERS, _USUAL] = value
    doublings = math.log2(value / state[_NUMBERS, _USUAL]) + _CLASSES / 2
    return 1 + int(min(max(doublings, 0.0), _CLASSES - 0.5))


@subroutine
def shade(state: Floats, value: float, worth: float) -> float:
    """Return the bid with the largest expected surplus, for an auction worth this much money.

    Of what has never been seen to pay, it takes the highest price so far and no more.
    """
    own = _class(state, value)
    own = own if state[_NUMBERS, own] >= 10 else 0
    totals, ends, sure = state[_FIRST + 4 * own], state[_ENDS], 2.0
    if state[_NUMBERS, 0] >= 20:
        sure = 1 - 1 / (state[_NUMBERS, own] + 1)
    best, most = 0, 0.0
    for at in range(BINS - 1):
        surplus = (worth - ends[at]) * totals[at]
        if surplus > most:
            best, most = at, surplus
        if ends[at] >= worth or totals[at] >= sure:
            break
    return float(ends[best])


@subroutine
def refit(state: Floats, own: int, rounds: int) -> None:
    """Share out each bounded price in proportion to the chances as they stand."""
    rows, spare = state[_FIRST + 4 * own :], state[_SPARE]
    totals, pooled = rows[_TOTAL], state[_FIRST]
    for _ in range(rounds):
        share = 0.0
        for at in range(BINS - 1, -1, -1):
            share += rows[_UP_TO, at] / (totals[at] + 1e-12)
            spare[at] = share
        share = before = total = 0.0
        for at in range(BINS):
            prior = _BORROWED * (pooled[at] - pooled[at - 1] * (at > 0)) if own else 1 / BINS
            total += prior + rows[_IN, at] + (totals[at] - before) * (spare[at] + share)
            share += rows[_ABOVE, at] / (1 - totals[at] + 1e-12)
            before, totals[at] = totals[at], total
        for at in range(BINS):
            totals[at] /= total


def refit_all(state: Floats) -> None:
    """Take in the latest counts. With every price known, one round is exact."""
    for own in range(_CLASSES + 1):
        refit(state, own, 1)


@subroutine
def observe(state: Floats, value: float, amount: float, side: int, weight: float) -> None:
    """Record a price that was equal to an amount, at most that (`side` 1), or above it (2)."""
    if value == 0:
        return
    at = min(int(np.searchsorted(state[_ENDS], amount)), BINS - 1)
    at -= int(side == 2 and at > 0 and state[_ENDS, at] > amount)
    numbers = state[_NUMBERS]
    for own in (0, _class(state, value)):
        state[_FIRST + 4 * own + _IN + side, at] += weight
        numbers[own] += weight
        if numbers[own] > numbers[_DUE + own]:
            numbers[_DUE + own] = 1.03 * numbers[own]
            refit(state, own, 10)
