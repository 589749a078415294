"""The pruners. Each scores every weight, and one threshold over all layers keeps the best."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.arrays import Flags, Floats
from regretless.training._masks.layers import Masks, Probe

Loss = Callable[[Tensor, Tensor], Tensor]

_PER_CLASS = 10
_TEMPERATURE = 200
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)


@dataclass(frozen=True)
class Pruning:
    """What a pruner is given. It keeps `count` of the `alive` weights, all layers in one row."""

    probe: Probe
    alive: Flags
    count: int
    rng: np.random.Generator
    inputs: Tensor | None
    targets: Tensor | None
    loss: Loss | None
    ones: Tensor | None
    rounds: int

    def best(self, scores: Floats) -> Flags:
        """Keep the weights with the highest scores."""
        return _best(scores, self.alive, self.count, self.rng)


@dataclass(frozen=True)
class _Sample:
    """Labelled examples, and their loss unless it is cross-entropy."""

    inputs: Tensor
    targets: Tensor
    loss: Loss | None

    @classmethod
    def drawn(cls, task: Pruning, method: str) -> "_Sample":
        """Take ten examples of each class, or all of them under the user's own loss."""
        inputs, targets, loss, rng = task.inputs, task.targets, task.loss, task.rng
        if inputs is None or targets is None:
            raise InputError(f"{method} needs labelled examples: give inputs and targets.")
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
        """Return the loss. Sample norms use the batch: untrained ones have no statistics."""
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


def random(task: Pruning) -> Flags:
    """Keep weights by lot."""
    return task.best(task.rng.random(len(task.alive)))


def magnitude(task: Pruning) -> Flags:
    """Score by |w| (Han et al. 2015)."""
    return task.best(abs(_flat(task.probe.weights.values())))


def snip(task: Pruning) -> Flags:
    """Score by |w g|: how much the loss moves if a weight goes (Lee et al. 2019)."""
    sample, weights = _Sample.drawn(task, "snip"), _watched(task.probe)
    return task.best(abs(_times_slope(weights, sample.cost(task.probe))))


def grasp(task: Pruning) -> Flags:
    """Score by w (H g): how much the gradient shrinks if a weight goes (Wang et al. 2020)."""
    sample, weights = _Sample.drawn(task, "grasp"), _watched(task.probe)
    slopes = _slopes(sample.cost(task.probe, _TEMPERATURE), weights, again=True)
    flow = torch.stack([(g * g.detach()).sum().to(task.probe.device) for g in slopes]).sum()
    return task.best(_times_slope(weights, flow))


def synflow(task: Pruning) -> Flags:
    """Score by the flow through a non-negative network, in rounds (Tanaka et al. 2020)."""
    probe, ones, alive, count = task.probe, task.ones, task.alive, task.count
    if ones is None:
        raise InputError("synflow needs the shape of an example: give inputs or input_shape.")
    for tensor in (*probe.model.parameters(), *probe.model.buffers()):
        if tensor.is_floating_point():
            tensor.abs_()
    start = np.count_nonzero(alive)
    for step in range(1, task.rounds + 1 if count < start else 0):
        checkpoint()
        flow = _times_slope(_watched(probe), probe(ones).sum())
        target = round(start * (count / start) ** (step / task.rounds))
        before, alive = alive, _best(np.abs(flow, out=flow), alive, target, task.rng)
        for name, gone in by_layer(probe, before & ~alive).items():
            weight = probe.weights[name].detach()
            weight.masked_fill_(gone.to(weight.device), 0)
    return alive


def _slopes(value: Tensor, weights: Sequence[Tensor], again: bool = False) -> Sequence[Tensor]:
    if not value.requires_grad:
        raise InputError("The model's output has no gradient with respect to its weights.")
    return torch.autograd.grad(value, weights, create_graph=again, materialize_grads=True)


def _watched(probe: Probe) -> list[Tensor]:
    return [weight.requires_grad_() for weight in probe.weights.values()]


def _times_slope(weights: Sequence[Tensor], value: Tensor) -> Floats:
    """Return each weight times the derivative of `value` by it."""
    return _flat([w.detach() * g for w, g in zip(weights, _slopes(value, weights), strict=True)])


def _flat(tensors: Iterable[Tensor]) -> Floats:
    return np.concatenate([tensor.detach().cpu().numpy().ravel() for tensor in tensors])


def _best(values: Floats, alive: Flags, count: int, rng: np.random.Generator) -> Flags:
    """Keep exactly `count` of the living. Ties go by lot, so that no layer is favoured."""
    living = values.take(np.flatnonzero(alive))
    if not np.isfinite(living).all():
        raise InputError("The scores overflow or are NaN. Scale the weights or the inputs down.")
    if not count:
        return np.zeros_like(alive)
    living.partition(len(living) - count)
    threshold = living[len(living) - count]
    kept: Flags = (values > threshold) & alive
    tied = np.flatnonzero((values == threshold) & alive)
    kept[rng.choice(tied, count - np.count_nonzero(kept), replace=False)] = True
    return kept


def by_layer(probe: Probe, flags: Flags) -> Masks:
    """Cut one row of flags into a mask for each weight."""
    parts = torch.from_numpy(flags).split([w.numel() for w in probe.weights.values()])  # type: ignore[no-untyped-call]
    return {n: p.view(w.shape) for (n, w), p in zip(probe.weights.items(), parts, strict=True)}
