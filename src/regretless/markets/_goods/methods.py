"""Propose bundles and prices for a market in goods."""

from collections.abc import Iterator, Sequence

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics import highs
from regretless._numerics.arrays import Floats
from regretless.markets._goods.checker import Proposal
from regretless.markets._goods.model import ConcaveValue, Market

_ROUNDS = 60


def price_bisection(market: Market, rng: object) -> Iterator[Proposal]:
    """Clear each good alone. That is right for powers, if no buyer's wealth binds."""
    _, values, caps, supply = market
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
    market: Market, rng: object, charges: Floats | None = None
) -> Iterator[Proposal]:
    """Solve one linear program, or with powers a series of ever closer ones (Kelley 1960).

    `charges` is what each good costs before any competition for it.
    """
    _, values, caps, supply = market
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


def no_trade(market: Market) -> Proposal:
    """Sell nothing, so that there is always an answer with a true bound."""
    _, values, _, supply = market
    shares = [np.zeros(len(value.intercepts)) for value in values]
    return np.zeros((len(values), len(supply))), np.zeros(len(supply)), shares


METHODS: tuple[Proposer[Market, Proposal], ...] = tuple(
    Method(
        name=run.__name__,
        question="clear_goods",
        source=source,
        accepts=accepts,
        certifies="duality gap",
        run=run,
    )
    for run, source, accepts in (
        (price_bisection, "Walras 1874", "powers, with ample wealth"),
        (cutting_planes, "Kelley 1960", "any concave valuations"),
    )
)
