"""The answers about a table: one equilibrium, the extreme ones, and the pure ones."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any, overload

import numpy as np

from regretless._core.labels import ByLabel, distinct
from regretless._core.result import Row
from regretless._io.labels import position_of
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless._numerics.exact import fraction_text


@dataclass(frozen=True)
class ExactEquilibrium:
    """An equilibrium in fractions, at which every player's regret is exactly 0."""

    strategies: tuple[tuple[Fraction, ...], ...]
    payoffs: tuple[Fraction, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the fractions as strings such as "1/3"."""
        return {
            "strategies": [list(map(fraction_text, strategy)) for strategy in self.strategies],
            "payoffs": list(map(fraction_text, self.payoffs)),
        }


@dataclass(frozen=True)
class Regularization:
    """How near a profile is to the equilibrium of the game in which entropy also pays.

    Attributes
    ----------
    temperature
        What one nat of entropy pays, in the units of the payoffs.
    regret
        The checker's bound on total regret in that game.
    """

    temperature: float
    regret: float

    def to_dict(self) -> dict[str, Any]:
        """Return both as JSON-ready data."""
        return asdict(self)


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium(ByLabel):
    """A mixed strategy for every player. The certificate says how near equilibrium it is.

    `solution["Ann"]["left"]` is a probability, looked up by label.

    Attributes
    ----------
    players, actions
        The game's labels.
    strategies
        One read-only vector of probabilities per player, in the order of `actions`.
    payoffs
        Each player's expected payoff.
    exact
        The same in fractions, if they were asked for and found; otherwise None.
    regularized
        The temperature and the regret at that temperature, if one was given; otherwise None.
    locked
        The players whose mixes a lock fixed. The certificate counts no deviation of theirs.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    strategies: tuple[Floats, ...]
    payoffs: tuple[float, ...]
    exact: ExactEquilibrium | None = None
    regularized: Regularization | None = None
    locked: tuple[str, ...] = ()

    def __getitem__(self, player: str) -> dict[str, float]:
        """Return the probability of each action of a player."""
        at = position_of(player, distinct(self.players, "Player "), "player")
        return dict(zip(distinct(self.actions[at]), self.strategies[at].tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data."""
        data: dict[str, Any] = {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "strategies": [strategy.tolist() for strategy in self.strategies],
            "payoffs": list(self.payoffs),
        }
        if self.exact is not None:
            data["exact"] = self.exact.to_dict()
        if self.regularized is not None:
            data["regularized"] = self.regularized.to_dict()
        if self.locked:
            data["locked"] = list(self.locked)
        return data

    def _rows(self) -> Iterator[Row]:
        yield ("player", "action", "probability", *(["exact"] if self.exact else []))
        for i, player in enumerate(distinct(self.players, "Player ")):
            for a, action in enumerate(distinct(self.actions[i])):
                exact = [fraction_text(self.exact.strategies[i][a])] if self.exact else []
                yield (player, action, float(self.strategies[i][a]), *exact)

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=12, suppress=True):
            strategies = ", ".join(map(str, self.strategies))
        payoffs = ", ".join(f"{payoff:.6g}" for payoff in self.payoffs)
        return f"Equilibrium(strategies=({strategies}), payoffs=({payoffs}))"


@dataclass(frozen=True, eq=False, repr=False)
class Equilibria:
    """The extreme equilibria of a two-player game. It can be indexed and iterated like a tuple.

    Attributes
    ----------
    players, actions
        The game's labels.
    equilibria
        Each has its fractions in `exact`. They are ordered by component, and then by the
        players' supports, smaller ones first.
    components
        Indices into `equilibria`, one tuple for each connected set of equilibria. A tuple with
        one index is an isolated equilibrium; a longer one holds the corners of a continuum.
    complete
        Whether these are all. If not, equilibria that are missing may join components together.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    equilibria: tuple[Equilibrium, ...]
    components: tuple[tuple[int, ...], ...]
    complete: bool

    def __len__(self) -> int:
        return len(self.equilibria)

    def __iter__(self) -> Iterator[Equilibrium]:
        return iter(self.equilibria)

    @overload
    def __getitem__(self, index: int) -> Equilibrium: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Equilibrium, ...]: ...
    def __getitem__(self, index: int | slice) -> Equilibrium | tuple[Equilibrium, ...]:
        return self.equilibria[index]

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibria as JSON-ready data."""
        return {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "equilibria": [equilibrium.to_dict() for equilibrium in self.equilibria],
            "components": [list(component) for component in self.components],
            "complete": self.complete,
        }

    def _rows(self) -> Iterator[Row]:
        yield ("equilibrium", "component", "player", "action", "probability", "exact")
        for number, component in enumerate(self.components, start=1):
            for index in component:
                for row in islice(self.equilibria[index]._rows(), 1, None):
                    yield (index + 1, number, *row)

    def __repr__(self) -> str:
        count = len(self.components)
        components = f"{count} component{'s' * (count != 1)}"
        state = "complete" if self.complete else "incomplete"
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
