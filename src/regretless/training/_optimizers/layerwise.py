"""What the optimisers share: groups, the step's outline, checkpoints and diagnostics."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, overload

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from regretless._core.errors import InputError, number
from regretless.training._optimizers.batches import (
    Batch,
    Group,
    as_real,
    batches,
    norms,
    widened,
    working_dtype,
)
from regretless.training._optimizers.norms import LayerNorms

_VERSION = 1
"""Of a checkpoint. It is kept in each group, since tools copy only `state` and `param_groups`."""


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
