"""Committing first: Stackelberg games and security games."""

from regretless.games._security import SecurityGame
from regretless.games._stackelberg.question import stackelberg
from regretless.games._stackelberg.reading import read_targets
from regretless.games._stackelberg.solutions import Commitment, Coverage

__all__ = ["Commitment", "Coverage", "SecurityGame", "read_targets", "stackelberg"]
