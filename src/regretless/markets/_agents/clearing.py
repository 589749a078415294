"""Find prices at which a market in divisible goods clears."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.result import Result, Row
from regretless._numerics import highs
from regretless._numerics.arrays import Floats, frozen
from regretless.markets._agents.checker import Proposal, clearing_gap
from regretless.markets._agents.ledger import endowments, named
from regretless.markets._agents.values import ConcaveValue, finite

TOL = 1e-6
_ROUNDS = 60


@dataclass(frozen=True, eq=False)
class GoodsClearing:
    """One trade in goods.

    Attributes
    ----------
    agents, bundles, payments
        Who bought, with a row of quantities and a payment each.
    prices, unsold
        For each good, its price and what nobody wanted even for nothing.
    value
        The sum of the buyers' values, each capped by the buyer's wealth.
    gap
        The duality gap: no other allocation adds more than this to `value`, and the buyers
        together would gain no more by choosing other bundles at these prices.
    """

    agents: tuple[str, ...]
    bundles: Floats
    payments: Floats
    prices: Floats
    unsold: Floats
    value: float
    gap: float

    def to_dict(self) -> dict[str, Any]:
        """Return the trade as JSON-ready data."""
        arrays = {k: v.tolist() for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return {**vars(self), **arrays, "agents": list(self.agents)}

    def _rows(self) -> Iterator[Row]:
        yield "agent", *(f"good {good}" for good in range(len(self.prices))), "payment"
        for name, bundle, paid in zip(self.agents, self.bundles, self.payments, strict=True):
            yield name, *bundle.tolist(), float(paid)


def price_bisection(
    values: Sequence[ConcaveValue], caps: Floats, supply: Floats
) -> Iterator[Proposal]:
    """Clear each good alone. That is right for powers, if no buyer's wealth binds."""
    if any(value.slopes.any() for value in values):
        return
    exponents = np.array([[value.exponent] for value in values])
    margins = exponents * np.array([value.weights for value in values]) * (caps > 0)[:, None]
    with np.errstate(all="ignore"):
        # Positive floats are ordered as their bit patterns are, so 63 halvings find the last digit.
        low, high = np.zeros(len(supply), np.int64), np.full(len(supply), 1e300).view(np.int64)
        while (high - low > 1).any():
            middle = low + (high - low + 1) // 2
            short = ((margins / middle.view(float)) ** (1 / (1 - exponents))).sum(axis=0) > supply
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        prices = high.view(float) * margins.any(axis=0)
        bundles = np.nan_to_num((margins / prices) ** (1 / (1 - exponents)))
    shares = [(v.intercepts == 0) / (v.intercepts == 0).sum() for v in values]
    yield bundles, prices, [share * (cap > 0) for share, cap in zip(shares, caps, strict=True)]


class _Program:
    """Maximise capped value, with tangents for powers, in units that make every number near 1."""

    def __init__(self, values: Sequence[ConcaveValue], caps: Floats, supply: Floats) -> None:
        n, goods = len(values), len(supply)
        self.values, self.supply = values, supply
        self.units = np.where(supply > 0, supply, 1.0)
        reach = np.minimum(caps, [value(supply) for value in values])
        self.money = float(reach.max()) or 1.0
        self.curved = [
            (a, int(g)) for a in range(n) for g in np.flatnonzero(values[a].weights * supply)
        ]
        self.first_curve = n * goods + n
        self.cost = np.zeros(self.first_curve + len(self.curved))
        self.cost[n * goods : self.first_curve] = -1
        self.upper = np.full(len(self.cost), np.inf)
        self.upper[n * goods : self.first_curve] = caps / self.money
        self.cells: list[tuple[int, int, float]] = []
        self.limits: list[float] = []
        for g in range(goods):
            self.add([(a * goods + g, 1.0) for a in range(n)], float(supply[g] > 0))
        curves: list[list[tuple[int, float]]] = [[] for _ in values]
        for c, (a, _) in enumerate(self.curved):
            curves[a].append((self.first_curve + c, -1.0))
        for a, value in enumerate(values):
            table = (value.slopes * self.units / self.money).tolist()
            for slopes, intercept in zip(table, value.intercepts, strict=True):
                terms = [(a * goods + g, -slope) for g, slope in enumerate(slopes) if slope]
                self.add([(n * goods + a, 1.0), *terms, *curves[a]], intercept / self.money)

    def add(self, terms: list[tuple[int, float]], limit: float) -> None:
        self.cells += [(len(self.limits), column, entry) for column, entry in terms]
        self.limits.append(limit)

    def cut(self, shares: Floats) -> None:
        """Add the tangent of every power at these shares of the supply."""
        for c, (a, g) in enumerate(self.curved):
            value, at = self.values[a], shares[a, g]
            height = value.weights[g] * (at * self.units[g]) ** value.exponent / self.money
            terms = [
                (self.first_curve + c, 1.0),
                (a * len(self.units) + g, -value.exponent * height / at),
            ]
            self.add(terms, height * (1 - value.exponent))

    def solve(self) -> Proposal | None:
        from scipy.sparse import csc_array

        rows, columns, entries = zip(*self.cells, strict=True)
        limits, n, goods = np.array(self.limits), len(self.values), len(self.units)
        matrix = csc_array((entries, (rows, columns)), shape=(len(limits), len(self.cost)))
        bounds = (np.full_like(limits, -np.inf), limits), (np.zeros_like(self.upper), self.upper)
        found = highs.minimise(self.cost, matrix, *bounds)
        if found is None:
            return None
        duals = np.maximum(-found.dual, 0.0) + 0.0
        ends = np.cumsum([len(value.intercepts) for value in self.values])
        bundles = np.maximum(found.primal[: n * goods].reshape(n, goods), 0.0) * self.supply
        return bundles, duals[:goods] * self.money / self.units, np.split(duals[goods:], ends)[:-1]


