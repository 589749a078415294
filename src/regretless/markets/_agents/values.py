"""Valuations of bundles of goods that are concave by construction, and prices passed back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._numerics.arrays import Floats, frozen


def finite(name: str, values: Any, ndim: int = 1, *, signed: bool = False) -> Floats:
    """Validate a vector or a table, and return a read-only copy."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.array(np.nan)
    usable = array.ndim == ndim and array.size and np.isfinite(array).all()
    if not usable or not (signed or (array >= 0).all()):
        shape = "a list" if ndim == 1 else "a table"
        sign = "" if signed else " that are 0 or more"
        raise InputError(f"{name} must be {shape} of finite numbers{sign}, not {values!r:.80}.")
    return frozen(array)


@dataclass(frozen=True, eq=False)
class ConcaveValue:
    """What a bundle `q` of goods is worth to an agent. Call it with a bundle to find out.

    Make one with `linear`, `recipe`, `pieces` or `power`. The value is
    `min(slopes @ q + intercepts) + weights @ q**exponent`.

    Examples
    --------
    >>> ConcaveValue.recipe([2, 1], 5.0)([6, 2])
    10.0
    """

    slopes: Floats
    intercepts: Floats
    weights: Floats
    exponent: float

    def __post_init__(self) -> None:
        slopes, intercepts = finite("slopes", self.slopes, 2), finite("intercepts", self.intercepts)
        weights = finite("weights", self.weights)
        if slopes.shape != (len(intercepts), len(weights)):
            raise InputError(
                "slopes needs one row for each intercept and one column for each good."
            )
        if intercepts.min() != 0:
            raise InputError("An empty bundle must be worth nothing. Make the least intercept 0.")
        exponent = number("A concave exponent", self.exponent, 0, 1, above=True, below=True)
        vars(self).update(slopes=slopes, intercepts=intercepts, weights=weights, exponent=exponent)

    def __call__(self, bundle: Any) -> float:
        """Return the value of a bundle."""
        q = np.asarray(bundle, dtype=float)
        return float((self.slopes @ q + self.intercepts).min() + self.weights @ q**self.exponent)

    @classmethod
    def pieces(cls, slopes: Any, intercepts: Any) -> "ConcaveValue":
        """Value a bundle at the least of several affine functions, one a row."""
        table = finite("slopes", slopes, 2)
        return cls(table, intercepts, np.zeros(table.shape[1]), 0.5)

    @classmethod
    def linear(cls, prices: Any) -> "ConcaveValue":
        """Value each unit of each good at a fixed price."""
        return cls.pieces([finite("prices", prices)], [0.0])

    @classmethod
    def recipe(cls, inputs: Any, price: float, *, batches: float | None = None) -> "ConcaveValue":
        """Offer `price` for each batch of `inputs`, whole or not, up to a number of `batches`."""
        needs, price = finite("inputs", inputs), number("price", price, 0)
        if not needs.any():
            raise InputError("A recipe needs some of at least one good.")
        rows = [
            (price / needs[g] * (np.arange(len(needs)) == g), 0.0) for g in np.flatnonzero(needs)
        ]
        if batches is not None:
            rows.append((0 * needs, price * number("batches", batches, 0)))
        return cls.pieces(*zip(*rows, strict=True))

    @classmethod
    def power(cls, weights: Any, exponent: float = 0.5) -> "ConcaveValue":
        """Value each good at its weight times a power, between 0 and 1, of the quantity."""
        found = finite("weights", weights)
        return cls(np.zeros((1, len(found))), np.zeros(1), found, exponent)


def backward_prices(jacobians: Sequence[Any], prices: Any) -> tuple[Floats, ...]:
    """Pass consumers' prices back along a chain of makers, which is backpropagation.

    Each Jacobian has a row per output and a column per input; the first maker comes first.
    Returns what each maker should offer for one more unit of each of its inputs.

    Examples
    --------
    >>> backward_prices([[[3, 2]]], [10])  # x1 * x2 at (2, 3), sold at 10.
    (array([30., 20.]),)
    """
    offers = [finite("prices", prices, signed=True)]
    for maker in reversed(range(len(jacobians))):
        jacobian = finite(f"Jacobian {maker}", jacobians[maker], 2, signed=True)
        if len(jacobian) != len(offers[-1]):
            raise InputError(
                f"Jacobian {maker} has {len(jacobian)} rows for {len(offers[-1])} prices. "
                "Give it one row per output."
            )
        offers.append(frozen(jacobian.T @ offers[-1]))
    return tuple(offers[:0:-1])
