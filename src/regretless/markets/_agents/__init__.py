"""Agents that learn by bidding for control, or for goods (Sudhir and Tran-Thanh 2025)."""

from regretless.markets._agents.clearing import GoodsClearing, clear_goods
from regretless.markets._agents.deep import DeepMarket
from regretless.markets._agents.ledger import AgentAccount, AgentLedger
from regretless.markets._agents.training import MarketPolicy
from regretless.markets._agents.values import ConcaveValue, backward_prices
from regretless.markets._agents.wide import GoodsProducer, ProductionRun, WideMarket

__all__ = [
    "AgentAccount",
    "AgentLedger",
    "ConcaveValue",
    "DeepMarket",
    "GoodsClearing",
    "GoodsProducer",
    "MarketPolicy",
    "ProductionRun",
    "WideMarket",
    "backward_prices",
    "clear_goods",
]
