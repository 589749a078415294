"""Live experiments: sticky assignment and idempotent rewards, logged in SQLite or PostgreSQL."""

from regretless.experiments._engine.errors import (
    ConflictingRewardError,
    StoreError,
    UnknownUnitError,
)
from regretless.experiments._engine.experiment import Experiment
from regretless.experiments._engine.values import Assignment, Receipt, Settings, Snapshot, Totals

__all__ = [
    "Assignment",
    "ConflictingRewardError",
    "Experiment",
    "Receipt",
    "Settings",
    "Snapshot",
    "StoreError",
    "Totals",
    "UnknownUnitError",
]
