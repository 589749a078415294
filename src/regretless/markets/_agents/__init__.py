"""Agents that learn by bidding for control, or for goods (Sudhir and Tran-Thanh 2025)."""

from regretless.markets._agents.clearing import GoodsClearing, clear_goods
from regretless.markets._agents.deep import DeepMarket
from regretless.markets._agents.ledger import AgentLedger
from regretless.markets._agents.training import MarketPolicy
from regretless.markets._agents.values import ConcaveValue
from regretless.markets._agents.wide import GoodsProducer, ProductionRun, WideMarket

__all__ = [
    "AgentLedger",
    "ConcaveValue",
    "DeepMarket",
    "GoodsClearing",
    "GoodsProducer",
    "MarketPolicy",
    "ProductionRun",
    "WideMarket",
    "clear_goods",
]
