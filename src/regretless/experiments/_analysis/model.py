"""What is asked of a log, apart from how it is read, and the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless._io.options import flag
from regretless.experiments._checkers.looks import Looks
from regretless.experiments._standings import Standings


@dataclass(frozen=True, repr=False, kw_only=True)
class Analysis(Standings):
    """The standings in a log.

    Attributes
    ----------
    any_time
        Whether the intervals and the verdict hold however often you look; `design` says how.
    minimize
        Whether lower rewards are better. Means and effects are as logged either way.
    notes
        How the log was read.
    """

    any_time: bool
    minimize: bool
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Analysis: {' '.join([self.sentence, *map(str, self.alarms), *self.notes])}>"


@dataclass(frozen=True)
class Criteria:
    """The confidence, the loss that a verdict may leave, and the control's name as typed.

    `sign` is 1 if higher rewards are better, and -1 if lower ones are. `share` is the part of the
    error rate to spend, `reference` the arm to measure against if not the leader, and `paused` the
    arms that are out of the race.
    """

    confidence: float
    tol: float
    control: str | None
    sign: int = 1
    share: float = 1.0
    looks: Looks = field(default_factory=Looks)
    reference: str | None = None
    paused: tuple[str, ...] = ()

    def level(self, arms: int) -> float:
        """Return the error rate of one side of one gap."""
        return self.share * (1 - self.confidence) / max(arms * (arms - 1), 2)

    def control_among(self, arms: Sequence[str]) -> str | None:
        """Return the control as the log spells it."""
        if self.control is None:
            return None
        if (place := Names(arms).find(str(self.control))) is None:
            raise InputError(
                f"The log has no arm {quoted(str(self.control))}. "
                f"Pass {flag('control')} with one of: {listed(arms, 20)}."
            )
        return arms[place]
