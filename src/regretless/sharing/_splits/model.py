"""Games whose structure makes it needless to list coalitions: votes, estates and runways."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, whole
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted, quoted
from regretless._numerics.arrays import Floats, frozen
from regretless.sharing._coalitions.game import CoalitionGame, player_list
from regretless.sharing._coalitions.masks import split_sums
from regretless.sharing._coalitions.rows import LARGEST, MAX_PLAYERS, require_size

Amounts = Mapping[Any, Any] | Iterable[Any]
"""Numbers by name, or in order for the players 0 to n - 1."""


class Structured(Shown, ABC):
    """A game given by one amount per player."""

    _notes: tuple[str, ...] = ()
    _cost = False

    def __init__(self, noun: str, amounts: Amounts) -> None:
        self._noun = noun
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
    def _users(self) -> tuple[int, ...] | None:
        """The counts, if some name stands for several users."""
        return self._counts if max(self._counts) > 1 else None

    def _view(self) -> View:
        columns = {self._noun.capitalize(): self._floats.tolist(), "Users": self._users}
        known = {title: [f"{x:.15g}" for x in own] for title, own in columns.items() if own}
        table = Table(
            ["Player", *known], zip(self._names, *known.values(), strict=True), 1, "Players"
        )
        return View(about=repr(self).strip("<>"), body=[table], notes=self._notes)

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
        if self._users:
            raise InputError('Sampling needs one row per user. Method "auto" is exact here.')
        positions = {name: position for position, name in enumerate(self._names)}
        return CoalitionGame(partial(self._value_by_name, positions), self._names, cost=self._cost)

    def _value_by_name(self, positions: dict[str, int], group: frozenset[str]) -> float:
        return self._value(positions[name] for name in group) if group else 0.0


class WeightedVoting(Structured):
    """A vote that passes when the weights in favour reach the quota.

    A coalition is worth 1 if it can pass a vote, so `shapley` gives the Shapley-Shubik index and
    `banzhaf` the Banzhaf index.

    Parameters
    ----------
    weights
        By name, or in a list. Decimals and fractions count exactly as written.
    quota
        The least weight that wins, in the weights' units.

    Examples
    --------
    >>> from regretless.sharing import shapley
    >>> shapley(WeightedVoting({"A": 49, "B": 49, "C": 2}, quota=51)).solution
    Split(A: 0.333333, B: 0.333333, C: 0.333333; no stable split exists)
    """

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


class Bankruptcy(Structured):
    """An estate that is too small for the claims on it.

    A coalition is worth what is left once everyone else is paid in full. `nucleolus` then gives
    the Talmud's rule, and `shapley` the average over all orders of paying claims as they arrive.

    Examples
    --------
    >>> from regretless.sharing import nucleolus
    >>> nucleolus(Bankruptcy({"A": 100, "B": 200, "C": 300}, estate=200)).solution
    Split(A: 50, B: 75, C: 75; stable)
    """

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


class Airport(Structured):
    """A facility that costs what its most demanding user needs, such as a runway or a ditch.

    Parameters
    ----------
    costs
        What would serve each player alone. By name, or in a list.
    counts
        How many users each name stands for, by name or in the same order. Every user is then a
        player, and a share is the fee for one of them.

    Examples
    --------
    >>> from regretless.sharing import shapley
    >>> shapley(Airport({"small": 120, "large": 200}, counts=[4, 2])).solution
    Split(small: 20, large: 60; stable)
    """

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
        self._notes = ("Each share is the fee for one user of that type.",)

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


def exact(name: str, value: Any) -> Fraction:
    """Take a number as it was written, so that weights of 0.1 and 0.7 reach a quota of 0.8."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        try:
            found = Fraction(str(value)) if not isinstance(value, Fraction) else value
        except ValueError:
            found = Fraction(-1)
        if found == 0 or 1 / LARGEST <= found <= LARGEST:
            return found
    shown = float(value) if isinstance(value, Fraction) and abs(value) <= LARGEST else value
    raise InputError(
        f"{name} must be 0 or a number from {1 / LARGEST:g} to {LARGEST:g}, not {shown!r:.40}."
    )


def named(noun: str, amounts: Any) -> tuple[tuple[str, ...], tuple[Fraction, ...]]:
    """Return the players and their amounts."""
    if isinstance(amounts, str | set | frozenset) or not isinstance(amounts, Iterable):
        raise InputError(f"The {noun}s must be a mapping or a list, not {amounts!r:.60}.")
    pairs = list(amounts.items() if hasattr(amounts, "items") else enumerate(amounts))
    names = tuple(" ".join(str(name).split()) for name in player_list([pair[0] for pair in pairs]))
    return names, tuple(exact(f"The {noun} of {quoted(str(who))}", value) for who, value in pairs)


def in_whole_units(amounts: Sequence[Fraction]) -> tuple[list[int], Fraction]:
    """Return the amounts as multiples of the largest unit that divides them all, and that unit."""
    scale = math.lcm(*(amount.denominator for amount in amounts))
    wholes = [int(amount * scale) for amount in amounts]
    common = math.gcd(*wholes) or 1
    return [whole // common for whole in wholes], Fraction(common, scale)


def table_by_weight(weights: Sequence[int], value: Callable[[Any], Any]) -> Floats:
    """Return every coalition's value as a function of its weight, which is added up exactly."""
    high, low = split_sums(np.array(weights, np.int64 if sum(weights) < 1 << 62 else object))
    table = np.empty((high.size, low.size))
    for row, weight in zip(table, high, strict=True):
        checkpoint()
        row[:] = value(low + weight)
    return table.ravel()
