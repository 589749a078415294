"""The answers to `stackelberg`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from regretless._core.errors import whole
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._core.run import Seed
from regretless._core.seeds import fresh
from regretless._io.labels import position_of
from regretless._numerics.arrays import Floats

_TICKS = 1 << 36
"""Cover is counted in whole ticks, so that rounding can never put two resources on one target."""


class Patrols(list[tuple[str, ...]]):
    """A list of patrols. `seed` draws them again; it is None if a Generator was given."""

    seed: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Commitment(ByLabel):
    """The mix that a leader should announce, and the reply that it draws.

    `solution["Inspector"]` maps that player's actions to their probabilities.

    Attributes
    ----------
    players, actions, strategies, payoffs
        As in an `Equilibrium`. With one follower they are in the game's order. With several
        types, the leader comes first and then each type, whose payoff is given that type.
    leader
        The leader's place in `players`.
    prior
        The probability of each type.
    margin
        The amount by which each reply was required to beat that follower's other actions.
    upper_bound
        No commitment with that margin gives the leader more.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    strategies: tuple[Floats, ...]
    payoffs: tuple[float, ...]
    leader: int
    prior: tuple[float, ...]
    margin: float
    upper_bound: float

    @property
    def replies(self) -> dict[str, str]:
        """The action with which the follower, or each type of it, replies."""
        return {
            name: self.actions[player][self.strategies[player].argmax()]
            for player, name in enumerate(self.players)
            if player != self.leader
        }

    def __getitem__(self, player: str) -> dict[str, float]:
        at = position_of(player, self.players, "player")
        return dict(zip(self.actions[at], self.strategies[at].tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Return the commitment as JSON-ready data."""
        return {
            "players": list(self.players),
            "actions": list(map(list, self.actions)),
            "strategies": [strategy.tolist() for strategy in self.strategies],
            "payoffs": list(self.payoffs),
            "leader": self.leader,
            "replies": self.replies,
            "prior": list(self.prior),
            "margin": self.margin,
            "upper_bound": self.upper_bound,
        }

    def _rows(self) -> Iterator[Row]:
        yield ("player", "action", "probability")
        for player, actions, mix in zip(self.players, self.actions, self.strategies, strict=True):
            yield from ((player, *pair) for pair in zip(actions, mix.tolist(), strict=True))

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=12, suppress=True):
            mix, payoff = self.strategies[self.leader], self.payoffs[self.leader]
            return f"Commitment({mix}, replies={self.replies}, payoff={payoff:.6g})"


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(ByLabel):
    """How often a defender should cover each target. `solution["Hangar"]` is one target's cover.

    Attributes
    ----------
    targets, coverage
        The targets' names, and the probability that each is covered.
    attacked
        The target that the attacker then picks.
    payoffs
        The defender's and the attacker's expected payoffs.
    resources, margin
        As they were asked for.
    upper_bound
        No coverage with that margin gives the defender more.
    """

    players: ClassVar[tuple[str, str]] = ("Defender", "Attacker")
    targets: tuple[str, ...]
    coverage: Floats
    attacked: str
    payoffs: tuple[float, ...]
    resources: int
    margin: float
    upper_bound: float
    _patrols: Patrols | None = None
    """Those that the command drew, to be shown and saved with the coverage."""

    def __getitem__(self, target: str) -> float:
        return float(self.coverage[position_of(target, self.targets, "target")])

    def schedules(self, count: int, *, rng: Seed = None) -> Patrols:
        """Draw independent patrols, each of which holds a target with its probability of cover.

        A patrol lists distinct targets, at most one per resource (systematic sampling, after
        Madow 1949). Each call draws a fresh seed unless `rng` gives one, and the list has it as
        `.seed`. Whoever knows the seed knows the patrols.
        """
        patrols, used = Patrols(), np.flatnonzero(self.coverage)
        generator, patrols.seed = fresh(rng)
        ticks = (self.coverage * _TICKS).astype(np.int64)
        for _ in range(whole("The number of schedules", count)):
            order = generator.permutation(used)
            ends = np.cumsum(ticks[order])
            comb = np.arange(generator.integers(_TICKS), ticks.sum(), _TICKS)[: self.resources]
            chosen = np.sort(order[np.searchsorted(ends, comb, side="right")])
            patrols.append(tuple(self.targets[target] for target in chosen.tolist()))
        return patrols

    def to_dict(self) -> dict[str, Any]:
        """Return the coverage as JSON-ready data."""
        drawn = self._patrols
        return {
            "players": list(self.players),
            "actions": [list(self.targets)] * 2,
            "targets": list(self.targets),
            "coverage": self.coverage.tolist(),
            "attacked": self.attacked,
            "payoffs": list(self.payoffs),
            "resources": self.resources,
            "margin": self.margin,
            "upper_bound": self.upper_bound,
            **({} if drawn is None else {"schedules": list(map(list, drawn)), "seed": drawn.seed}),
        }

    def _rows(self) -> Iterator[Row]:
        patrols = list(map(frozenset, self._patrols or ()))
        yield ("target", "coverage", *(f"patrol {day + 1}" for day in range(len(patrols))))
        for target, cover in zip(self.targets, self.coverage.tolist(), strict=True):
            yield (target, cover, *(int(target in own) for own in patrols))

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=12, suppress=True):
            payoff = self.payoffs[0]
            return f"Coverage({self.coverage}, attacked={self.attacked!r}, payoff={payoff:.6g})"
