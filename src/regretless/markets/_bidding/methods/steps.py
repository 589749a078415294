"""Each rule's bid, for the live bidder and the compiled replay alike, and the value table."""

import math
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats, Matrix
from regretless._numerics.jit import Native, interpreted_as, kernel, subroutine
from regretless.markets._bidding.methods.shading import observe, shade

CONSTANT, LINEAR, DUAL, TRACE, FLUID, TABLE, SHADE = range(7)
SECOND_PRICE, REVEALED, ONLY_WINS, HIDDEN = range(4)
"""The kinds of auction. The last three are first-price, and differ in which prices are told."""
_LOG_LIMIT = 300.0
_FASTEST_PACE = 4.0
_STEP = 0.5
_WORK_PER_AUCTION = 200


class Model(NamedTuple):
    """A rule with what it has learnt.

    rule      numbers                                      curve
    CONSTANT  bid
    LINEAR    multiplier
    DUAL      log multiplier, squared errors (0 if new)
    TRACE     multiplier, step                             planned spend at even times
    FLUID                                                  spend per auction; its multiplier
    TABLE     mean value, tick, 0.5 if prices are rounded  chance of each price
    SHADE     as for DUAL                                  the state of `shading`
    """

    rule: int
    numbers: Floats
    curve: Matrix[Floats]
    table: Matrix[Floats]


@subroutine
def less(money: float, paid: float) -> float:
    """Subtract, rounding down, so that the books never show money that is not there."""
    rest = money - paid
    if money - rest < paid:  # This difference is exact, as paid <= money.
        rest = float(np.nextafter(rest, 0.0))
    return max(rest, 0.0)


@subroutine
def offer(
    model: Model, value: float, budget: float, remaining: float, auctions: int, seen: int
) -> float:
    """Return the bid, before it is cut to what can be paid."""
    rule, numbers, curve, table = model
    if rule == CONSTANT:
        return float(numbers[0])
    if value == 0 or remaining == 0:
        return 0.0
    left = max(auctions - seen, 1)
    if rule == TABLE:
        row, tick = table[left - 1], numbers[1]
        ticks = min(int(remaining / tick), len(row) - 1)
        kept = np.searchsorted(row[: ticks + 1], row[ticks] - value)
        return float((ticks - kept + numbers[2]) * tick) if kept else remaining
    multiplier = numbers[0]
    if rule in (DUAL, SHADE):
        if numbers[1] == 0:  # With nothing to go by, first bid an even share of the budget.
            numbers[0], numbers[1] = math.log(value * left / remaining), 1.0
        multiplier = math.exp(numbers[0])
        if rule == SHADE:
            return shade(curve, value, value / multiplier)
    elif rule == FLUID:
        point = np.searchsorted(curve[0], remaining / left, side="right")
        multiplier = curve[1, point] if point < curve.shape[1] else 0.0
    elif rule == TRACE:
        place = min(seen / auctions, 1.0) * (curve.shape[1] - 1)
        knot = min(int(place), curve.shape[1] - 2)
        planned = curve[0, knot] + (place - knot) * (curve[0, knot + 1] - curve[0, knot])
        multiplier += numbers[1] * (budget - remaining - planned)
    return float(value / multiplier) if multiplier > 0 else remaining


@subroutine
def pace(budget: float, remaining: float, auctions: int, seen: int) -> float:
    """Return what an auction should cost. The cap keeps a last rush from swamping the rest."""
    return min(remaining / max(auctions - seen, 1), _FASTEST_PACE * budget / auctions)


@subroutine
def learn(model: Model, paid: float, target: float, even: float) -> None:
    """Take an AdaGrad step on the log of the multiplier, which needs no unit of money or value."""
    numbers = model.numbers
    if model.rule in (DUAL, SHADE) and numbers[1] > 0 and even > 0:
        error = (paid - target) / even
        numbers[1] += error * error
        moved = numbers[0] + _STEP * error / math.sqrt(numbers[1])
        numbers[0] = min(max(moved, -_LOG_LIMIT), _LOG_LIMIT)


