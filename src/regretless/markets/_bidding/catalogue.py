"""The bidders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from regretless._core.errors import InputError
from regretless._core.question import Listing
from regretless.markets._bidding import fitting
from regretless.markets._bidding.auctions import AuctionLog
from regretless.markets._bidding.checker import MEASURE
from regretless.markets._bidding.steps import Model


@dataclass(frozen=True, kw_only=True)
class Rule(Listing):
    """A bidder's row. `fit` takes the history, the budget and the number of auctions."""

    fit: Callable[[AuctionLog, float, int], Model]


def _row(
    name: str,
    fit: Callable[[AuctionLog, float, int], Model],
    source: str,
    accepts: str = "second-price auctions, with a history",
    follows: Literal["text", "after"] = "after",
) -> Rule:
    return Rule(
        name=name,
        question="replay_bids",
        source=source,
        follows=follows,
        accepts=accepts,
        certifies=MEASURE,
        fit=fit,
    )


DUAL, FLUID, TRACE = "dual_pacing", "fluid_program", "trace_pacing"
METHODS = (
    _row(DUAL, fitting.dual_pacing, "Balseiro and Gur 2019", "second-price auctions"),
    _row("dynamic_program", fitting.dynamic_program, "Cai et al. 2017", follows="text"),
    _row(FLUID, fitting.fluid_program, "Gallego and van Ryzin 1994"),
    _row(
        TRACE,
        fitting.trace_pacing,
        "Balseiro et al. 2023",
        "second-price auctions, with a past run in order",
    ),
    _row("linear_bid", fitting.linear, "Perlich et al. 2012"),
    _row("constant_bid", fitting.constant, "Zhang et al. 2014"),
)


def rule_named(method: str, has_history: bool) -> Rule:
    """Find a bidder, or choose one for "auto"."""
    name = (FLUID if has_history else DUAL) if method == "auto" else method
    for row in METHODS:
        if row.name == name:
            return row
    choices = ", ".join(["auto", *(row.name for row in METHODS)])
    raise InputError(f"Method {method!r:.60} is unknown. Choose one of: {choices}.")
