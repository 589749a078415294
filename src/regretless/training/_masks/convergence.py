"""Whether a pruner's masks settle on one graphon as the network widens."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import nn

from regretless._core.errors import InputError, whole
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import Floats
from regretless.training._masks.arrays import Seed, generator
from regretless.training._masks.graphons import estimate_graphon
from regretless.training._masks.layers import seeded
from regretless.training._masks.pruning import pruning_masks


@dataclass(frozen=True, eq=False)
class GraphonConvergence:
    """One layer's graphon at each width. It is evidence of a limit, not a proof.

    Attributes
    ----------
    layer, widths, graphons
        The weight that was studied, the widths in rising order, and the mean graphon at each.
    distances
        The root mean square difference of each graphon from the last.
    densities
        The share of the layer kept at each width. Its drift is part of the distance.
    """

    layer: str
    widths: tuple[int, ...]
    graphons: tuple[Floats, ...] = field(repr=False)
    distances: tuple[float, ...]
    densities: tuple[float, ...]


def graphon_convergence(
    build: Callable[[int], nn.Module],
    widths: Iterable[int],
    sparsity: float,
    *,
    layer: str | None = None,
    resolution: int = 64,
    runs: int = 10,
    rng: Seed = 0,
    **pruning: Any,
) -> GraphonConvergence:
    """Prune `runs` new models `build(width)` at each width, and compare one layer's graphons.

    `layer` names a weight; the default is the second, which in an MLP is the first between two
    hidden layers. Other keywords, such as `method` and `inputs`, go to `pruning_masks`.
    """
    sizes = tuple(sorted({whole("Each width", width, 1) for width in widths}))
    if len(sizes) < 2:
        raise InputError("Give at least two different widths.")
    runs, draws = whole("runs", runs, 1), generator(rng)
    graphons: list[Floats] = []
    densities = []
    for width in sizes:
        estimates, kept = [], []
        for _ in range(runs):
            with seeded(int(draws.integers(2**63))):
                model = build(width)
            masks = pruning_masks(model, sparsity, rng=draws, **pruning)
            layer = list(masks)[:2][-1] if layer is None else layer
            layer = f"{layer}.weight" if f"{layer}.weight" in masks else layer
            if layer not in masks:
                raise InputError(f"There is no layer {quoted(layer)}. There are {listed(masks)}.")
            estimates.append(estimate_graphon(masks[layer], resolution=resolution))
            kept.append(int(masks[layer].sum()) / masks[layer].numel())
        graphons.append(np.mean(estimates, axis=0))
        densities.append(float(np.mean(kept)))
        if graphons[-1].shape != graphons[0].shape:
            raise InputError(
                f"At width {sizes[0]} there are not {resolution} neurons. Lower the resolution."
            )
    distances = tuple(float(np.sqrt(((g - graphons[-1]) ** 2).mean())) for g in graphons)
    return GraphonConvergence(str(layer), sizes, tuple(graphons), distances, tuple(densities))
