"""What a model's forward pass does: which paths it has, and whether it is a ReLU MLP."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from regretless.training._masks.layers import Masks
from regretless.training._masks.probe import Probe

_ACTIVATIONS = {
    *("relu", "relu6", "leaky_relu", "prelu", "rrelu", "elu", "selu", "celu", "gelu", "silu"),
    *("mish", "softplus", "softsign", "tanh", "hardtanh", "sigmoid", "hardsigmoid", "hardswish"),
    *("softmax", "log_softmax", "batch_norm", "layer_norm", "group_norm", "instance_norm"),
    *("rms_norm", "local_response_norm"),
}
_IDLE = {"flatten", "view", "reshape", "contiguous", "squeeze", "dropout", "clone", "to", "float"}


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
