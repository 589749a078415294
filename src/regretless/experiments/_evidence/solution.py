"""What an experiment has shown so far."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from regretless._core.result import Row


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


@dataclass(frozen=True)
class Alarm:
    """A sign that the data are not what was planned. `str(alarm)` is its message."""

    kind: Literal["sample_ratio", "drift", "late_rewards", "capped_rewards", "reading"]
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, repr=False, kw_only=True)
class Standings(Plain):
    """The arms' effects, and the verdict if there is one.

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

    def _rows(self) -> Iterator[Row]:
        figures = "mean", "effect", "low", "high", "lift", "loss_bound"
        yield "name", "n", *figures, "eliminated", "live"
        for arm in self.arms:
            cells = arm.mean, arm.effect, *(arm.interval or (None, None)), arm.lift, arm.loss_bound
            states = ("yes" if state else "no" for state in (arm.eliminated, arm.live))
            yield arm.name, arm.n, *("" if cell is None else cell for cell in cells), *states

    def __repr__(self) -> str:
        return f"<Standings: {' '.join([self.sentence, *map(str, self.alarms)])}>"
