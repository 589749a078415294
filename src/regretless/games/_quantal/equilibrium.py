"""The answer to `quantal`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from regretless._core.result import Row
from regretless._numerics.arrays import Floats
from regretless.games._equilibrium import Equilibrium


@dataclass(frozen=True, eq=False, repr=False)
class QuantalEquilibrium:
    """Strategies that play each action in proportion to `exp(rationality * its payoff)`.

    Attributes
    ----------
    players, actions, strategies, payoffs
        As in `Equilibrium`.
    rationality
        As given or fitted, per unit of payoff.
    forks
        The rationalities at which other branches were seen to cross the principal one on the
        way here, as in symmetric games. It was followed straight on.
    observed, log_likelihood
        For a fit, how often each action was seen, and the log-probability of those choices.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    strategies: tuple[Floats, ...]
    payoffs: tuple[float, ...]
    rationality: float
    forks: tuple[float, ...] = ()
    observed: tuple[Floats, ...] | None = None
    log_likelihood: float | None = None
    _path: tuple[tuple[float, Floats], ...] = ()
    """Points of the branch, for pictures: a rationality and all log-probabilities."""
    _unbounded: bool = False

    @property
    def _profile(self) -> Equilibrium:
        return Equilibrium(self.players, self.actions, self.strategies, self.payoffs)

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data."""
        return self._profile.to_dict() | {
            "rationality": self.rationality,
            "forks": list(self.forks),
            "observed": self.observed and [counts.tolist() for counts in self.observed],
            "log_likelihood": self.log_likelihood,
        }

    def _rows(self) -> Iterator[Row]:
        return self._profile._rows()

    def __repr__(self) -> str:
        return f"Quantal{repr(self._profile)[:-1]}, rationality={self.rationality:.6g})"
