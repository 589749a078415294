"""Proxy rewards, and Goodhart's law."""

from regretless.planning._goodhart.question import (
    optimize_proxy,
    reward_angle,
    worst_case_policy,
)
from regretless.planning._model.proxy import CautiousPolicy

__all__ = ["CautiousPolicy", "optimize_proxy", "reward_angle", "worst_case_policy"]
