"""Weighted voting, bankruptcy and airport games."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from functools import partial

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._io.labels import counted, quoted
from regretless._numerics.arrays import Floats, frozen
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.rows import MAX_PLAYERS, require_size
from regretless.sharing._structured.amounts import (
    Amounts,
    exact,
    in_whole_units,
    named,
    table_by_weight,
)


class Structured(ABC):
    """A game given by one amount per player."""

    _notes: tuple[str, ...] = ()
    _cost = False

    def __init__(self, noun: str, amounts: Amounts) -> None:
        self._names, self._amounts = named(noun, amounts)
        self._counts = (1,) * len(self._names)

    @property
    def players(self) -> tuple[str, ...]:
        """The players' names, in the order of the shares."""
        return self._names

    @property
    def cost(self) -> bool:
        """Whether the shares are payments."""
        return self._cost

    @property
    def _floats(self) -> Floats:
        return frozen(np.array(self._amounts, dtype=float))

    @property
    def _listable(self) -> bool:
        """Whether `_as_coalition_game` works and has exactly these players."""
        return len(self._names) == sum(self._counts) <= MAX_PLAYERS

    @property
    @abstractmethod
    def _total(self) -> Fraction:
        """What there is to share."""

    @abstractmethod
    def _value(self, members: Iterable[int]) -> float:
        """Return the value of the players at these positions."""

    @abstractmethod
    def _values(self) -> Floats:
        """Return the values of all coalitions, by mask."""

    def _as_coalition_game(self) -> CoalitionGame:
        """List all coalitions. A type with several users becomes "name #1", "name #2" and so on."""
        require_size(sum(self._counts), MAX_PLAYERS)
        names = [
            name if count == 1 else f"{name} #{copy + 1}"
            for name, count in zip(self._names, self._counts, strict=True)
            for copy in range(count)
        ]
        return CoalitionGame(self._values(), names, cost=self._cost)

    @property
    def _marginal_range(self) -> tuple[float, float]:
        """The least and the most that a player can add."""
        return 0.0, float(min(max(self._amounts), self._total))

    def _as_function(self) -> CoalitionGame:
        """Return a game that works out values only when asked."""
        if max(self._counts) > 1:
            raise InputError('Sampling needs one row per user. Method "auto" is exact here.')
        positions = {name: position for position, name in enumerate(self._names)}
        return CoalitionGame(partial(self._value_by_name, positions), self._names, cost=self._cost)

    def _value_by_name(self, positions: dict[str, int], group: frozenset[str]) -> float:
        return self._value(positions[name] for name in group) if group else 0.0


class Vote(Structured):
    """Weights and a quota."""

    def __init__(self, weights: Amounts, *, quota: float | Fraction) -> None:
        super().__init__("weight", weights)
        self._quota = exact("The quota", quota)
        if not 0 < self._quota <= sum(self._amounts):
            raise InputError(
                f"The quota is {self.quota:.15g}. It must be above 0 and at most the sum of the "
                f"weights, which is {float(sum(self._amounts)):.15g}."
            )
        self._units, unit = in_whole_units([min(each, self._quota) for each in self._amounts])
        self._needed = math.ceil(self._quota / unit)
        self._spare = sum(self._units) - self._needed
        self._vetoes = np.array([weight > self._spare for weight in self._units])

    @property
    def weights(self) -> Floats:
        """Each voter's weight."""
        return self._floats

    @property
    def quota(self) -> float:
        """The least weight that wins."""
        return float(self._quota)

    def __repr__(self) -> str:
        return f"<WeightedVoting: {counted(len(self._names), 'voter')}, quota {self.quota:g}>"

    @property
    def _total(self) -> Fraction:
        return Fraction(1)

    @property
    def _marginal_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def _value(self, members: Iterable[int]) -> float:
        return float(sum(self._units[member] for member in members) >= self._needed)

    def _values(self) -> Floats:
        return table_by_weight(self._units, lambda weight: weight >= self._needed)


class Estate(Structured):
    """Claims on an estate."""

    def __init__(self, claims: Amounts, *, estate: float | Fraction) -> None:
        super().__init__("claim", claims)
        self._estate = exact("The estate", estate)
        if self._estate > sum(self._amounts):
            raise InputError(
                f"The estate of {self.estate:.15g} is more than the claims, which add up to "
                f"{float(sum(self._amounts)):.15g}. Every claim can be paid in full."
            )
        # No coalition's value depends on the part of a claim that exceeds the estate.
        capped = [min(claim, self._estate) for claim in self._amounts]
        (self._needed, *self._units), self._unit = in_whole_units([self._estate, *capped])
        self._spare = sum(self._units) - self._needed

    @property
    def claims(self) -> Floats:
        """Each player's claim."""
        return self._floats

    @property
    def estate(self) -> float:
        """What there is to share."""
        return float(self._estate)

    def __repr__(self) -> str:
        return f"<Bankruptcy: {counted(len(self._names), 'claim')} on {self.estate:g}>"

    @property
    def _total(self) -> Fraction:
        return self._estate

    def _value(self, members: Iterable[int]) -> float:
        weight = sum(self._units[member] for member in members)
        return float(max(weight - self._spare, 0) * self._unit)

    def _values(self) -> Floats:
        parts = table_by_weight(
            self._units, lambda weight: np.maximum(weight - self._spare, 0) / (self._needed or 1)
        )
        return np.multiply(parts, self.estate, out=parts)


class Runway(Structured):
    """Costs, each with a number of users."""

    _cost = True

    def __init__(self, costs: Amounts, *, counts: Amounts | None = None) -> None:
        super().__init__("cost", costs)
        if counts is None:
            return
        names, amounts = named("count", counts)
        by_name = hasattr(counts, "items")
        if len(names) != len(self._names) or (by_name and set(names) != set(self._names)):
            raise InputError("There must be one count for each cost, under the same names.")
        found = dict(zip(names if by_name else self._names, amounts, strict=True))
        self._counts = tuple(
            whole(f"The count of {quoted(name)}", float(found[name]), 1, 10**12)
            for name in self._names
        )

    @property
    def costs(self) -> Floats:
        """What would serve each player alone."""
        return self._floats

    @property
    def counts(self) -> tuple[int, ...]:
        """How many users each name stands for."""
        return self._counts

    def __repr__(self) -> str:
        users, types = counted(sum(self._counts), "user"), counted(len(self._names), "type")
        return f"<Airport: {users} of {types}>"

    @property
    def _total(self) -> Fraction:
        return max(self._amounts)

    @property
    def _order(self) -> list[int]:
        """The positions from the cheapest to the costliest."""
        return sorted(range(len(self._names)), key=self._amounts.__getitem__)

    def _value(self, members: Iterable[int]) -> float:
        return float(max((self._amounts[member] for member in members), default=0))

    def _values(self) -> Floats:
        table = np.zeros(1 << sum(self._counts))
        for bit, cost in enumerate(np.repeat(self.costs, self._counts)):
            np.maximum(table[: 1 << bit], cost, out=table[1 << bit : 2 << bit])
        return table
