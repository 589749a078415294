"""Adam's direction with a trust ratio for each layer."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from regretless._core.errors import InputError, number
from regretless.training._optimizers.batches import Batch, Group, norms, ratio_or_one, scale_
from regretless.training._optimizers.layerwise import Layerwise, Move


class LAMB(Layerwise):
    """Layer-wise adaptive moments, after You et al. 2020, in the form that Do et al. 2023 use.

    With m and v the running means of the gradient and of its square::

        u = m / (sqrt(v) + eps) + weight_decay * w
        w = w - lr * min(|w|, max_weight_norm) / |u| * u

    The factor on u is 1 if either norm is zero. There is no bias correction and no clipping.
    Settings not described here are those of `LARS`, but by default no tensor is excluded.

    Parameters
    ----------
    lr
        A step's length as a share of the weights' norm. About 100 times smaller than for LARS.
    betas
        How much of m and of v each step keeps.
    max_weight_norm
        None lifts the cap.

    Examples
    --------
    >>> w = torch.tensor([[3.0, 4.0]], requires_grad=True)
    >>> w.grad = torch.tensor([[0.0, 2.0]])
    >>> LAMB([w], lr=0.1, weight_decay=0).step()
    >>> w.detach()
    tensor([[3.0000, 3.5000]])
    """

    _BUFFERS = ("exp_avg", "exp_avg_sq")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-6,
        weight_decay: float = 5e-4,
        max_weight_norm: float | None = 10.0,
        exclude: Literal["1d", "none", "all"] = "none",
        excluded_lr_scale: float = 1.0,
        maximize: bool = False,
        diagnostics: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "max_weight_norm": max_weight_norm,
            "exclude": exclude,
            "excluded_lr_scale": excluded_lr_scale,
            "maximize": maximize,
            "diagnostics": diagnostics,
        }
        super().__init__(params, defaults)

    def _settle(self, group: Group) -> None:
        super()._settle(group)
        betas, cap = group["betas"], group["max_weight_norm"]
        if not isinstance(betas, Sequence) or len(betas) != 2:
            raise InputError(f"betas must be two numbers, such as (0.9, 0.999), not {betas!r:.60}.")
        group["betas"] = tuple(number("Each of betas", beta, 0, 1, below=True) for beta in betas)
        group["eps"] = number("eps", group["eps"], 0, above=True)
        if cap is not None:
            group["max_weight_norm"] = number("max_weight_norm", cap, 0, above=True)

    def _move(self, group: Group, batch: Batch, weights: list[Tensor], grads: list[Tensor]) -> Move:
        means, squares = (self._buffers(batch, name) for name in self._BUFFERS)
        first, second = group["betas"]
        torch._foreach_lerp_(means, grads, 1 - first)
        scale_(squares, second)
        torch._foreach_addcmul_(squares, grads, grads, 1 - second)
        roots = torch._foreach_sqrt(squares)
        torch._foreach_add_(roots, group["eps"])
        updates = list(torch._foreach_div(means, roots))
        if not batch.adapted:
            return Move(updates, norms(updates) if group["diagnostics"] else None)
        if group["weight_decay"]:
            torch._foreach_add_(updates, weights, alpha=group["weight_decay"])
        above, below, cap = norms(weights), norms(updates), group["max_weight_norm"]
        trust = ratio_or_one(above if cap is None else above.clamp(max=cap), below)
        torch._foreach_mul_(updates, trust.unbind())
        return Move(updates, below, trust)
