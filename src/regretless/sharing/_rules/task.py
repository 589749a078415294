"""What a rule is given, and what it hands to the checker."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

from regretless._numerics.arrays import Floats
from regretless.sharing._checkers.excess import Level
from regretless.sharing._coalitions.game import CoalitionGame


@dataclass(frozen=True)
class Task:
    """A game and the name of the question. All amounts are gains."""

    game: CoalitionGame
    question: str
    executor: Executor | None = None

    @property
    def gains(self) -> Floats:
        """Every coalition's gain. For a function, the first use takes the time."""
        return self.game._table(self.executor)


class Proposal(NamedTuple):
    """Shares, with the witnesses that have been found so far."""

    shares: Floats
    levels: Sequence[Level] = ()
    """For the nucleolus."""
    least_core: tuple[Floats, Level] | None = None
    """Shares with the least largest excess, and the level that shows it."""
    unscaled: Floats | None = None
