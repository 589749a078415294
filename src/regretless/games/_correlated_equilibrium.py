"""The answer to `correlated` and `coarse_correlated`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from regretless._core.labels import distinct
from regretless._core.result import Row
from regretless._numerics.arrays import Floats


@dataclass(frozen=True)
class CostLimit:
    """A limit on the expected cost of one player's own play.

    Attributes
    ----------
    player
        The player's name.
    costs
        The cost of each of that player's actions: a vector, or a mapping from action names in
        which those left out cost nothing.
    limit
        The greatest expected cost allowed.
    """

    player: str
    costs: Any
    limit: float


@dataclass(frozen=True, eq=False, repr=False)
class CorrelatedEquilibrium:
    """A lottery over outcomes, from which each player is told only their own action.

    Attributes
    ----------
    players, actions
        The game's labels.
    distribution
        The probability of each outcome, read-only, with one axis per player.
    payoffs
        Each player's expected payoff.
    objective
        What was maximised: "welfare", "worst_off", "given", or "any" if nothing was.
    value, upper_bound
        The objective here, and the checker's upper bound on it over all equilibria of this kind.
        Both are None if nothing was maximised.
    costs
        The limits that play and deviations had to meet.
    overspend
        A bound on how far any expected cost lies above its limit.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    distribution: Floats
    payoffs: tuple[float, ...]
    objective: str = "any"
    value: float | None = None
    upper_bound: float | None = None
    costs: tuple[CostLimit, ...] = ()
    overspend: float = 0.0

    @property
    def marginals(self) -> tuple[Floats, ...]:
        """How often each player is told each action. Played independently, they need not hold."""
        axes = set(range(self.distribution.ndim))
        return tuple(self.distribution.sum(axis=tuple(axes - {i})) for i in sorted(axes))

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data, without the outcomes that never occur."""
        return {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "outcomes": [{"actions": names, "probability": p} for names, p in self._outcomes()],
            "marginals": [mix.tolist() for mix in self.marginals],
            "payoffs": list(self.payoffs),
            "objective": self.objective,
            "value": self.value,
            "upper_bound": self.upper_bound,
            "costs": [asdict(limit) | {"costs": list(limit.costs)} for limit in self.costs],
            "overspend": self.overspend,
        }

    def _outcomes(self, most: int | None = None) -> Iterator[tuple[list[str], float]]:
        """Yield the outcomes that occur, likeliest first."""
        names, flat = list(map(distinct, self.actions)), self.distribution.ravel()
        used = np.flatnonzero(flat)
        used = used[np.argsort(-flat[used].round(12), kind="stable")[:most]]
        cells = np.transpose(np.unravel_index(used, self.distribution.shape)).tolist()
        for cell, probability in zip(cells, flat[used].tolist(), strict=True):
            yield [own[action] for own, action in zip(names, cell, strict=True)], probability

    def _rows(self) -> Iterator[Row]:
        yield (*distinct(self.players, "Player "), "probability")
        for names, probability in self._outcomes():
            yield (*names, probability)

    def __repr__(self) -> str:
        payoffs = ", ".join(f"{payoff:.6g}" for payoff in self.payoffs)
        used = np.count_nonzero(self.distribution)
        return (
            f"CorrelatedEquilibrium(outcomes={used}, payoffs=({payoffs}), "
            f"objective={self.objective!r})"
        )
