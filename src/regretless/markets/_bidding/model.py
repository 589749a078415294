"""A log of auctions, and what a replay of it found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted, position_of
from regretless._io.options import require_choice
from regretless._numerics.arrays import Flags, Floats, frozen

SMALLEST, LARGEST = 1e-60, 1e60
"""Within these, no ratio, square or sum of amounts overflows or underflows."""
RANGE = f"0, or a number from {SMALLEST:g} to {LARGEST:g}"


def unusable(amounts: Floats) -> Flags:
    """Mark what is not an amount of money or value."""
    return np.asarray(~((amounts >= SMALLEST) & (amounts <= LARGEST)) & (amounts != 0))


def amount(name: str, given: object) -> float:
    """Validate one amount."""
    found = number(name, given, 0)
    if found and not SMALLEST <= found <= LARGEST:
        raise InputError(f"{name} must be {RANGE}, not {found!r}.")
    return found


def is_first_price(auction: object) -> bool:
    """Validate the kind of auction."""
    require_choice("auction", str(auction), ("second", "first"))
    return auction == "first"


def vector(name: str, given: ArrayLike, count: int | None = None) -> Floats:
    """Copy a number per auction. Where the count is known, one number serves for all."""
    try:
        array = np.array(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numbers, not {given!r:.60}.") from None
    if array.ndim == 0 and count is not None:
        array = np.full(count, array)
    if array.ndim != 1 or not array.size or count not in (None, array.size):
        wanted = "one or more" if count is None else f"{count:,}"
        raise InputError(f"{name} must list {wanted} auctions, but has the shape {array.shape}.")
    return array


def _amounts(name: str, given: ArrayLike, count: int | None = None) -> Floats:
    array = vector(name, given, count)
    if (bad := np.flatnonzero(unusable(array))).size:
        raise InputError(f"{name}[{bad[0]}] is {array[bad[0]]:g}, but must be {RANGE}.")
    return frozen(array + 0.0)  # Dividing by a negative zero would rank a free auction last.


@dataclass(frozen=True, eq=False, init=False, repr=False)
class AuctionLog(Shown):
    """Auctions in the order in which they took place.

    Parameters
    ----------
    prices
        The least bid that wins each auction, which at second price is also what the winner pays.
    values
        What each was expected to be worth before bidding, in any unit, such as clicks.
    clicks
        What each turned out to yield. It is only counted: no bidder sees it.
    counts
        How many auctions each row stands for. A log with counts can serve only as history.
    notes
        Sentences on how a file was read.
    """

    prices: Floats
    values: Floats
    clicks: Floats | None
    counts: Floats | None
    notes: tuple[str, ...]

    def __init__(
        self,
        prices: ArrayLike,
        values: ArrayLike,
        *,
        clicks: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        paid = _amounts("prices", prices)
        vars(self).update(
            prices=paid,
            values=_amounts("values", values, paid.size),
            clicks=None if clicks is None else _amounts("clicks", clicks, paid.size),
            counts=None if counts is None else _amounts("counts", counts, paid.size),
            notes=tuple(notes),
        )
        if self.counts is not None and not self.counts.any():
            raise InputError("All counts are 0, so there is no auction to learn from.")

    def __len__(self) -> int:
        return len(self.prices)

    def _view(self) -> View:
        named = {
            "Price": self.prices,
            "Value": self.values,
            "Clicks": self.clicks,
            "Count": self.counts,
        }
        columns = {name: column for name, column in named.items() if column is not None}
        rows = ([f"{x:g}" for x in row] for row in zip(*columns.values(), strict=True))
        table = Table(list(columns), rows, 0, "Auctions", total=len(self))
        headline = f"An auction log of {counted(len(self), 'row')}"
        return View(headline=headline, body=[table], notes=self.notes)

    def __repr__(self) -> str:
        return f"<AuctionLog of {len(self):,} rows>"


def by_episode(column: Floats, length: int) -> Floats:
    """Return a row per episode, the last filled up with zeros."""
    length = min(length, len(column))
    return np.pad(column, (0, -len(column) % length)).reshape(-1, length)


@dataclass(frozen=True, eq=False, kw_only=True)
class BidOutcome:
    """One bidder's totals over all episodes, and its bid in each auction.

    `clicks` is None if the log has none.
    """

    spend: float
    wins: int
    value: float
    clicks: float | None
    bids: Floats = field(repr=False)
    _course: Floats = field(repr=False)
    """The mean spend up to each of the replay's `_times` in an episode."""

    def to_dict(self) -> dict[str, Any]:
        """Return the totals as JSON-ready data."""
        return {"spend": self.spend, "wins": self.wins, "value": self.value, "clicks": self.clicks}


@dataclass(frozen=True, eq=False, kw_only=True)
class BidReplay(ByLabel, BidOutcome):
    """The chosen bidder's outcome, beside the others' and the best possible.

    `replay["linear_bid"]` is the outcome of that bidder.

    Attributes
    ----------
    upper_bound
        No bids within the budget win more value, even with the whole log known.
    auction, shading_bound
        "second" or "first". At first price, no fixed share of value wins more than this bound.
    baselines
        The other bidders' outcomes, by name. A time limit leaves out those not finished.
    budget, episode
        The budget of one episode, and its length. That is None if the log is one run.
    notes
        Sentences on what the bidders learnt from, and how the files were read.
    """

    bidder: str
    upper_bound: float
    auction: str
    shading_bound: float | None
    budget: float
    episode: int | None
    n_auctions: int
    n_episodes: int
    baselines: Mapping[str, BidOutcome] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    _times: Floats = field(repr=False)
    _plan: Floats = field(repr=False)
    _prices: Floats = field(repr=False)

    def __getitem__(self, bidder: str) -> BidOutcome:
        outcomes = self._outcomes()
        return list(outcomes.values())[position_of(bidder, list(outcomes), "bidder")]

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the baselines' single bids as JSON-ready data."""
        keys = ("bidder", "upper_bound", "budget", "episode", "n_auctions", "n_episodes")
        more = ("auction", "shading_bound") * (self.auction == "first")
        return {
            **super().to_dict(),
            **{key: getattr(self, key) for key in (*keys, *more)},
            "baselines": {name: outcome.to_dict() for name, outcome in self.baselines.items()},
            "notes": list(self.notes),
            "bids": self.bids.tolist(),
        }

    def _outcomes(self) -> dict[str, BidOutcome]:
        return {self.bidder: self, **self.baselines}

    def _rows(self) -> Iterator[Row]:
        yield "auction", "bid", "won", "paid"
        pairs = zip(self.bids.tolist(), self._prices.tolist(), strict=True)
        for row, (offer, price) in enumerate(pairs, 1):
            paid = offer if self.auction == "first" else price
            yield (row, offer, "yes", paid) if offer >= price else (row, offer, "no", 0)
