"""What the optimisers share: the step's outline, checkpoints, diagnostics, multi-tensor calls."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, overload

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from regretless._core.errors import InputError, number

_VERSION = 1
"""Of a checkpoint. It is kept in each group, since tools copy only `state` and `param_groups`."""

Group = dict[str, Any]
_Kind = tuple[torch.device, torch.dtype, bool, torch.Size | None]

# A step passes over each tensor several times. On a CPU a batch should stay in the cache between
# passes; elsewhere it should be large enough to hide launches, yet bound the temporaries.
_CPU_ELEMENTS = 1 << 18
_DEVICE_ELEMENTS = 1 << 26
# On a CPU a multi-tensor call still pays for each tensor. For enough small tensors of one shape,
# copying them into one block costs less.
_SMALL = 4096
_ENOUGH = 8


@dataclass(frozen=True)
class LayerNorms:
    """The norms of one tensor at one step. They describe training and bound nothing.

    Attributes
    ----------
    step
        Counted from 0.
    name
        As in `named_parameters()`, if the optimiser was given those. Otherwise the tensor's
        number in the optimiser's `state_dict`.
    weight_norm, gradient_norm
        Euclidean norms over the whole tensor, before the step.
    update_norm
        The norm of the direction that the trust ratio scales, weight decay included.
    norm_ratio
        `weight_norm / gradient_norm`, the layer norm ratio. It is infinite if only the gradient
        is zero, and NaN if both are.
    trust_ratio
        The factor applied to the direction. It is 1 for an excluded tensor.
    lr
        The rate applied to this tensor, after any schedule.
    """

    step: int
    name: str
    weight_norm: float
    gradient_norm: float
    update_norm: float
    norm_ratio: float
    trust_ratio: float
    lr: float


@dataclass
class Batch:
    """Tensors of one device and dtype, either all adapted or all excluded."""

    params: list[Tensor]
    grads: list[Tensor]
    adapted: bool
    stackable: bool
    spare: dict[torch.dtype, Tensor]
    """CPU memory that all batches share, kept between steps."""

    def scratch(self, like: Tensor) -> Tensor:
        """Lend memory until the next batch. A large new block costs a fault for each page."""
        block = self.spare.get(like.dtype)
        if block is None or block.numel() < like.numel():
            block = self.spare[like.dtype] = like.new_empty(like.numel())
        return block[: like.numel()].view(like.shape)


class Move(NamedTuple):
    """A rule's answer for one batch. The weights move by `-lr * directions`."""

    directions: list[Tensor]
    update_norms: Tensor | None = None
    """Like `trust_ratios`, needed only for diagnostics."""
    trust_ratios: Tensor | None = None


class _Seen(NamedTuple):
    """Diagnostics left on the device, so that recording them never waits for it."""

    step: int
    lr: float
    params: list[Tensor]
    table: Tensor


