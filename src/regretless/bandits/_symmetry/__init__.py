"""Linear rewards whose weights come in a few unknown groups of equal value."""

from regretless.bandits._symmetry.baselines import LassoThenCommit, LeastSquaresThenCommit
from regretless.bandits._symmetry.environment import HiddenSymmetry
from regretless.bandits._symmetry.explorer import VectorDecision
from regretless.bandits._symmetry.fitting import PartitionFit, fit_partition
from regretless.bandits._symmetry.models import ExploreModelsThenCommit, ExploreModelsThenUCB

__all__ = [
    "ExploreModelsThenCommit",
    "ExploreModelsThenUCB",
    "HiddenSymmetry",
    "LassoThenCommit",
    "LeastSquaresThenCommit",
    "PartitionFit",
    "VectorDecision",
    "fit_partition",
]
