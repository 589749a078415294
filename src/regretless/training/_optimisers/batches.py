"""Sort a group's tensors into lists that one multi-tensor call can update."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

Group = dict[str, Any]

# A step passes over each tensor several times. On a CPU a batch should stay in the cache between
# passes; elsewhere it should be large enough to hide launches, yet bound the temporaries.
_CPU_ELEMENTS = 1 << 18
_DEVICE_ELEMENTS = 1 << 26


@dataclass
class Batch:
    """Tensors of one device and dtype, either all adapted or all excluded."""

    adapted: bool
    room: int
    params: list[Tensor] = field(default_factory=list)
    grads: list[Tensor] = field(default_factory=list)


def batches(group: Group) -> Iterator[Batch]:
    """Yield every parameter that has a gradient, once."""
    exclude = group["exclude"]
    filling: dict[tuple[torch.device, torch.dtype, bool], Batch] = {}
    for param in group["params"]:
        grad = param.grad
        if grad is None:
            continue
        adapted = param.ndim > 1 if exclude == "1d" else exclude == "none"
        key = (param.device, param.dtype, adapted)
        batch = filling.get(key)
        if batch is None:
            room = _CPU_ELEMENTS if param.is_cpu else _DEVICE_ELEMENTS
            batch = filling[key] = Batch(adapted, room)
        batch.params.append(param)
        # Momentum and weight decay touch every entry, so sparsity has nothing to save.
        batch.grads.append(grad.to_dense() if grad.is_sparse else grad)
        batch.room -= param.numel()
        if batch.room <= 0:
            yield filling.pop(key)
    yield from filling.values()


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
    return torch.where((above == 0) | (below == 0), 1.0, scale * above / below)


def scale_(tensors: list[Tensor], factor: float) -> None:
    """Multiply in place. On a CPU, a float would be wrapped in a new tensor for each entry."""
    first = tensors[0]
    if first.is_cpu:
        torch._foreach_mul_(tensors, torch.tensor(factor, dtype=first.dtype, device="cpu"))
    else:
        torch._foreach_mul_(tensors, factor)
