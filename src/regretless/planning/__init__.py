"""Plan over time: decision processes with a guaranteed bound, and search where they are too big."""

from regretless.planning._advice import Advice, AdviceLearner, advise
from regretless.planning._check import check
from regretless.planning._goodhart import (
    CautiousPolicy,
    optimize_proxy,
    reward_angle,
    worst_case_policy,
)
from regretless.planning._model import MDP, from_gymnasium, read
from regretless.planning._optimal import Policy, optimal_policy
from regretless.planning._search import (
    DecisionTree,
    SearchNode,
    SearchProblem,
    adaptive_search,
    read_search,
    wordle,
)
from regretless.planning._simulated import (
    ActionChoice,
    SampledPolicy,
    Simulator,
    ValueEstimate,
    estimate_value,
    rollout,
    sampled_policy,
    tree_search,
)

__all__ = [
    "MDP",
    "ActionChoice",
    "Advice",
    "AdviceLearner",
    "CautiousPolicy",
    "DecisionTree",
    "Policy",
    "SampledPolicy",
    "SearchNode",
    "SearchProblem",
    "Simulator",
    "ValueEstimate",
    "adaptive_search",
    "advise",
    "check",
    "estimate_value",
    "from_gymnasium",
    "optimal_policy",
    "optimize_proxy",
    "read",
    "read_search",
    "reward_angle",
    "rollout",
    "sampled_policy",
    "tree_search",
    "wordle",
    "worst_case_policy",
]
