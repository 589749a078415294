"""The bidders: what each takes from past auctions, and its run through a log.

A multiplier is the value asked of a unit of money.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.errors import InputError
from regretless._core.question import Method, choose, spelled
from regretless._io.options import flag
from regretless._numerics.arrays import Floats, row_blocks
from regretless.markets._bidding.checker import MEASURE
from regretless.markets._bidding.methods import shading, steps
from regretless.markets._bidding.methods.steps import MOST_CELLS, Model, value_table
from regretless.markets._bidding.model import AuctionLog

_MOST_KNOTS = 4096
_MOST_WHOLE_PRICE = 1000
_TICKS = 300
_SMOOTHING_SHARE = 0.01


def model(
    rule: int, numbers: ArrayLike, curve: ArrayLike, budget: float = 0, auctions: int = 0
) -> Model:
    """Assemble a model, with its value table if it has one."""
    filled, points = np.zeros(3), np.array(curve, dtype=float, ndmin=2, order="C")
    filled[: np.size(numbers)] = numbers
    table = np.zeros((0, 0))
    if rule == steps.TABLE:
        table = value_table(points[0], float(filled[0]), auctions, int(budget / filled[1]))
    return Model(rule, filled, points, table)


def table_fits(budget: float, auctions: int, tick: float) -> bool:
    """Whether the value table is within its limit."""
    return auctions * (budget / tick + 1) <= MOST_CELLS


def constant(history: AuctionLog, budget: float, auctions: int) -> Model:
    """Bid the price at which the budget would have run out, cheapest first."""
    order = np.argsort(history.prices)
    rates = (history.prices * _shares(history))[order].cumsum()
    point = np.searchsorted(rates, budget / auctions, side="right")
    return model(steps.CONSTANT, history.prices[order[point]] if point < len(order) else budget, [])


def linear(history: AuctionLog, budget: float, auctions: int) -> Model:
    """Hold the multiplier that would have been best in the past."""
    return model(steps.LINEAR, _multiplier(history, budget / auctions), [])


def dual_pacing(history: AuctionLog | None, budget: float, auctions: int) -> Model:
    """Start from the multiplier that was best in the past, if there is one."""
    start = 0.0 if history is None else _multiplier(history, budget / auctions)
    return model(steps.DUAL, [math.log(start), 1.0] if start else [], [])


def fluid_program(history: AuctionLog, budget: float, auctions: int) -> Model:
    """Take V(t, b) to be t F(b / t), where F is the past's knapsack value per auction."""
    curve = _demand(history)
    if curve.shape[1] > _MOST_KNOTS:
        curve = curve[:, np.unique(np.geomspace(1, curve.shape[1], _MOST_KNOTS).astype(int)) - 1]
    return model(steps.FLUID, [], curve)


def dynamic_program(history: AuctionLog, budget: float, auctions: int) -> Model:
    """Tabulate V from the past's prices and mean value, or approximate it if it is too large."""
    prices, shares = history.prices, _shares(history)
    is_whole = prices.max() <= _MOST_WHOLE_PRICE and not (prices % 1).any()
    tick = 1.0 if is_whole else prices.max() / _TICKS
    too_coarse = not is_whole and prices @ shares < 10 * tick
    if too_coarse or not table_fits(budget, auctions, tick):
        return fluid_program(history, budget, auctions)
    counts = np.bincount(np.rint(prices / tick).astype(int), history.counts).astype(float)
    # The paper adds one to each count, which would drown a short history.
    counts += min(1.0, _SMOOTHING_SHARE * counts.mean())
    numbers = [float(history.values @ shares), float(tick), 0.0 if is_whole else 0.5]
    return model(steps.TABLE, numbers, counts / counts.sum(), budget, auctions)


