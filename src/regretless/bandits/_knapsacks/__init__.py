"""Bandits whose pulls use up resources, or replenish them."""

from regretless.bandits._knapsacks.environment import Knapsacks
from regretless.bandits._knapsacks.primal_dual import PrimalDual

__all__ = ["Knapsacks", "PrimalDual"]
