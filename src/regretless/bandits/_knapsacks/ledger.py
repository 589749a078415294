"""What is left of each resource, counted without rounding."""

from collections.abc import Mapping, Sequence
from decimal import Context, Decimal
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._io.labels import counted
from regretless.bandits._arms import shown
from regretless.bandits._rewards import LARGEST

Amounts = float | Sequence[float] | Mapping[str, float]
"""A number for the only resource, or one per resource: in order, or keyed by name."""

_EXACT = Context(prec=500)
"""Enough digits for any sum of floats up to 1e100, so the books never round."""


def _decimal(amount: float) -> Decimal:
    """Read a float as the decimal that it prints as, so that ten costs of 0.1 make 1."""
    return Decimal(repr(amount))


def _is_one(amounts: object) -> bool:
    return not hasattr(amounts, "__len__") or getattr(amounts, "ndim", 1) == 0


class Ledger:
    """The resources, their stock, and the most that one pull can cost of each."""

    def __init__(self, stock: Any, max_cost: Any) -> None:
        self.names = tuple(stock.keys()) if hasattr(stock, "keys") else None
        self._single = _is_one(stock)
        self.count = 1 if self._single else len(stock)
        if not self.count or not all(isinstance(name, str) for name in self.names or ()):
            raise InputError("stock must be a number, a list of them, or numbers keyed by names.")
        self.first = self._read("stock", stock, 0)
        every = [max_cost] * self.count if _is_one(max_cost) else max_cost
        self.most = self._read("max_cost", every, 1 / LARGEST)
        self._most = list(map(_decimal, self.most))
        self.left = list(map(_decimal, self.first))

    def shaped(self, amounts: Sequence[float]) -> Any:
        """Give amounts the form in which the stock was given."""
        if self.names is not None:
            return dict(zip(self.names, amounts, strict=True))
        return amounts[0] if self._single else list(amounts)

    def costs(self, given: object, void: bool) -> list[float]:
        """Check the costs of one pull."""
        if given is None:
            raise InputError("The costs are missing. Give what the pull used of each resource.")
        costs = self._read("costs", given, -LARGEST)
        for place, (cost, most) in enumerate(zip(costs, self.most, strict=True)):
            if abs(cost) > most:
                raise InputError(
                    f"The cost {cost!r}{self._of(place)} lies outside the declared range, "
                    f"{-most:g} to {most:g}. Correct it, or declare a larger max_cost."
                )
            if void and cost > 0:
                raise InputError(
                    f"The void arm must cost 0 or less, not {cost!r}{self._of(place)}."
                )
        return costs

    def covers(self, pulls: int, after: Sequence[float] | None = None) -> bool:
        """Say whether so many pulls could be paid for at worst, perhaps after some other costs."""
        for left, most in zip(self._less(after) if after else self.left, self._most, strict=True):
            if left < _EXACT.multiply(most, pulls):
                return False
        return True

    def spend(self, costs: Sequence[float]) -> None:
        """Book the costs. Negative ones refill."""
        self.left = self._less(costs)

    def restore(self, left: Sequence[str]) -> None:
        """Take up a saved stock."""
        try:
            self.left = list(map(_EXACT.create_decimal, left))
        except ArithmeticError:
            self.left = []
        if len(self.left) != self.count or not all(x.is_finite() and x >= 0 for x in self.left):
            raise ValueError("expected a stock of 0 or more for each resource")

    def _less(self, costs: Sequence[float]) -> list[Decimal]:
        return list(map(_EXACT.subtract, self.left, map(_decimal, costs)))

    def _of(self, place: int) -> str:
        if self.names is not None:
            return f" for {shown(self.names[place])}"
        return "" if self._single else f" for resource {place}"

    def _read(self, what: str, given: Any, least: float) -> list[float]:
        if hasattr(given, "keys"):
            if self.names is None or set(given.keys()) != set(self.names):
                wanted = ", ".join(map(shown, self.names)) if self.names else "none"
                found = ", ".join(map(shown, given.keys()))
                raise InputError(f"{what} names {found:.200}, but the stock names {wanted:.200}.")
            given = [given[name] for name in self.names]
        amounts = [given] if _is_one(given) or isinstance(given, str | bytes | set) else list(given)
        if len(amounts) != self.count:
            raise InputError(f"{what} must be {counted(self.count, 'number')}, not {given!r:.60}.")
        return [
            x
            if type(x) is float and least <= x <= LARGEST
            else number(what + self._of(place), _plain(x), least, LARGEST)
            for place, x in enumerate(amounts)
        ]


def _plain(amount: object) -> object:
    """Money often comes as a Decimal, and whether a unit was used as True or False."""
    if isinstance(amount, np.ndarray) and amount.ndim == 0:
        return amount.item()
    return float(amount) if isinstance(amount, bool | np.bool_ | Decimal) else amount
