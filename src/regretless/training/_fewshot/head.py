"""Training a linear head on frozen embeddings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless.training._fewshot.loss import SyntheticLoss
from regretless.training._fewshot.partition import PrototypePartition

_SYNTHETIC_PER_REAL = 4
_WEIGHT_DECAY = 5e-4
_BATCH_RANGE = 32, 128


class Side(NamedTuple):
    """The real or the synthetic examples, standardised, with their class numbers."""

    features: Tensor
    labels: Tensor


class Schedule(NamedTuple):
    """How long and how fast to train, and whether the regions move meanwhile."""

    steps: int
    lr: float
    online: bool


def usable_device(name: torch.device | str) -> torch.device:
    """Refuse a device that this machine or this build of PyTorch lacks."""
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f'The device "{name}" is not available here. Try cpu.') from None
    return torch.device(name)


def train_head(
    real: Side,
    synthetic: Side,
    classes: int,
    loss: SyntheticLoss,
    partition: PrototypePartition,
    schedule: Schedule,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Return the last weights and biases of AdamW with cosine decay, started from zero."""
    weight = real.features.new_zeros(classes, real.features.shape[1]).requires_grad_()
    bias = real.features.new_zeros(classes).requires_grad_()
    optimizer = torch.optim.AdamW([weight, bias], lr=schedule.lr, weight_decay=_WEIGHT_DECAY)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, schedule.steps)
    if not schedule.online:
        partition.fit(real.features, synthetic.features).eval()
    # With many classes, a small batch would leave few examples that share a region.
    size = int(np.clip(2 * classes, *_BATCH_RANGE))
    real_rng, synthetic_rng = rng.spawn(2)
    reals = _batches(real, size, real_rng)
    synthetics = _batches(synthetic, _SYNTHETIC_PER_REAL * size, synthetic_rng)
    for _ in range(schedule.steps):
        s, g = next(reals), next(synthetics)
        optimizer.zero_grad()
        loss(
            linear(s.features, weight, bias),
            linear(g.features, weight, bias),
            *partition.update(s.features, g.features),
            real_labels=s.labels,
            synthetic_labels=g.labels,
        ).backward()
        optimizer.step()
        decay.step()
    return weight.detach().cpu().double().numpy(), bias.detach().cpu().double().numpy()


def _batches(side: Side, size: int, rng: np.random.Generator) -> Iterator[Side]:
    count = len(side.labels)
    while True:
        rows = torch.from_numpy(rng.choice(count, min(size, count), replace=False))
        yield Side(side.features[rows], side.labels[rows])
