"""A division of items in words and as a page."""

from collections.abc import Iterator
from typing import Any

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._io.labels import counted, listed
from regretless._report import figures
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.sections import certificate_section, reading_section
from regretless.sharing import Division, Points

MEANINGS = {
    "maximin": "How much better the worst ratio of bundle to maximin share could be.",
    "nash_welfare": "How much higher the geometric mean of people's values could be.",
    "online": "How far the worst ratio of bundle to maximin share misses the rule's promise.",
}
_MOST_PEOPLE = 20


def written(points: float) -> str:
    """Write points with all the digits that people type."""
    return f"{points:.15g}"


def about(found: Division) -> str:
    """Say what was divided, and how."""
    items = counted(len(found.items), "chore" if found.chores else "good")
    return (
        f"{items} for {counted(len(found.people), 'person', 'people')}, by the {found.rule} rule."
    )


def _share(found: Division, person: int) -> str:
    ends = found.share_lower_bounds[person], found.share_upper_bounds[person]
    return " to ".join(map(written, dict.fromkeys(ends)))


def bundle_table(found: Division) -> tuple[list[str], list[list[str]]]:
    """Return a header, and a row per person."""
    header = ["person", "gets", "burden" if found.chores else "value", "maximin share", "ratio"]
    return header, [
        [
            person,
            ", ".join(found.bundles[i]) or "(nothing)",
            written(found.values[i]),
            _share(found, i),
            "-" if (ratio := found.ratios[i]) is None else _ratio(ratio),
        ]
        for i, person in enumerate(found.people)
    ]


def _ratio(ratio: float) -> str:
    """Never round a missed share to a full one."""
    text = f"{ratio:.4g}"
    return repr(ratio) if text == "1" and ratio != 1 else text


def remarks(found: Division) -> Iterator[str]:
    """Say whether there is envy, and whom the ratio leaves out."""
    if found.envy_free:
        yield "Envy-free: nobody prefers another's bundle."
    elif found.envy_free_up_to_one:
        yield "Envy-free up to one item: taking one item away ends each envy."
    else:
        yield "Not envy-free, even up to one item."
    skipped = [p for p, ratio in zip(found.people, found.ratios, strict=True) if ratio is None]
    if skipped and found.rule == "maximin" and not found.chores:
        yield (
            f"The maximin share of {listed(skipped)} is 0, so the ratio leaves them out. "
            "--rule nash_welfare gives something to as many people as possible."
        )


def _standing(found: Division) -> str:
    if found.ratio is None:
        return "Every maximin share is 0"
    verb = "bears at most" if found.chores else "gets at least"
    return f"Everyone {verb} {_ratio(found.ratio)} times their maximin share"


def promise(result: Result[Division]) -> str:
    """Say what is guaranteed."""
    return f"{_standing(result.solution)}. {_claim(result)}"


def _claim(result: Result[Division]) -> str:
    found, bound = result.solution, result.certificate.bound
    if result.status == "limit":
        claim = f"Stopped at a limit, with {result.certificate}."
        if found.best_ratio is not None:
            claim = f"Stopped at a limit: no allocation has a ratio beyond {found.best_ratio:.9g}."
    elif found.rule == "online":
        claim = "For goods among three or more, no online rule can promise anything."
        if found.guarantee is not None:
            claim = f"In any order of arrival the rule promises {found.guarantee:.4g}."
    else:
        within = f", to within {format_bound(bound)}" if bound else ""
        claim = f"No allocation has a better ratio{within}, or is better for all."
        if found.rule == "nash_welfare":
            claim = f"No allocation has more Nash welfare than {found.nash_welfare:.6g}{within}."
        elif found.ratio is None:
            claim = "No allocation is better for all."
    return claim


def division_page(points: Points, result: Result[Division]) -> str:
    """Draw bundles beside maximin shares, the envy between people, and the splits."""
    found = result.solution
    header, rows = bundle_table(found)
    shown = range(min(len(found.people), _MOST_PEOPLE))
    hidden = len(found.people) - len(shown)
    left_out = f"{counted(hidden, 'more person', 'more people')}." if hidden else ""
    table = figures.Table([[title] for title in header], rows, labels=2)
    shares = (
        "A maximin share is what a person could make sure of by splitting the items into one "
        "bundle each and choosing last. Each chart is in that person's own points."
    )
    envy = "The points that the row's person would gain by having the column's bundle instead."
    splits = "Each person's own best split. Its worst bundle is their maximin share."
    charts = figures.BarCharts([_bars(points, found, i) for i in shown])
    return Page(
        title="A division of chores" if found.chores else "A division of goods",
        about=[about(found)],
        badge=Badge.of_status(result.status),
        headline=_standing(found),
        answer=[[line] for line in remarks(found)],
        promise=_claim(result),
        sections=[
            Section("Who gets what", [table]),
            Section("Bundles beside maximin shares", [charts], [shares], left_out),
            Section("Envy", [_envy(points, found, shown)], [envy], left_out, "half"),
            certificate_section(result, MEANINGS[found.rule]),
            Section("Splits", [_splits(points, found, shown)], [splits], left_out, "half"),
            *reading_section(points._notes),
        ],
    ).html()


def _bars(points: Points, found: Division, i: int) -> figures.Bars:
    total = float(sum(points.values[i]))
    bars = [
        figures.Bar("bundle", found.values[i] / (total or 1), written(found.values[i])),
        figures.Bar("maximin share", found.maximin_shares[i] / (total or 1), _share(found, i)),
    ]
    return figures.Bars(found.people[i], f"of {written(total)} points", colour(i), bars)


def _envy(points: Points, found: Division, shown: range) -> figures.HeatMaps:
    parts = [[found.envy[i][k] / (sum(points.values[i]) or 1) for k in shown] for i in shown]
    most = max(map(max, parts))
    cells = [
        [figures.Cell(written(found.envy[i][k]), parts[i][k] / (most or 1)) for k in shown]
        for i in shown
    ]
    heads = [figures.Heading([found.people[i]]) for i in shown]
    heat = figures.HeatMap(
        title=[next(remarks(found))],
        colour=colour(1),
        rows=figures.Axis(["Person"], heads),
        columns=figures.Axis(["Bundle of"], heads),
        cells=cells,
        scale=("no envy", f"{most:.0%} of own points" if most else "envy"),
    )
    return figures.HeatMaps([heat])


def _splits(points: Points, found: Division, shown: range) -> "Any":
    rows = []
    for i in shown:
        worth = dict(zip(points.items, points.values[i], strict=True))
        for k, part in enumerate(found.splits[i]):
            total = written(float(sum(worth[item] for item in part)))
            rows.append(["" if k else found.people[i], ", ".join(part) or "(nothing)", total])
    return figures.Table([["person"], ["bundle"], ["points"]], rows, labels=2)
