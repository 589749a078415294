"""Spend a budget in second-price auctions."""

from regretless.markets._bidding.auctions import AuctionLog
from regretless.markets._bidding.bidder import Bid, Bidder
from regretless.markets._bidding.outcomes import BidOutcome, BidReplay
from regretless.markets._bidding.question import replay_bids
from regretless.markets._bidding.reading import read_auctions

__all__ = [
    "AuctionLog",
    "Bid",
    "BidOutcome",
    "BidReplay",
    "Bidder",
    "read_auctions",
    "replay_bids",
]
