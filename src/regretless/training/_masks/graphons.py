"""From masks to graphons and back. A graphon is a matrix of edge probabilities between cells."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.errors import InputError, whole
from regretless._numerics.arrays import Floats
from regretless.training._masks.arrays import Seed, generator, matrices, require_chain, shares


def cuts(size: int, cells: int) -> NDArray[np.int64]:
    """Return where each cell starts, and where the last ends."""
    return np.arange(cells + 1) * size // cells


def estimate_graphon(*masks: Any, resolution: int = 64) -> Floats:
    """Estimate one layer's graphon from its mask, or from its masks in several runs.

    Rows (outputs) and columns (inputs) are sorted by rising degree and cut into `resolution`
    intervals; a shorter side gets a cell per neuron. A convolution has a column per input
    channel, and the share of its kernel that is kept counts as the edge.

    Examples
    --------
    >>> mask = [[1, 1, 0, 1], [0, 0, 0, 1], [1, 1, 1, 1], [0, 1, 0, 1]]
    >>> estimate_graphon(mask, resolution=2).tolist()
    [[0.0, 0.75], [0.75, 1.0]]
    """
    cells = whole("resolution", resolution, 1)
    if not masks:
        raise InputError("Give at least one mask.")
    if any(isinstance(mask, list | tuple) and mask and _is_matrix(mask[0]) for mask in masks):
        raise InputError("Pass each run's mask as an argument: estimate_graphon(*masks).")
    runs = [_sorted_means(shares("The mask", mask), cells) for mask in masks]
    if len({run.shape for run in runs}) > 1:
        raise InputError(
            f"Some of these masks have a side shorter than {cells}. Lower the resolution."
        )
    mean: Floats = np.mean(runs, axis=0)
    return mean


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) >= 2


def _sorted_means(mask: Floats, cells: int) -> Floats:
    if mask.ndim < 2:
        raise InputError(f"A mask has a row per output and a column per input, not {mask.shape}.")
    mask = mask.reshape(*mask.shape[:2], -1).mean(axis=2)
    for degrees in mask.sum(axis=1), mask.sum(axis=0):
        edges = cuts(len(degrees), min(cells, len(degrees)))
        ordered = mask[np.argsort(degrees, kind="stable")]
        mask = np.add.reduceat(ordered, edges[:-1]).T / np.diff(edges)
    return mask


def sample_mask(graphon: Any, shape: Sequence[int], *, rng: Seed = 0) -> NDArray[np.bool_]:
    """Draw a mask of any shape, keeping each weight with the probability of its cell.

    `shape` is that of the layer's weight. Pass one Generator as `rng` to draw several layers.

    Examples
    --------
    >>> sample_mask([[0, 1]], (2, 4)).astype(int).tolist()
    [[0, 0, 1, 1], [0, 0, 1, 1]]
    """
    (chances,) = matrices("graphon", [graphon])
    if np.ndim(shape) != 1 or len(shape) < 2:
        raise InputError(f"shape must be (outputs, inputs, ...), not {shape!r}.")
    sides = [whole("Each side of shape", side, 1) for side in shape]
    for axis in 0, 1:
        chances = _resized(chances, sides[axis]).T
    return generator(rng).random(sides) < chances.reshape(chances.shape + (1,) * (len(sides) - 2))


def _resized(chances: Floats, size: int) -> Floats:
    """With fewer neurons than cells, each averages the cells it covers, which keeps the density."""
    cells = len(chances)
    if size >= cells:
        return np.repeat(chances, np.diff(cuts(size, cells)), axis=0)
    edges = cuts(cells, size)
    means: Floats = np.add.reduceat(chances, edges[:-1]) / np.diff(edges)[:, None]
    return means


def path_density(masks: Sequence[Any] | Mapping[str, Any]) -> float:
    """Return the share of an MLP's input-to-output paths that survive its masks or graphons.

    Prefer the masks: each graphon is sorted on its own, so their cells need not line up.

    Examples
    --------
    >>> path_density([[[1, 1], [0, 1]], [[1, 0]]])
    0.5
    """
    layers = matrices("masks", masks)
    require_chain("masks", layers, stretch=True)
    reach = np.ones(1)
    for layer in layers:
        reach = (layer * reach).mean(axis=1)
    return float(reach.mean())
