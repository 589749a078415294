"""The regions within which real and synthetic examples are compared."""

from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from regretless._core.errors import InputError, whole

_MOST_SWEEPS = 300


class PrototypePartition(nn.Module):
    """Cut the input space into regions, each the points nearest to one prototype.

    For the full method call `fit` once, then call the module to look regions up. For the light
    one call `update` on each batch. Examples of any shape are flattened. Labels play no part.

    Parameters
    ----------
    n_regions
        The most regions to use. Twice the number of classes is the usual choice.
    n_features
        The number of values in one example.
    start
        Where `update` starts the prototypes: at the first distinct synthetic "examples", or at
        standard normal "noise", which often leaves many regions empty.

    Attributes
    ----------
    prototypes, counts
        The centres, and how many points each is the mean of. An empty region has a count of 0.
    """

    prototypes: Tensor
    counts: Tensor
    placed: Tensor

    def __init__(
        self,
        n_regions: int,
        n_features: int,
        *,
        start: Literal["examples", "noise"] = "examples",
        rng: int | np.random.Generator = 0,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if start not in ("examples", "noise"):
            raise InputError(f'start must be "examples" or "noise", not {start!r:.60}.')
        shape = whole("n_regions", n_regions, 1), whole("n_features", n_features, 1)
        generator = np.random.default_rng(rng)
        self._seed = int(generator.integers(2**63))
        self.register_buffer("prototypes", torch.zeros(shape, device=device, dtype=dtype))
        self.register_buffer("counts", torch.zeros(shape[0], device=device, dtype=torch.long))
        self.register_buffer("placed", torch.full((shape[0],), start == "noise", device=device))
        if start == "noise":
            self.prototypes.copy_(torch.from_numpy(generator.standard_normal(shape)))

    @torch.no_grad()
    def forward(self, examples: Tensor) -> Tensor:
        """Return the region of each example."""
        if not self.placed.any():
            raise InputError("The partition has no regions yet. Call fit or update first.")
        return self._nearest(self._flat(examples))

    @torch.no_grad()
    def fit(self, real: Tensor, synthetic: Tensor) -> Self:
        """Run k-means on both kinds of example together, from a k-means++ start."""
        points = torch.cat([self._flat(real), self._flat(synthetic)])
        if not len(points):
            raise InputError("There are no examples to cluster. Give at least one.")
        self._spread(points)
        regions = self._nearest(points)
        for _ in range(_MOST_SWEEPS):
            self.counts.zero_()
            self._absorb(points, regions)
            before, regions = regions, self._nearest(points)
            if torch.equal(before, regions):
                break
        return self

    @torch.no_grad()
    def update(self, real: Tensor, synthetic: Tensor) -> tuple[Tensor, Tensor]:
        """Return the regions of a batch, then move the prototypes towards its synthetic examples.

        In evaluation mode the prototypes stay where they are.
        """
        if not self.training:
            return self(real), self(synthetic)
        real, synthetic = self._flat(real), self._flat(synthetic)
        self._place(synthetic)
        regions = self._nearest(real), self._nearest(synthetic)
        self._absorb(synthetic, regions[1])
        return regions

    def _flat(self, examples: Tensor) -> Tensor:
        width = self.prototypes.shape[1]
        if examples.ndim < 2 or examples.shape[1:].numel() != width:
            raise InputError(
                f"The batch has the shape {tuple(examples.shape)}, and the partition expects "
                f"examples of {width:,} values along its first axis. Check n_features."
            )
        dtype = torch.promote_types(self.prototypes.dtype, torch.float32)
        points = examples.flatten(1).to(self.prototypes.device, dtype)
        if not points.isfinite().all():
            raise InputError("An example holds NaN or an infinity. Mend it or leave it out.")
        return points

    def _nearest(self, points: Tensor) -> Tensor:
        # Centring keeps the digits that a shared offset would take from the matrix product.
        origin = self.prototypes[0].to(points.dtype)
        distances = torch.cdist(points - origin, self.prototypes.to(points.dtype) - origin)
        return distances.masked_fill(~self.placed, torch.inf).argmin(dim=1)

    def _absorb(self, points: Tensor, regions: Tensor) -> None:
        """Keep each prototype the mean of its points. One that has none stays where it is."""
        centres = self.prototypes.to(points.dtype)
        pull = torch.zeros_like(centres).index_add_(0, regions, points - centres[regions])
        self.counts += torch.bincount(regions, minlength=len(centres))
        self.prototypes.copy_(centres + pull / self.counts.clamp(min=1)[:, None])

    def _place(self, points: Tensor) -> None:
        free = (~self.placed).nonzero().flatten().tolist()
        for point in points.to(self.prototypes.dtype):
            if not free:
                return
            if not ((self.prototypes == point).all(dim=1) & self.placed).any():
                region = free.pop(0)
                self.prototypes[region], self.placed[region] = point, True

    def _spread(self, points: Tensor) -> None:
        """Seed as Arthur and Vassilvitskii 2007 do, until no distinct point is left."""
        rng = np.random.default_rng(self._seed)
        self.placed.fill_(False)
        weights, gaps = np.ones(len(points)), np.full(len(points), np.inf)
        for region in range(len(self.prototypes)):
            if not weights.any():
                return
            point = points[int(rng.choice(len(points), p=weights / weights.sum()))]
            self.prototypes[region], self.placed[region] = point, True
            weights = gaps = np.minimum(gaps, (points - point).square().sum(dim=1).cpu().numpy())
