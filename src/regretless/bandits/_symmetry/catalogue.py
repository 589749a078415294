"""The rows of the policies for hidden symmetry, and of their baselines."""

from regretless.bandits._policy import listing
from regretless.bandits._symmetry.baselines import LassoThenCommit, LeastSquaresThenCommit
from regretless.bandits._symmetry.models import ExploreModelsThenCommit, ExploreModelsThenUCB

METHODS = (
    listing(ExploreModelsThenCommit, "weights in a few equal groups", "Tran et al. 2024"),
    listing(ExploreModelsThenUCB, "groups of weights a known gap apart", "Tran et al. 2024"),
    listing(LassoThenCommit, "few jumps in the weights, or few weights", "Hao et al. 2020"),
    listing(LeastSquaresThenCommit, "any linear rewards", "Rusmevichientong and Tsitsiklis 2010"),
)
