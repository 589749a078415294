"""Repeat a simulation on any executor, average the runs into curves, and rank the policies."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from regretless._core.clock import within
from regretless._core.errors import InputError
from regretless._core.labels import ByLabel
from regretless._core.question import Method
from regretless._core.result import Row
from regretless._core.run import Run
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless._numerics.parallel import ordered_map

T = TypeVar("T")

CONFIDENCE = 0.95
_LOWER_IS_BETTER = {"regret", "error", "shortfall", "loss"}
_HIGHER_IS_BETTER = {"reward"}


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
class Curves(ByLabel):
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

    def __getitem__(self, policy: str) -> Curve:
        """Return a policy's first curve, if there is one environment."""
        return self.curve(policy)

    def __repr__(self) -> str:
        heading = f"Curves over {self.runs:,} run{'s' * (self.runs != 1)}:"
        return "\n ".join([heading, *map(repr, self.curves)])

    def to_dict(self) -> dict[str, Any]:
        """Return the curves as JSON-ready data."""
        curves = [curve.to_dict() for curve in self.curves]
        ranks = [one.to_dict() for one in standings(self)]
        return {
            "runs": self.runs,
            "confidence": self.confidence,
            "curves": curves,
            "standings": ranks,
        }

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


@dataclass(frozen=True)
class Gap:
    """How far a policy ended behind the leader. The intervals of all pairs hold together."""

    policy: str
    mean: float
    interval: tuple[float, float]

    @property
    def clear(self) -> bool:
        """Whether chance alone is unlikely to explain it."""
        return self.interval[0] > 0


@dataclass(frozen=True)
class Leaderboard:
    """The policies of one environment on one measure. The closest rival comes first."""

    environment: str
    measure: str
    leader: str
    gaps: tuple[Gap, ...]

    @property
    def clear(self) -> bool:
        """Whether the leader is clearly ahead of every other."""
        return all(gap.clear for gap in self.gaps)

    def to_dict(self) -> dict[str, Any]:
        """Return the standing as JSON-ready data, with null for NaN."""
        gaps = [
            {"policy": gap.policy, "mean": gap.mean if math.isfinite(gap.mean) else None}
            | {"interval": interval_data(gap.interval)}
            for gap in self.gaps
        ]
        return vars(self) | {"clear": self.clear, "gaps": gaps}


def by_environment(curves: Curves) -> dict[str, dict[str, list[Curve]]]:
    """Group the curves by environment and then by measure."""
    groups: dict[str, dict[str, list[Curve]]] = {}
    for curve in curves.curves:
        groups.setdefault(curve.environment, {}).setdefault(curve.measure, []).append(curve)
    return groups


def direction(measure: str) -> int:
    """Return 1 if lower is better, -1 if higher is, and 0 if the name does not say."""
    words = set(measure.replace("_", " ").split())
    return bool(words & _LOWER_IS_BETTER) - bool(words & _HIGHER_IS_BETTER)


def standings(curves: Curves) -> list[Leaderboard]:
    """Rank on the first measure, or on the error if every policy names a best arm."""
    found = []
    for measures in by_environment(curves).values():
        rivals = next(iter(measures.values()))
        if "shortfall" in measures and len(measures.get("error", ())) == len(rivals):
            rivals = measures["error"]
        rivals = [curve for curve in rivals if math.isfinite(curve.mean[-1])]
        if len(rivals) > 1 and direction(rivals[0].measure):
            found.append(_standing(rivals))
    return found


def _standing(rivals: list[Curve]) -> Leaderboard:
    sign = direction(rivals[0].measure)
    leader, *others = sorted(rivals, key=lambda curve: sign * curve.mean[-1])
    # The leader is picked after the fact, so the risk is shared among all pairs.
    risk = (1 - CONFIDENCE) / math.comb(len(rivals), 2)
    behind = np.column_stack([sign * (other.finals - leader.finals) for other in others])
    mean, intervals = student(behind, leader._unaveraged, 1 - risk)
    if 2.0 ** (1 - len(behind)) > risk:  # So few runs can all give one difference by chance.
        intervals[intervals[:, 0] == intervals[:, 1]] = np.nan
    names = [other.policy for other in others]
    gaps = tuple(map(Gap, names, mean.tolist(), map(tuple, intervals.tolist())))
    return Leaderboard(leader.environment, leader.measure, leader.policy, gaps)


def student(
    values: Floats, unaveraged: Floats | float = 0.0, confidence: float = CONFIDENCE
) -> tuple[Floats, Floats]:
    """Return the mean over the first axis, leaving out NaN, and Student's intervals as pairs.

    `unaveraged` is the error that more runs cannot remove, in units of the variance between runs.
    With one run, the ends are NaN.
    """
    from scipy.special import stdtrit

    count = (~np.isnan(values)).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=0) / count
        variance = np.nansum((values - mean) ** 2, axis=0) / (count - 1)
        error = np.sqrt(variance * (1 / count + unaveraged))
        radius = stdtrit(count - 1, (1 + confidence) / 2) * error
    # A log in which no run met a click does not show that there are none.
    radius = np.where((variance == 0) & (unaveraged > 0), np.nan, radius)
    return mean, np.stack([mean - radius, mean + radius], axis=-1)


def interval_data(ends: Floats | tuple[float, float]) -> list[float] | None:
    """Write an interval for JSON: a pair, or null where there is none."""
    return list(map(float, ends)) if np.isfinite(ends).all() else None


def _repeated(
    run: Run, play: Callable[[int], T], runs: int, executor: Executor | None, per_job: int = 1
) -> list[T]:
    """Call `play` on 0, 1, ... and return the runs that a limit allows, which may be none.

    A run must take all its luck from its number, so that the split into jobs changes nothing.
    """
    finished: list[T] = []
    run.total, size = runs, per_job if executor else 1
    jobs = (range(first, min(first + size, runs)) for first in range(0, runs, size))
    job = partial(_job, play, run.left() if executor else None)
    with run.spending(), closing(ordered_map(job, jobs, executor)) as outcomes:
        for outcome in outcomes:
            finished.extend(outcome)
            run.done = len(finished)
    return finished


def _job(play: Callable[[int], T], seconds: float | None, numbers: range) -> list[T]:
    """A job under way on an executor cannot be cancelled, so it has to stop by itself."""
    with nullcontext() if seconds is None else within(seconds):
        return list(map(play, numbers))


SIMULATION: Method[Callable[..., list[Any]]] = Method(
    name="common_random_numbers",
    question="simulate",
    source="Kahn and Marshall 1953",
    accepts="any policies and environments",
    certifies="nothing; the curves have intervals",
    run=_repeated,
)
