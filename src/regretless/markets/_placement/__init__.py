"""`place_ads`: which ads go where in generated text, and what they pay."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.errors import InputError
from regretless._core.question import Question
from regretless._core.result import Result, Row
from regretless._core.run import Run
from regretless._core.view import BarCharts, Section, View, bars_of, table_of
from regretless._io.display import figure, percent
from regretless._io.labels import counted, in_order, labelled, listed
from regretless._io.long import Labels, open_log
from regretless._io.reading import titles
from regretless._io.source import is_readable
from regretless._numerics.arrays import Floats
from regretless.markets._placement import checker
from regretless.markets._placement.methods import MATCHING, clicks, greedy, position_prices
from regretless.markets._values import matrix

_HIGHEST_RATE = 1 - 1e-9


@dataclass(frozen=True, kw_only=True)
class AdPlacement:
    """For each ad that is shown: its position from 0, chance of the click and expected payment.

    `welfare` is the sum of bids times those chances. `greedy_welfare` is that of filling every
    position by bid times rate.
    """

    positions: Mapping[str, int]
    clicks: Mapping[str, float]
    payments: Mapping[str, float]
    welfare: float
    greedy_welfare: float

    def to_dict(self) -> dict[str, Any]:
        """Return the placing as JSON-ready data."""
        return asdict(self)

    def _rows(self) -> Iterator[Row]:
        yield "ad", "position", "click", "payment"
        yield from (
            (ad, at, self.clicks[ad], self.payments[ad]) for ad, at in self.positions.items()
        )


def place_ads(bids: Any, rates: Any = None) -> Result[AdPlacement]:
    """Place ads for the most welfare, and charge each the welfare that it costs the others.

    Ads that are shown together compete for one click, by the logit model. Bidding one's true value
    of a click is then best.

    Parameters
    ----------
    bids
        Per click: a mapping or a list. Or else a file or a DataFrame with the columns `ad` and
        `bid`, and one of rates for each position.
    rates
        For each ad, its click rate in each position if it were shown alone.

    Examples
    --------
    >>> found = place_ads([10, 6, 2], [[0.2, 0.1], [0.5, 0.2], [0.5, 0.5]]).solution
    >>> found.positions, round(19 * found.welfare, 9)
    ({'2': 0, '1': 1}, 64.0)
    """
    names, offers, alone, notes = _read(bids, rates)
    run, odds = Run("place_ads", MATCHING.name, notes=notes), alone / (1 - alone)
    placed = sorted(MATCHING.run(offers, odds), key=lambda pair: pair[1])
    chances, payments = clicks(odds, placed), {}
    for ad, _ in placed:
        others = np.where(np.arange(len(offers)) == ad, 0.0, offers)
        cost = others @ (clicks(odds, MATCHING.run(others, odds)) - chances)
        payments[names[ad]] = max(float(cost), 0.0)
    found = AdPlacement(
        positions={names[ad]: place for ad, place in placed},
        clicks={names[ad]: float(chances[ad]) for ad, _ in placed},
        payments=payments,
        welfare=float(offers @ chances),
        greedy_welfare=float(offers @ clicks(odds, greedy(offers, alone))),
    )
    return run.result(
        found, checker.certificate(offers, alone, placed, position_prices(offers, odds, placed))
    )


def _read(bids: Any, rates: Any) -> tuple[list[str], Floats, Floats, tuple[str, ...]]:
    if not is_readable(bids := labelled(bids)):
        offers = matrix("bids", list(bids.values()) if isinstance(bids, Mapping) else bids, 1)
        names = list(map(str, bids if isinstance(bids, Mapping) else range(1, len(offers) + 1)))
        rows = in_order(rates, names, "ad", "list of rates")
        return names, offers, matrix("rates", rows, 2, _HIGHEST_RATE), ()
    log = open_log(bids)
    ads, bid = Labels(log.named("ad", "advertiser", "name"), 10**6), log.named("bid")
    places = [at for at in range(log.head.width) if at not in (ads.column, bid)]
    table = log.whole([ads], [bid, *places])
    if rates is not None or not places or len(ads.codes) < len(table.rows):
        raise InputError(f"{log.head.name}: give each ad one row, with its rate in each position.")
    alone = np.column_stack([log.within(table, at, 0, _HIGHEST_RATE) for at in places])
    note = f"The positions, from 0, are {listed([titles(log.head)[at] for at in places], 20)}."
    return list(ads.codes), log.within(table, bid, 0), alone, (note, *log.notes)


def view(result: Result[AdPlacement]) -> View:
    """Show the ads in the order of their positions."""
    found, shown = result.solution, counted(len(result.solution.positions), "ad")
    return View(
        headline=f"Show {shown}, for a welfare of {figure(found.welfare)}",
        body=[
            table_of(found._rows(), "Ads"),
            f"Filling greedily gives {figure(found.greedy_welfare)}.",
        ],
        promise=f"No placing has over {format_bound(result.certificate.bound or 0)} more welfare.",
        charts=lambda: [
            Section("Clicks", [BarCharts([bars_of("Chance of the click", found.clicks, percent)])])
        ],
    )


QUESTION = Question(
    methods=(MATCHING,),
    view=view,
    meaning="How much higher the sum of bids times chances of a click could be.",
)
