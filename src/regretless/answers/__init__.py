"""Choose among a language model's answers: the safest, the most likely right, the cheapest."""

from regretless.answers._check import check
from regretless.answers._failures import BudgetSpent, EndpointError
from regretless.answers._safety.calibration import Calibration, calibrate
from regretless.answers._safety.choice import SafeChoice
from regretless.answers._safety.question import safest

__all__ = [
    "BudgetSpent",
    "Calibration",
    "EndpointError",
    "SafeChoice",
    "calibrate",
    "check",
    "safest",
]
from regretless.answers._code import *  # noqa
from regretless.answers._voting import *  # noqa
from regretless.answers._budget import *  # noqa
from regretless.answers._live import *  # noqa
