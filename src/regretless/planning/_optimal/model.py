"""The answer: what to do, and what that is worth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.labels import position_of
from regretless._numerics.arrays import Floats, Indices32
from regretless.planning._model.mdp import MDP

_SHOWN = 6


@dataclass(frozen=True, eq=False, repr=False)
class Policy(ByLabel):
    """An action for each state, with values in the model's own units.

    `policy["worn"]` is the name of the action in that state; with a horizon, `policy[3, "worn"]`
    is the action at step 3, counted from 0.

    Attributes
    ----------
    actions
        Positions in `mdp.actions`, by state; with a horizon, by step and then state. A terminal
        state has -1.
    values
        The middle of each state's bracket, at the first step. Under the average, the value
        relative to the first state, for which no bracket is claimed. If the total is unbounded,
        infinite where that was proved and NaN elsewhere.
    lower_bound, upper_bound
        By state, the ends of a bracket that holds both the optimal value and this policy's.
        Under the average they bracket the gain.
    gain
        The long-run reward or cost per step, under the average.
    """

    mdp: MDP
    actions: Indices32
    values: Floats
    lower_bound: Floats
    upper_bound: Floats
    gain: float | None = None

    def __getitem__(self, where: Any) -> str | None:
        step, state = where if self.mdp.horizon and isinstance(where, tuple) else (0, where)
        return self._name(self._rules()[step, position_of(state, self.mdp.states, "state")])

    def _rules(self) -> Indices32:
        return np.atleast_2d(self.actions)

    def _name(self, action: int) -> str | None:
        return None if action < 0 else self.mdp.actions[action]

    def _unbounded(self) -> list[str]:
        return [self.mdp._state(int(state)) for state in np.flatnonzero(np.isinf(self.values))]

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data. What is not finite is None."""
        mdp = self.mdp

        def keyed(numbers: Floats) -> dict[str, float | None]:
            finite = (x if math.isfinite(x) else None for x in numbers.tolist())
            return dict(zip(mdp.states, finite, strict=True))

        rules = [
            dict(zip(mdp.states, map(self._name, rule.tolist()), strict=True))
            for rule in self._rules()
        ]
        return {
            "criterion": mdp.criterion,
            "discount": mdp.discount,
            "horizon": mdp.horizon,
            "cost": mdp.cost,
            "policy": {str(t): rule for t, rule in enumerate(rules)} if mdp.horizon else rules[0],
            "values": keyed(self.values),
            "lower_bound": keyed(self.lower_bound),
            "upper_bound": keyed(self.upper_bound),
            "gain": self.gain,
            "unbounded": self._unbounded(),
        }

    def _rows(self) -> Iterator[Row]:
        timed = bool(self.mdp.horizon)
        titles = ("value", "lower_bound", "upper_bound")
        if self.mdp.average:
            titles = ("relative_value", "gain_lower_bound", "gain_upper_bound")
        columns = self.values, self.lower_bound, self.upper_bound
        yield (*["step"] * timed, "state", "action", *titles)
        for step, rule in enumerate(self._rules()):
            for state, action in enumerate(rule):
                numbers = (float(part[state]) for part in columns)
                cells = ("" if step or not math.isfinite(x) else x for x in numbers)
                yield (*[step] * timed, self.mdp._state(state), self._name(action) or "", *cells)

    def __repr__(self) -> str:
        parts = [
            f"{self.mdp._state(s)}: {self._name(a) or 'ends'} ({self.values[s]:.6g})"
            for s, a in enumerate(self._rules()[0, :_SHOWN])
        ]
        gain = "" if self.gain is None else f"gain {self.gain:.6g}; "
        return f"<Policy: {gain}{', '.join(parts)}{', ...' * (self.mdp.n_states > _SHOWN)}>"
