"""The terms that every question of the area takes, and what a comparison of arms has shown."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from regretless._core.certificate import Certificate, format_bound
from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel
from regretless._core.result import Row, Status
from regretless._io.labels import Names, listed, quoted
from regretless.experiments._checkers.looks import Design

Range = tuple[float, float]

MEASURE = "loss per unit from shipping the leader"
ROUNDING = 0.011
"""Shares typed as 33%, 33%, 33% still count as adding up to 1."""
LARGEST_AMOUNT = 1e100
"""Rewards, and the reciprocal of their range, stay below this so that they can be squared."""


def checked_confidence(confidence: object, name: str = "confidence") -> float:
    """Validate the probability with which intervals and verdicts are to hold."""
    return number(name, confidence, 0, 1, above=True, below=True)


def checked_range(reward_range: object) -> Range:
    """Validate the least and the most that a unit can count for."""
    ends = reward_range.tolist() if hasattr(reward_range, "tolist") else reward_range
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise InputError(f"The reward range must be two numbers, not {reward_range!r:.60}.")
    low = number("The low end of the reward range", ends[0], -LARGEST_AMOUNT, LARGEST_AMOUNT)
    high = number("The high end of the reward range", ends[1], low, LARGEST_AMOUNT, above=True)
    if high - low < 1 / LARGEST_AMOUNT:
        raise InputError(f"The reward range is only {high - low:g} wide. Rescale the rewards.")
    return low, high


class Plain:
    """A dataclass whose fields are its JSON keys."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Return this as JSON-ready data."""
        return {key: _listed(value) for key, value in asdict(self).items()}  # type: ignore[call-overload]


def _listed(value: object) -> object:
    if isinstance(value, dict):
        return {key: _listed(item) for key, item in value.items()}
    return list(map(_listed, value)) if isinstance(value, tuple) else value


@dataclass(frozen=True, kw_only=True)
class ArmStanding:
    """One arm's standing. Numbers are in units of reward, and None where there are no data.

    Attributes
    ----------
    n, mean
        Its units and their plain mean, which drift can bias. Compare arms by `effect`.
    effect, interval
        Its gap to the reference arm while both were live, and the two ends of that gap's interval.
    lift, lift_interval
        The effect as a fraction of the control's mean. Its interval is approximate, and None while
        that mean may be 0.
    p_value, adjusted_p_value
        For no gap to the reference arm, allowing for the looks: by itself, and allowing for all
        the comparisons. The latter is below 1 - confidence where the interval leaves out 0.
    loss_bound
        The most that shipping it would lose per unit. The leader's is the certificate's bound.
    eliminated
        Whether another arm was shown to be better.
    live
        False if it is paused.
    via
        If it never ran beside the reference arm: the arm through which its effect is measured. Its
        gap to that arm and that arm's effect are added, and so are the ends of their intervals.
    """

    name: str
    n: int
    mean: float | None
    effect: float | None = None
    interval: tuple[float, float] | None = None
    lift: float | None = None
    lift_interval: tuple[float, float] | None = None
    p_value: float | None = None
    adjusted_p_value: float | None = None
    loss_bound: float | None
    eliminated: bool
    live: bool
    via: str | None = None

    def tested(self, tail: float, sides: float) -> "ArmStanding":
        """Add the p-values, from one side's and the inverse of its share of the error rate."""
        return replace(
            self, p_value=min(2 * tail, 1.0), adjusted_p_value=min(float(sides * tail), 1.0)
        )

    def lifted(self, base: float, part: float, more: float = 0.0) -> "ArmStanding":
        """Add the lift over a positive mean, with Fieller's interval.

        That mean accounts for `part` of the gap's variance, and varies `more` than that. A lift L
        is kept if (gap - L base)^2 <= radius^2 (1 + 2 part L + (part + more) L^2).
        """
        assert self.effect is not None
        assert self.interval is not None
        lift, ends = self.effect / base, []
        for side, end in zip((-1, 1), self.interval, strict=True):
            square = min(abs(end / base - lift), 1e50) ** 2
            a, b = 1 - square * (part + more), lift + square * part
            if a > 0 and abs(lift) < 1e50:
                ends.append(float(b + side * math.sqrt(max(b * b - a * (lift**2 - square), 0))) / a)
        interval = (float(ends[0]), float(ends[1])) if len(ends) == 2 else None
        return replace(self, lift=lift, lift_interval=interval)


@dataclass(frozen=True, repr=False, kw_only=True)
class _ByArm(ByLabel, Plain):
    arms: tuple[ArmStanding, ...]

    def __getitem__(self, arm: str | int) -> ArmStanding:
        names = [own.name for own in self.arms]
        if (place := names.index(arm) if arm in names else Names(names).find(str(arm))) is None:
            raise InputError(f"There is no arm {quoted(str(arm))}, only {listed(names)}.")
        return self.arms[place]


@dataclass(frozen=True, kw_only=True)
class Metric(_ByArm):
    """The arms' effects on one metric, or within one segment. `metric["B"]` is one arm's.

    Only the deciding metric, over all units, has loss bounds and eliminates arms.
    """

    formula: str
    reward_range: tuple[float, float]


State = Literal["cleared", "not_cleared", "breached"]


