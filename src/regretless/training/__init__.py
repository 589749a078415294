"""Choose a training strategy: a pruning mask, a large-batch schedule, a use of synthetic data."""

from typing import TYPE_CHECKING

from regretless._core.lazy import on_first_use

if TYPE_CHECKING:
    from regretless.training._fewshot.classifier import FewShotClassifier
    from regretless.training._fewshot.comparing import compare_few_shot
    from regretless.training._fewshot.methods import PrototypePartition, SyntheticLoss
    from regretless.training._fewshot.model import FewShotComparison
    from regretless.training._masks.files import read_masks
    from regretless.training._masks.graphons import estimate_graphon, path_density, sample_mask
    from regretless.training._masks.kernels import (
        Spectrum,
        finite_ntk,
        graphon_ntk,
        spectral_metrics,
    )
    from regretless.training._masks.layers import apply_masks
    from regretless.training._masks.model import MaskComparison, MaskSummary
    from regretless.training._masks.pruning import (
        GraphonConvergence,
        compare_masks,
        graphon_convergence,
        pruning_masks,
    )
    from regretless.training._optimizers.layerwise import LayerNorms
    from regretless.training._optimizers.methods import LAMB, LARS, TVLARS

__all__ = [
    "LAMB",
    "LARS",
    "TVLARS",
    "FewShotClassifier",
    "FewShotComparison",
    "GraphonConvergence",
    "LayerNorms",
    "MaskComparison",
    "MaskSummary",
    "PrototypePartition",
    "Spectrum",
    "SyntheticLoss",
    "apply_masks",
    "compare_few_shot",
    "compare_masks",
    "estimate_graphon",
    "finite_ntk",
    "graphon_convergence",
    "graphon_ntk",
    "path_density",
    "pruning_masks",
    "read_masks",
    "sample_mask",
    "spectral_metrics",
]


_ON_FIRST_USE = {
    "_fewshot.classifier": "FewShotClassifier",
    "_fewshot.comparing": "compare_few_shot",
    "_fewshot.methods": "PrototypePartition SyntheticLoss",
    "_fewshot.model": "FewShotComparison",
    "_masks.files": "read_masks",
    "_masks.graphons": "estimate_graphon path_density sample_mask",
    "_masks.kernels": "Spectrum finite_ntk graphon_ntk spectral_metrics",
    "_masks.layers": "apply_masks",
    "_masks.model": "MaskComparison MaskSummary",
    "_masks.pruning": "GraphonConvergence compare_masks graphon_convergence pruning_masks",
    "_optimizers.layerwise": "LayerNorms",
    "_optimizers.methods": "LAMB LARS TVLARS",
}
"""Most of these need PyTorch, which the kernels and the list of methods must not wait for."""

if not TYPE_CHECKING:  # A type checker would accept any name at all.
    __getattr__, __dir__ = on_first_use(globals(), _ON_FIRST_USE)
