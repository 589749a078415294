"""Rank pruners and given masks for one model."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, non_negative, whole
from regretless._core.result import Result
from regretless._core.run import Progress
from regretless._io.labels import listed, quoted
from regretless.training._masks.arrays import ONLY_MLPS, Seed, generator
from regretless.training._masks.catalogue import NEED_DATA, PRUNERS
from regretless.training._masks.comparison import MaskComparison, MaskSummary
from regretless.training._masks.graphons import estimate_graphon
from regretless.training._masks.kernels import graphon_ntk
from regretless.training._masks.layers import Masks, matched, prunable, seeded, stored_weight
from regretless.training._masks.probe import examples, ones_input
from regretless.training._masks.pruning import pruning_masks
from regretless.training._masks.scores import Loss
from regretless.training._masks.spectra import spectral_metrics
from regretless.training._masks.tracing import Paths, mlp_order

_KERNEL_INPUTS = 1024
_UNEVEN = 0.005
_NO_BOUND = Certificate("training speed or final accuracy", None, "none")


def compare_masks(
    model: nn.Module,
    sparsity: float | None = None,
    *,
    masks: Mapping[str, Mapping[str, Any]] | None = None,
    inputs: Any = None,
    targets: Any = None,
    loss: Loss | None = None,
    input_shape: Sequence[int] | None = None,
    exclude: Iterable[str] = (),
    resolution: int = 64,
    methods: Iterable[str] | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[MaskComparison]:
    """Rank pruners and your own masks by the share of input-to-output paths that they keep.

    That is a guide to early training speed and no bound. The status is "undecided" where paths
    cannot be counted or none survives. The model is left as it is.

    Parameters
    ----------
    sparsity, methods
        The share of weights to remove, and the pruners: by default, all that the data allows.
    masks
        Your own, as {name: {weight: mask}}. A layer without a mask stays as it is.
    inputs, targets, loss, input_shape, exclude
        As for `pruning_masks`. For an MLP, up to 1,024 of the inputs also give the spectra.
    resolution
        The number of cells along each side of a graphon.
    time_limit, progress
        Both are looked at between pruners. If time runs out, those that have run are ranked, and
        the status is "limit".

    Examples
    --------
    >>> model = nn.Sequential(nn.Linear(20, 30), nn.ReLU(), nn.Linear(30, 2))
    >>> found = compare_masks(model, 0.9, methods=["random", "synflow"]).solution
    >>> [entry.name for entry in found.ranking]
    ['synflow', 'random']
    """
    started, seed = time.perf_counter(), int(generator(rng).integers(2**63))
    time_limit = non_negative("time_limit", time_limit)
    exclude = [exclude] if isinstance(exclude, str) else list(exclude)
    layers, resolution = prunable(model, exclude), whole("resolution", resolution, 1)
    inputs, targets = examples("inputs", inputs), examples("targets", targets)
    ones = ones_input(model, inputs, input_shape)
    notes: list[str] = []
    pruners = _pruners(methods, sparsity, ones is not None, targets is not None, notes)
    own = _completed(layers, {} if masks is None else masks, pruners)
    with torch.inference_mode(False), seeded(seed, model):
        judge = _Judge.of(model, exclude, ones, inputs, resolution, seed, notes)
    data = {"inputs": inputs, "targets": targets, "loss": loss, "input_shape": input_shape}
    made = {
        name: pruning_masks(model, sparsity or 0, method=name, exclude=exclude, rng=seed, **data)
        for name in _in_time(pruners, started, time_limit, progress)
    }
    if late := pruners[len(made) :]:
        notes.append(f"Time ran out before {listed(late)}.")
    with seeded(seed, model):
        ranking = [judge.summary(name, found) for name, found in (made | own).items()]
    ranking.sort(key=lambda entry: -(entry.path_density or 0))
    solution = MaskComparison(tuple(ranking), tuple(_warnings(ranking)), tuple(notes))
    return Result(
        question="compare_masks",
        solution=solution,
        certificate=_NO_BOUND,
        status="limit" if late else "solved" if ranking[0].path_density else "undecided",
        method="path_density",
        seconds=time.perf_counter() - started,
    )


def _in_time(
    pruners: list[str],
    started: float,
    time_limit: float | None,
    progress: Callable[[Progress], None] | None,
) -> Iterator[str]:
    """The first always runs, so that there is something to rank."""
    for place, name in enumerate(pruners):
        seconds = time.perf_counter() - started
        if place and time_limit is not None and seconds >= time_limit:
            return
        if progress is not None:
            progress(Progress(name, seconds, None))
        yield name


def _pruners(
    methods: Iterable[str] | None, sparsity: float | None, runs: bool, data: bool, notes: list[str]
) -> list[str]:
    if methods is not None:
        named = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
        if unknown := [str(name) for name in named if name not in PRUNERS]:
            raise InputError(f"Unknown method {listed(unknown)}. Choose from {listed(PRUNERS)}.")
        if named and sparsity is None:
            raise InputError("The pruners need a sparsity, such as 0.9.")
        return named
    if sparsity is None:
        return []
    if not data:
        notes.append("SNIP and GraSP are left out: they need labelled examples.")
    if not runs:
        notes.append("SynFlow is left out: it needs a model that runs, and the shape of an input.")
    return [n for n in PRUNERS if (data or n not in NEED_DATA) and (runs or n != "synflow")]


def _completed(
    layers: Mapping[str, nn.Module], masks: Mapping[str, Mapping[str, Any]], pruners: list[str]
) -> dict[str, Masks]:
    """Give each of the user's sets a mask for every layer, as `apply_masks` would leave it."""
    if not isinstance(masks, Mapping) or not all(isinstance(m, Mapping) for m in masks.values()):
        raise InputError('Name each set of masks, as in masks={"mine": {"fc.weight": mask}}.')
    if not masks and not pruners:
        raise InputError("There is nothing to compare. Give a sparsity, or masks of your own.")
    if clashes := [name for name in pruners if name in masks]:
        raise InputError(f"{listed(clashes)} is also a pruner's name. Rename your masks.")
    alive = {
        name: getattr(layer, "weight_mask", torch.ones_like(stored_weight(layer))) != 0
        for name, layer in layers.items()
    }
    given = {str(name): matched(layers, own, quoted(str(name))) for name, own in masks.items()}
    return {name: {k: v & own.get(k, v) for k, v in alive.items()} for name, own in given.items()}


