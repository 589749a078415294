"""What a method for trees is given, and what it hands back."""

import math
from dataclasses import dataclass

from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._trees.tree import Tree


@dataclass(frozen=True)
class Interim:
    """Weights to fall back on. They end the search only if they pass in every subgame."""

    weights: Floats


Proposal = Floats | Numbers | Interim
"""A weight per move of the players. Floats need not be normalised; fractions must be."""


@dataclass(frozen=True)
class Task:
    """A tree with perfect recall, and hints that spare the checker needless work."""

    tree: Tree
    goal: float = 0.0
    """A total regret that would pass, with each player's payoff range counted as 1."""
    exact: bool = False
    """Only fractions will pass."""
    temperature: float = 0.0
    watch_above: float = math.inf
    """Somebody follows the progress, and welcomes proposals whose regret is above this.

    Such proposals cannot pass, so being watched never changes the answer.
    """
    patience: int | None = None
    """The number of iterations beyond which a later method would be quicker."""
