"""LARS that starts at a high rate and lowers it along a sigmoid, in place of a warm-up."""

import math
from typing import Literal

from torch import Tensor
from torch.optim.optimizer import ParamsT

from regretless._core.errors import InputError, number, whole
from regretless.training._optimizers.batches import Group, ratio_or_one
from regretless.training._optimizers.lars import TrustedMomentum
from regretless.training._optimizers.layerwise import one_of

_RELEASED_CAP = 10.0
_LARGEST_EXPONENT = 700.0


def _sigmoid(group: Group) -> dict[str, float]:
    """Return the schedule's settings, with the preset's values for those not given."""
    if group["preset"] == "released":
        preset = {"alpha": 0.1, "floor": 0.0, "delay": -1.0, "steepness": 0.001}
    else:
        preset = {"alpha": 1.0, "floor": 0.001}
        if total := group["total_steps"]:
            preset |= {"delay": total / 2, "steepness": 10 / total}
    given = ("alpha", "floor", "delay", "steepness")
    return preset | {name: group[name] for name in given if group[name] is not None}


def _phi(group: Group, step: int) -> float:
    shape = _sigmoid(group)
    exponent = min(shape["steepness"] * (step - shape["delay"]), _LARGEST_EXPONENT)
    return 1 / (shape["alpha"] + math.exp(exponent)) + shape["floor"]


class TVLARS(TrustedMomentum):
    """Time-varying LARS, after Do et al. 2023. It needs no warm-up and no scheduler.

    At step t, counted from 0::

        phi(t) = 1 / (alpha + exp(steepness * (t - delay))) + floor

    Settings not described here are those of `LARS`.

    Parameters
    ----------
    total_steps
        Calls of `step` in the whole run: batches, not epochs. "paper" takes its `delay` and
        `steepness` from this. "released" does not use it.
    preset
        "paper" is LARS at the rate `lr * phi(t)`. "released" follows the authors' program: the
        rate stays `lr`, phi multiplies the trust ratio, and both of its norms are capped at 10.
    alpha, floor, delay, steepness
        By default 1, 0.001, `total_steps / 2` and `10 / total_steps` for "paper", which are our
        choices, and 0.1, 0, -1 and 0.001 for "released". The paper calls the last three
        gamma_min, d and lambda.

    Examples
    --------
    >>> import torch
    >>> optimizer = TVLARS([torch.ones(2, 2, requires_grad=True)], lr=4, total_steps=100)
    >>> [round(optimizer.phi(step), 3) for step in (0, 50, 100)]
    [0.994, 0.501, 0.008]
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor,
        total_steps: int | None = None,
        *,
        preset: Literal["paper", "released"] = "paper",
        alpha: float | None = None,
        floor: float | None = None,
        delay: float | None = None,
        steepness: float | None = None,
        momentum: float = 0.9,
        weight_decay: float = 5e-4,
        trust_coefficient: float = 1e-3,
        denominator: Literal["update", "sum"] = "update",
        exclude: Literal["1d", "none", "all"] = "1d",
        excluded_lr_scale: float = 1.0,
        maximize: bool = False,
        diagnostics: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "total_steps": total_steps,
            "preset": preset,
            "alpha": alpha,
            "floor": floor,
            "delay": delay,
            "steepness": steepness,
            "momentum": momentum,
            "weight_decay": weight_decay,
            "trust_coefficient": trust_coefficient,
            "denominator": denominator,
            "exclude": exclude,
            "excluded_lr_scale": excluded_lr_scale,
            "maximize": maximize,
            "diagnostics": diagnostics,
        }
        super().__init__(params, defaults)

    def phi(self, step: int | None = None, *, group: int = 0) -> float:
        """Return the schedule's factor for one parameter group, by default at the next step."""
        settings = self.param_groups[whole("group", group, 0, len(self.param_groups) - 1)]
        return _phi(settings, settings["step"] if step is None else whole("step", step))

    def _settle(self, group: Group) -> None:
        super()._settle(group)
        one_of("preset", group["preset"], "paper", "released")
        if group["total_steps"] is not None:
            group["total_steps"] = whole("total_steps", group["total_steps"], 1)
        for name, low in (("alpha", 0), ("floor", 0), ("delay", -math.inf), ("steepness", 0)):
            if group[name] is not None:
                group[name] = number(name, group[name], low, above=name == "alpha")
        if not {"delay", "steepness"} <= set(_sigmoid(group)):
            raise InputError(
                'The "paper" schedule needs the length of the run. Give total_steps (epochs '
                "times batches per epoch), or both delay and steepness."
            )

    def _rate(self, group: Group) -> float:
        rate = super()._rate(group)
        return rate * _phi(group, group["step"]) if group["preset"] == "paper" else rate

    def _trust(self, group: Group, above: Tensor, below: Tensor) -> Tensor:
        if group["preset"] == "paper":
            return super()._trust(group, above, below)
        scale = group["trust_coefficient"] * _phi(group, group["step"])
        return ratio_or_one(above.clamp(max=_RELEASED_CAP), below.clamp(max=_RELEASED_CAP), scale)
