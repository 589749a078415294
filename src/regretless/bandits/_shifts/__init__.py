"""The best arm on a background that moves for all arms at once."""

from regretless.bandits._shifts.audit import check
from regretless.bandits._shifts.comparison import ArmComparison
from regretless.bandits._shifts.linlucb import LinLUCB, RoundRobinOLS
from regretless.bandits._shifts.question import compare_arms

__all__ = ["ArmComparison", "LinLUCB", "RoundRobinOLS", "check", "compare_arms"]
