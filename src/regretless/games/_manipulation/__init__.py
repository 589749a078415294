"""A leader pays a follower to change its response (after Srisawad, Branke and Tran-Thanh 2025)."""

from regretless.games._incentive_game import IncentiveGame, Offer
from regretless.games._manipulation.leader import ContradictionError, IncentiveLeader
from regretless.games._manipulation.question import optimal_offer

__all__ = ["ContradictionError", "IncentiveGame", "IncentiveLeader", "Offer", "optimal_offer"]
