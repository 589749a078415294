"""Rate players from their matches, in a way that clones and cycles do not distort."""

from regretless.games._ranking.question import rank
from regretless.games._ranking.ranking import Ranking

__all__ = ["Ranking", "rank"]
