"""Layer-wise adaptive rate scaling."""

from typing import Literal

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from regretless._core.errors import number
from regretless.training._optimizers.batches import Batch, Group, norms, ratio_or_one, scale_
from regretless.training._optimizers.layerwise import Layerwise, Move, one_of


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
        if not batch.adapted:
            scale_(momenta, group["momentum"])
            torch._foreach_add_(momenta, grads)
            return Move(momenta)
        if batch.stackable:
            return self._move_stacked(group, momenta, torch.stack(weights), torch.stack(grads))
        decay, above = group["weight_decay"], norms(weights)
        updates = _decayed(batch, weights, grads, decay) if decay else grads
        summed = group["denominator"] == "sum"
        below = norms(grads) + decay * above if summed else norms(updates)
        trust = self._trust(group, above, below)
        _accumulate(momenta, group["momentum"], updates, trust)
        return Move(momenta, norms(updates) if summed and group["diagnostics"] else below, trust)

    def _move_stacked(
        self, group: Group, momenta: list[Tensor], weights: Tensor, grads: Tensor
    ) -> Move:
        """The same rule on copies that hold one tensor in each row."""
        decay, above = group["weight_decay"], _row_norms(weights)
        summed = _row_norms(grads) + decay * above if group["denominator"] == "sum" else None
        updates = grads.add_(weights, alpha=decay) if decay else grads
        lengths = _row_norms(updates)
        trust = self._trust(group, above, lengths if summed is None else summed)
        updates.mul_(trust.view(-1, *[1] * (updates.ndim - 1)))
        scale_(momenta, group["momentum"])
        torch._foreach_add_(momenta, updates.unbind())
        return Move(momenta, lengths, trust)


def _row_norms(block: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(block.reshape(len(block), -1), dim=1)
    return lengths


def _one_block(tensors: list[Tensor]) -> bool:
    return len(tensors) == 1 and tensors[0].is_cpu and tensors[0].is_contiguous()


def _accumulate(momenta: list[Tensor], keep: float, updates: list[Tensor], trust: Tensor) -> None:
    if _one_block(momenta) and _one_block(updates):
        # As an outer product, the scaling and the sum take one pass over memory.
        momenta[0].view(1, -1).addr_(trust, updates[0].view(-1), beta=keep)
    else:
        scale_(momenta, keep)
        torch._foreach_addcmul_(momenta, updates, trust.unbind())


def _decayed(
    batch: Batch, weights: list[Tensor], grads: list[Tensor], decay: float
) -> list[Tensor]:
    if _one_block(grads):
        return [torch.add(grads[0], weights[0], alpha=decay, out=batch.scratch(grads[0]))]
    return list(torch._foreach_add(grads, weights, alpha=decay))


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
