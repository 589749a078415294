"""`coordinate_bids`: keep one owner's campaigns from outbidding each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.errors import InputError
from regretless._core.question import Question
from regretless._core.result import Result, Row, why_stopped
from regretless._core.run import Run
from regretless._core.view import BarCharts, Section, View, bars_of, table_of
from regretless._io.display import figure
from regretless._io.source import is_readable
from regretless._numerics.arrays import Floats, frozen
from regretless.markets._coordination import checker
from regretless.markets._coordination.methods import COORDINATED, budget_prices
from regretless.markets._values import matrix, read_values


@dataclass(frozen=True, eq=False, kw_only=True)
class CoordinatedBids:
    """Each campaign's surplus (value won less money paid) and spend, in a team and alone.

    `bids` has an auction a row and a campaign a column. `upper_bound` is on the total surplus of
    any bids within the budgets, even with the whole log known.
    """

    surplus: Mapping[str, float]
    spend: Mapping[str, float]
    surplus_alone: Mapping[str, float]
    spend_alone: Mapping[str, float]
    upper_bound: float
    bids: Floats = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the totals and the bids as JSON-ready data."""
        return vars(self) | {"bids": self.bids.tolist()}

    def _rows(self) -> Iterator[Row]:
        keys = "surplus", "surplus_alone", "spend", "spend_alone"
        yield "campaign", *keys
        yield from ((name, *(getattr(self, key)[name] for key in keys)) for name in self.spend)


def coordinate_bids(
    values: Any, budgets: Any, *, outside: Any = None, time_limit: float | None = None
) -> Result[CoordinatedBids]:
    """Replay second-price auctions in which only the keenest of your campaigns bids.

    This is for the campaigns of one owner. Between separate advertisers it can be unlawful bid
    rigging. No bid depends on a later row, or on its own auction's outside bid.

    Parameters
    ----------
    values, budgets
        As for `pace`, with a column for each campaign, and the auctions in order.
    outside
        The best bid of anyone else in each auction. By default it is the column `outside`.

    Examples
    --------
    >>> found = coordinate_bids([[5, 4], [3, 6]], {"A": 9, "B": 9}, outside=[1, 2]).solution
    >>> dict(found.surplus), dict(found.surplus_alone)
    ({'A': 4.0, 'B': 4.0}, {'A': 1.0, 'B': 3.0})
    """
    if outside is None and not is_readable(values):
        raise InputError("Give the best bid of anyone else in each auction, as outside=.")
    log = read_values(
        values, budgets, more=("outside", "outside bid", "price") if outside is None else ()
    )
    others = matrix("outside", outside, 1) if log.more is None else log.more
    if len(others) != len(log.values):
        raise InputError(f"outside must have a bid for each of the {len(log.values):,} auctions.")
    run = Run("coordinate_bids", COORDINATED.name, time_limit=time_limit, notes=log.notes)
    terms, prices = (log.values, others, log.budgets), np.zeros(len(log.bidders))
    alone, together = np.zeros((2, *log.values.shape))
    with run.spending():
        COORDINATED.run(*terms, alone, together)
        prices = budget_prices(*terms)
    totals = [checker.replayed(log.values, others, bids) for bids in (together, alone)]
    named = [dict(zip(log.bidders, one.tolist(), strict=True)) for own in totals for one in own]
    found = CoordinatedBids(
        surplus=named[0],
        spend=named[1],
        surplus_alone=named[2],
        spend_alone=named[3],
        upper_bound=checker.ceiling(*terms, prices),
        bids=frozen(together),
    )
    return run.result(found, checker.certificate(*totals[0], log.budgets, found.upper_bound))


def view(result: Result[CoordinatedBids]) -> View:
    """Show each campaign's surplus in both schemes."""
    found, stopped = result.solution, f"{why_stopped(result)}. " * (result.status == "limit")
    schemes = {"Coordinated": found.surplus, "Alone": found.surplus_alone}
    joint, alone = (figure(sum(own.values())) for own in schemes.values())
    return View(
        headline=f"Coordinating earns a surplus of {joint}, against {alone} alone",
        body=[table_of(found._rows(), "Campaigns")],
        promise=f"{stopped}Within the budgets, even hindsight could earn at most "
        f"{format_bound(result.certificate.bound or 0)} more.",
        charts=lambda: [
            Section("Surplus", [BarCharts([bars_of(*own, figure) for own in schemes.items()])])
        ],
    )


QUESTION = Question(
    methods=(COORDINATED,),
    view=view,
    meaning="How much more surplus the same budgets could earn with the whole log known.",
)
