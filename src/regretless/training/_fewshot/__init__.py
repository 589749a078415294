"""Few-shot learning with synthetic data (after Nguyen et al. 2025)."""

from importlib import import_module
from typing import Any

from regretless._core.errors import require_extra

HOMES = {
    "FewShotClassifier": "classifier",
    "FewShotComparison": "comparison",
    "PrototypePartition": "partition",
    "SyntheticLoss": "loss",
    "compare_few_shot": "question",
}
__all__ = [
    "FewShotClassifier",
    "FewShotComparison",
    "PrototypePartition",
    "SyntheticLoss",
    "compare_few_shot",
]


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("training", "torch")
    return getattr(import_module(f"{__name__}.{HOMES[name]}"), name)
