"""Choose a training strategy: a pruning mask, a large-batch schedule, a use of synthetic data."""

from typing import TYPE_CHECKING

from regretless._core.lazy import on_first_use

if TYPE_CHECKING:
    from regretless.training._fewshot.classifier import FewShotClassifier
    from regretless.training._fewshot.comparison import FewShotComparison
    from regretless.training._fewshot.loss import SyntheticLoss
    from regretless.training._fewshot.partition import PrototypePartition
    from regretless.training._fewshot.question import compare_few_shot
    from regretless.training._masks.comparison import MaskComparison, MaskSummary
    from regretless.training._masks.convergence import GraphonConvergence, graphon_convergence
    from regretless.training._masks.files import read_masks
    from regretless.training._masks.graphons import estimate_graphon, path_density, sample_mask
    from regretless.training._masks.kernels import finite_ntk, graphon_ntk
    from regretless.training._masks.layers import apply_masks
    from regretless.training._masks.pruning import pruning_masks
    from regretless.training._masks.question import compare_masks
    from regretless.training._masks.spectra import Spectrum, spectral_metrics
    from regretless.training._optimizers.lamb import LAMB
    from regretless.training._optimizers.lars import LARS
    from regretless.training._optimizers.norms import LayerNorms
    from regretless.training._optimizers.tvlars import TVLARS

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
    "_fewshot.comparison": "FewShotComparison",
    "_fewshot.loss": "SyntheticLoss",
    "_fewshot.partition": "PrototypePartition",
    "_fewshot.question": "compare_few_shot",
    "_masks.comparison": "MaskComparison MaskSummary",
    "_masks.convergence": "GraphonConvergence graphon_convergence",
    "_masks.files": "read_masks",
    "_masks.graphons": "estimate_graphon path_density sample_mask",
    "_masks.kernels": "finite_ntk graphon_ntk",
    "_masks.layers": "apply_masks",
    "_masks.pruning": "pruning_masks",
    "_masks.question": "compare_masks",
    "_masks.spectra": "Spectrum spectral_metrics",
    "_optimizers.lamb": "LAMB",
    "_optimizers.lars": "LARS",
    "_optimizers.norms": "LayerNorms",
    "_optimizers.tvlars": "TVLARS",
}
"""Most of these need PyTorch, which the kernels and the list of methods must not wait for."""

if not TYPE_CHECKING:  # A type checker would accept any name at all.
    __getattr__, __dir__ = on_first_use(globals(), _ON_FIRST_USE)
