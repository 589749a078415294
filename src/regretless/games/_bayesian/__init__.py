"""Games in which each player privately knows a type."""

from regretless.games._bayesian.arrays import bayesian_game

__all__ = ["bayesian_game"]
