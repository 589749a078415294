"""Optimal strategies, with a certificate of how far from optimal they can be.

Each kind of problem has a package of its own, such as `regretless.games`. The names here are
the types that all of them share.
"""

from importlib import import_module
from types import ModuleType

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._core.run import Interrupted, Progress

__version__ = "0.1.0"

__all__ = ["Audit", "Certificate", "Finding", "InputError", "Interrupted", "Progress", "Result"]

_AREAS = (
    "games",
    "bandits",
    "sharing",
    "planning",
    "answers",
    "experiments",
    "markets",
    "training",
)


def __dir__() -> list[str]:
    return sorted({*globals(), *_AREAS})


def __getattr__(name: str) -> ModuleType:
    if name in _AREAS:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
