"""Planning from a simulator alone."""

from regretless._numerics.worlds.simulator import Simulator
from regretless.planning._simulated.average import sampled_policy
from regretless.planning._simulated.evaluation import estimate_value
from regretless.planning._simulated.lookahead import rollout
from regretless.planning._simulated.solutions import ActionChoice, SampledPolicy, ValueEstimate
from regretless.planning._simulated.uct import tree_search

__all__ = [
    "ActionChoice",
    "SampledPolicy",
    "Simulator",
    "ValueEstimate",
    "estimate_value",
    "rollout",
    "sampled_policy",
    "tree_search",
]
