"""A routing rule, and how it and its rivals fare."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from regretless._core.result import Row
from regretless._numerics.arrays import Floats
from regretless.answers._routing.router import Router


@dataclass(frozen=True)
class RouteOutcome:
    """A rule's mean score and cost, and each option's share. Known means have no intervals."""

    score: float
    cost: float
    shares: Mapping[str, float] = field(repr=False)
    score_interval: tuple[float, float] | None = field(repr=False)
    cost_interval: tuple[float, float] | None = field(repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Routing:
    """A rule, with its mean `score` and `cost` on requests that it did not learn from.

    Attributes
    ----------
    rule, chosen
        The `Router`, and its name among the `outcomes`.
    outcomes
        Of the "learnt rule", the "blind mixture" and the best affordable "single option".
    gain, gain_interval
        The learnt rule's lead in score over the blind mixture, at equal cost.
    frontier
        For each of those two, pairs of cost and score over a range of budgets.
    upper_bound
        No routing of these requests at this cost scores more, even with their outcomes known.
    """

    score: float
    cost: float
    rule: Router
    chosen: str
    budget: float
    outcomes: Mapping[str, RouteOutcome] = field(repr=False)
    gain: float | None = field(repr=False)
    gain_interval: tuple[float, float] | None = field(repr=False)
    confidence: float = field(repr=False)
    frontier: Mapping[str, Sequence[tuple[float, float]]] = field(repr=False)
    upper_bound: float | None = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    _unit: str = field(repr=False)
    _names: Sequence[str] = field(repr=False)
    _chances: Floats = field(repr=False)
    """Each row's chances, from the part of the rule that did not learn from it."""

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the rule as JSON-ready data."""
        data = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        outcomes = {name: asdict(own) for name, own in self.outcomes.items()}
        return data | {"outcomes": outcomes, "rule": self.rule.to_dict()}

    def _rows(self) -> Iterator[Row]:
        yield self._unit, "option", "probability"
        for row, option in np.argwhere(self._chances).tolist():
            yield self._names[row], self.rule.options[option], float(self._chances[row, option])
