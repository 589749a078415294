"""The answer to `nash` on a table."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.labels import ByLabel, distinct
from regretless._core.result import Row
from regretless._io.labels import position_of
from regretless._numerics.arrays import Floats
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


@dataclass(frozen=True)
class Welfare:
    """How an equilibrium's total payoff compares with that of the others.

    Attributes
    ----------
    total
        The sum of the players' expected payoffs.
    upper_bound
        No equilibrium has a higher total.
    proved
        Whether the two meet, to within 2e-8 of the players' payoff ranges added up.
    basis
        Where the bound comes from: "best_cell", "enumeration" or "correlated".
    """

    total: float
    upper_bound: float
    proved: bool
    basis: str

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as JSON-ready data."""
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
    undominated
        True if the checker proved that no action in use is weakly dominated, by an action or a
        mix. False if one is, or the proof was cut short. None if that was not examined.
    welfare
        The total payoff and a bound on it, with `select="welfare"`; otherwise None.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    strategies: tuple[Floats, ...]
    payoffs: tuple[float, ...]
    exact: ExactEquilibrium | None = None
    regularized: Regularization | None = None
    locked: tuple[str, ...] = ()
    undominated: bool | None = None
    welfare: Welfare | None = None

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
        if self.undominated is not None:
            data["undominated"] = self.undominated
        if self.welfare is not None:
            data["welfare"] = self.welfare.to_dict()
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