def one_of(name: str, value: object, *choices: str) -> None:
    """Validate a setting that is one of a few words."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(f'"{choice}"' for choice in choices)
        raise InputError(f"{name} must be one of {listed}, not {value!r:.60}.")


class Layerwise(Optimizer):
    """An optimiser that scales each tensor's step by a trust ratio.

    Settings and the step count live in the parameter groups, so `state_dict` holds them all.
    """

    _BUFFERS: ClassVar[tuple[str, ...]]
    _seen: tuple[_Seen, ...] = ()

    def __init__(self, params: ParamsT, defaults: Group) -> None:
        self._settle(defaults)
        super().__init__(params, defaults)

    @cached_property
    def _spare(self) -> dict[torch.dtype, Tensor]:
        # Made on demand, because copying or pickling an optimiser drops other attributes.
        return {}

    def _settle(self, group: Group) -> None:
        """Validate settings, and make them plain floats, which `torch.load` accepts safely."""
        lr = group["lr"]
        rate = number("lr", lr.item() if isinstance(lr, Tensor) and lr.numel() == 1 else lr, 0)
        group["lr"] = lr if isinstance(lr, Tensor) else rate
        for name in ("weight_decay", "excluded_lr_scale"):
            group[name] = number(name, group[name], 0)
        one_of("exclude", group["exclude"], "1d", "none", "all")

    def _rate(self, group: Group) -> float:
        return float(group["lr"])

    def _move(self, group: Group, batch: Batch, weights: list[Tensor], grads: list[Tensor]) -> Move:
        """Advance the buffers of one batch. The weights and gradients must not be changed."""
        raise NotImplementedError

    def add_param_group(self, param_group: Group) -> None:
        """Add parameters with settings of their own. They join the schedule where it now is."""
        if isinstance(param_group, dict):
            settings = {name: param_group.get(name, usual) for name, usual in self.defaults.items()}
            self._settle(settings)
            step = self.param_groups[0]["step"] if self.param_groups else 0
            param_group.update(settings, step=step, version=_VERSION)
        super().add_param_group(param_group)

    @overload
    def step(self, closure: None = None) -> None: ...
    @overload
    def step(self, closure: Callable[[], float]) -> float: ...
    def step(self, closure: Callable[[], float] | None = None) -> float | None:
        """Update every parameter that has a gradient, and return the closure's loss, if any."""
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        seen: list[_Seen] = []
        with torch.no_grad():
            for group in self.param_groups:
                seen.extend(self._step_group(group))
                group["step"] += 1
        self._seen = tuple(seen)
        return loss

    def _step_group(self, group: Group) -> Iterator[_Seen]:
        rate = self._rate(group)
        for batch in batches(group, self._spare):
            lr = rate if batch.adapted else rate * group["excluded_lr_scale"]
            weights, grads = widened(batch.params), widened(batch.grads)
            if group["maximize"]:
                grads = list(torch._foreach_neg(grads))
            move = self._move(group, batch, weights, grads)
            if group["diagnostics"]:
                yield _Seen(group["step"], lr, batch.params, _table(weights, grads, move))
            torch._foreach_add_(as_real(batch.params), move.directions, alpha=-lr)

    def _buffers(self, batch: Batch, name: str) -> list[Tensor]:
        found = []
        for param in batch.params:
            state = self.state[param]
            if name not in state:
                state[name] = torch.zeros_like(param, dtype=working_dtype(param))
            found.append(state[name])
        return as_real(found)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore buffers, settings and the step count, so that training continues exactly."""
        loaded: dict[str, Any] = {}
        # These run after the user's hooks have adapted the checkpoint, and before theirs see it.
        with (
            self.register_load_state_dict_pre_hook(lambda _, saved: loaded.update(saved)),
            self.register_load_state_dict_pre_hook(lambda _, saved: self._check_saved(saved)),
            self.register_load_state_dict_post_hook(lambda _: self._unround(loaded), prepend=True),
        ):
            super().load_state_dict(state_dict)
        self._seen = ()

    def _saved_buffers(self, saved: dict[str, Any]) -> Iterator[tuple[Tensor, str, Tensor]]:
        # PyTorch itself reports groups that differ in number or length.
        for group, old in zip(self.param_groups, saved["param_groups"], strict=False):
            for param, key in zip(group["params"], old["params"], strict=False):
                for name, buffer in saved["state"].get(key, {}).items():
                    if name in self._BUFFERS:
                        yield param, name, buffer

    def _check_saved(self, saved: dict[str, Any]) -> None:
        # PyTorch adds "differentiable" to the defaults of any optimiser that it restores.
        needed = {*self.defaults, "step", "version"} - {"differentiable"}
        for group in saved["param_groups"]:
            if group.get("version", _VERSION) != _VERSION:
                raise InputError(
                    f"The checkpoint has format version {group['version']!r:.20}, and this "
                    f"release reads versions up to {_VERSION}. Upgrade regretless."
                )
            if needed - set(group) or ("preset" in group) != ("preset" in needed):
                raise InputError(
                    f"This checkpoint was not saved by {type(self).__name__}: its settings are "
                    "another optimiser's. Resume with that one, or load only the model's weights."
                )
        for param, name, buffer in self._saved_buffers(saved):
            if buffer.shape != param.shape:
                raise InputError(
                    f"The checkpoint has a {name} of shape {tuple(buffer.shape)} for a parameter "
                    f"of shape {tuple(param.shape)}. Give the same parameters in the same order."
                )

    def _unround(self, saved: dict[str, Any]) -> None:
        """PyTorch rounds loaded buffers to the parameter's dtype, which may be half precision."""
        for param, name, buffer in self._saved_buffers(saved):
            self.state[param][name] = buffer.to(param.device, working_dtype(param), copy=True)

    def layer_norms(self) -> list[LayerNorms]:
        """Return a row for each tensor that the latest step updated, in the parameters' order.

        This needs `diagnostics=True`, for the optimiser or for some of its groups.
        """
        if not any(group["diagnostics"] for group in self.param_groups):
            raise InputError("No norms are recorded. Create the optimiser with diagnostics=True.")
        found = {
            param: (seen, values)
            for seen in self._seen
            for param, values in zip(seen.params, seen.table.tolist(), strict=True)
        }
        params = [param for group in self.param_groups for param in group["params"]]
        names = [name for group in self.param_groups for name in group.get("param_names", ())]
        rows = []
        for param, name in zip(params, names or range(len(params)), strict=True):
            if param in found:
                seen, (weight, gradient, update, ratio, trust) = found[param]
                rows.append(
                    LayerNorms(
                        seen.step, str(name), weight, gradient, update, ratio, trust, seen.lr
                    )
                )
        return rows


