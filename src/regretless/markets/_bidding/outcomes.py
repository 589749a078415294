"""What a replay found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from regretless._core.result import Row
from regretless._numerics.arrays import Floats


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
class BidReplay(BidOutcome):
    """The chosen bidder's outcome, beside the others' and the best possible.

    Attributes
    ----------
    upper_bound
        No bids within the budget win more value, even with the whole log known.
    baselines
        The other bidders' outcomes, by name.
    budget, episode
        The budget of one episode, and its length. That is None if the log is one run.
    notes
        Sentences on what the bidders learnt from, and how the files were read.
    """

    bidder: str
    upper_bound: float
    budget: float
    episode: int | None
    n_auctions: int
    n_episodes: int
    baselines: Mapping[str, BidOutcome] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    _times: Floats = field(repr=False)
    _plan: Floats = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the baselines' single bids as JSON-ready data."""
        keys = ("bidder", "upper_bound", "budget", "episode", "n_auctions", "n_episodes")
        return {
            **super().to_dict(),
            **{key: getattr(self, key) for key in keys},
            "baselines": {name: outcome.to_dict() for name, outcome in self.baselines.items()},
            "notes": list(self.notes),
            "bids": self.bids.tolist(),
        }

    def _outcomes(self) -> dict[str, BidOutcome]:
        return {self.bidder: self, **self.baselines}

    def _rows(self) -> Iterator[Row]:
        keys = ["spend", "wins", "value", *["clicks"] * (self.clicks is not None)]
        yield ["bidder", *keys, "upper_bound"]
        for name, outcome in self._outcomes().items():
            yield [name, *(getattr(outcome, key) for key in keys), self.upper_bound]
