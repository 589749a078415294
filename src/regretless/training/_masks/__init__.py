"""Compare sparse masks before training them (Pham et al. 2025)."""

from importlib import import_module
from typing import Any

HOMES = {
    "GraphonConvergence": "convergence",
    "MaskComparison": "comparison",
    "MaskSummary": "comparison",
    "Spectrum": "spectra",
    "apply_masks": "layers",
    "compare_masks": "question",
    "estimate_graphon": "graphons",
    "finite_ntk": "kernels",
    "graphon_convergence": "convergence",
    "graphon_ntk": "kernels",
    "load_masks": "files",
    "path_density": "graphons",
    "pruning_masks": "pruning",
    "sample_mask": "graphons",
    "spectral_metrics": "spectra",
}
__all__ = [
    "GraphonConvergence",
    "MaskComparison",
    "MaskSummary",
    "Spectrum",
    "apply_masks",
    "compare_masks",
    "estimate_graphon",
    "finite_ntk",
    "graphon_convergence",
    "graphon_ntk",
    "load_masks",
    "path_density",
    "pruning_masks",
    "sample_mask",
    "spectral_metrics",
]

_NUMPY_ONLY = ("comparison", "graphons", "kernels", "spectra")


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if HOMES[name] not in _NUMPY_ONLY:
        from regretless._core.errors import require_extra

        require_extra("training", "torch")
    return getattr(import_module(f"{__name__}.{HOMES[name]}"), name)
