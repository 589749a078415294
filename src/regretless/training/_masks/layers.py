"""A user's model: its prunable weights, a private copy to try things on, and its paths."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import prune
from torch.overrides import TorchFunctionMode

from regretless._core.errors import InputError, whole
from regretless._io.labels import listed, quoted

Masks = dict[str, Tensor]

_PRUNABLE = (
    *(nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d),
    *(nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d),
)

_ACTIVATIONS = {
    *("relu", "relu6", "leaky_relu", "prelu", "rrelu", "elu", "selu", "celu", "gelu", "silu"),
    *("mish", "softplus", "softsign", "tanh", "hardtanh", "sigmoid", "hardsigmoid", "hardswish"),
    *("softmax", "log_softmax", "batch_norm", "layer_norm", "group_norm", "instance_norm"),
    *("rms_norm", "local_response_norm"),
}
_IDLE = {"flatten", "view", "reshape", "contiguous", "squeeze", "dropout", "clone", "to", "float"}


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


def unpruned(layers: Mapping[str, nn.Module]) -> Masks:
    """Mark what earlier pruning left of each layer."""
    return {
        name: getattr(layer, "weight_mask", torch.ones_like(stored_weight(layer))) != 0
        for name, layer in layers.items()
    }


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
def torch_seeded(seed: int, model: nn.Module | None = None) -> Iterator[None]:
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


class Probe:
    """A copy in evaluation mode, in at least single precision, with earlier pruning folded in.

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
        self.alive = unpruned(layers)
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


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", function)).strip("_")


class _Linearised(TorchFunctionMode):
    """Skip activations, norms and dropout, and let pooling pass on every path."""

    attends = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = _name(func), kwargs or {}
        self.attends |= "attention" in name
        if (name in _ACTIVATIONS or "dropout" in name) and args:
            return args[0]
        if name == "float":
            return args[0].double()
        if name[:-2] in ("max_pool", "adaptive_max_pool") and kwargs.get("dilation", 1) == 1:
            kept = {k: v for k, v in kwargs.items() if k not in ("dilation", "return_indices")}
            return getattr(nn.functional, name.replace("max", "avg"))(*args, **kept)
        return func(*args, **kwargs)


class Paths:
    """Counts paths by running the model with masks for weights.

    Each layer divides by its fan-in, so with skip connections long paths do not drown short ones.
    """

    def __init__(self, model: nn.Module, exclude: Iterable[str], ones: Tensor) -> None:
        self._probe = Probe(model, exclude, double=True)
        self._ones, self._mode = ones, _Linearised()
        for parameter in self._probe.model.parameters():
            parameter.abs_()  # Otherwise paths could cancel.
        for part in self._probe.model.modules():
            if isinstance(bias := getattr(part, "bias", None), Tensor):
                bias.zero_()
            if isinstance(part, nn.Linear | nn.modules.conv._ConvNd):
                part.weight.fill_(1 / part.weight[0].numel())
        self._dense = self._response(1)
        self.countable = (
            ones.is_floating_point()
            and not self._mode.attends  # It looks linear when all tokens are equal.
            and 0 < self._dense < math.inf
            and math.isclose(self._response(3), 3 * self._dense, rel_tol=1e-9)
        )
        """False if the model multiplies signals, as attention and gates do, or looks them up."""

    def _response(self, level: int) -> float:
        with torch.no_grad(), self._mode:
            high, low = self._probe(self._ones * level), self._probe(self._ones * 0)
        return float((high - low).sum())

    def density(self, masks: Masks) -> float:
        """Return the share of paths that survive."""
        for name, weight in self._probe.weights.items():
            weight.copy_(masks[name]).div_(weight[0].numel())
        return self._response(1) / self._dense


class _Recorder(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[tuple[str, Any, Any]] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        value = func(*args, **(kwargs or {}))
        if isinstance(value, Tensor) and _name(func) not in _IDLE:
            self.steps.append((_name(func), args, value))
        return value


def mlp_order(model: nn.Module, exclude: Iterable[str], ones: Tensor) -> list[str | None] | str:
    """Return a ReLU MLP's weights in the order of use, with None for an excluded one.

    For any other model, return the reason why it is none.
    """
    probe = Probe(model, exclude)
    with torch.no_grad(), _Recorder() as recorder:
        probe(ones)
    steps = recorder.steps
    if steps and steps[-1][0] in ("softmax", "log_softmax", "sigmoid"):
        steps.pop()
    for name, _, _ in steps:
        if name not in ("linear", "relu"):
            return f"this model uses {name}"
    if [step[0] for step in steps] != ["linear", "relu"] * (len(steps) // 2) + ["linear"]:
        return "in this model they do not alternate"
    weights = [args[1] for _, args, _ in steps[::2]]
    sides = [ones.numel(), *(len(weight) for weight in weights[:-1])]
    if sides != [w.shape[1] for w in weights] or len(set(map(id, weights))) < len(weights):
        return "this model uses a layer more than once"
    names = {id(weight): name for name, weight in probe.weights.items()}
    return [names.get(id(weight)) for weight in weights]