def _table(weights: list[Tensor], grads: list[Tensor], move: Move) -> Tensor:
    weight, gradient = norms(weights), norms(grads)
    update = gradient if move.update_norms is None else move.update_norms
    trust = torch.ones_like(weight) if move.trust_ratios is None else move.trust_ratios
    return torch.stack([weight, gradient, update, weight / gradient, trust], dim=1)


def batches(group: Group, spare: dict[torch.dtype, Tensor]) -> Iterator[Batch]:
    """Yield every parameter that has a gradient, once."""
    for (device, _, adapted, shape), params in _kinds(group).items():
        for run in _runs(params, _CPU_ELEMENTS if device.type == "cpu" else _DEVICE_ELEMENTS):
            grads: list[Any] = [param.grad for param in run]
            # Momentum and weight decay touch every entry, so sparsity has nothing to save.
            dense = [grad.to_dense() if grad.is_sparse else grad for grad in grads]
            yield Batch(run, dense, adapted, shape is not None, spare)


def _kinds(group: Group) -> dict[_Kind, list[Tensor]]:
    shaped = defaultdict(list)
    for param in group["params"]:
        if param.grad is not None:
            shaped[param.device, param.dtype, param.shape].append(param)
    exclude = group["exclude"]
    kinds: dict[_Kind, list[Tensor]] = defaultdict(list)
    for (device, dtype, shape), params in shaped.items():
        adapted = len(shape) > 1 if exclude == "1d" else exclude == "none"
        many = adapted and len(params) >= _ENOUGH
        stackable = many and device.type == "cpu" and 0 < shape.numel() <= _SMALL
        kinds[device, dtype, adapted, shape if stackable else None] += params
    return kinds


def _runs(params: list[Tensor], limit: int) -> Iterator[list[Tensor]]:
    start = size = 0
    for end, elements in enumerate(map(Tensor.numel, params)):
        if size and size + elements > limit:
            yield params[start:end]
            start, size = end, 0
        size += elements
    yield params[start:]


def working_dtype(tensor: Tensor) -> torch.dtype:
    """At least single precision: in half precision, norms overflow and squares vanish."""
    return torch.promote_types(tensor.dtype, torch.float32)


def as_real(tensors: list[Tensor]) -> list[Tensor]:
    """View complex tensors as pairs of reals, as PyTorch's own optimisers do."""
    if not tensors[0].is_complex():
        return tensors
    return [torch.view_as_real(tensor.resolve_conj()) for tensor in tensors]


def widened(tensors: list[Tensor]) -> list[Tensor]:
    """Return real tensors in the working dtype, copied only if they are in another."""
    tensors = as_real(tensors)
    dtype = working_dtype(tensors[0])
    return tensors if tensors[0].dtype == dtype else [tensor.to(dtype) for tensor in tensors]


def norms(tensors: Sequence[Tensor]) -> Tensor:
    """Return each tensor's Euclidean norm, in one vector that stays on the device."""
    return torch.stack(torch._foreach_norm(list(tensors)))


def ratio_or_one(above: Tensor, below: Tensor, scale: float = 1.0) -> Tensor:
    """Return the trust ratios. A zero norm gives 1, so that a layer can leave zero."""
    return (scale * above).div_(below).masked_fill_(torch.minimum(above, below).logical_not(), 1.0)


def scale_(tensors: list[Tensor], factor: float) -> None:
    """Multiply in place. On a CPU, a float would be wrapped in a new tensor for each entry."""
    first = tensors[0]
    if first.is_cpu:
        torch._foreach_mul_(tensors, torch.tensor(factor, dtype=first.dtype, device="cpu"))
    else:
        torch._foreach_mul_(tensors, factor)
