"""Games whose structure makes it needless to list coalitions."""

from regretless.sharing._structured.games import Airport, Bankruptcy, WeightedVoting

__all__ = ["Airport", "Bankruptcy", "WeightedVoting"]