def trace_pacing(history: AuctionLog, budget: float, auctions: int) -> Model:
    """Plan to spend when the trace would have, and move the multiplier to follow that plan."""
    if len(history) >= 2 * auctions:
        history = AuctionLog(history.prices[-auctions:], history.values[-auctions:])
    prices, values, count = history.prices, history.values, len(history)
    start = _multiplier(history, budget / auctions)
    ratios = np.divide(values, prices, out=np.zeros(count), where=prices > 0)
    spend, tied = prices * (ratios > start), prices * (ratios == start)
    if start:
        spend += tied * max(budget * count / auctions - spend.sum(), 0) / tied.sum()
    if not spend.any():
        return model(steps.TRACE, [start], [0, budget])
    knots = np.linspace(0, count, min(count, _MOST_KNOTS) + 1)
    plan = np.interp(knots, np.arange(count + 1), np.append(0, spend.cumsum()))
    typical_price = prices @ spend / spend.sum()
    step = (start or values.sum() / prices.sum()) / math.sqrt(typical_price * (budget or 1))
    return model(steps.TRACE, [start, step], plan * (budget / plan[-1]))


def learnt_shading(history: AuctionLog | None, budget: float, auctions: int) -> Model:
    """Learn the past's prices, and start from the multiplier that would have spent the budget."""
    found = model(
        steps.SHADE, [], shading.blank(budget, auctions, history.prices if history else None)
    )
    if history is None or not history.values.any():
        return found
    # The fit follows the rows as they come, and a histogram's are in order of price.
    order = np.random.default_rng(0).permutation(len(history))
    shares, counts = (
        _shares(history),
        np.ones(len(history)) if history.counts is None else history.counts,
    )
    for rows in row_blocks(len(order), 1):
        steps.study(found, *(own[order[rows]] for own in (history.prices, history.values, counts)))
    shading.refit_all(found.curve)
    prices, values, shares = (
        own[order[:_MOST_KNOTS]] for own in (history.prices, history.values, shares)
    )
    bids, typical = (
        np.empty(len(prices)),
        math.log(history.values.max() / (history.prices.max() or 1)),
    )
    low, high = typical - 5, typical + 25
    for _ in range(16):
        steps.shade_all(found, values, math.exp(middle := (low + high) / 2), bids)
        spends = shares @ (bids * (bids >= prices)) > shares.sum() * budget / auctions
        low, high = (middle, high) if spends else (low, middle)
    found.numbers[:2] = high, 1.0 + min(counts.sum(), auctions) ** 0.5
    return found


def fixed_shading(history: AuctionLog, budget: float, auctions: int) -> Model:
    """Hold the share of value that would have spent the budget in the past."""
    worth = history.values > 0
    ratios = history.prices[worth] / history.values[worth]
    order = np.argsort(ratios)
    won = (history.values * _shares(history))[worth][order].cumsum()
    share = np.max(ratios[order][ratios[order] * won <= budget / auctions], initial=0.0)
    return model(steps.LINEAR, (1 - 1e-12) / share if share else 1e200, [])


def _shares(history: AuctionLog) -> Floats:
    counts = np.ones(len(history)) if history.counts is None else history.counts
    return np.asarray(counts / counts.sum())


def _demand(history: AuctionLog) -> Floats:
    """Return the spend per auction and the multiplier, as ever worse auctions are bought."""
    paid = history.prices > 0
    ratios = history.values[paid] / history.prices[paid]
    order = np.argsort(-ratios)
    return np.array([(history.prices * _shares(history))[paid][order].cumsum(), ratios[order]])


def _multiplier(history: AuctionLog, rate: float) -> float:
    rates, ratios = _demand(history)
    point = np.searchsorted(rates, rate, side="right")
    return float(ratios[point]) if point < len(rates) else 0.0


BidderRow = Method[Callable[[AuctionLog, float, int], Model]]
"""Its `run` fits a model to the history, the budget and the number of auctions."""


def _row(
    name: str,
    fit: Callable[[AuctionLog, float, int], Model],
    source: str,
    accepts: str = "second-price auctions, with a history",
    follows: Literal["text", "after"] = "after",
) -> BidderRow:
    return Method(
        name=name,
        question="replay_bids",
        source=source,
        follows=follows,
        accepts=accepts,
        certifies=MEASURE,
        run=fit,
    )


