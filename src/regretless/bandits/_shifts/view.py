"""A comparison of arms in words, and how far each lies behind the chosen one."""

import math

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._core.view import Bar, BarCharts, Bars, Section, Table, View, colour
from regretless._io.display import told_apart
from regretless._io.labels import counted
from regretless.bandits._shifts.model import ArmComparison

MEANING = "The best arm's mean reward less the chosen arm's, in the same environment."

_MOST_BARS = 12


def view(result: Result[ArmComparison]) -> View:
    """Show the arms from the best down, with the shifts taken out."""
    found, claim = result.solution, result.certificate
    order = (-found.differences).argsort(kind="stable").tolist()

    def cells(at: int) -> list[str]:
        numbers = (
            f"{x:z.4g}" if math.isfinite(x) else "unknown"
            for x in (found.differences[at], found.errors[at])
        )
        return [str(found.arms[at]), *numbers, f"{found.counts[at]:,}"]

    def charts() -> list[Section]:
        shown = [at for at in order[:_MOST_BARS] if math.isfinite(found.differences[at])]
        names = told_apart([str(found.arms[at]) for at in shown], 40)
        gaps = abs(found.differences[shown])
        bars = [
            Bar(name, gap / (gaps.max() or 1), f"{gap:.4g}", f"error {cells(at)[2]}")
            for at, name, gap in zip(shown, names, gaps, strict=True)
        ]
        rest = counted(len(order) - len(bars), "more arm") * (len(order) > len(bars))
        chart = BarCharts([Bars("Behind the leader", "", colour(0), bars, rest)])
        return [Section("With the shifts taken out", [chart], place="half")]

    headline, promise = "The pulls do not settle which arm is best", "Nothing is promised."
    if result.status == "solved" and claim.bound is not None:
        headline = f"Choose {told_apart(list(map(str, (found.arm, *found.arms))), 60)[0]}"
        sure = f"With {100 * claim.confidence:.10g}% confidence, it" if claim.confidence else "It"
        promise = f"{sure} falls short of the best arm by at most {format_bound(claim.bound)}."
    header = "Arm", "Difference", "Standard error", "Pulls"
    return View(
        about=f"{counted(len(order), 'arm')}, {counted(int(found.counts.sum()), 'pull')}",
        headline=headline,
        body=[Table(header, map(cells, order), title="The arms", total=len(order))],
        alarms=[warning for warning in found.warnings if warning not in result.notes],
        promise=promise,
        charts=charts,
    )
