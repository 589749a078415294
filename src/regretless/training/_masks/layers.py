"""Which weights of a model can be pruned, and how masks are matched and attached to them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import prune

from regretless._core.errors import InputError
from regretless._io.labels import listed, quoted

Masks = dict[str, Tensor]

_PRUNABLE = (
    *(nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d),
    *(nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d),
)


def _candidates(model: nn.Module) -> dict[str, nn.Module]:
    if not isinstance(model, nn.Module):
        raise InputError(f"model must be a torch.nn.Module, not a {type(model).__name__}.")
    # Attention reads this weight without calling its layer, so a pruning hook would never run.
    bypassed = {
        part.out_proj for part in model.modules() if isinstance(part, nn.MultiheadAttention)
    }
    return {
        f"{name}.weight".lstrip("."): part
        for name, part in model.named_modules()
        if isinstance(part, _PRUNABLE) and part not in bypassed
    }


def stored_weight(layer: nn.Module) -> Any:
    """Return the parameter behind a layer's weight, or None if the weight is computed."""
    own = dict(layer.named_parameters(recurse=False))
    return own.get("weight_orig" if hasattr(layer, "weight_mask") else "weight")


def prunable(model: nn.Module, exclude: Iterable[str] = ()) -> dict[str, nn.Module]:
    """Return the layers by the names of their weights. A shared weight appears once."""
    layers = _candidates(model)
    names, dropped = list(layers), set()
    for prefix in [exclude] if isinstance(exclude, str) else exclude:
        inside = [name for name in names if f"{name}.".startswith(f"{prefix}.")]
        if not inside:
            raise InputError(f"There is no layer {prefix!r} to exclude. There are {listed(names)}.")
        dropped.update(inside)
    seen = {id(stored_weight(layers[name])) for name in dropped}
    found = {}
    for name in (name for name in names if name not in dropped):
        weight = stored_weight(layers[name])
        if weight is None:
            raise InputError(f"{quoted(name)} is computed from other parameters. Exclude it.")
        if isinstance(weight, nn.UninitializedParameter) or weight.is_meta:
            raise InputError(f"{quoted(name)} has no values yet. Initialise the model first.")
        if id(weight) not in seen:
            seen.add(id(weight))
            found[name] = layers[name]
    if not found:
        raise InputError("The model has no linear or convolutional layer to prune.")
    return found


def binary(name: str, value: Any) -> Tensor:
    """Return a mask as a Boolean tensor."""
    try:
        mask = torch.as_tensor(value).detach()
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must be an array of zeros and ones.") from None
    if not ((mask == 0) | (mask == 1)).all():
        raise InputError(f"{name} must hold only 0 and 1. For pruned weights, use weight != 0.")
    return mask != 0


def matched(layers: Mapping[str, nn.Module], masks: Mapping[str, Any], what: str) -> Masks:
    """Key masks by weight, whether they came as "fc", "fc.weight" or "fc.weight_mask"."""
    if not isinstance(masks, Mapping) or not masks:
        raise InputError(f"{what} must map the names of layers to their masks.")
    found: Masks = {}
    for given, value in masks.items():
        stem = str(given).removesuffix("_mask")
        spellings = (stem, f"{stem}.weight", stem.removeprefix("module."))
        name = next((name for name in spellings if name in layers), None)
        where = f"{what}: {quoted(str(given))}"
        if name is None:
            raise InputError(f"{where} is no layer to be pruned. Those are {listed(layers)}.")
        if name in found:
            raise InputError(f"{where} is a second mask for {quoted(name)}. Remove one.")
        mask, weight = binary(where, value), stored_weight(layers[name])
        if mask.shape != weight.shape:
            raise InputError(
                f"{where} has shape {tuple(mask.shape)}, but its weight has {tuple(weight.shape)}."
            )
        found[name] = mask.to(weight.device)
    return found


def apply_masks(model: nn.Module, masks: Mapping[str, Any]) -> None:
    """Prune a model in place with `torch.nn.utils.prune`, so that training keeps the masks.

    Layers that have no mask stay dense. If any mask does not fit, nothing is changed.
    """
    layers = {n: part for n, part in _candidates(model).items() if stored_weight(part) is not None}
    by_weight = {
        id(stored_weight(layers[name])): mask
        for name, mask in matched(layers, masks, "masks").items()
    }
    for layer in layers.values():
        if (mask := by_weight.get(id(stored_weight(layer)))) is not None:
            prune.custom_from_mask(layer, "weight", mask)  # type: ignore[no-untyped-call]


@contextmanager
def seeded(seed: int, model: nn.Module | None = None) -> Iterator[None]:
    """Seed PyTorch's generators, then put them back. Given a model, only its own GPUs count."""
    if model is None:
        devices = list(range(torch.cuda.device_count()))
    else:
        devices = sorted({weight.device.index for weight in model.parameters() if weight.is_cuda})
    with torch.random.fork_rng(devices=devices):
        torch.default_generator.manual_seed(seed)
        for device in devices:
            torch.cuda.default_generators[device].manual_seed(seed)
        yield
