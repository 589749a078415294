"""A simulation of leaders who make offers, in words and as a page."""

import math

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._report.bandits.summary import estimate
from regretless._tables.labels import counted
from regretless.games._manipulation.simulation import Outcome, Study, interval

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


def final_table(outcome: Outcome) -> tuple[list[str], list[list[str]]]:
    """Return a header and a row per policy, the best first."""
    rows = []
    for place, (policy, gap) in enumerate(outcome.standings()):
        runs = outcome.tables[policy]
        last, bound = runs[:, -2:].mean(axis=0)
        proved = "" if math.isnan(bound) else format_bound(bound)
        behind = estimate(*gap) if place else ""
        rows.append([policy, estimate(*interval(runs[:, -3])), behind, f"{last:.3g}", proved])
    return ["Policy", "Regret", "Behind the best", "Last round", "Last bound"], rows


def verdict(outcome: Outcome) -> str:
    """Say which policy did best, and whether that could be chance."""
    (best, _), *others = outcome.standings()
    if not others:
        return f"Only {best} was run."
    if outcome.runs == 1:
        return f"{best} did best in this one run."
    if doubts := [policy for policy, gap in others if not gap[1] > 0]:
        return f"{best} did best, but its paired lead over {', '.join(doubts)} is not clear."
    return f"{best} did best, and each paired 95% interval for its lead is above 0."


def meaning(outcome: Outcome, study: Study, stopped_by: str) -> str:
    """Say in one plain sentence what the intervals mean."""
    if not outcome.runs:
        return f"Stopped by {stopped_by} before any run was finished; allow more time."
    text = f"Brackets are 95% intervals for the long-run average, from {outcome.runs:,} runs."
    if outcome.runs == 1:
        text = "One run gives no interval; raise --runs."
    if outcome.runs < study.runs:
        return f"Stopped by {stopped_by} after {outcome.runs:,} of {study.runs:,} runs. {text}"
    return text


def incentives_page(result: Result[Outcome], study: Study, source: str, promise: str) -> str:
    """Return the report: the final table and the regret curves."""
    from regretless._report.figures import Table
    from regretless._report.page import Badge, Page, Section
    from regretless._report.plots import Series, line_chart
    from regretless._report.text import duration

    outcome, sections = result.solution, []
    if outcome.runs:
        header, rows = final_table(outcome)
        curves = {policy: outcome.curve(policy) for policy in outcome.tables}
        steps = outcome.steps.astype(float)
        series = [Series(name, steps, mean, (lo, hi)) for name, (mean, lo, hi) in curves.items()]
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
        answer=[[verdict(outcome)]] if outcome.runs else [],
        promise=promise,
        sections=sections,
    ).html()
