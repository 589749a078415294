"""An experiment's table and sentences, which the terminal and the pages share."""

import math

from regretless._core.result import Result
from regretless.experiments._evidence import ArmStanding, Standings

LABEL_COLUMNS = 2
"""How many of the table's columns are text."""


def table(standings: Standings) -> tuple[list[str], list[list[str]]]:
    """Return a header and a row per arm."""
    points = standings.reward_range == (0, 1)
    effect = "Effect (points)" if points else "Effect"
    header = ["Arm", "State", "Units", "Mean", effect, "Interval", "Lift"]
    rows = [
        [
            arm.name,
            _state(arm, standings),
            f"{arm.n:,}",
            _mean(arm.mean, points),
            *(("", "") if arm.name == standings.reference else _effect(arm, 100 if points else 1)),
            "" if arm.lift is None else f"{arm.lift:+z,.1%}",
        ]
        for arm in standings.arms
    ]
    kept = len(header) - (standings.control is None)
    return header[:kept], [row[:kept] for row in rows]


def meaning(result: Result[Standings]) -> str:
    """Say how to read the table."""
    found, confidence = result.solution, result.certificate.confidence
    role = "leader" if found.control is None else "control"
    against = f"Effects are against the {role}, {found.reference}."
    if confidence is None:
        return f"{against} The intervals cannot be trusted."
    held = f"The intervals hold together at {100 * confidence:.10g}%, however often you look."
    return f"{against} {held}"


def sentences(result: Result[Standings]) -> list[str]:
    """Return what follows the table: how to read it, any alarms, and last the verdict."""
    return [meaning(result), *map(str, result.solution.alarms), result.solution.sentence]


def _state(arm: ArmStanding, standings: Standings) -> str:
    states = {
        "control": arm.name == standings.control,
        "leader": arm.name == standings.leader and arm.n > 0,
        "eliminated": arm.eliminated,
        "paused": not arm.live,
    }
    return ", ".join(state for state, holds in states.items() if holds)


def _mean(mean: float | None, points: bool) -> str:
    if mean is None:
        return ""
    return f"{100 * mean:#.4g}%" if points else f"{mean:,.6g}"


def _effect(arm: ArmStanding, scale: int) -> tuple[str, str]:
    """Write the digits that the interval supports, rounding it outwards."""
    if arm.effect is None or arm.interval is None:
        return "", "not compared"
    low, high = (scale * end for end in arm.interval)
    width = high - low
    decimals = max(2 - math.floor(math.log10(width)), 0) if width > 0 else 2
    step, form = 10**decimals, f",.{decimals}f"
    # An end just below 0 keeps its sign, since the sign is what eliminates an arm.
    low, high = (
        math.floor(low * step) / step,
        math.copysign(math.ceil(high * step) / step, high + 0),
    )
    return f"{scale * arm.effect:+z{form}}", f"{low:+z{form}} to {high:+{form}}"
