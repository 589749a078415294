"""What another policy would have earned, from the log of the one that ran."""

from regretless.experiments._offpolicy.question import evaluate_policy
from regretless.experiments._offpolicy.value import PolicyValue

__all__ = ["PolicyValue", "evaluate_policy"]
