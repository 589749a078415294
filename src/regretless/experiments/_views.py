"""Standings as a `View`, for a live experiment and for a log alike."""

import math

from regretless._core.result import Result
from regretless._core.view import Bar, BarCharts, Bars, Section, Table, View, colour
from regretless._io.display import brief_percent
from regretless._io.labels import counted, quoted
from regretless.experiments._standings import ArmStanding, Standings

MEANING = "How much more the best other arm earns than the leader, in units of reward."

_MOST_BARS = 30


def standings_view(result: Result[Standings], *, any_time: bool = True) -> View:
    """Show the verdict, each arm's effect, how to read those, and the split."""
    found = result.solution
    if not found.arms:
        return View(headline="No verdict: the log was not read to its end", promise=found.sentence)
    headline = f"Ship {found.leader}" if found.decided else "No verdict"
    if any(alarm.kind == "sample_ratio" for alarm in found.alarms):
        headline += ": sample-ratio mismatch"
    elif not found.decided and sum(arm.n > 0 for arm in found.arms) > 1:
        headline += f": {found.leader} leads"
    bridged = [
        f"{quoted(arm.name)} never ran beside {quoted(found.reference)}, so its effect is its gap "
        f"to {quoted(arm.via)} plus that arm's effect."
        for arm in found.arms
        if arm.via is not None
    ]
    counts = {arm.name: arm.n for arm in found.arms}
    return View(
        headline=headline,
        body=[_table(found), *[_reading(result, any_time)] * any(counts.values())],
        alarms=[*bridged, *map(str, found.alarms)],
        promise=found.sentence,
        charts=lambda: [_split(counts)] * any(counts.values()),
    )


def share_bars(title: str, about: str, shares: list[tuple[str, float, str]]) -> BarCharts:
    """Draw the largest of the arms' shares, each given with its name and a detail."""
    if len(shares) > _MOST_BARS:
        shares = sorted(shares, key=lambda own: -own[1])
    bars = [Bar(arm, share, brief_percent(share), detail) for arm, share, detail in shares]
    rest = f"{counted(len(shares) - _MOST_BARS, 'more arm')}." * (len(shares) > _MOST_BARS)
    return BarCharts([Bars(title, about, colour(0), bars[:_MOST_BARS], rest)])


def _split(counts: dict[str, int]) -> Section:
    units = sum(counts.values())
    shares = [(arm, n / max(units, 1), f"{n:,}") for arm, n in counts.items()]
    chart = share_bars("Share of units", counted(units, "unit"), shares)
    return Section("Split", [chart], place="half")


def _table(found: Standings) -> Table:
    points, lifted = found.reward_range == (0, 1), found.control is not None
    effect = "Effect (points)" if points else "Effect"
    rows = [
        [
            arm.name,
            _state(arm, found),
            *(("", "") if arm.name == found.reference else _effect(arm, 100 if points else 1)),
            *["" if arm.lift is None else f"{arm.lift:+z,.1%}"] * lifted,
            _mean(arm.mean, points),
            f"{arm.n:,}",
        ]
        for arm in found.arms
    ]
    header = ["Arm", "State", effect, "Interval", *["Lift"] * lifted, "Mean", "Units"]
    return Table(header, rows, labels=2, title="Effects", brief=40, leads=True)


def _reading(result: Result[Standings], any_time: bool) -> str:
    """Say how to read the table, and for how many looks it holds."""
    found, confidence = result.solution, result.certificate.confidence
    role = "leader" if found.control is None else "control"
    within = ", within periods" * (result.method == "shift_adjusted")
    against = f"Effects are against the {role}, {found.reference}{within}. The intervals"
    if confidence is None:
        return f"{against} cannot be trusted."
    if any_time:
        return f"{against} hold together at {100 * confidence:.10g}%, however often you look."
    return (
        f"{against} hold together at about {100 * confidence:.10g}% for one look; looking again "
        "as data arrive voids that."
    )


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
