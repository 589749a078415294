"""Finding the best arm, where rewards on the way do not count."""

from regretless.bandits._best_arm.halving import BracketingSH, SequentialHalving
from regretless.bandits._best_arm.question import PullError, best_arm
from regretless.bandits._best_arm.racing import LUCB, RoundRobin, TopTwo
from regretless.bandits._best_arm.recommendation import Recommendation

__all__ = [
    "LUCB",
    "BracketingSH",
    "PullError",
    "Recommendation",
    "RoundRobin",
    "SequentialHalving",
    "TopTwo",
    "best_arm",
]
