"""Run A/B/n tests that can be checked at any time, and analyse tests that were run elsewhere."""

from regretless.experiments._analysis import analyze
from regretless.experiments._analysis.model import Analysis
from regretless.experiments._check import check
from regretless.experiments._live import Experiment
from regretless.experiments._live.model import (
    Assignment,
    ConflictingRewardError,
    Favoured,
    Personalisation,
    Receipt,
    Settings,
    Snapshot,
    StoreError,
    Totals,
    UnknownUnitError,
)
from regretless.experiments._offpolicy import evaluate_policy
from regretless.experiments._offpolicy.model import PolicyValue
from regretless.experiments._planning import Baseline, baseline, units_needed
from regretless.experiments._policy import Policy
from regretless.experiments._standings import Alarm, ArmStanding, Guardrail, Metric, Standings

__all__ = [
    "Alarm",
    "Analysis",
    "ArmStanding",
    "Assignment",
    "Baseline",
    "ConflictingRewardError",
    "Experiment",
    "Favoured",
    "Guardrail",
    "Metric",
    "Personalisation",
    "Policy",
    "PolicyValue",
    "Receipt",
    "Settings",
    "Snapshot",
    "Standings",
    "StoreError",
    "Totals",
    "UnknownUnitError",
    "analyze",
    "baseline",
    "check",
    "evaluate_policy",
    "units_needed",
]
