"""What an experiment has shown so far."""

from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, fields
from typing import Any, Literal

from regretless._core.result import Row


@dataclass(frozen=True)
class ArmFindings:
    """One arm's standing. Numbers are in units of reward, and None where there are no data.

    Attributes
    ----------
    n, mean
        Its units and their plain mean, which drift can bias. Compare arms by `effect`.
    effect, low, high
        Its gap to the reference arm while both were live, and an always-valid interval.
    lift
        The effect as a fraction of the control's mean over that time. It is an estimate only.
    eliminated
        Whether another arm was shown to be better.
    live
        False if it is paused.
    """

    name: str
    n: int
    mean: float | None
    effect: float | None
    low: float | None
    high: float | None
    lift: float | None = None
    eliminated: bool = False
    live: bool = True


@dataclass(frozen=True)
class Alarm:
    """A sign that the data are not what was planned. `str(alarm)` is its message."""

    kind: Literal["sample_ratio", "drift"]
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, repr=False)
class Findings:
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

    arms: tuple[ArmFindings, ...]
    leader: str
    decided: bool
    alarms: tuple[Alarm, ...]
    sentence: str
    reference: str
    control: str | None = None
    reward_range: tuple[float, float] = (0.0, 1.0)

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as JSON-ready data."""
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    def _rows(self) -> Iterator[Row]:
        yield [field.name for field in fields(ArmFindings)]
        for arm in self.arms:
            cells = ("" if cell is None else cell for cell in astuple(arm))
            yield [("no", "yes")[cell] if isinstance(cell, bool) else cell for cell in cells]

    def __repr__(self) -> str:
        return f"<Findings: {' '.join([self.sentence, *map(str, self.alarms)])}>"