@dataclass(frozen=True)
class _Judge:
    """What can be measured for this model, and the means to do it."""

    resolution: int
    paths: Paths | None = None
    order: Sequence[str | None] = ()
    inputs: Tensor | None = None

    @classmethod
    def of(
        cls,
        model: nn.Module,
        exclude: list[str],
        ones: Tensor | None,
        inputs: Tensor | None,
        resolution: int,
        seed: int,
        notes: list[str],
    ) -> "_Judge":
        if ones is None:
            notes.append("No ranking: that needs a model that runs, and the shape of an input.")
            return cls(resolution)
        order = mlp_order(model, exclude, ones)
        paths: Paths | None = Paths(model, exclude, ones)
        if paths and not paths.countable:
            notes.append("No ranking: paths cannot be counted through attention, gates or lookups.")
            paths = None
        if isinstance(order, str):
            notes.append(f"No spectra. {ONLY_MLPS}, and {order}.")
            return cls(resolution, paths)
        if inputs is None:
            notes.append("No spectra: they need example inputs.")
            return cls(resolution, paths)
        chosen = generator(seed).permutation(len(inputs))[:_KERNEL_INPUTS]
        return cls(resolution, paths, order, inputs[chosen.tolist()])

    def summary(self, name: str, masks: Masks) -> MaskSummary:
        kept = {layer: int(mask.sum()) for layer, mask in masks.items()}
        graphons = {
            layer: estimate_graphon(m, resolution=self.resolution) for layer, m in masks.items()
        }
        spectrum = None
        if self.inputs is not None:
            chain = [np.ones((1, 1)) if layer is None else graphons[layer] for layer in self.order]
            # Sorting has lost which column is which input, so all get the row's mean.
            chain[0] = chain[0].mean(axis=1, keepdims=True)
            spectrum = spectral_metrics(graphon_ntk(self.inputs, chain))
        return MaskSummary(
            name=name,
            sparsity=1 - sum(kept.values()) / sum(mask.numel() for mask in masks.values()),
            path_density=self.paths.density(masks) if self.paths else None,
            collapsed=tuple(layer for layer, count in kept.items() if not count),
            masks=masks,
            densities={layer: count / masks[layer].numel() for layer, count in kept.items()},
            graphons=graphons,
            spectrum=spectrum,
        )


def _warnings(ranking: Sequence[MaskSummary]) -> Iterator[str]:
    for entry in ranking:
        if entry.collapsed:
            yield f"{quoted(entry.name)} collapses {listed(entry.collapsed)}: no weight is left."
        if entry.path_density == 0:
            yield f"{quoted(entry.name)} leaves no path from input to output, so it cannot learn."
    low, high = min(e.sparsity for e in ranking), max(e.sparsity for e in ranking)
    if high - low > _UNEVEN:
        yield f"The sparsities run from {low:.1%} to {high:.1%}, which favours the denser masks."