@dataclass(frozen=True, kw_only=True)
class Guardrail(Metric):
    """A metric that must not get worse than the control's, or without one any rival's.

    Attributes
    ----------
    margin, relative
        By how much it may get worse, and whether that is a fraction of the other arm's mean.
    state, states
        For the leader, and by arm: "breached" if the whole interval lies beyond the margin,
        "cleared" if all of it lies within, and otherwise "not_cleared".
    """

    minimize: bool
    margin: float | None
    relative: bool
    state: State
    states: Mapping[str, State] = field(hash=False)

    def blocks(self, arm: str) -> bool:
        """Whether this keeps an arm from shipping. One with a margin has to be cleared."""
        return self.states[arm] in ("breached", "not_cleared")[: 1 + (self.margin is not None)]


@dataclass(frozen=True)
class Alarm:
    """A sign that the data are not what was planned. `str(alarm)` is its message."""

    kind: Literal["sample_ratio", "drift", "late_rewards", "capped_rewards", "reading"]
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, repr=False, kw_only=True)
class Standings(_ByArm):
    """The arms' effects, and the verdict if there is one. `standings["B"]` is one arm's.

    Attributes
    ----------
    leader
        The arm that looks best. The certificate bounds the loss from shipping it.
    decided
        Whether that bound is within the tolerance, with no sample-ratio mismatch and no guardrail
        in the way.
    sentence
        The verdict in words.
    reference
        The arm that effects are measured against: the control, or else the leader.
    design
        For how many looks it all holds: "one_look"; any number, by the exact "sequence" or the
        approximate "normal_sequence"; or any number up to a "planned_end".
    metrics, guardrails
        By name, the deciding metric first.
    segment, segments, segment_p_value
        The column that divides the units; the deciding metric for each of its values; and the
        p-value of the effects being the same in all.
    """

    leader: str
    decided: bool
    alarms: tuple[Alarm, ...]
    sentence: str
    reference: str
    control: str | None
    reward_range: tuple[float, float]
    design: Design = "sequence"
    metrics: Mapping[str, Metric] = field(default_factory=dict, hash=False)
    guardrails: Mapping[str, Guardrail] = field(default_factory=dict, hash=False)
    segment: str | None = None
    segments: Mapping[str, Metric] = field(default_factory=dict, hash=False)
    segment_p_value: float | None = None

    def _rows(self) -> Iterator[Row]:
        figures = "mean", "effect", "low", "high", "lift", "loss_bound"
        tests = "lift_low", "lift_high", "p_value", "adjusted_p_value"
        parts: list[tuple[str, str, Metric]] = [
            *((name, "", own) for name, own in (*self.metrics.items(), *self.guardrails.items())),
            *((next(iter(self.metrics)), value, own) for value, own in self.segments.items()),
        ]
        places = ("metric", "segment", "guardrail")[: 3 * (len(parts) > 1)]
        yield "name", "n", *figures, "eliminated", "live", *tests, *places
        for name, value, part in parts:
            for arm in part.arms:
                cells = (
                    *(arm.name, arm.n, arm.mean, arm.effect, *(arm.interval or (None, None))),
                    *(arm.lift, arm.loss_bound),
                    *("yes" if state else "no" for state in (arm.eliminated, arm.live)),
                    *(*(arm.lift_interval or (None, None)), arm.p_value, arm.adjusted_p_value),
                    *(name, value, getattr(part, "states", {}).get(arm.name))[: len(places)],
                )
                yield ["" if cell is None else cell for cell in cells]

    def __repr__(self) -> str:
        return f"<Standings: {' '.join([self.sentence, *map(str, self.alarms)])}>"


class Comparison(NamedTuple):
    """Standings with their certificate, and the name of the method that gave both."""

    solution: Standings
    certificate: Certificate
    method: str

    @property
    def status(self) -> Status:
        """Whether there is a verdict, as a `Result` says it."""
        return "solved" if self.solution.decided else "undecided"

    def withheld(self, reason: str, *alarms: Alarm) -> "Comparison":
        """Return the standings with no verdict, no eliminations and no bound."""
        found = replace(
            self.solution,
            arms=tuple(replace(a, loss_bound=None, eliminated=False) for a in self.solution.arms),
            decided=False,
            alarms=(*alarms, *self.solution.alarms),
            sentence=f"No verdict: {reason}.",
        )
        return Comparison(found, Certificate(MEASURE, None, "none"), self.method)

    def personalised(self) -> "Comparison":
        """Drop any drift alarm: a policy that changes whom each arm gets moves its mean too."""
        alarms = tuple(alarm for alarm in self.solution.alarms if alarm.kind != "drift")
        return self._replace(solution=replace(self.solution, alarms=alarms))

    def named(self, name: str, formula: str | None = None) -> "Comparison":
        """List the arms, now that they are final, as the first of the metrics."""
        found = self.solution
        own = Metric(arms=found.arms, formula=formula or name, reward_range=found.reward_range)
        return self._replace(solution=replace(found, metrics={name: own, **found.metrics}))


def promised(loss: float, span: Range, rivals: str, confidence: float) -> str:
    """Put a bound on the leader's loss into words."""
    size = format_bound(loss)
    if span == (0, 1):
        size = format_bound(100 * loss)
        size += " point" if size == "1" else " points"
    lost = f"at most {size}" if loss else "nothing"
    return f"loses {lost} to {rivals}, at {100 * confidence:.10g}%."
