"""The page that `regretless serve` shows: the standings, and how they came about."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regretless._core.result import Result
from regretless._io.display import brief_percent
from regretless._io.labels import counted
from regretless._report.experiments import standings
from regretless._report.figures import Bar, BarCharts, Bars, Fact, Facts
from regretless._report.old_page import Section, colour
from regretless._report.old_plots import Series, line_chart
from regretless._report.text import Label
from regretless.experiments._engine import Snapshot, Totals
from regretless.experiments._evidence import Standings

_MOST_LINES = 12
_UNITS = "Units with final rewards"
_NOTHING_YET = "There is nothing to draw until the first units' rewards are final."
_EARLY = 0.1
"""The part of the run whose intervals, far wider than the later ones, do not set the scale."""


def dashboard(
    name: str, about: str, result: Result[Standings], totals: Totals, history: Sequence[Snapshot]
) -> str:
    """Return the page."""
    found = result.solution
    by_size = sorted(range(len(found.arms)), key=lambda place: -found.arms[place].n)
    drawn = {found.arms[place].name: place for place in sorted(by_size[:_MOST_LINES])}
    charts = [_effects_section(found, drawn, history), _allocation_section(drawn, history)]
    if history and (hidden := len(found.arms) - len(drawn)):
        left_out = f"{counted(hidden, 'arm')} with fewer units."
        charts = [replace(chart, left_out=left_out) for chart in charts]
    page = standings.page(result, "Experiment" if name == "default" else name, [about])
    wide = [section for section in page.sections if section.place == "full"]
    narrow = [section for section in page.sections if section.place != "full"]
    sections = [*wide, *charts, _now_section(totals), _counts_section(totals), *narrow]
    return replace(page, sections=sections).html()


def _effects_section(
    found: Standings, drawn: dict[str, int], history: Sequence[Snapshot]
) -> Section:
    if not history:
        return Section("Effects over time", intro=[_NOTHING_YET], place="half")
    points = found.reward_range == (0, 1)
    shown = [one for one in history if one.n_units >= _EARLY * history[-1].n_units]
    units = np.array([one.n_units for one in shown], float)
    series = []
    for arm, place in drawn.items():
        values = [(one.effects.get(arm), *(one.intervals.get(arm) or [None] * 2)) for one in shown]
        effect, low, high = np.array(values, float).T * (100 if points else 1)
        series.append(Series(arm, units, effect, (low, high), look=place))
    against = ["the leader at the time"] if found.control is None else [Label(found.control)]
    intro = ["Each arm's gap to ", *against, ", in a band that is its interval."]
    if len(shown) < len(history):
        intro.append(" The first tenth of the run is not drawn.")
    chart = line_chart(series, _UNITS, "Effect (points)" if points else "Effect")
    return Section("Effects over time", [chart], intro, place="half")


def _allocation_section(drawn: dict[str, int], history: Sequence[Snapshot]) -> Section:
    if not history:
        return Section("Allocation over time", intro=[_NOTHING_YET], place="half")
    units = np.array([one.n_units for one in history], float)
    series = []
    for arm, place in drawn.items():
        shares = np.array([one.probabilities.get(arm) for one in history], float)
        series.append(Series(arm, units, 100 * shares, look=place))
    intro = "The chance that a new unit had of getting each arm. Equal shares lie on one line."
    chart = line_chart(series, _UNITS, "Chance (%)")
    return Section("Allocation over time", [chart], [intro], place="half")


def _now_section(totals: Totals) -> Section:
    shares = sorted(totals.probabilities.items(), key=lambda pair: -pair[1])
    bars = [Bar(arm, share, brief_percent(share)) for arm, share in shares[:_MOST_LINES]]
    hidden = len(shares) - len(bars)
    rest = f"{counted(hidden, 'more arm')}." if hidden else ""
    chart = Bars("Chance of each arm", "latest units", colour(0), bars, rest)
    return Section("Allocation now", [BarCharts([chart])], place="half")


def _counts_section(totals: Totals) -> Section:
    facts = [
        Fact("Units", f"{totals.n_units:,}"),
        Fact(
            "Pending", f"{totals.n_pending:,}", "Not in the effects until their rewards are final."
        ),
        Fact("Rewards", f"{totals.n_rewards:,}"),
        Fact(
            "Late",
            f"{totals.n_late:,}",
            "Rewards that came after the window, and change no effect.",
        ),
        Fact("Capped", f"{totals.n_capped:,}", "Units whose total is outside the range."),
    ]
    return Section("Counts", [Facts(facts)], place="half")
