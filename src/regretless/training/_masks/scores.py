"""The scores of SNIP, GraSP and SynFlow. Higher is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from regretless._core.errors import InputError
from regretless.training._masks.probe import Probe

Loss = Callable[[Tensor, Tensor], Tensor]

_PER_CLASS = 10
_TEMPERATURE = 200
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


@dataclass(frozen=True)
class Batch:
    """Labelled examples, and their loss unless it is cross-entropy."""

    inputs: Tensor
    targets: Tensor
    loss: Loss | None

    @classmethod
    def drawn(
        cls, inputs: Tensor, targets: Tensor, loss: Loss | None, rng: np.random.Generator
    ) -> "Batch":
        """Take ten examples of each class, or all of them under the user's own loss."""
        if len(inputs) != len(targets):
            raise InputError(f"There are {len(inputs):,} inputs but {len(targets):,} targets.")
        if loss is not None:
            return cls(inputs, targets, loss)
        labels = targets.cpu().double().numpy().reshape(len(targets), -1)
        if labels.shape[1] > 1 or (labels % 1).any() or labels.min() < 0:
            raise InputError(
                "Cross-entropy needs one class number (0, 1, ...) per example. "
                "For other targets, pass a loss to the library's function."
            )
        order = rng.permutation(len(labels))
        groups = [order[labels[order, 0] == label][:_PER_CLASS] for label in np.unique(labels)]
        chosen = np.concatenate(groups).tolist()
        return cls(inputs[chosen], targets[chosen].long().ravel(), None)

    def cost(self, probe: Probe, temperature: float = 1) -> Tensor:
        """Return the loss. Batch norms use the batch: untrained ones have no statistics."""
        for part in probe.model.modules():
            if isinstance(part, _BATCH_NORMS):
                part.train()
        output, targets = probe(self.inputs), probe.cast(self.targets)
        if self.loss is not None:
            return self.loss(output, targets).mean()
        if output.ndim != 2 or output.shape[1] <= max(int(targets.max()), 1):
            raise InputError(
                f"Cross-entropy needs an output per class. The classes go up to "
                f"{int(targets.max())}, but the model's output has shape {tuple(output.shape)}."
            )
        return nn.functional.cross_entropy(output / temperature, targets)


def _slopes(value: Tensor, weights: Sequence[Tensor], again: bool = False) -> Sequence[Tensor]:
    if not value.requires_grad:
        raise InputError("The model's output has no gradient with respect to its weights.")
    return torch.autograd.grad(value, weights, create_graph=again, materialize_grads=True)


def _watched(probe: Probe) -> list[Tensor]:
    return [weight.requires_grad_() for weight in probe.weights.values()]


def snip(probe: Probe, batch: Batch) -> list[Tensor]:
    """Return |w g|: how much the loss moves if a weight goes (Lee et al. 2019)."""
    weights = _watched(probe)
    slopes = _slopes(batch.cost(probe), weights)
    return [(w.detach() * g).abs() for w, g in zip(weights, slopes, strict=True)]


def grasp(probe: Probe, batch: Batch) -> list[Tensor]:
    """Return w (H g): how much the gradient shrinks if a weight goes (Wang et al. 2020)."""
    weights = _watched(probe)
    slopes = _slopes(batch.cost(probe, _TEMPERATURE), weights, again=True)
    flow = torch.stack([(g * g.detach()).sum().to(probe.device) for g in slopes]).sum()
    return [w.detach() * hg for w, hg in zip(weights, _slopes(flow, weights), strict=True)]


def synflow(probe: Probe, ones: Tensor) -> list[Tensor]:
    """Return the flow through each weight of a non-negative network (Tanaka et al. 2020)."""
    weights = _watched(probe)
    slopes = _slopes(probe(ones).sum(), weights)
    return [(w.detach() * g).abs_() for w, g in zip(weights, slopes, strict=True)]
