"""The rows of the policies that earn."""

from regretless.bandits._policy import row
from regretless.bandits._regret.methods.contextual import LinearThompson, LinUCB
from regretless.bandits._regret.methods.sampling import (
    EXP3,
    GaussianThompson,
    MultiplierBootstrap,
    Thompson,
)
from regretless.bandits._regret.methods.tallies import KLUCB, UCB1, EpsilonGreedy, Uniform

_ANY, _BOUNDED, _LINEAR = "any rewards", "bounded rewards", "rewards linear in a context"

METHODS = (
    row(Uniform, _ANY, "Fisher 1935"),
    row(EpsilonGreedy, _ANY, "Sutton and Barto 1998"),
    row(UCB1, "bounded rewards, or any with a width", "Auer, Cesa-Bianchi and Fischer 2002"),
    row(KLUCB, _BOUNDED, "Garivier and Cappé 2011"),
    row(Thompson, _BOUNDED, "Thompson 1933"),
    row(GaussianThompson, _ANY, "Thompson 1933"),
    row(EXP3, "bounded rewards, even an adversary's", "Auer et al. 2002"),
    row(MultiplierBootstrap, _BOUNDED, "Wan et al. 2023"),
    row(LinUCB, _LINEAR, "Li et al. 2010"),
    row(LinearThompson, _LINEAR, "Agrawal and Goyal 2013"),
)
