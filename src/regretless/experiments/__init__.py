"""Run A/B/n tests that can be checked at any time, and analyse tests that were run elsewhere."""

from regretless.experiments._analysis import Analysis, analyze
from regretless.experiments._check import check
from regretless.experiments._engine import (
    Assignment,
    ConflictingRewardError,
    Experiment,
    Receipt,
    Settings,
    Snapshot,
    StoreError,
    Totals,
    UnknownUnitError,
)
from regretless.experiments._evidence import Alarm, ArmStanding, Standings, units_needed
from regretless.experiments._offpolicy import PolicyValue, evaluate_policy

__all__ = [
    "Alarm",
    "Analysis",
    "ArmStanding",
    "Assignment",
    "ConflictingRewardError",
    "Experiment",
    "PolicyValue",
    "Receipt",
    "Settings",
    "Snapshot",
    "Standings",
    "StoreError",
    "Totals",
    "UnknownUnitError",
    "analyze",
    "check",
    "evaluate_policy",
    "units_needed",
]
