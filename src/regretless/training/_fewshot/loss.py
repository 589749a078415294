"""The loss of Nguyen et al. 2025, equation 7."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from regretless._core.errors import InputError, number

Distance = Literal["l2", "mse"]


class SyntheticLoss(nn.Module):
    """Cross-entropy, and two penalties that make a model answer alike within each region.

    The loss is `real_weight` times the mean cross-entropy of the real examples, plus that of the
    synthetic ones, plus the two weighted `penalties`. Either side of a batch may be empty.

    Parameters
    ----------
    distance
        Between two vectors of logits: "l2", the Euclidean norm, or "mse", the mean squared
        difference.

    Examples
    --------
    >>> real = torch.tensor([[0.0, 0], [9, 9]])
    >>> synthetic = torch.tensor([[3.0, 4], [0, 4], [9, 8], [5, 5]])
    >>> SyntheticLoss().penalties(real, synthetic, torch.tensor([0, 1]), torch.tensor([0, 0, 1, 2]))
    (tensor(2.5000), tensor(0.7500))
    """

    def __init__(
        self,
        *,
        real_weight: float = 4.0,
        discrepancy_weight: float = 0.1,
        robustness_weight: float = 1.0,
        distance: Distance = "l2",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__()
        if distance not in ("l2", "mse"):
            raise InputError(f'distance must be "l2" or "mse", not {distance!r:.60}.')
        self.real_weight = number("real_weight", real_weight, 0)
        self.discrepancy_weight = number("discrepancy_weight", discrepancy_weight, 0)
        self.robustness_weight = number("robustness_weight", robustness_weight, 0)
        self.distance = distance
        self.label_smoothing = number("label_smoothing", label_smoothing, 0, 1)

    def forward(
        self,
        real_logits: Tensor,
        synthetic_logits: Tensor,
        real_regions: Tensor,
        synthetic_regions: Tensor,
        *,
        real_labels: Tensor,
        synthetic_labels: Tensor,
    ) -> Tensor:
        """Return the loss of a batch. Labels are class numbers, or probabilities as from MixUp."""
        loss = self.real_weight * self._misfit(real_logits, real_labels)
        loss = loss + self._misfit(synthetic_logits, synthetic_labels)
        if not (self.discrepancy_weight or self.robustness_weight):
            return loss
        discrepancy, robustness = self.penalties(
            real_logits, synthetic_logits, real_regions, synthetic_regions
        )
        return loss + self.discrepancy_weight * discrepancy + self.robustness_weight * robustness

    def penalties(
        self,
        real_logits: Tensor,
        synthetic_logits: Tensor,
        real_regions: Tensor,
        synthetic_regions: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the discrepancy and the robustness term, unweighted and in float32 or better.

        Each is a mean over synthetic examples: of the mean distance to the real examples of the
        same region, and to the synthetic ones. An example whose region has no real one adds 0.
        """
        _require_rows("real", real_logits, real_regions, synthetic_logits)
        _require_rows("synthetic", synthetic_logits, synthetic_regions, real_logits)
        dtype = torch.promote_types(synthetic_logits.dtype, torch.float32)
        real, synthetic = real_logits.to(dtype), synthetic_logits.to(dtype)
        regions = synthetic_regions.to(synthetic.device)[:, None]
        with_real = regions == real_regions.to(synthetic.device)
        with_synthetic = (regions == regions.T) & with_real.any(dim=1, keepdim=True)
        return (
            self._mean_distance(synthetic, real, with_real),
            self._mean_distance(synthetic, synthetic, with_synthetic),
        )

    def _mean_distance(self, points: Tensor, others: Tensor, paired: Tensor) -> Tensor:
        if not paired.numel():
            return points[:0].sum() + others[:0].sum()
        # The route through a matrix product loses the small distances that training aims for.
        distances = torch.cdist(points, others, compute_mode="donot_use_mm_for_euclid_dist")
        if self.distance == "mse":
            distances = distances.square() / points.shape[1]
        return ((distances * paired).sum(dim=1) / paired.sum(dim=1).clamp(min=1)).mean()

    def _misfit(self, logits: Tensor, labels: Tensor) -> Tensor:
        if not len(logits):
            return logits.sum()
        return cross_entropy(logits, labels, label_smoothing=self.label_smoothing)


def _require_rows(side: str, logits: Tensor, regions: Tensor, other: Tensor) -> None:
    if logits.ndim != 2 or logits.shape[1:] != other.shape[1:] or regions.shape != logits.shape[:1]:
        raise InputError(
            f"{side}_logits has the shape {tuple(logits.shape)} and {side}_regions "
            f"{tuple(regions.shape)}. Give a row of logits and a region for each example, "
            "with the same classes on both sides."
        )
