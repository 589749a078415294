"""Methods that list every extreme equilibrium of a two-player game."""

from regretless.games._all_nash.question import METHODS, all_nash

__all__ = ["METHODS", "all_nash"]
