"""A simulation of leaders who make offers, in words and as a page."""

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._io.labels import counted
from regretless._numerics.curves import Curves
from regretless._numerics.standings import by_environment, standings
from regretless._report.bandits import summary
from regretless._report.text import Label, Sentence
from regretless.games._manipulation.simulation import Study

_COLUMNS = (
    "Regret is the leader's payoff lost against the best offer for the true weights. The last "
    "bound is what the leader could prove about its last offer, on average."
)


def setting(study: Study) -> str:
    """Say what was played."""
    game = study.game
    rows, columns, depth = game if isinstance(game, tuple) else game.leader.shape
    games = "Random games" if isinstance(game, tuple) else "A game"
    follower = "drawn at random" if study.weights is None else "as given"
    return (
        f"{games} of {rows} x {columns} actions and {counted(depth, 'objective')}, "
        f"the follower's weights {follower}, after {counted(study.horizon, 'round')}"
    )


def final_table(curves: Curves) -> tuple[list[str], list[list[str]]]:
    """Return a header and a row per policy, the best first."""
    (measures,) = by_environment(curves).values()
    standing = next(iter(standings(curves)), None)
    header, rows = summary.final_table({"regret": measures["regret"]}, standing)
    bounds = {curve.policy: format_bound(curve.mean[0]) for curve in measures.get("last_bound", ())}
    for row in rows:
        row += f"{curves.curve(row[0], measure='last_round').mean[0]:.3g}", bounds.get(row[0], "")
    return [*header, "Last round", "Last bound"], rows


def verdict(curves: Curves) -> Sentence:
    """Say which policy did best, and whether that could be chance."""
    for standing in standings(curves):
        return summary.verdict(standing)
    return ["Only ", Label(curves.curves[0].policy), " was run."]


def incentives_page(result: Result[Curves], study: Study, source: str, promise: str) -> str:
    """Return the report: the final table and the regret curves."""
    from regretless._report.figures import Table
    from regretless._report.old_page import Badge, Page, Section
    from regretless._report.old_plots import Series, line_chart
    from regretless._report.text import duration

    outcome, sections = result.solution, []
    if outcome.runs:
        header, rows = final_table(outcome)
        series = [
            Series(curve.policy, curve.steps.astype(float), curve.mean, tuple(curve.intervals.T))
            for curve in outcome.curves
            if curve.measure == "regret"
        ]
        reading = "A line that flattens has found a good offer. Bands are 95% intervals."
        sections = [
            Section("At the end", [Table([[head] for head in header], rows, labels=1)], [_COLUMNS]),
            Section("Regret over time", [line_chart(series, "Rounds", "Regret")], [reading]),
        ]
    return Page(
        title=source,
        about=[f"{setting(study)}; {counted(outcome.runs, 'run')}, {duration(result.seconds)}."],
        badge=Badge("good", "Finished") if result.status == "solved" else Badge.of_status("limit"),
        headline="What each leader loses while it learns",
        answer=[verdict(outcome)] if outcome.runs else [],
        promise=promise,
        sections=sections,
    ).html()
