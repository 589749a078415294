"""Standings as a `View`, for a live experiment and for a log alike."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from regretless._core.result import Result
from regretless._core.view import Bar, BarCharts, Bars, Section, Span, Table, View, colour
from regretless._io.display import brief_percent
from regretless._io.labels import counted, listed, quoted
from regretless.experiments._standings import ArmStanding, Guardrail, Metric, Standings

MEANING = "How much more the best other arm earns than the leader, in units of reward."

_MOST_BARS = 30
_HOLDS = {
    "sequence": "{}, however often you look.",
    "normal_sequence": "about {}, however often you look.",
    "planned_end": "about {}, however often you look up to the planned end.",
    "one_look": "about {} for one look; looking again as data arrive voids that.",
}


def standings_view(result: Result[Standings]) -> View:
    """Show the verdict, each arm's effect, how to read those, and the split."""
    found = result.solution
    if not found.arms:
        return View(headline="No verdict: the log was not read to its end", promise=found.sentence)
    headline = f"Ship {found.leader}" if found.decided else "No verdict"
    unbounded = result.certificate.bound is None
    if unbounded and any(alarm.kind == "sample_ratio" for alarm in found.alarms):
        headline += ": sample-ratio mismatch"
    elif any(own.state == "breached" for own in found.guardrails.values()):
        headline += f": {found.leader} breaches a guardrail"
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
        body=[*_tables(found), *(_remarks(result) if any(counts.values()) else ())],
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


def _tables(found: Standings) -> list[Table]:
    """The deciding metric in full; then, if there is more to say, a line for each comparison."""
    points, scale = found.reward_range == (0, 1), _extent(found.arms, lifts=False)
    alone = found.control is None and len(found.metrics) + len(found.guardrails) < 2
    alone = (alone and not found.segments) or len(found.arms) < 2
    rows = [
        [
            *(arm.name, _state(arm, found)),
            *(("", "") if arm.name == found.reference else _effect(arm, points, found)),
            *(_test(arm, scale, lifts=False) if alone else ()),
            *(_mean(arm.mean, points), f"{arm.n:,}"),
        ]
        for arm in found.arms
    ]
    effect = "Effect (points)" if points else "Effect"
    header = ["Arm", "State", effect, "Interval", *["", "p"] * alone, "Mean", "Units"]
    first = Table(header, rows, labels=2, title="Effects", brief=40, leads=True)
    return [first] if alone else [first, _scorecard(found)]


def _scorecard(found: Standings) -> Table:
    """All lifts are plotted on one scale, and so are all the effects on one metric."""
    parts: list[tuple[str, Metric]] = [(own.formula, own) for own in found.metrics.values()]
    parts[1:1] = [(f"{found.segment}: {value}", own) for value, own in found.segments.items()]
    parts += [(own.formula, own) for own in found.guardrails.values()]
    scales: defaultdict[str, float] = defaultdict(float)
    for _, own in parts:
        key = "" if (lifts := _has_lifts(own)) else own.formula
        scales[key] = max(scales[key], _extent(own.arms, lifts=lifts))
    others, rows = [arm.name for arm in found.arms if arm.name != found.reference], []
    for title, own in parts:
        lifts, points = _has_lifts(own), own.reward_range == (0, 1)
        for arm in map(own.__getitem__, others):
            size, interval = _effect(arm, points, found if own is parts[0][1] else None)
            size += " pt" * (points and bool(size))
            if lifts and arm.lift_interval:
                low, high = arm.lift_interval
                form = "+,.1%" if high - low > 0.1 else "+,.2%"
                size, interval = f"{arm.lift:{form}}", f"{low:{form}} to {high:{form}}"
            breached = isinstance(own, Guardrail) and "breached" in (
                own.states[arm.name],
                own.states[found.reference],
            )
            test = _test(arm, scales["" if lifts else own.formula], lifts=lifts, warns=breached)
            means = (_mean(one.mean, points, 4) for one in (own[found.reference], arm))
            rows.append([title, *[arm.name] * (len(others) > 1), *means, size, interval, *test])
    named = ["Arm", found.reference, "Mean"] if len(others) > 1 else [found.reference, *others]
    header = ["Metric", *named, "Change", "Interval", "", "p"]
    return Table(header, rows, labels=len(named) - 1, title="Scorecard", brief=60, leads=True)