@subroutine
def tell(model: Model, value: float, bid: float, won: bool, price: float) -> None:
    """Learn from a price, or if that is NaN from which side of the bid it was on."""
    if model.rule == SHADE:
        known = price == price
        observe(model.curve, value, price if known else bid, 0 if known else 2 - won, 1.0)


OFFER, TELL = Native(offer, brief=True), Native(tell)
"""Shading is too slow in plain Python for a live bidder."""


@kernel()
def study(work: int, model: Model, prices: Floats, values: Floats, counts: Floats) -> None:
    """Learn the distribution of past prices."""
    for row in range(len(prices)):
        observe(model.curve, values[row], prices[row], 0, counts[row])


@kernel()
def shade_all(work: int, model: Model, values: Floats, multiplier: float, bids: Floats) -> None:
    """Write the bids at a fixed multiplier."""
    for row, value in enumerate(values):
        bids[row] = shade(model.curve, value, value / multiplier) if value else 0.0


@kernel()
def play(
    work: int,
    model: Model,
    log: tuple[Floats, Floats, Floats],
    terms: tuple[float, int, float, int],
    done: int,
    remaining: float,
) -> tuple[int, float]:
    """Write the bids for rows from `done` on. The first row opens an episode."""
    prices, values, bids = log
    budget, auctions, max_bid, kind = terms
    stop = min(len(prices), done + work // _WORK_PER_AUCTION)
    for row in range(done, stop):
        seen = row % auctions
        if seen == 0:
            remaining = budget
        wanted = offer(model, values[row], budget, remaining, auctions, seen)
        bids[row] = min(wanted, remaining, max_bid)
        won = bool(bids[row] >= prices[row])
        paid = (prices[row] if kind == SECOND_PRICE else bids[row]) if won else 0.0
        told = kind == REVEALED or (won and kind == ONLY_WINS)
        tell(model, values[row], bids[row], won, prices[row] if told else np.nan)
        target = pace(budget, remaining, auctions, seen)
        # A bid that was cut short is no reason to bid more.
        learn(model, paid, target if bids[row] == wanted else min(target, paid), budget / auctions)
        remaining = less(remaining, paid)
    return stop, remaining


MOST_CELLS = 10_000_000
_BLOCK = 256


def value_table(chances: Floats, value: float, auctions: int, budget: int) -> Floats:
    """Return V[t, b], the value expected from t < `auctions` more auctions with b to spend.

    Each is worth `value`, and costs d with chance `chances[d]` (Cai et al. 2017, algorithm 1).
    """
    table, done = np.zeros((auctions, budget + 1)), 1
    while done < auctions:
        done = _fill(table, chances, value, done)
    return table


def _step_in_numpy(before: Floats, after: Floats, chances: Floats, value: float) -> None:
    after[:] = before
    for price in range(min(len(chances), len(before))):
        gains = value + before[: len(before) - price] - before[price:]
        if gains.max() <= 0:
            break
        after[price:] += chances[price] * np.maximum(gains, 0.0)


@interpreted_as(_step_in_numpy)
def _step(before: Floats, after: Floats, chances: Floats, value: float) -> None:
    """V rises with the budget, so once a price is too high for a block, all higher ones are."""
    for budget in range(len(before)):
        after[budget] = before[budget]
    for start in range(0, len(before), _BLOCK):
        stop = min(start + _BLOCK, len(before))
        for price in range(min(len(chances), stop)):
            first, chance, worthwhile = max(start, price), chances[price], False
            kept, spent = before[first:stop], before[first - price : stop - price]
            out = after[first:stop]
            for i in range(len(out)):
                gain = value + spent[i] - kept[i]
                worthwhile |= gain > 0
                out[i] += chance * (gain if gain > 0 else 0.0)
            if not worthwhile:
                break


@kernel(small=500_000)
def _fill(work: int, table: Matrix[Floats], chances: Floats, value: float, done: int) -> int:
    stop = min(len(table), done + 1 + work // (table.shape[1] * len(chances)))
    for t in range(done, stop):
        _step(table[t - 1], table[t], chances, value)
    return stop
