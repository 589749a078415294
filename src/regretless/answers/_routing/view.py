"""A routing rule beside its rivals, and the frontier of score against cost."""

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import BarCharts, Lines, Section, Series, Table, View, bars_of
from regretless._io.display import figure, percent
from regretless.answers._routing.model import Routing


def _range(ends: tuple[float, float] | None) -> str:
    return " to ".join(f"{end:,.0f}" if end >= 1000 else f"{end:.4g}" for end in ends or ())


def view(result: Result[Routing]) -> View:
    """Show each rule's score and cost, and where the chosen one sends requests."""
    found, known, bound = (
        result.solution,
        result.solution._unit == "group",
        result.certificate.bound,
    )
    level, own = f"{100 * found.confidence:g}% interval", found.outcomes[found.chosen]
    header, rows = ["Rule", "Score", level, "Cost", level], []
    for name, each in found.outcomes.items():
        if name == "single option":
            name = f"always {max(each.shares, key=each.shares.__getitem__)}"
        rows.append(
            [
                name,
                figure(each.score),
                _range(each.score_interval),
                figure(each.cost),
                _range(each.cost_interval),
            ]
        )
    if known:
        header, *rows = ([row[0], row[1], row[3]] for row in (header, *rows))
        choices = [
            (str(group), str(option), percent(round(float(chance), 9)))
            for group, option, chance in list(found._rows())[1:]
        ]
        sent = Table(("Group", "Option", "Probability"), choices, 2, "The rule")
    else:
        shares = sorted(own.shares.items(), key=lambda item: -item[1])
        sent = Table(
            ("Option", "Share of requests"),
            [(name, percent(round(share, 9))) for name, share in shares if share],
            1,
            "The rule",
        )
    use = "Over budget:" if result.status == "infeasible" else "Use"
    headline = f"{use} the {found.chosen}, for a score of {found.score:.4g} "
    headline += f"at a mean cost of {figure(found.cost)}"
    lead = (
        [
            f"At equal cost the learnt rule gains {found.gain:+.3g} on the blind mixture "
            f"({level}: {_range(found.gain_interval)})."
        ]
        if found.gain_interval
        else []
    )
    promise = f"Guaranteed: no rule at this cost scores over {format_bound(bound or 0)} more."
    if not known:
        promise = "These figures are from requests that each rule did not learn from."
        promise += (
            f" On them, even hindsight could score at most {format_bound(bound)} more."
            if bound is not None
            else ""
        )
    return View(
        headline=headline,
        body=[Table(header, rows, 1, "Rules"), sent, *lead, f"{headline}."],
        alarms=found.notes,
        promise=f"{why_stopped(result)}. " * (result.status == "limit") + promise,
        charts=lambda: [
            _frontier(found),
            Section(
                "Where requests go",
                [BarCharts([bars_of("Share of requests", own.shares, percent)])],
                place="half",
            ),
        ],
    )


def _frontier(found: Routing) -> Section:
    lines = [Series(name, *np.array(points).T[:2]) for name, points in found.frontier.items()]
    lines.append(
        Series("chosen", np.array([found.cost]), np.array([found.score]), style="points", look=11)
    )
    intro = "What each kind of rule scores as its budget grows. Higher and further left is better."
    return Section(
        "Score against cost", [Lines(lines, "Mean cost", "Mean score")], [intro], place="half"
    )
