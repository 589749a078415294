"""`clear_goods`: prices at which a market in divisible goods clears, and the audit of a trade."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding, format_bound
from regretless._core.errors import InputError, number
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._core.view import Table, View, table_of
from regretless._io.answers import Answer
from regretless._numerics.arrays import Floats, frozen
from regretless.markets._goods.checker import Proposal, best_surplus, clearing_gap
from regretless.markets._goods.methods import METHODS, cutting_planes, no_trade
from regretless.markets._goods.model import ConcaveValue, GoodsClearing, Market, finite, market_of

_TOL = 1e-6
_CLOSE = 1e-10


def clear_goods(
    values: Mapping[str, ConcaveValue] | Sequence[ConcaveValue],
    supply: Any,
    *,
    wealth: float | Mapping[str, float] | None = None,
    tol: float = _TOL,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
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
    run = Run("clear_goods", time_limit=time_limit, progress=progress)
    return clear(run, market_of(values, supply, wealth), number("tol", tol, 0))


def clear(run: Run, market: Market, tol: float) -> Result[GoodsClearing]:
    """Return the first proposal whose checked gap passes, or else the best."""
    names, values, caps, supply = market

    def judge(proposal: Proposal) -> Verdict[GoodsClearing]:
        bundles, prices, shares = proposal
        sold = bundles.sum(axis=0)
        bundles = bundles * np.divide(supply, sold, out=np.ones_like(sold), where=sold > supply)
        value, certificate = clearing_gap(values, caps, supply, (bundles, prices, shares))
        gap = np.inf if certificate.bound is None else certificate.bound
        arrays = bundles, bundles @ prices, prices, np.maximum(supply - bundles.sum(axis=0), 0.0)
        bought, payments, prices, unsold = map(frozen, arrays)
        trade = GoodsClearing(names, bought, payments, prices, unsold, value, gap)
        return Verdict(trade, certificate, gap <= tol * value or not caps.any(), gap)

    best = run.search(market, METHODS if caps.any() else (), judge, start=lambda: no_trade(market))
    run.method = "no_trade" if run.method == "start" else run.method
    return run.conclude(best)


def view(result: Result[GoodsClearing]) -> View:
    """Show the prices, and who buys what."""
    trade = result.solution
    prices = Table(
        ["Good", "Price", "Unsold"],
        [[str(g), f"{p:.6g}", f"{trade.unsold[g]:.6g}"] for g, p in enumerate(trade.prices)],
        title="Prices",
    )
    first = ", ".join(row[1] for row in islice(prices.rows, 5)) + ", ..." * (len(trade.prices) > 5)
    lead = "The market clears" if result.status == "solved" else "Best so far: trade"
    return View(
        headline=f"{lead} at {first}",
        body=[prices, table_of(trade._rows(), "Bundles")],
        promise=f"The trade is worth {trade.value:.6g}, and no other adds more than "
        f"{format_bound(trade.gap)}.",
    )


def check(
    values: Any, answer: Answer, *, tol: float | None, supply: Any, wealth: Any = None
) -> Audit:
    """Pass a trade that is within the supply, and whose gap is at most `tol` of its value."""
    _, buyers, caps, goods = market_of(values, supply, wealth)
    with answer.reading():
        if not isinstance(trade := answer.data, Mapping) or not {"bundles", "prices"} <= set(trade):
            raise InputError(f'Expected a trade with "bundles" and "prices", not {trade!r:.60}.')
        bundles, prices = finite("bundles", trade["bundles"], 2), finite("prices", trade["prices"])
        if bundles.shape != (len(buyers), len(goods)) or prices.shape != goods.shape:
            raise InputError("There must be a bundle for each buyer, and a price for each good.")
    weights = [_witness(v, cap, goods, prices) for v, cap in zip(buyers, caps, strict=True)]
    value, certificate = clearing_gap(buyers, caps, goods, (bundles, prices, weights))
    if certificate.bound is None:
        fault = "The bundles hold more than the supply, or the numbers overflow."
    elif certificate.bound > (_TOL if tol is None else tol) * value:
        fault = (
            f"The duality gap is up to {format_bound(certificate.bound)}, on a value of {value:g}."
        )
    else:
        return Audit(certificate, True)
    return Audit(certificate, False, (Finding(fault),))


def _witness(value: ConcaveValue, cap: float, supply: Floats, prices: Floats) -> Floats:
    """Solve the buyer's own problem at these prices, and return the weights on its pieces."""
    alone = Market(("buyer",), [value], np.array([cap]), supply)
    least, best = cap, np.zeros(len(value.intercepts))
    for (bundle,), _, (weights,) in cutting_planes(alone, None, prices):
        if (bound := best_surplus(value, cap, supply, prices, weights)[0]) < least:
            least, best = bound, weights
        if least - (min(value(bundle), cap) - prices @ bundle) <= _CLOSE * cap:
            break
    return best


QUESTION = Question(
    methods=METHODS,
    view=view,
    check=check,
    meaning="The most that any other allocation could add to the buyers' total value.",
)
