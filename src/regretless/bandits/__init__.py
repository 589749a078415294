"""Choose among arms whose rewards are unknown: live, in simulation, or to name the best one."""

from regretless._numerics.curves import Curve, Curves
from regretless.bandits._best_arm import (
    LUCB,
    BracketingSH,
    PullError,
    Recommendation,
    RoundRobin,
    SequentialHalving,
    TopTwo,
    best_arm,
)
from regretless.bandits._decision import Decision
from regretless.bandits._duels import CoLSTIM, Duel, Duels, RandomDuels
from regretless.bandits._earning.bootstrap import MultiplierBootstrap
from regretless.bandits._earning.exp3 import EXP3
from regretless.bandits._earning.greedy import EpsilonGreedy, Uniform
from regretless.bandits._earning.linear import LinearThompson, LinUCB
from regretless.bandits._earning.thompson import GaussianThompson, Thompson
from regretless.bandits._earning.ucb import KLUCB, UCB1
from regretless.bandits._knapsacks import Knapsacks, PrimalDual
from regretless.bandits._policy import Policy
from regretless.bandits._replay import Replay
from regretless.bandits._shifts import ArmComparison, LinLUCB, RoundRobinOLS, check, compare_arms
from regretless.bandits._simulation.custom import Round
from regretless.bandits._simulation.environments import Bernoulli, Gaussian, Linear, Shifting
from regretless.bandits._simulation.question import simulate
from regretless.bandits._symmetry import (
    ExploreModelsThenCommit,
    ExploreModelsThenUCB,
    HiddenSymmetry,
    LassoThenCommit,
    LeastSquaresThenCommit,
    PartitionFit,
    VectorDecision,
    fit_partition,
)

__all__ = [
    "EXP3",
    "KLUCB",
    "LUCB",
    "UCB1",
    "ArmComparison",
    "Bernoulli",
    "BracketingSH",
    "CoLSTIM",
    "Curve",
    "Curves",
    "Decision",
    "Duel",
    "Duels",
    "EpsilonGreedy",
    "ExploreModelsThenCommit",
    "ExploreModelsThenUCB",
    "Gaussian",
    "GaussianThompson",
    "HiddenSymmetry",
    "Knapsacks",
    "LassoThenCommit",
    "LeastSquaresThenCommit",
    "LinLUCB",
    "LinUCB",
    "Linear",
    "LinearThompson",
    "MultiplierBootstrap",
    "PartitionFit",
    "Policy",
    "PrimalDual",
    "PullError",
    "RandomDuels",
    "Recommendation",
    "Replay",
    "Round",
    "RoundRobin",
    "RoundRobinOLS",
    "SequentialHalving",
    "Shifting",
    "Thompson",
    "TopTwo",
    "Uniform",
    "VectorDecision",
    "best_arm",
    "check",
    "compare_arms",
    "fit_partition",
    "simulate",
]
