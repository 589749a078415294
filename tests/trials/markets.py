"""Bids, clearings and win rates, against every choice of auctions and exact sums."""

import math

import numpy as np
from flint import fmpq

from regretless import markets
from regretless.markets._bidding import checker
from regretless.markets._channels import checker as channels
from regretless.markets._channels.methods import best_split
from regretless.markets._channels.model import Curve
from regretless.markets._claims.checker import bracket_bounds
from regretless.markets._goods.checker import clearing_gap

from . import Case
from ._awkward import numbers
from ._exact import ball, below, maximize
from ._pool import arguments, pooled, shaker
from ._regret import rational, rationals, worst


def bids(rng):
    length, episodes = int(rng.integers(1, 6)), int(rng.integers(1, 3))
    prices, values = (np.abs(numbers(rng, (episodes, length), 58)) for _ in range(2))
    won = rng.random(prices.shape) < rng.random()
    budget = max(map(math.fsum, prices * won)) * rng.choice([1, 1 + 3e-16, 2])
    log, best = markets.AuctionLog(prices.ravel(), values.ravel()), fmpq()
    for costs, gains in zip(rationals(prices), rationals(values), strict=True):
        choices = [(fmpq(), fmpq())]
        for cost, gain in zip(costs, gains, strict=True):
            choices += [(spent + cost, got + gain) for spent, got in choices]
        best += max(got for spent, got in choices if spent <= rational(budget))
    top = checker.hindsight_bound(log, budget, length)
    bound = checker.judge(log, (prices * won).ravel(), budget, length, False, top).certificate.bound
    truth = best - sum(rationals(values[won | (prices == 0)]))
    return Case(None, 0) if bound is None else worst([(bound, truth), (top, best)])


def shadings(rng):
    """The best share wins the auctions that are cheapest for their value, or stops among them."""
    prices, values = (np.abs(numbers(rng, (4,), 28)) for _ in range(2))
    budget, best = float(prices.sum() * rng.choice([0.3, 1, 2])), fmpq()
    pairs = [pair for pair in zip(rationals(prices), rationals(values), strict=True) if pair[1]]
    for share in (price / value for price, value in pairs):
        totals = [fmpq()]
        for price, value in pairs:
            totals += [total + value for total in totals if price <= share * value]
        best = max(best, *(total for total in totals if share * total <= rational(budget)))
    return worst([(checker.shading_bound(markets.AuctionLog(prices, values), budget, 4), best)])


def splits(rng):
    """With two channels and a budget, a best split has one of them at a corner of its curve."""
    spends = np.c_[np.zeros(2), rng.uniform(0.1, 1, (2, 3)).cumsum(axis=1)] * 10.0 ** rng.integers(
        -9, 9
    )
    values, budget = np.abs(numbers(rng, (2, 4), 28)), float(spends.max() * 2 * rng.random())
    xs, ys, money = rationals(spends), rationals(values), rational(budget)

    def worth(own, spend):
        at = max(k for k in range(3) if xs[own, k] <= spend)
        slope = (ys[own, at + 1] - ys[own, at]) / (xs[own, at + 1] - xs[own, at])
        return ys[own, at] + slope * (spend - xs[own, at])

    best = max(
        worth(own, x) + worth(1 - own, min(other, money - x))
        for own in (0, 1)
        for x in xs[own]
        for other in xs[1 - own]
        if x <= money
    )
    problem = channels.Problem("ab", list(map(Curve, spends, values)), budget, 0.0)
    spend, witness = best_split(problem)
    spend = spend * rng.choice([1, 1 - 1e-15, 0.5])
    bound = channels.certificate(problem, spend, witness, 1e-9).bound
    return worst([(bound, best - sum(map(worth, (0, 1), rationals(spend))))])


def _worth(values, caps, bundles):
    total = ball(0)
    for value, cap, bundle in zip(values, caps, rationals(bundles), strict=True):
        own = ball(min(rationals(value.slopes) @ bundle + rationals(value.intercepts)))
        for weight, amount in zip(rationals(value.weights), bundle, strict=True):
            own += weight * ball(amount) ** ball(rational(value.exponent)) if amount else 0
        total += own.min(ball(rational(cap)))
    return total


def _best_of_pieces(values, caps, supply):
    """The variables are each buyer's worth and bundle."""
    units = rationals(np.eye(len(values) * (1 + supply.size))).reshape(
        len(values), 1 + supply.size, -1
    )
    rows = list(zip(units[:, 1:].sum(axis=0), rationals(supply), strict=True))
    for value, cap, own in zip(values, rationals(caps), units, strict=True):
        pieces = own[0] - rationals(value.slopes) @ own[1:]
        rows += [(own[0], cap), *zip(pieces, rationals(value.intercepts), strict=True)]
    return ball(maximize(units[:, 0].sum(axis=0), rows)[0])


@pooled
def _market(rng):
    """With curved values, the solver's own bundles, cut to fit, stand in for the best."""
    buyers, goods, curved = *rng.integers(1, 4, 2), rng.random() < 0.3

    def sizes(*shape):
        return np.abs(numbers(rng, shape, 20))

    values = [
        markets.ConcaveValue(
            sizes(2, goods), sizes(2) * [0, 1], sizes(goods) * curved, rng.random()
        )
        for _ in range(buyers)
    ]
    wealth, supply = dict(zip("abc", sizes(buyers), strict=False)), sizes(goods)
    values = dict(zip(wealth, values, strict=True))
    given = arguments(clearing_gap, lambda: markets.clear_goods(values, supply, wealth=wealth))
    fitting = given[3][0] * (1 - 1e-13)
    return given, _worth(*given[:2], fitting) if curved else _best_of_pieces(*given[:3])


def clearings(rng):
    (values, caps, supply, (bundles, prices, shares)), best = _market(rng)
    bundles, shaken = np.minimum(bundles, shaker(rng)(bundles)), shaker(rng)
    proposal = bundles, shaken(prices), list(map(shaken, shares))
    if (bound := clearing_gap(values, caps, supply, proposal)[1].bound) is None:
        return Case(None, 0)
    return worst([(bound, below(best - _worth(values, caps, bundles)))])


def win_rates(rng):
    """At the lower end, so many wins must have a chance of at most half the risk."""
    games, risk = int(rng.integers(1, 60)), 10.0 ** -rng.uniform(0.1, 14)
    wins = int(rng.integers(1, games + 1))
    low, high = bracket_bounds(wins, games - wins, games, risk)
    rate = max(rational(low), 1 - rational(high))
    ways = (
        math.comb(games, k) * rate**k * (1 - rate) ** (games - k) for k in range(wins, games + 1)
    )
    return worst([(risk / 2, sum(ways))])


TRIALS = [bids, shadings, splits, clearings, win_rates]
