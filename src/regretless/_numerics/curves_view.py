"""A simulation in words: per environment, the final table, the verdict and a chart per measure."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import Label, Lines, Section, Series, Table, View
from regretless._io.display import shortened
from regretless._io.labels import counted
from regretless._numerics.curves import (
    Curve,
    Curves,
    Leaderboard,
    by_environment,
    direction,
    standings,
)

Measures = Mapping[str, Sequence[Curve]]


_MOST_CHARTED = 20
_MEANINGS = {
    "regret": "The expected reward lost so far, against the best play. ",
    "error": "How often the arm named as best is not the best. ",
    "shortfall": "How far the arm named as best falls short of the best. ",
    "reward": "The reward of the rounds that counted. ",
    "counted": "The rounds that the policy learned from and was judged on. ",
}
_DIRECTIONS = {1: "Lower is better. ", -1: "Higher is better. ", 0: ""}
_AT_THE_END: dict[str, Callable[[float], str]] = {
    "last_round": "{:.3g}".format,
    "last_bound": format_bound,
}
"""Measures of the last round alone. They have no chart, and close the table as bare means."""


class Plan(NamedTuple):
    """What was asked, as the `problem` of a simulation's `Run`."""

    runs: int
    settings: Mapping[str, str]
    """Per environment, a line on what was played."""
    legend: str = ""
    """Explains any unusual measures."""


def view(result: Result[Curves]) -> View:
    """Show the policies of each environment, the best first."""
    curves, plan = result.solution, result._problem
    groups = by_environment(curves)
    ranked = {board.environment: board for board in standings(curves)}
    policies = list(dict.fromkeys(curve.policy for curve in curves.curves))
    body: list[str | Table] = []
    for name, measures in groups.items():
        body += [plan.settings[name], _final_table(name, measures, ranked.get(name))]
        body += [_verdict(ranked[name]), ""] if name in ranked else []

    def charts() -> Iterator[Section]:
        for name in list(groups)[:_MOST_CHARTED]:
            yield from _charts(name, groups[name], policies, plan.legend, len(groups) > 1)
        if len(groups) > _MOST_CHARTED:
            yield Section("More curves", left_out=f"all but {_MOST_CHARTED} environments.")

    sizes = counted(len(policies), "policy", "policies"), counted(len(groups), "environment")
    return View(
        about=f"{' in '.join(sizes)}, {counted(curves.runs, 'run')}" if groups else "",
        headline=_headline(list(ranked.values())),
        body=body,
        promise=_promise(result, plan.runs),
        meaning="A simulation shows how the policies did in these runs, and proves no more.",
        charts=charts,
    )


def estimate(mean: float, low: float, high: float) -> str:
    """Write a mean and its interval, with the digits that the interval supports.

    >>> estimate(1234.567, 1230.04, 1239.1), estimate(0.5, math.nan, math.nan)
    ('1,234.6 (1,230.0 to 1,239.1)', '0.5')
    """
    if not math.isfinite(mean):
        return "unknown"
    if not math.isfinite(high - low):
        return f"{mean:,.6g}"
    radius = (high - low) / 2
    decimals = 1 - math.floor(math.log10(radius)) if radius > 1e-9 * abs(mean) else 99
    form = f"z,.{max(decimals, 0)}f" if -12 < decimals < 9 else "z,.6g"
    return f"{mean:{form}} ({low:{form}} to {high:{form}})"


def _title(measure: str) -> str:
    return "Rows counted" if measure == "counted" else measure.capitalize().replace("_", " ")


def _final_table(name: str, measures: Measures, board: Leaderboard | None) -> Table:
    columns = {
        _title(measure): {c.policy: estimate(c.mean[-1], *c.intervals[-1]) for c in curves}
        for measure, curves in measures.items()
        if measure not in _AT_THE_END
    }
    policies = [policy for cells in columns.values() for policy in cells]
    if board is not None:
        gaps = {gap.policy: estimate(gap.mean, *gap.interval) for gap in board.gaps}
        columns["Behind the best"] = gaps
        policies = [board.leader, *gaps, *policies]
    for measure in filter(measures.__contains__, _AT_THE_END):
        written = _AT_THE_END[measure]
        columns[_title(measure)] = {c.policy: written(c.mean[-1]) for c in measures[measure]}
    rows = [[p, *(cells.get(p, "") for cells in columns.values())] for p in dict.fromkeys(policies)]
    return Table(["Policy", *columns], rows, 1, f"At the end: {shortened(name, 60)}", len(rows))


def _headline(ranked: Sequence[Leaderboard]) -> str:
    clear = [board.leader for board in ranked if board.clear]
    if not ranked:
        return "There is no ranking"
    if len(clear) < len(ranked):
        return "Some environments have a clear winner" if clear else "No policy is clearly best"
    if len(set(clear)) > 1:
        return "The best policy depends on the environment"
    return f"{shortened(clear[0], 60)} is clearly best"


def _verdict(board: Leaderboard) -> str:
    """Say which policy did best, and whether that could be chance."""
    lead = f"{board.leader} did best on {board.measure.replace('_', ' ')}"
    doubts = [gap for gap in board.gaps if not gap.clear]
    if not doubts:
        return f"{lead}, and its paired lead over every other policy is clear."
    if doubts[0].mean == 0:
        return f"{lead}, level with {doubts[0].policy}."
    more = f" and {counted(len(doubts) - 1, 'other')}" if len(doubts) > 1 else ""
    return f"{lead}, but its paired lead over {doubts[0].policy}{more} is not clear."


def _promise(result: Result[Curves], asked: int) -> str:
    """Say in one plain sentence what the intervals mean."""
    runs, stopped = result.solution.runs, why_stopped(result)
    if not runs:
        return f"{stopped} before any run was finished; allow more time or lower --horizon."
    if runs == 1:
        text = "one run says little about the luck involved, so raise --runs."
    elif any(curve._unaveraged for curve in result.solution.curves):
        text = (
            f"brackets are 95% intervals for the average over {runs:,} runs, widened for "
            "a log's own sampling error, and they take its rows to be independent."
        )
    else:
        text = (
            f"brackets are 95% intervals for the long-run average, from {runs:,} runs; "
            "a single run can fall far outside them."
        )
    if runs < asked:
        return f"{stopped} after {runs:,} of {asked:,} runs: {text}"
    return text[0].upper() + text[1:]


def _charts(
    name: str, measures: Measures, policies: list[str], legend: str, several: bool
) -> Iterator[Section]:
    def line(curve: Curve) -> Series:
        band, look = (curve.intervals[:, 0], curve.intervals[:, 1]), policies.index(curve.policy)
        return Series(curve.policy, curve.steps.astype(float), curve.mean, band, look=look)

    where = f"in {shortened(name, 40)}" if several else "over time"
    for measure, curves in measures.items():
        if measure not in _AT_THE_END:
            across, title = (
                "Rows of the log" if curves[0]._unaveraged else "Rounds",
                _title(measure),
            )
            words = (legend or _MEANINGS.get(measure, "")) + _DIRECTIONS[direction(measure)]
            intro = ["In ", Label(name), f". {words}Bands are 95% intervals at each point."]
            chart = Lines(list(map(line, curves)), across, title)
            yield Section(f"{title} {where}", [chart], intro, place="half")
