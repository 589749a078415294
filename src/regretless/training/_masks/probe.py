"""A private copy of the user's model, on which anything may be tried."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import prune

from regretless._core.errors import InputError, whole
from regretless._io.labels import quoted
from regretless.training._masks.layers import Masks, prunable, stored_weight


class Probe:
    """The copy in evaluation mode, in at least single precision, with earlier pruning folded in.

    `weights` are its prunable parameters, and `alive` marks what earlier pruning left of them.
    """

    def __init__(self, model: nn.Module, exclude: Iterable[str], *, double: bool = False) -> None:
        names = list(prunable(model, exclude))
        # Pruning leaves a computed tensor on the layer, which deepcopy would refuse.
        computed = {
            id(value): value.detach().clone()
            for part in model.modules()
            for value in vars(part).values()
            if isinstance(value, Tensor) and not value.is_leaf
        }
        try:
            self.model = deepcopy(model, computed).eval().requires_grad_(False)
        except (TypeError, RuntimeError) as error:
            raise InputError(
                f"The pruners work on a copy of the model, and copy.deepcopy fails: {error}. "
                "Pass the model without that part, or without its wrapper."
            ) from error
        layers = {name: self.model.get_submodule(name.rpartition(".")[0]) for name in names}
        self.alive: Masks = {
            name: getattr(layer, "weight_mask", torch.ones_like(stored_weight(layer))) != 0
            for name, layer in layers.items()
        }
        for part in self.model.modules():
            for kind in "weight", "bias":
                if hasattr(part, f"{kind}_mask") and hasattr(part, f"{kind}_orig"):
                    prune.remove(part, kind)  # type: ignore[no-untyped-call]
        first = stored_weight(layers[names[0]])
        self.dtype = torch.float64 if double or first.dtype == torch.float64 else torch.float32
        if double and first.device.type == "mps":  # It has no double precision.
            self.model.cpu()
        self.model.to(self.dtype)
        self.weights: dict[str, Tensor] = {n: stored_weight(part) for n, part in layers.items()}
        self.device = self.weights[names[0]].device
        for name, weight in self.weights.items():
            if not weight.isfinite().all():
                raise InputError(f"{quoted(name)} holds NaN or infinity. Initialise it again.")

    def cast(self, values: Tensor) -> Tensor:
        """Move data to the copy's device and precision. Integers, such as tokens, stay integers."""
        return values.to(self.device, self.dtype if values.is_floating_point() else None)

    def __call__(self, inputs: Tensor) -> Tensor:
        """Return the model's main output."""
        try:
            output = self.model(self.cast(inputs).clone())
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"The model fails on {inputs.dtype} inputs of shape {tuple(inputs.shape)}: {error}"
            ) from error
        output = getattr(output, "logits", output)
        output = output[0] if isinstance(output, tuple | list) else output
        if not isinstance(output, Tensor):
            raise InputError(f"The model must return a tensor, not a {type(output).__name__}.")
        return output


def examples(name: str, values: Any) -> Tensor | None:
    """Validate an optional batch."""
    if values is None:
        return None
    try:
        batch = torch.as_tensor(values).detach()
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must be a tensor or an array of numbers.") from None
    if not batch.ndim or not batch.numel():
        raise InputError(f"{name} must hold at least one example, along its first axis.")
    if not batch.isfinite().all():
        raise InputError(f"{name} holds NaN or infinity. Replace or remove those examples.")
    return batch


def ones_input(
    model: nn.Module, inputs: Tensor | None, shape: Sequence[int] | None
) -> Tensor | None:
    """Return a batch of one all-ones example, if its shape can be known."""
    if inputs is not None:
        return torch.ones_like(inputs[:1])
    if shape is not None:
        sides = shape if isinstance(shape, Sequence) else [shape]
        return torch.ones(1, *(whole("Each side of input_shape", side, 1) for side in sides))
    if type(model).forward is nn.Module.forward:
        return None
    owners = [part for part in model.modules() if list(part.parameters(recurse=False))]
    if isinstance(owners[0], nn.Linear) and all(
        isinstance(part, nn.Linear | nn.BatchNorm1d | nn.LayerNorm) for part in owners
    ):
        return torch.ones(1, owners[0].in_features)
    return None