def cutting_planes(
    values: Sequence[ConcaveValue], caps: Floats, supply: Floats, charges: Floats | None = None
) -> Iterator[Proposal]:
    """Solve one linear program, or with powers a series of ever closer ones (Kelley 1960).

    `charges` is what each good costs before any competition for it.
    """
    program = _Program(values, caps, supply)
    if charges is not None:
        costs = np.tile(charges * program.units / program.money, len(values))
        program.cost[: len(costs)] = costs
    shares = np.full((len(values), len(supply)), 1 / len(values))
    for _ in range(_ROUNDS if program.curved else 1):
        program.cut(shares)
        if (proposal := program.solve()) is None:
            return
        yield proposal
        # A power is vertical at 0, so an empty bundle is approached and never touched.
        found = proposal[0] / program.units
        shares = np.where(found > 1e-14, found, np.maximum(shares / 16, 1e-14))


def no_trade(values: Sequence[ConcaveValue], caps: Floats, supply: Floats) -> Iterator[Proposal]:
    """Sell nothing, so that there is always an answer with a true bound."""
    shares = [np.zeros(len(value.intercepts)) for value in values]
    yield np.zeros((len(values), len(supply))), np.zeros(len(supply)), shares


def caps_of(values: Sequence[ConcaveValue], wealth: Sequence[float], supply: Floats) -> Floats:
    """A cap above anything the agent could hold never binds, and a huge one costs precision."""
    return np.asarray(np.minimum(wealth, [2 * value(supply) for value in values]))


def clear(
    buyers: Mapping[str, ConcaveValue], wealth: Sequence[float], supply: Floats, tol: float
) -> Result[GoodsClearing]:
    """Return the first proposal whose checked gap passes, or else the best."""
    started, values = time.perf_counter(), list(buyers.values())
    caps = caps_of(values, wealth, supply)
    best = None
    for method in (price_bisection, cutting_planes, no_trade) if caps.any() else (no_trade,):
        for bundles, prices, shares in method(values, caps, supply):
            sold = bundles.sum(axis=0)
            bundles = bundles * np.divide(supply, sold, out=np.ones_like(sold), where=sold > supply)
            value, certificate = clearing_gap(values, caps, supply, (bundles, prices, shares))
            gap = np.inf if certificate.bound is None else certificate.bound
            if best is None or gap < best[0].gap:
                unsold = np.maximum(supply - bundles.sum(axis=0), 0.0)
                bought = frozen(bundles), frozen(bundles @ prices)
                trade = GoodsClearing(
                    tuple(buyers), *bought, frozen(prices), frozen(unsold), value, gap
                )
                best = trade, certificate, method.__name__
            if gap <= tol * value or not caps.any():
                seconds = time.perf_counter() - started
                return Result("clear_goods", *best[:2], "solved", best[2], seconds)
    assert best is not None
    return Result("clear_goods", *best[:2], "limit", best[2], time.perf_counter() - started)


def valuation_fault(value: object, goods: int) -> str | None:
    """Say why something cannot value bundles of this many goods."""
    if not isinstance(value, ConcaveValue):
        return f"gave {value!r:.60} as its valuation, not a ConcaveValue"
    return (
        None if len(value.weights) == goods else f"values {len(value.weights)} goods, not {goods}"
    )


def clear_goods(
    values: Mapping[str, ConcaveValue] | Sequence[ConcaveValue],
    supply: Any,
    *,
    wealth: float | Mapping[str, float] | None = None,
    tol: float = TOL,
) -> Result[GoodsClearing]:
    """Price divisible goods so that each buyer gets the bundle it likes best at those prices.

    A buyer's value is capped by its `wealth`, which is ample by default. The certificate is the
    duality gap in units of value; "solved" means that it is at most `tol` of the total value.

    Examples
    --------
    >>> trade = clear_goods([ConcaveValue.power([3]), ConcaveValue.power([4])], [25]).solution
    >>> trade.prices.tolist(), trade.bundles.tolist()
    ([0.5], [[9.0], [16.0]])
    """
    return clear(*market_of(values, supply, wealth), number("tol", tol, 0))


def market_of(
    values: Any, supply: Any, wealth: float | Mapping[str, float] | None
) -> tuple[dict[str, ConcaveValue], list[float], Floats]:
    """Validate the buyers, their wealth and the supply."""
    buyers, goods = dict(named(values)), finite("supply", supply)
    for name, value in buyers.items():
        if fault := valuation_fault(value, len(goods)):
            raise InputError(f"Agent {name!r:.60} {fault}.")
    caps = [np.inf] * len(buyers)
    if wealth is not None:
        caps = [number("wealth", amount, 0) for amount in endowments(list(buyers), wealth)]
    return buyers, caps, goods
