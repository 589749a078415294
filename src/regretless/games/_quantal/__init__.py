"""Logit equilibria, and their fit to observed play."""

from regretless.games._quantal.equilibrium import QuantalEquilibrium
from regretless.games._quantal.question import quantal

__all__ = ["QuantalEquilibrium", "quantal"]
