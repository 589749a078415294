"""The report on a simulation: per environment, the final table and a chart of each measure."""

from collections.abc import Iterator, Mapping, Sequence

from regretless._core.result import Result
from regretless._io.labels import counted
from regretless._numerics.standings import Standing, by_environment, direction, standings
from regretless._report.bandits import summary
from regretless._report.figures import Table
from regretless._report.old_page import Badge, Page, Section
from regretless._report.old_plots import Series, line_chart
from regretless._report.sections import reading_section
from regretless._report.text import Label, duration
from regretless.bandits import Curves
from regretless.bandits._simulation.rounds import Environment

_MOST_CHARTED = 20
_MEANINGS = {
    "regret": "The expected reward lost so far, against the best play. ",
    "error": "How often the arm named as best is not the best. ",
    "shortfall": "How far the arm named as best falls short of the best. ",
    "reward": "The reward of the rounds that counted. ",
    "counted": "The rounds that the policy learned from and was judged on. ",
}
_DIRECTIONS = {1: "Lower is better. ", -1: "Higher is better. ", 0: ""}


def simulation_page(
    result: Result[Curves],
    environments: Mapping[str, Environment],
    *,
    source: str,
    notes: Sequence[str],
    meaning: str,
) -> str:
    """Return the report. `source` names the file, if any; `meaning` closes the answer."""
    curves = result.solution
    groups = by_environment(curves)
    ranked = {standing.environment: standing for standing in standings(curves)}
    policies = list(dict.fromkeys(curve.policy for curve in curves.curves))
    sections = []
    for place, (name, measures) in enumerate(groups.items()):
        header, rows = summary.final_table(measures, ranked.get(name))
        table = Table([[head] for head in header], rows, labels=1)
        intro = [Label(name), f": {summary.setting(environments[name], measures)}."]
        charted = place < _MOST_CHARTED
        left_out = "" if charted else f"the curves of all but {_MOST_CHARTED} environments."
        sections.append(
            Section("At the end", [table], intro, left_out, "full" if len(measures) > 1 else "half")
        )
        sections += _charts(name, measures, policies) if charted else ()
    sizes = counted(len(policies), "policy", "policies"), counted(len(environments), "environment")
    return Page(
        title=source or "Bandit simulation",
        about=[f"{' in '.join(sizes)}, {counted(curves.runs, 'run')}, {duration(result.seconds)}."],
        badge=Badge("good", "Finished") if result.status == "solved" else Badge.of_status("limit"),
        headline=_headline(list(ranked.values())),
        answer=[["In ", Label(name), ", ", *summary.verdict(one)] for name, one in ranked.items()],
        promise=meaning,
        sections=[*sections, *reading_section(notes)],
    ).html()


def _headline(ranked: Sequence[Standing]) -> str:
    clear = [standing.leader for standing in ranked if standing.clear]
    if not ranked:
        return "There is no ranking"
    if len(clear) < len(ranked):
        return "Some environments have a clear winner" if clear else "No policy is clearly best"
    return (
        "One policy is clearly best"
        if len(set(clear)) == 1
        else "The best policy depends on the environment"
    )


def _charts(name: str, measures: summary.Measures, policies: list[str]) -> Iterator[Section]:
    for measure, curves in measures.items():
        series = [
            Series(
                c.policy,
                c.steps.astype(float),
                c.mean,
                (c.intervals[:, 0], c.intervals[:, 1]),
                look=policies.index(c.policy),
            )
            for c in curves
        ]
        title = summary.title(measure)
        chart = line_chart(series, "Rows of the log" if curves[0]._unaveraged else "Rounds", title)
        words = _MEANINGS.get(measure, "") + _DIRECTIONS[direction(measure)]
        intro = ["In ", Label(name), f". {words}Bands are 95% intervals at each point."]
        yield Section(f"{title} over time", [chart], intro, place="half")
