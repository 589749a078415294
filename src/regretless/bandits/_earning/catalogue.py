"""The rows of the policies that earn."""

from regretless.bandits._earning.bootstrap import MultiplierBootstrap
from regretless.bandits._earning.exp3 import EXP3
from regretless.bandits._earning.greedy import EpsilonGreedy, Uniform
from regretless.bandits._earning.linear import LinearThompson, LinUCB
from regretless.bandits._earning.thompson import GaussianThompson, Thompson
from regretless.bandits._earning.ucb import KLUCB, UCB1
from regretless.bandits._policy import listing

_ANY, _BOUNDED, _LINEAR = "any rewards", "bounded rewards", "rewards linear in a context"

METHODS = (
    listing(Uniform, _ANY, "Fisher 1935"),
    listing(EpsilonGreedy, _ANY, "Sutton and Barto 1998"),
    listing(UCB1, "bounded rewards, or any with a width", "Auer, Cesa-Bianchi and Fischer 2002"),
    listing(KLUCB, _BOUNDED, "Garivier and Cappé 2011"),
    listing(Thompson, _BOUNDED, "Thompson 1933"),
    listing(GaussianThompson, _ANY, "Thompson 1933"),
    listing(EXP3, "bounded rewards, even an adversary's", "Auer et al. 2002"),
    listing(MultiplierBootstrap, _BOUNDED, "Wan et al. 2023"),
    listing(LinUCB, _LINEAR, "Li et al. 2010"),
    listing(LinearThompson, _LINEAR, "Agrawal and Goyal 2013"),
)
