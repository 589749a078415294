"""Valuations that are concave by construction, a market in goods, and a trade in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._core.view import Shown, Table, View
from regretless._io.labels import position_of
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
class ConcaveValue(Shown):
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

    def _view(self) -> View:
        pieces = zip(self.intercepts, self.slopes, strict=True)
        lines = [(f"piece from {start:g}", slopes) for start, slopes in pieces]
        lines += [(f"power {self.exponent:g}", self.weights)] * bool(self.weights.any())
        rows = [[name, *(f"{x:g}" for x in numbers)] for name, numbers in lines]
        header = ["Term", *(f"Good {good}" for good in range(len(self.weights)))]
        return View(headline="The least of the pieces, plus any power", body=[Table(header, rows)])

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


def named(agents: Any) -> list[tuple[str, Any]]:
    """Pair agents with their keys, or in a list with their own names made distinct."""
    if isinstance(agents, Mapping):
        return list(agents.items())
    if isinstance(agents, str) or not hasattr(agents, "__iter__"):
        raise InputError(f"agents must be a list or a dictionary by name, not {agents!r:.60}.")
    found: dict[str, Any] = {}
    for position, agent in enumerate(agents):
        name = getattr(agent, "__name__", "<lambda>")
        found[f"agent {position}" if name == "<lambda>" or name in found else name] = agent
    return list(found.items())


def endowments(names: list[str], wealth: float | Mapping[str, float]) -> list[float]:
    """Return each agent's starting wealth."""
    if not isinstance(wealth, Mapping):
        return [number("wealth", wealth, 0)] * len(names)
    if odd := set(names) ^ set(wealth):
        raise InputError(f"wealth must name exactly the agents. Check {min(odd, key=str)!r:.60}.")
    return [wealth[name] for name in names]


def valuation_fault(value: object, goods: int) -> str | None:
    """Say why something cannot value bundles of this many goods."""
    if not isinstance(value, ConcaveValue):
        return f"gave {value!r:.60} as its valuation, not a ConcaveValue"
    return (
        None if len(value.weights) == goods else f"values {len(value.weights)} goods, not {goods}"
    )


class Market(NamedTuple):
    """The buyers, the cap that wealth sets on each one's value, and the supply of each good."""

    names: tuple[str, ...]
    values: Sequence[ConcaveValue]
    caps: Floats
    supply: Floats

    @classmethod
    def of(
        cls, buyers: Mapping[str, ConcaveValue], wealth: Sequence[float], supply: Floats
    ) -> "Market":
        """A cap above anything the agent could hold never binds, and a huge one costs precision."""
        caps = np.minimum(wealth, [2 * value(supply) for value in buyers.values()])
        return cls(tuple(buyers), list(buyers.values()), caps, supply)


def market_of(values: Any, supply: Any, wealth: float | Mapping[str, float] | None) -> Market:
    """Validate the buyers, their wealth and the supply."""
    buyers, goods = dict(named(values)), finite("supply", supply)
    for name, value in buyers.items():
        if fault := valuation_fault(value, len(goods)):
            raise InputError(f"Agent {name!r:.60} {fault}.")
    caps = [np.inf] * len(buyers)
    if wealth is not None:
        caps = [number("wealth", amount, 0) for amount in endowments(list(buyers), wealth)]
    return Market.of(buyers, caps, goods)


@dataclass(frozen=True, eq=False)
class GoodsClearing(ByLabel):
    """One trade in goods. `trade["baker"]` is that buyer's bundle.

    Attributes
    ----------
    agents, bundles, payments
        Who bought, with a row of quantities and a payment each.
    prices, unsold
        For each good, its price and what nobody wanted even for nothing.
    value
        The sum of the buyers' values, each capped by the buyer's wealth.
    gap
        The duality gap: no other allocation adds more than this to `value`, and the buyers
        together would gain no more by choosing other bundles at these prices.
    """

    agents: tuple[str, ...]
    bundles: Floats
    payments: Floats
    prices: Floats
    unsold: Floats
    value: float
    gap: float

    def __getitem__(self, agent: str) -> Floats:
        return np.asarray(self.bundles[position_of(agent, self.agents, "buyer")])

    def to_dict(self) -> dict[str, Any]:
        """Return the trade as JSON-ready data."""
        arrays = {k: v.tolist() for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return {**vars(self), **arrays, "agents": list(self.agents)}

    def _rows(self) -> Iterator[Row]:
        yield "agent", *(f"good {good}" for good in range(len(self.prices))), "payment"
        for name, bundle, paid in zip(self.agents, self.bundles, self.payments, strict=True):
            yield name, *bundle.tolist(), float(paid)
