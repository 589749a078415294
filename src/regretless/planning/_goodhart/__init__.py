"""Proxy rewards, and Goodhart's law."""

from regretless.planning._goodhart.question import (
    optimise_proxy,
    reward_angle,
    worst_case_policy,
)
from regretless.planning._model.proxy import CautiousPolicy

__all__ = ["CautiousPolicy", "optimise_proxy", "reward_angle", "worst_case_policy"]
