"""Choose among arms whose rewards are unknown: live, in simulation, or to name the best one."""

from regretless.bandits._decision import Decision
from regretless.bandits._earning.bootstrap import MultiplierBootstrap
from regretless.bandits._earning.exp3 import EXP3
from regretless.bandits._earning.greedy import EpsilonGreedy, Uniform
from regretless.bandits._earning.linear import LinearThompson, LinUCB
from regretless.bandits._earning.thompson import GaussianThompson, Thompson
from regretless.bandits._earning.ucb import KLUCB, UCB1
from regretless.bandits._policy import Policy
from regretless.bandits._simulation.curves import Curve, Curves
from regretless.bandits._simulation.custom import Round
from regretless.bandits._simulation.environments import Bernoulli, Gaussian, Linear, Shifting
from regretless.bandits._simulation.question import simulate

__all__ = [
    "EXP3",
    "KLUCB",
    "UCB1",
    "Bernoulli",
    "Curve",
    "Curves",
    "Decision",
    "EpsilonGreedy",
    "Gaussian",
    "GaussianThompson",
    "LinUCB",
    "Linear",
    "LinearThompson",
    "MultiplierBootstrap",
    "Policy",
    "Round",
    "Shifting",
    "Thompson",
    "Uniform",
    "simulate",
]