def _has_lifts(metric: Metric) -> bool:
    """Whether all arms have one. A margin in the metric's own units needs effects beside it."""
    absolute = isinstance(metric, Guardrail) and bool(metric.margin) and not metric.relative
    compared = [arm for arm in metric.arms if arm.interval and any(arm.interval)]
    return not absolute and bool(compared) and all(arm.lift_interval for arm in compared)


def _extent(arms: Sequence[ArmStanding], *, lifts: bool) -> float:
    ends = (arm.lift_interval if lifts else arm.interval for arm in arms)
    return max((abs(end) for own in ends for end in own or ()), default=0.0) or 1.0


def _test(arm: ArmStanding, scale: float, *, lifts: bool, warns: bool = False) -> tuple[str, str]:
    """Plot an arm's interval, and write its p-value."""
    point, ends = (arm.lift, arm.lift_interval) if lifts else (arm.effect, arm.interval)
    if point is None or ends is None or (arm.p_value is None and arm.via is None):
        return "", ""
    return Span(ends[0] / scale, point / scale, ends[1] / scale, warns), _p(arm.adjusted_p_value)


def _p(value: float | None) -> str:
    return "" if value is None else "<0.0001" if value < 1e-4 else f"{value:#.3g}"[:7]


def _remarks(result: Result[Standings]) -> Iterator[str]:
    """Say how to read the tables, for how many looks they hold, and what the other parts show."""
    found, confidence = result.solution, result.certificate.confidence
    role = "leader" if found.control is None else "control"
    within = ", within periods" * (result.method == "shift_adjusted")
    holds = "cannot be trusted."
    if confidence is not None:
        holds = "hold together at " + _HOLDS[found.design].format(f"{100 * confidence:.10g}%")
    more = len(found.metrics) + len(found.guardrails) > 1
    if confidence is not None and (more or found.segments or len(found.arms) > 2):
        holds += " The p-values allow for the number of comparisons."
        holds += " Only those of the deciding metric are exact." * (
            found.design == "sequence" and bool(more or found.segments)
        )
    yield f"Effects are against the {role}, {found.reference}{within}. The intervals {holds}"
    for own in found.guardrails.values():
        margin = (
            f" by over {own.margin * 100**own.relative:g}{'%' * own.relative}" if own.margin else ""
        )
        rule = f"{own.formula} must not {'rise' if own.minimize else 'fall'}{margin}"
        for state in ("breached", "not_cleared", "cleared"):
            arms = [a for a, s in own.states.items() if s == state and a != found.control]
            if arms := [
                a
                for a in arms
                if found.control is not None or a == found.leader or state == "breached"
            ]:
                said = state.replace("_", " yet ")
                yield f"Guardrail: {rule}. It is {said} for {listed(arms, 8)}."
    if (p := found.segment_p_value) is not None:
        differ = "differ" if p < 1 - (confidence or 0.95) else "are not shown to differ"
        size = "< 0.0001" if p < 1e-4 else f"= {p:.3g}"
        yield (
            f"The effects {differ} by {found.segment} (p {size}). The segments' intervals hold "
            "together by themselves, and do not change the verdict."
        )


def _state(arm: ArmStanding, standings: Standings) -> str:
    states = {
        "control": arm.name == standings.control,
        "leader": arm.name == standings.leader and arm.n > 0,
        "eliminated": arm.eliminated,
        "paused": not arm.live,
    }
    return ", ".join(state for state, holds in states.items() if holds)


def _mean(mean: float | None, points: bool, digits: int = 6) -> str:
    if mean is None:
        return ""
    return f"{100 * mean:#.4g}%" if points else f"{mean:,.{digits if abs(mean) < 1000 else 6}g}"


def _effect(arm: ArmStanding, points: bool, of: Standings | None) -> tuple[str, str]:
    """Write the digits that the interval supports. That `of` an exact sequence is rounded out."""
    scale = 100 if points else 1
    if arm.effect is None or arm.interval is None:
        return "", "not compared"
    low, high = (scale * end for end in arm.interval)
    width = high - low
    decimals = max(2 - math.floor(math.log10(width)), 0) if width > 0 else 2
    step, form = 10**decimals, f",.{decimals}f"
    if of and of.design == "sequence":
        # An end just below 0 keeps its sign, since the sign is what eliminates an arm.
        low, high = (
            math.floor(low * step) / step,
            math.copysign(math.ceil(high * step) / step, high),
        )
    return f"{scale * arm.effect:+z{form}}", f"{low:+{form}} to {high + 0.0:+{form}}"
