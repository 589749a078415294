"""Layer-wise adaptive rate scaling."""

from typing import Literal

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from regretless._core.errors import number
from regretless.training._optimisers.batches import Batch, Group, norms, ratio_or_one, scale_
from regretless.training._optimisers.layerwise import Layerwise, Move, one_of


class TrustedMomentum(Layerwise):
    """The rule of LARS. TVLARS changes its rate or its trust ratio."""

    _BUFFERS = ("momentum_buffer",)

    def _settle(self, group: Group) -> None:
        super()._settle(group)
        group["momentum"] = number("momentum", group["momentum"], 0, 1, below=True)
        group["trust_coefficient"] = number(
            "trust_coefficient", group["trust_coefficient"], 0, above=True
        )
        one_of("denominator", group["denominator"], "update", "sum")

    def _trust(self, group: Group, above: Tensor, below: Tensor) -> Tensor:
        return ratio_or_one(above, below, group["trust_coefficient"])

    def _move(self, group: Group, batch: Batch, weights: list[Tensor], grads: list[Tensor]) -> Move:
        momenta = self._buffers(batch, "momentum_buffer")
        scale_(momenta, group["momentum"])
        if not batch.adapted:
            torch._foreach_add_(momenta, grads)
            return Move(momenta)
        decay = group["weight_decay"]
        updates = list(torch._foreach_add(grads, weights, alpha=decay)) if decay else grads
        above = norms(weights)
        summed = group["denominator"] == "sum"
        below = norms(grads) + decay * above if summed else norms(updates)
        trust = self._trust(group, above, below)
        torch._foreach_addcmul_(momenta, updates, trust.unbind())
        return Move(momenta, norms(updates) if summed and group["diagnostics"] else below, trust)


class LARS(TrustedMomentum):
    """SGD with momentum, in which each layer's step is proportional to the norm of its weights.

    After You, Gitman and Ginsburg 2017. For weights w with gradient g::

        u = g + weight_decay * w
        m = momentum * m + trust_coefficient * |w| / |u| * u
        w = w - lr * m

    The factor on u, the trust ratio, is 1 if either norm is zero. Gradients are not modified.

    Parameters
    ----------
    params
        Parameters, named parameters or groups. A group may override any setting.
    lr
        Rates from 1 to 35 are usual, because `trust_coefficient` is small.
    denominator
        "update" divides by |u|. "sum" divides by |g| + weight_decay * |w|, as the original does.
    exclude
        The tensors that get neither weight decay nor a trust ratio: "1d" (those with fewer than
        two dimensions: biases and normalisation scales), "none" or "all".
    excluded_lr_scale
        Excluded tensors move at `lr` times this.
    maximize
        Climb the objective instead.
    diagnostics
        Record what `layer_norms` returns.

    Examples
    --------
    >>> w = torch.tensor([[3.0, 4.0]], requires_grad=True)
    >>> w.grad = torch.tensor([[0.0, 2.0]])
    >>> LARS([w], lr=2, weight_decay=0).step()
    >>> w.detach()
    tensor([[3.0000, 3.9900]])
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor,
        *,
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
