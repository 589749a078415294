"""Plan over time: decision processes with a guaranteed bound, and search where they are too big."""

from regretless.planning._advice import Advice, AdviceLearner, advise
from regretless.planning._check import check
from regretless.planning._goodhart import (
    CautiousPolicy,
    optimise_proxy,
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
    search_problem,
    wordle,
)
from regretless.planning._simulated import (
    Decision,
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
    "Advice",
    "AdviceLearner",
    "CautiousPolicy",
    "Decision",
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
    "optimise_proxy",
    "read",
    "reward_angle",
    "rollout",
    "sampled_policy",
    "search_problem",
    "tree_search",
    "wordle",
    "worst_case_policy",
]
