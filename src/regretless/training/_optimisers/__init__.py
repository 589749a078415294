"""Optimisers for large batches, which size each layer's step by the norm of its weights."""

from importlib import import_module
from typing import Any

from regretless._core.errors import require_extra

__all__ = ["LAMB", "LARS", "TVLARS", "LayerNorms"]

HOMES = {"LAMB": "lamb", "LARS": "lars", "TVLARS": "tvlars", "LayerNorms": "norms"}


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra("training", "torch")
    return getattr(import_module(f"{__name__}.{HOMES[name]}"), name)
