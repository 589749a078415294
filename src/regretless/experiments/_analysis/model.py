"""What is asked of a log, apart from how it is read, and the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless._io.options import flag
from regretless.experiments._standings import Standings


@dataclass(frozen=True, repr=False, kw_only=True)
class Analysis(Standings):
    """The standings in a log.

    Attributes
    ----------
    any_time
        Whether the intervals and the verdict hold however often you look. If not, they are
        approximate and hold for one look.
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

    `sign` is 1 if higher rewards are better, and -1 if lower ones are.
    """

    confidence: float
    tol: float
    control: str | None
    sign: int = 1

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


def planned(plan: str | Mapping[str, float], arms: Sequence[str]) -> dict[str, float]:
    """Return each arm's weight in a plan: the log's arms first, then any that it lacks."""
    if not isinstance(plan, Mapping):
        return dict.fromkeys(arms, 1.0)
    names, weights = Names(arms), dict[str, float]()
    for name, weight in plan.items():
        place = names.find(str(name))
        weights[str(name) if place is None else arms[place]] = weight
    if missing := [arm for arm in arms if arm not in weights]:
        raise InputError(f"{flag('plan')} leaves out {listed(missing)}. Give every arm's share.")
    return {arm: weights[arm] for arm in arms} | weights
