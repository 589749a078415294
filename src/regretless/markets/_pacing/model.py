"""A first-price pacing equilibrium."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.labels import position_of
from regretless._numerics.arrays import Floats, Indices


class Shares(NamedTuple):
    """Who wins what: an entry for each auction and winner, with the part that they get."""

    auctions: Indices
    bidders: Indices
    parts: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class PacingEquilibrium(ByLabel):
    """Every bidder bids a multiple of its values. `equilibrium["A"]` is that multiplier.

    Attributes
    ----------
    multipliers, budgets, spend, values
        By bidder. `values` is the value won. A budget with no limit is None.
    prices, shares
        Each auction's top bid; and arrays of `auctions`, `bidders` and the `parts` that they win.
    revenue_interval
        For the long-run revenue of this many auctions, if they are independent draws. With fewer
        than 30 it is None.
    unpaced_revenue
        What bidding full values, until each budget runs out, would bring.
    arm, arms
        In a test, the fields above describe the control, `arm`. `arms` has each other one's
        equilibrium, with its `lift` in revenue per auction and its `lift_interval`.
    """

    multipliers: Mapping[str, float]
    revenue: float
    budgets: Mapping[str, float | None] = field(repr=False)
    spend: Mapping[str, float] = field(repr=False)
    values: Mapping[str, float] = field(repr=False)
    prices: Floats = field(repr=False)
    shares: Shares = field(repr=False)
    confidence: float = field(repr=False)
    revenue_interval: tuple[float, float] | None = field(default=None, repr=False)
    unpaced_revenue: float | None = field(default=None, repr=False)
    arm: str | None = field(default=None, repr=False)
    arms: Mapping[str, "PacingEquilibrium"] = field(default_factory=dict, repr=False)
    lift: float | None = field(default=None, repr=False)
    lift_interval: tuple[float, float] | None = field(default=None, repr=False)

    def __getitem__(self, bidder: str) -> float:
        return list(self.multipliers.values())[position_of(bidder, list(self.spend), "bidder")]

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data. Auctions and bidders count from 0."""
        return vars(self) | {
            "prices": self.prices.tolist(),
            "shares": {name: own.tolist() for name, own in self.shares._asdict().items()},
            "arms": {name: own.to_dict() for name, own in self.arms.items()},
        }

    def _rows(self) -> Iterator[Row]:
        yield *["arm"] * bool(self.arm), "bidder", "multiplier", "budget", "spend", "value"
        for own in (self, *self.arms.values()):
            for name, multiplier in own.multipliers.items():
                budget = own.budgets[name]
                figures = "" if budget is None else budget, own.spend[name], own.values[name]
                yield *filter(None, [own.arm]), name, multiplier, *figures
