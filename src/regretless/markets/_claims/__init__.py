"""Bet on claims that no finite evidence settles (after Sudhir and Tran-Thanh 2024)."""

from regretless.markets._claims.bracket import ClaimBracket, claim_bracket
from regretless.markets._claims.claim import Claim, ClaimRules, ClaimTurn
from regretless.markets._claims.game import best_claim_move, play_claim
from regretless.markets._claims.market import ClaimMarket
from regretless.markets._claims.records import ClaimRound, ClaimTranscript
from regretless.markets._claims.traders import ClaimTrader, belief_demand

__all__ = [
    "Claim",
    "ClaimBracket",
    "ClaimMarket",
    "ClaimRound",
    "ClaimRules",
    "ClaimTrader",
    "ClaimTranscript",
    "ClaimTurn",
    "belief_demand",
    "best_claim_move",
    "claim_bracket",
    "play_claim",
]
