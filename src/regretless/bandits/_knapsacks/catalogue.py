"""The row of the policy for knapsacks."""

from regretless.bandits._knapsacks.primal_dual import PrimalDual
from regretless.bandits._policy import listing

METHODS = (listing(PrimalDual, "bounded rewards and costs", "Bernasconi et al. 2024"),)