DUAL, FLUID, TRACE = "dual_pacing", "fluid_program", "trace_pacing"
METHODS = (
    _row(DUAL, dual_pacing, "Balseiro and Gur 2019", "first- or second-price auctions"),
    _row("dynamic_program", dynamic_program, "Cai et al. 2017", follows="text"),
    _row(FLUID, fluid_program, "Gallego and van Ryzin 1994"),
    _row(
        TRACE,
        trace_pacing,
        "Balseiro et al. 2023",
        "second-price auctions, with a past run in order",
    ),
    _row("linear_bid", linear, "Perlich et al. 2012"),
    _row("constant_bid", constant, "Zhang et al. 2014"),
)
SHADING = "learnt_shading"
FIRST_PRICE = (
    _row(SHADING, learnt_shading, "Turnbull 1976; Balseiro and Gur 2019", "first-price auctions"),
    METHODS[0],
    _row(
        "fixed_shading",
        fixed_shading,
        "Conitzer et al. 2022",
        "first-price auctions, with a history",
    ),
)
REVEALS = ("all", "wins", "none")


def rule_named(method: str, has_history: bool, first_price: bool) -> BidderRow:
    """Find a bidder, or choose one for "auto"."""
    own, others = (FIRST_PRICE, METHODS) if first_price else (METHODS, FIRST_PRICE)
    if spelled(method) in {row.name for row in others} - {DUAL}:
        kind = "second" if first_price else "first"
        raise InputError(f'"{method}" is for {kind}-price auctions. Pass {flag("auction", kind)}.')
    usual = SHADING if first_price else FLUID if has_history else DUAL
    return next(choose(own, usual if method == "auto" else method))


def from_nothing(rule: BidderRow, budget: float, auctions: int) -> Model | None:
    """Return the model of a bidder that needs no history."""
    fit = {DUAL: dual_pacing, SHADING: learnt_shading}.get(rule.name)
    return fit(None, budget, auctions) if fit else None


_INTERPRETED_ROWS = 10_000


class Replay:
    """One bidder's run, shown nothing of the rows to come. `model` is the one that bid last."""

    def __init__(
        self, log: AuctionLog, budget: float, length: int, max_bid: float, kind: int
    ) -> None:
        self.kind = kind
        self.log, self.budget, self.length, self.max_bid = log, budget, length, max_bid
        self.bids, self.model = np.zeros(len(log)), dual_pacing(None, budget, length)

    def play(self, rule: BidderRow, history: AuctionLog | None) -> "Replay":
        """Make every bid. Without a history, dual pacing bids until earlier rows provide one."""
        count, terms, cold = len(self.log), (self.budget, self.length), self.model
        if ready := from_nothing(rule, *terms) if history is None else rule.run(history, *terms):
            self._bid(ready, 0, count, *terms)
        elif count > self.length:
            self._bid(cold, 0, known := self.length, *terms)
            while known < count:
                self._bid(rule.run(self._earlier(known), *terms), known, 2 * known, *terms)
                known *= 2
        else:
            known = warm_up(count)
            rest = self._bid(cold, 0, known, *terms), self.length - known
            if known < count:
                self._bid(rule.run(self._earlier(known), *rest), known, count, *rest)
        return self

    def _earlier(self, rows: int) -> AuctionLog:
        return AuctionLog(self.log.prices[:rows], self.log.values[:rows])

    def _bid(self, model: Model, start: int, stop: int, budget: float, length: int) -> float:
        rows = self.log.prices[start:stop], self.log.values[start:stop], self.bids[start:stop]
        brief = len(self.log) <= _INTERPRETED_ROWS and model.rule != steps.SHADE
        play, terms = (
            steps.play.in_python if brief else steps.play,
            (budget, length, self.max_bid, self.kind),
        )
        self.model, done, remaining = model, 0, budget
        while done < len(rows[0]):
            done, remaining = play(model, rows, terms, done, remaining)
        return float(remaining)


def warm_up(auctions: int) -> int:
    """Return how many rows of a single run serve as its history."""
    return max(1, auctions // 10)
