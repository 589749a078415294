"""Conformal risk control: the highest cap that harms few enough of the examples."""

import math

from regretless._core.question import Method
from regretless.answers._calibration.checker import Labelled
from regretless.answers._safety.model import Terms

Choices = list[tuple[float, bool, int]]


def conformal_risk_control(tasks: list[Labelled], paths: list[Choices], most: int) -> float | None:
    """Stop just short of the cap at which more than `most` examples are harmed."""
    onset = sorted(map(_onset, tasks, paths))[most]
    return min(math.nextafter(onset, -1), 1.0) if onset > 0 else None


def choices(task: Labelled) -> Choices:
    """As the cap rises: where the choice changes, whether the new one harms, and which it is."""
    path, best = [], -1.0
    points = Terms(1.0, 1.0).points(task.scores)
    for risk, gain, place in sorted(points, key=lambda point: (point[0], -point[1])):
        if gain > best:
            best = gain
            path.append((risk, task.harms[place], place))
    return path


def _onset(task: Labelled, path: Choices) -> float:
    """The least cap at which the example counts as harmed, or 2 if there is none."""
    if any(task.harms[place] for place in task.scores.failures):
        return 0.0
    return min((risk for risk, harms, _ in path if harms), default=2.0)


METHOD = Method(
    name="conformal_risk_control",
    question="calibrate",
    run=conformal_risk_control,
    source="Angelopoulos et al. 2024",
    accepts="scored candidates with labels",
    certifies="the chance of a harmful answer",
)
