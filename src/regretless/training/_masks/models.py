"""A model from what can be typed on a command line: widths, saved weights, or a function."""

import os
import re
import runpy
import sys
from collections.abc import Mapping
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from torch import Tensor, nn

from regretless._core.errors import InputError
from regretless._io.labels import listed
from regretless.training._masks.files import read_tensors
from regretless.training._masks.layers import apply_masks, seeded

_WIDTHS = re.compile(r"\s*[1-9]\d*(\s*[,x-]\s*[1-9]\d*)+\s*")
_FUNCTION = re.compile(r"(.+):([A-Za-z_]\w*)")


class _Chain(nn.Module):
    """Linear layers under their saved names, with ReLU between them."""

    order: list[str]

    def forward(self, inputs: Tensor) -> Tensor:
        signal = inputs.flatten(1)
        for place, name in enumerate(self.order):
            signal = self.get_submodule(name)(signal.relu() if place else signal)
        return signal


class _Shelf(nn.Module):
    """Saved layers whose wiring is unknown, so there is no forward pass."""


def open_model(
    spec: str, weights: str | None, seed: int, max_bytes: int
) -> tuple[nn.Module, bool, list[str]]:
    """Return the model, whether it can be run, and what had to be assumed."""
    is_file = os.path.exists(spec)  # noqa: PTH110 (never raises)
    with seeded(seed):
        if not is_file and _WIDTHS.fullmatch(spec):
            model = _mlp([int(side) for side in re.findall(r"\d+", spec)], max_bytes)
        elif not is_file and (match := _FUNCTION.fullmatch(spec)):
            model = _built(match[1], match[2])
        elif weights is not None:
            raise InputError("--weights goes with widths or FILE.py:FUNCTION, not a saved model.")
        else:
            return _inferred(spec, read_tensors(spec, max_bytes))
    if weights is not None:
        _load(model, read_tensors(weights, max_bytes), weights)
    return model, True, []


def _mlp(sides: list[int], max_bytes: int) -> nn.Module:
    size = 4 * sum(a * b for a, b in pairwise(sides))
    if size > max_bytes:
        raise InputError(f"These widths need {size:,} bytes of weights. Raise --max-bytes.")
    model = _Chain()
    model.order = [str(2 * place) for place in range(len(sides) - 1)]  # As in a Sequential.
    for name, (inputs, outputs) in zip(model.order, pairwise(sides), strict=True):
        model.add_module(name, nn.Linear(inputs, outputs))
    return model


def _built(home: str, name: str) -> nn.Module:
    script = home.endswith(".py")
    folder = str(Path(home).resolve().parent if script else Path.cwd())
    sys.path.insert(0, folder)
    try:
        names = runpy.run_path(home) if script else vars(import_module(home))
        if name not in names:
            raise LookupError(f"it defines no {name}")
        model = names[name] if isinstance(names[name], nn.Module) else names[name]()
    except Exception as error:  # The user's own code may raise anything.
        raise InputError(f"{home}:{name} failed with {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
    if not isinstance(model, nn.Module):
        raise InputError(f"{home}:{name} gave a {type(model).__name__}, not a torch.nn.Module.")
    return model


def _load(model: nn.Module, tensors: Mapping[str, Tensor], source: str) -> None:
    """Load the weights as they were before any pruning, then prune them again."""
    masks = {key: value for key, value in tensors.items() if key.endswith("weight_mask")}
    state = {key.removesuffix("_orig"): v for key, v in tensors.items() if key not in masks}
    for key in [key for key in state if key.endswith("bias_mask") and key[:-5] in state]:
        state[key[:-5]] = state[key[:-5]] * state.pop(key)
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{source} does not fit the model. {reason:.400}") from None
    if masks:
        apply_masks(model, masks)


def _inferred(source: str, tensors: Mapping[str, Tensor]) -> tuple[nn.Module, bool, list[str]]:
    state = {k.removesuffix("_orig"): v for k, v in tensors.items() if not k.endswith("_mask")}
    grids = {
        key.removesuffix(".weight"): value
        for key, value in state.items()
        if key.endswith(".weight") and 2 <= value.ndim <= 5 and value.is_floating_point()
    }
    if not grids:
        raise InputError(f"{source} has no layer's weight, only {listed(tensors)}.")
    own = {f"{name}.{kind}" for name in grids for kind in ("weight", "bias")}
    chained = (
        set(state) <= own
        and all(weight.ndim == 2 for weight in grids.values())
        and all(len(a) == b.shape[1] for a, b in pairwise(grids.values()))
    )
    model: nn.Module = _Chain() if chained else _Shelf()
    for name, weight in grids.items():
        _place(model, name, _layer(weight, f"{name}.bias" in state), source)
    _load(
        model, {k: v for k, v in tensors.items() if re.sub("_(orig|mask)$", "", k) in own}, source
    )
    advice = "To use the real model, give FILE.py:FUNCTION and --weights."
    if isinstance(model, _Chain):
        model.order = list(grids)
        return model, True, [f"{source} is read as a ReLU MLP: {listed(grids)}. {advice}"]
    return model, False, [f"{source} does not say how its layers are connected. {advice}"]


def _layer(weight: Tensor, bias: bool) -> nn.Module:
    outputs, inputs, *kernel = weight.shape
    if not kernel:
        return nn.Linear(inputs, outputs, bias, dtype=weight.dtype)
    kind = getattr(nn, f"Conv{len(kernel)}d")
    return kind(inputs, outputs, kernel, bias=bias, dtype=weight.dtype)  # type: ignore[no-any-return]


def _place(model: nn.Module, name: str, layer: nn.Module, source: str) -> None:
    *parents, last = name.split(".")
    try:
        for parent in parents:
            if parent not in dict(model.named_children()):
                model.add_module(parent, nn.Module())
            model = model.get_submodule(parent)
        model.add_module(last, layer)
    except KeyError:
        raise InputError(f"{source}: {name!r} cannot name a layer. Rename it.") from None
