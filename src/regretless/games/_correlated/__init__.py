"""Correlated and coarse correlated equilibria."""

from regretless.games._correlated.question import coarse_correlated, correlated
from regretless.games._correlated_equilibrium import CorrelatedEquilibrium, CostLimit

__all__ = ["CorrelatedEquilibrium", "CostLimit", "coarse_correlated", "correlated"]
