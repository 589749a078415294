"""Pruning at initialisation: score every weight, and keep the best under one threshold."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from regretless._core.errors import InputError, number, whole
from regretless._numerics.arrays import Floats
from regretless.training._masks import scores
from regretless.training._masks.arrays import Seed, generator
from regretless.training._masks.catalogue import NEED_DATA, PRUNERS
from regretless.training._masks.layers import Masks, prunable, seeded, stored_weight
from regretless.training._masks.probe import Probe, examples, ones_input

Flags = NDArray[np.bool_]


def pruning_masks(
    model: nn.Module,
    sparsity: float,
    *,
    inputs: Any = None,
    targets: Any = None,
    loss: scores.Loss | None = None,
    input_shape: Sequence[int] | None = None,
    exclude: Iterable[str] = (),
    rounds: int = 100,
    method: str = "auto",
    rng: Seed = 0,
) -> Masks:
    """Return a Boolean mask for each linear and convolutional weight, leaving the model as it is.

    Parameters
    ----------
    sparsity
        The share of those weights to remove, counting any that are pruned already.
    inputs, targets, loss
        What SNIP and GraSP need. By default, ten examples per class are drawn for cross-entropy.
        With `loss(output, targets)`, all examples form one batch.
    input_shape
        The shape of one example. SynFlow needs this or `inputs`, except for an MLP.
    exclude
        Names of layers or blocks that stay dense and do not count.
    rounds
        The steps in which SynFlow reaches the sparsity.
    method
        "random", "magnitude", "snip", "grasp" or "synflow", which is the default.

    Examples
    --------
    >>> masks = pruning_masks(nn.Linear(10, 4), 0.75, method="magnitude")
    >>> int(masks["weight"].sum())
    10
    """
    sparsity = number("sparsity", sparsity, 0, 1, below=True)
    rounds, draws = whole("rounds", rounds, 1), generator(rng)
    method = "synflow" if method == "auto" else method
    if method not in PRUNERS:
        raise InputError(f'Method "{method}" is unknown. Choose one of: {", ".join(PRUNERS)}.')
    exclude = [exclude] if isinstance(exclude, str) else list(exclude)
    inputs, targets = examples("inputs", inputs), examples("targets", targets)
    layers = prunable(model, exclude)
    noise = int(deepcopy(draws).integers(2**63))  # Some models draw even in evaluation mode.
    with torch.inference_mode(False), torch.enable_grad(), seeded(noise, model):
        probe = Probe(model, exclude, double=method == "synflow")
        alive = np.concatenate([mask.cpu().numpy().ravel() for mask in probe.alive.values()])
        count = round((1 - sparsity) * len(alive))
        if count > alive.sum():
            raise InputError(f"The model is already {1 - alive.mean():.2%} sparse. Ask for more.")
        if method == "synflow":
            ones = ones_input(model, inputs, input_shape)
            kept = _synflow(probe, ones, alive, count, rounds, draws)
        elif method in NEED_DATA:
            if inputs is None or targets is None:
                raise InputError(f"{method} needs labelled examples: give inputs and targets.")
            batch = scores.Batch.drawn(inputs, targets, loss, draws)
            score = scores.snip if method == "snip" else scores.grasp
            kept = _best(_flat(score(probe, batch)), alive, count, draws)
        elif method == "magnitude":
            kept = _best(abs(_flat(probe.weights.values())), alive, count, draws)
        else:
            kept = _best(draws.random(len(alive)), alive, count, draws)
    return {
        name: mask.to(stored_weight(layers[name]).device, copy=True)
        for name, mask in _by_layer(probe, kept).items()
    }


def _flat(tensors: Iterable[Tensor]) -> Floats:
    return np.concatenate([tensor.detach().cpu().numpy().ravel() for tensor in tensors])


def _by_layer(probe: Probe, flags: Flags) -> Masks:
    parts = torch.from_numpy(flags).split([w.numel() for w in probe.weights.values()])  # type: ignore[no-untyped-call]
    return {n: p.view(w.shape) for (n, w), p in zip(probe.weights.items(), parts, strict=True)}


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


def _synflow(
    probe: Probe,
    ones: Tensor | None,
    alive: Flags,
    count: int,
    rounds: int,
    rng: np.random.Generator,
) -> Flags:
    if ones is None:
        raise InputError("synflow needs the shape of an example: give inputs or input_shape.")
    for tensor in (*probe.model.parameters(), *probe.model.buffers()):
        if tensor.is_floating_point():
            tensor.abs_()
    start = np.count_nonzero(alive)
    for step in range(1, rounds + 1 if count < start else 0):
        target = round(start * (count / start) ** (step / rounds))
        before, alive = alive, _best(_flat(scores.synflow(probe, ones)), alive, target, rng)
        for name, gone in _by_layer(probe, before & ~alive).items():
            weight = probe.weights[name].detach()
            weight.masked_fill_(gone.to(weight.device), 0)
    return alive
