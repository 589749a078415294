"""Users' arrays and tensors as validated NumPy arrays, without importing PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats

Seed = int | np.random.Generator
ONLY_MLPS = "The kernel is defined only for a chain of linear layers with ReLU between them"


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


def generator(rng: Seed) -> np.random.Generator:
    """Return the generator that a seed stands for."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a seed of 0 or more or a Generator, not {rng!r}.") from None
