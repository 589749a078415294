"""The outcome of a simulation: mean curves with intervals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.result import Row
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless._numerics.runs import CONFIDENCE, interval_data, student


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """One measure of one policy in one environment, averaged over the runs.

    Attributes
    ----------
    measure
        "regret" is the expected reward lost so far against the best arm of each round. For policies
        that name a best arm, "error" is how often it is wrong and "shortfall" by how much. Where
        the means are unknown, "reward" is the mean reward of the rounds that are "counted".
    steps
        The numbers of rounds after which it was measured.
    mean, intervals
        Per step: the mean, and the two ends of its 95% interval. These are NaN after only one run.
    finals
        The last value of each run. Policies meet the same luck in the same run, so differences
        between their `finals` are paired. In a replay, their spread omits the log's own sampling
        error, which `intervals` include.
    """

    environment: str
    policy: str
    measure: str
    steps: Indices
    mean: Floats
    intervals: Floats
    finals: Floats
    _unaveraged: float = 0.0
    """See `Environment._unaveraged`. This is its value at the last step."""

    def __repr__(self) -> str:
        low, high = self.intervals[-1]
        ending = f"{self.mean[-1]:.4g} ({low:.4g} to {high:.4g})"
        return f"{self.policy} in {self.environment}: {self.measure} {ending}"

    def to_dict(self) -> dict[str, Any]:
        """Return the curve as JSON-ready data, with null for NaN."""
        return {
            "environment": self.environment,
            "policy": self.policy,
            "measure": self.measure,
            "steps": self.steps.tolist(),
            "mean": _numbers(self.mean),
            "intervals": list(map(interval_data, self.intervals)),
            "finals": _numbers(self.finals),
        }


def _numbers(values: Floats) -> list[float | None]:
    return [x if math.isfinite(x) else None for x in values.tolist()]


@dataclass(frozen=True, eq=False, repr=False)
class Curves:
    """All curves of a simulation. Each averages `runs` runs."""

    curves: tuple[Curve, ...]
    runs: int
    confidence: float = field(default=CONFIDENCE, init=False)

    def curve(
        self, policy: str, environment: str | None = None, measure: str | None = None
    ) -> Curve:
        """Find a curve. The default measure is the first: regret, where it is known."""
        found = [
            curve
            for curve in self.curves
            if curve.policy == policy
            and environment in (None, curve.environment)
            and measure in (None, curve.measure)
        ]
        if len({curve.environment for curve in found}) != 1:
            names = (f"{curve.policy, curve.environment, curve.measure}" for curve in self.curves)
            fault = "Name the environment" if found else "There is no such curve"
            raise InputError(f"{fault}. The curves are: {', '.join(names):.500}")
        return found[0]

    def __repr__(self) -> str:
        heading = f"Curves over {self.runs:,} run{'s' * (self.runs != 1)}:"
        return "\n ".join([heading, *map(repr, self.curves)])

    def to_dict(self) -> dict[str, Any]:
        """Return the curves as JSON-ready data."""
        curves = [curve.to_dict() for curve in self.curves]
        return {"runs": self.runs, "confidence": self.confidence, "curves": curves}

    def _rows(self) -> Iterator[Row]:
        yield "environment", "policy", "measure", "step", "mean", "low", "high"
        for curve in self.curves:
            columns = (array.tolist() for array in (curve.steps, curve.mean, *curve.intervals.T))
            for point in zip(*columns, strict=True):
                numbers = ("" if number != number else number for number in point)
                yield curve.environment, curve.policy, curve.measure, *numbers


def summarised(
    names: tuple[str, str, str], steps: Indices, runs: Sequence[Floats], unaveraged: Floats
) -> Curve:
    """Average the runs of one environment, policy and measure."""
    values = np.array(runs, dtype=float)
    if names[2] == "error" and ((values == 0) | (values == 1)).all():
        mean, intervals = _wilson(values)
    else:
        mean, intervals = student(values, unaveraged)
    mean, intervals, finals = map(frozen, (mean, intervals, values[:, -1].copy()))
    return Curve(*names, frozen(steps), mean, intervals, finals, float(unaveraged[-1]))


def _wilson(values: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval, which does not collapse when no run errs."""
    from scipy.special import ndtri

    mean, weight = values.mean(axis=0), ndtri((1 + CONFIDENCE) / 2) ** 2 / len(values)
    centre = (mean + weight / 2) / (1 + weight)
    radius = np.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
    low, high = np.clip(centre - radius, 0, mean), np.clip(centre + radius, mean, 1)
    return mean, np.column_stack([low, high])
