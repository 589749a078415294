"""Lists of equilibria: all of them, and the pure ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Generic, TypeVar, overload

import numpy as np

from regretless._core.labels import distinct
from regretless._core.result import Row
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless.games._equilibrium import Equilibrium
from regretless.games._trees.equilibrium import ExtensiveEquilibrium

E = TypeVar("E", bound=Equilibrium | ExtensiveEquilibrium)
Support = tuple[tuple[int, ...], ...]
"""The positions of the actions that each player uses."""


@dataclass(frozen=True, eq=False, repr=False)
class Equilibria(Generic[E]):
    """A list of the equilibria of a game. It can be indexed and iterated like a tuple.

    Attributes
    ----------
    players, actions
        The game's labels. A tree's `actions` are the strategies of its reduced table.
    equilibria
        An `Equilibrium` each, or for a tree an `ExtensiveEquilibrium`. With one or two players
        they are the extreme ones, and all have fractions in `exact`; with more, those found to be
        rational do. They are ordered by component, and then by support, smaller ones first.
    components
        Indices into `equilibria`, one tuple for each connected set of equilibria. A tuple with
        one index is an isolated equilibrium; a longer one holds the corners of a continuum.
        With three or more players each equilibrium has a tuple of its own.
    complete
        Whether these are all. If not, equilibria that are missing may join components together.
    continua
        With three or more players, the supports proved to hold infinitely many equilibria. A
        support gives, for each player, the positions in `actions` of those that are played.
    unresolved
        Likewise, the supports that could not be settled, and may hold further equilibria.
    examined_all
        Whether the search came to its end, so that every other equilibrium is listed.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    equilibria: tuple[E, ...]
    components: tuple[tuple[int, ...], ...]
    complete: bool
    continua: tuple[Support, ...] = ()
    unresolved: tuple[Support, ...] = ()
    examined_all: bool = True

    def __len__(self) -> int:
        return len(self.equilibria)

    def __iter__(self) -> Iterator[E]:
        return iter(self.equilibria)

    @overload
    def __getitem__(self, index: int) -> E: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[E, ...]: ...
    def __getitem__(self, index: int | slice) -> E | tuple[E, ...]:
        return self.equilibria[index]

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibria as JSON-ready data."""
        data = {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "equilibria": [equilibrium.to_dict() for equilibrium in self.equilibria],
            "components": [list(component) for component in self.components],
            "complete": self.complete,
        }
        if len(self.players) > 2:
            data["continua"] = [list(map(list, support)) for support in self.continua]
            data["unresolved"] = [list(map(list, support)) for support in self.unresolved]
            data["examined_all"] = self.examined_all
        return data

    def _rows(self) -> Iterator[Row]:
        tree = any(isinstance(one, ExtensiveEquilibrium) for one in self[:1])
        titles = ("player", *["infoset"] * tree, "action", "probability", "exact")
        yield ("equilibrium", "component", *titles, *["subgame_perfect"] * tree)
        for number, component in enumerate(self.components, start=1):
            for index in component:
                one = self.equilibria[index]
                marks = [one.subgame_perfect] if isinstance(one, ExtensiveEquilibrium) else []
                for row in islice(one._rows(), 1, None):
                    yield (index + 1, number, *row, *[""] * (one.exact is None), *marks)

    def __repr__(self) -> str:
        count = len(self.components)
        components = f"{count} component{'s' * (count != 1)}"
        state = "complete" if self.complete else "incomplete"
        if len(self.players) > 2:
            left = len(self.continua) + len(self.unresolved)
            state += f", {left} support{'s' * (left != 1)} left open" * bool(left)
            return f"Equilibria({len(self)} found, {state})"
        return f"Equilibria({len(self)} extreme, in {components}, {state})"


@dataclass(frozen=True, eq=False, repr=False)
class PureEquilibria:
    """The equilibria in which nobody mixes. It is a sequence of `Equilibrium`.

    Attributes
    ----------
    players, actions
        The game's labels.
    profiles
        One row per equilibrium, holding the index of each player's action.
    payoffs
        One row per equilibrium, holding each player's payoff.
    complete
        Whether every cell was examined.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    profiles: Indices
    payoffs: Floats
    complete: bool

    @cached_property
    def equilibria(self) -> tuple[Equilibrium, ...]:
        """Every equilibrium with its strategies as vectors."""
        return tuple(self)

    def __len__(self) -> int:
        return len(self.profiles)

    @overload
    def __getitem__(self, position: int) -> Equilibrium: ...
    @overload
    def __getitem__(self, position: slice) -> tuple[Equilibrium, ...]: ...
    def __getitem__(self, position: int | slice) -> Equilibrium | tuple[Equilibrium, ...]:
        if isinstance(position, slice):
            return tuple(self[i] for i in range(len(self))[position])
        chosen = zip(self.actions, self.profiles[position], strict=True)
        strategies = tuple(frozen(np.eye(1, len(labels), a)[0]) for labels, a in chosen)
        payoffs = tuple(self.payoffs[position].tolist())
        return Equilibrium(self.players, self.actions, strategies, payoffs)

    def __iter__(self) -> Iterator[Equilibrium]:
        return (self[i] for i in range(len(self)))

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibria as JSON-ready data."""
        names, profiles = list(map(distinct, self.actions)), self.profiles.tolist()
        return {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "profiles": profiles,
            "payoffs": self.payoffs.tolist(),
            "equilibria": [list(map(tuple.__getitem__, names, cell)) for cell in profiles],
            "complete": self.complete,
        }

    def _rows(self) -> Iterator[Row]:
        yield ("equilibrium", "player", "action", "probability")
        players, actions = distinct(self.players, "Player "), list(map(distinct, self.actions))
        for number, profile in enumerate(self.profiles, start=1):
            for player, names, action in zip(players, actions, profile, strict=True):
                yield (number, player, names[action], 1.0)

    def __repr__(self) -> str:
        shown = ", ".join(str(tuple(profile)) for profile in self.profiles[:5].tolist())
        more = f", ... {len(self)} in all" if len(self) > 5 else ""
        return f"PureEquilibria(profiles=[{shown}{more}], complete={self.complete})"
