"""Bandits that learn from which of two arms was preferred."""

from regretless.bandits._duels.colstim import CoLSTIM
from regretless.bandits._duels.environment import Duels
from regretless.bandits._duels.pairs import Duel, RandomDuels

__all__ = ["CoLSTIM", "Duel", "Duels", "RandomDuels"]
