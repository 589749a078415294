"""Sort a group's tensors into lists that one multi-tensor call can update."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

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
