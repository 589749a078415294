"""What the questions about a simulator return. Numbers are rewards or costs, as in the model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretless._core.result import Row


def _plain(label: object) -> object:
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, str | int) else str(label)


@dataclass(frozen=True)
class ActionChoice:
    """The action to take now, and the evidence about each alternative.

    Attributes
    ----------
    action
        The action chosen.
    actions, values, runs
        Every action of the state, the mean return of its runs (None without any), and their number.
    policy
        From a tree search, the most visited action in each state reached. With a horizon the
        keys are `(step, state)`. Empty after a rollout.
    """

    action: Any
    actions: tuple[Any, ...]
    values: tuple[float | None, ...]
    runs: tuple[int, ...]
    policy: Mapping[Any, Any] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the decision, without `policy`, as JSON-ready data."""
        return {
            "action": _plain(self.action),
            "actions": [_plain(action) for action in self.actions],
            "values": list(self.values),
            "runs": list(self.runs),
        }

    def _rows(self) -> Iterator[Row]:
        yield "action", "value", "runs", "chosen"
        for action, value, runs in zip(self.actions, self.values, self.runs, strict=True):
            chosen = "yes" if action is self.action else ""
            yield str(action), "" if value is None else value, runs, chosen


@dataclass(frozen=True)
class ValueEstimate:
    """The expected return of a policy from one state.

    Attributes
    ----------
    value
        The estimate. None if a limit left no run and no `reward_range` to go by.
    interval
        Where the true value lies, at the certificate's confidence. None without a bound.
    runs, depth, calls
        The number of runs, the steps in the longest planned, and the calls to the simulator.
    """

    value: float | None
    interval: tuple[float, float] | None
    runs: int
    depth: int
    calls: int

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate as JSON-ready data."""
        return {**vars(self), "interval": self.interval and list(self.interval)}

    def _rows(self) -> Iterator[Row]:
        low, high = self.interval or ("", "")
        yield "value", "low", "high", "runs", "calls"
        yield "" if self.value is None else self.value, low, high, self.runs, self.calls


@dataclass(frozen=True)
class SampledPolicy:
    """A policy for the long-run average, planned from sampled transitions.

    Attributes
    ----------
    policy
        The action for each state that has any.
    gain
        Its average per step in the sampled model. None if a limit came before any plan.
    interval
        Holds both the policy's true average and the best possible, from every start, at the
        certificate's confidence. None without a bound.
    samples
        The draws for each state and action behind this plan and its bound.
    """

    policy: Mapping[Any, Any] = field(repr=False)
    gain: float | None
    interval: tuple[float, float] | None
    samples: int

    def to_dict(self) -> dict[str, Any]:
        """Return the policy as JSON-ready data."""
        return {
            "policy": {str(state): _plain(action) for state, action in self.policy.items()},
            "gain": self.gain,
            "interval": self.interval and list(self.interval),
            "samples": self.samples,
        }

    def _rows(self) -> Iterator[Row]:
        yield "state", "action"
        yield from ((str(state), str(action)) for state, action in self.policy.items())
