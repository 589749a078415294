"""From masks to graphons and back. A graphon is a matrix of edge probabilities between cells."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.errors import InputError, whole
from regretless._core.run import Seed, seeded
from regretless._numerics.arrays import Floats

ONLY_MLPS = "The kernel is defined only for a chain of linear layers with ReLU between them"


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
    return seeded(rng).random(sides) < chances.reshape(chances.shape + (1,) * (len(sides) - 2))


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


def floats(name: str, value: Any) -> Floats:
    """Return finite float64 values from an array, or from a tensor on any device."""
    if hasattr(value, "detach"):
        value = value.detach().cpu().double().numpy()
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers.") from None
    if not array.size:
        raise InputError(f"{name} is empty.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity. Replace or remove those values.")
    return array


def shares(name: str, value: Any) -> Floats:
    """Return a mask or a graphon."""
    array = floats(name, value)
    if array.min() < 0 or array.max() > 1:
        raise InputError(
            f"{name} must lie between 0 and 1, but runs from {array.min():g} to {array.max():g}."
        )
    return array


def matrices(name: str, layers: Any, *, unit: bool = True) -> list[Floats]:
    """Return a matrix per layer, rows being outputs. A number is a matrix of one cell."""
    if isinstance(layers, Mapping):
        layers = list(layers.values())
    if not isinstance(layers, list | tuple) or not layers:
        raise InputError(
            f"{name} must be a list with a matrix per layer, not {type(layers).__name__}. "
            "For a model, call compare_masks."
        )
    found = []
    for place, layer in enumerate(layers):
        array = (shares if unit else floats)(f"{name}[{place}]", layer)
        if array.ndim not in (0, 2):
            raise InputError(
                f"{name}[{place}] has shape {array.shape}, so it is no linear layer's matrix. "
                f"{ONLY_MLPS}; compare_masks ranks the masks of other models."
            )
        found.append(np.atleast_2d(array))
    return found


def require_chain(name: str, layers: list[Floats], *, stretch: bool) -> None:
    """Refuse layers that do not feed each other. With `stretch`, one cell fits any number."""
    for place in range(1, len(layers)):
        given, taken = layers[place - 1].shape[0], layers[place].shape[1]
        if given != taken and not (stretch and 1 in (given, taken)):
            raise InputError(
                f"{name}[{place - 1}] has {given:,} rows but {name}[{place}] has {taken:,} "
                "columns. List the layers from input to output, each with a row per output."
            )
