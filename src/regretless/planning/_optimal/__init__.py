"""The best policy of a known model, and the audit of any other."""

from regretless.planning._optimal.policy import Policy
from regretless.planning._optimal.question import optimal_policy

__all__ = ["Policy", "optimal_policy"]
