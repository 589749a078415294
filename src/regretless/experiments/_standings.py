"""The terms that every question of the area takes, and what a comparison of arms has shown."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

from regretless._core.certificate import Certificate, format_bound
from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel
from regretless._core.result import Row, Status
from regretless._io.labels import Names, listed, quoted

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
    lift
        The effect as a fraction of the control's mean over that time. It is an estimate only.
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
    effect: float | None
    interval: tuple[float, float] | None
    lift: float | None
    loss_bound: float | None
    eliminated: bool
    live: bool
    via: str | None = None


@dataclass(frozen=True)
class Alarm:
    """A sign that the data are not what was planned. `str(alarm)` is its message."""

    kind: Literal["sample_ratio", "drift", "late_rewards", "capped_rewards", "reading"]
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, repr=False, kw_only=True)
class Standings(ByLabel, Plain):
    """The arms' effects, and the verdict if there is one. `standings["B"]` is one arm's.

    Attributes
    ----------
    leader
        The arm that looks best. The certificate bounds the loss from shipping it.
    decided
        Whether that bound is within the tolerance, with no sample-ratio alarm.
    sentence
        The verdict in words.
    reference
        The arm that effects are measured against: the control, or else the leader.
    """

    arms: tuple[ArmStanding, ...]
    leader: str
    decided: bool
    alarms: tuple[Alarm, ...]
    sentence: str
    reference: str
    control: str | None
    reward_range: tuple[float, float]

    def __getitem__(self, arm: str | int) -> ArmStanding:
        names = [own.name for own in self.arms]
        if (place := names.index(arm) if arm in names else Names(names).find(str(arm))) is None:
            raise InputError(f"There is no arm {quoted(str(arm))}, only {listed(names)}.")
        return self.arms[place]

    def _rows(self) -> Iterator[Row]:
        figures = "mean", "effect", "low", "high", "lift", "loss_bound"
        yield "name", "n", *figures, "eliminated", "live"
        for arm in self.arms:
            cells = arm.mean, arm.effect, *(arm.interval or (None, None)), arm.lift, arm.loss_bound
            states = ("yes" if state else "no" for state in (arm.eliminated, arm.live))
            yield arm.name, arm.n, *("" if cell is None else cell for cell in cells), *states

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


def promised(loss: float, span: Range, rivals: str, confidence: float) -> str:
    """Put a bound on the leader's loss into words."""
    size = format_bound(loss)
    if span == (0, 1):
        size = format_bound(100 * loss)
        size += " point" if size == "1" else " points"
    lost = f"at most {size}" if loss else "nothing"
    return f"loses {lost} to {rivals}, at {100 * confidence:.10g}%."
