"""Run one bidder through a log, showing it nothing of the rows to come."""

from dataclasses import dataclass, field

import numpy as np

from regretless._numerics.arrays import Floats, frozen
from regretless.markets._bidding import fitting, steps
from regretless.markets._bidding.auctions import AuctionLog
from regretless.markets._bidding.catalogue import DUAL, Rule

_INTERPRETED_ROWS = 10_000


@dataclass
class Run:
    """A replay in progress. `model` is the one that bid last."""

    log: AuctionLog
    budget: float
    length: int
    max_bid: float
    bids: Floats = field(init=False)
    model: steps.Model = field(init=False)

    def play(self, rule: Rule, history: AuctionLog | None) -> "Run":
        """Make every bid. Without a history, dual pacing bids until earlier rows provide one."""
        count, terms = len(self.log), (self.budget, self.length)
        self.bids, cold = np.zeros(count), fitting.dual_pacing(None, *terms)
        if history is not None or rule.name == DUAL:
            self._bid(cold if history is None else rule.fit(history, *terms), 0, count, *terms)
        elif count > self.length:
            self._bid(cold, 0, known := self.length, *terms)
            while known < count:
                self._bid(rule.fit(self._earlier(known), *terms), known, 2 * known, *terms)
                known *= 2
        else:
            known = warm_up(count)
            rest = self._bid(cold, 0, known, *terms), self.length - known
            if known < count:
                self._bid(rule.fit(self._earlier(known), *rest), known, count, *rest)
        frozen(self.bids)
        return self

    def _earlier(self, rows: int) -> AuctionLog:
        return AuctionLog(self.log.prices[:rows], self.log.values[:rows])

    def _bid(self, model: steps.Model, start: int, stop: int, budget: float, length: int) -> float:
        rows = self.log.prices[start:stop], self.log.values[start:stop], self.bids[start:stop]
        play = steps.play.in_python if len(self.log) <= _INTERPRETED_ROWS else steps.play
        self.model, done, remaining = model, 0, budget
        while done < len(rows[0]):
            done, remaining = play(model, rows, (budget, length, self.max_bid), done, remaining)
        return float(remaining)


def warm_up(auctions: int) -> int:
    """Return how many rows of a single run serve as its history."""
    return max(1, auctions // 10)
