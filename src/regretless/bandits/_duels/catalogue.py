"""The rows of the policies for duels."""

from regretless.bandits._duels.colstim import CoLSTIM
from regretless.bandits._duels.pairs import RandomDuels
from regretless.bandits._policy import listing

METHODS = (
    listing(CoLSTIM, "duels between arms with features", "Bengs, Saha and Hüllermeier 2022"),
    listing(RandomDuels, "any duels", "Bengs, Saha and Hüllermeier 2022"),
)
