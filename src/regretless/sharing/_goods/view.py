"""A division of items, or the maximin shares alone, in words, tables and charts."""

from collections.abc import Iterator
from typing import Any

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._core.view import (
    Axis,
    Bar,
    BarCharts,
    Bars,
    Cell,
    Heading,
    HeatMap,
    HeatMaps,
    Label,
    Section,
    Table,
    View,
    colour,
)
from regretless._io.display import told_apart
from regretless._io.labels import counted, listed
from regretless.sharing._goods.model import Division, MaximinShares, Points

MEANINGS = {
    "maximin": "How much better the worst ratio of bundle to maximin share could be.",
    "nash_welfare": "How much higher the geometric mean of people's values could be.",
    "online": "How far the worst ratio of bundle to maximin share misses the rule's promise.",
}
_MOST_DRAWN = 20
_FEW = 6
_MOST_ROWS = 60


def view(result: Result[Any]) -> View:
    """Show each person's bundle beside their maximin share, the envy, and the splits."""
    found, points = result.solution, result._problem
    items = counted(len(found.items), "chore" if found.chores else "good")
    about = f"{items} for {counted(len(found.people), 'person', 'people')}"
    if not isinstance(found, Division):
        rows = [[person, _share(found, i)] for i, person in enumerate(found.people)]
        exact = result.status == "solved"
        return View(
            about=about,
            headline=f"The maximin shares run from {_written(min(found.maximin_shares))} to "
            f"{_written(max(found.maximin_shares))}{' so far' * (not exact)}",
            body=[Table(["person", "maximin share"], rows, 1, "Shares"), _splits(points, found)],
            promise="No split gives anyone a better worst bundle."
            if exact
            else f"Stopped at a limit, with {result.certificate}.",
            meaning="The widest gap between a split's worst bundle and what none can beat.",
            charts=lambda: _charts(points, found),
        )
    about += f", by the {found.rule} rule"
    tables = [_bundles(found), *[_envy(found)] * (not found.envy_free), _splits(points, found)]
    gets = zip(found.people, found.bundles, strict=True) if len(found.people) <= _FEW else ()
    return View(
        about=about,
        headline=_standing(found),
        summary=[[Label(who), f" gets {listed(part) or 'nothing'}."] for who, part in gets],
        body=[f"{about}.", *tables, *_remarks(found), f"{_standing(found)}."],
        promise=_claim(result),
        meaning=MEANINGS[found.rule],
        charts=lambda: _charts(points, found),
    )


def _written(points: float) -> str:
    """Write points with all the digits that people type."""
    return f"{points:.15g}"


def _share(found: MaximinShares, person: int) -> str:
    ends = found.share_lower_bounds[person], found.share_upper_bounds[person]
    return " to ".join(map(_written, dict.fromkeys(ends)))


def _bundles(found: Division) -> Table:
    header = ["person", "gets", "burden" if found.chores else "value", "maximin share", "ratio"]
    rows = (
        [
            person,
            ", ".join(found.bundles[i]) or "(nothing)",
            _written(found.values[i]),
            _share(found, i),
            "-" if (ratio := found.ratios[i]) is None else _ratio(ratio),
        ]
        for i, person in enumerate(found.people)
    )
    return Table(header, rows, 2, "Who gets what", _MOST_ROWS, len(found.people))


def _envy(found: Division) -> Table:
    rows = (
        [person, found.people[k], _written(gain)]
        for person, row in zip(found.people, found.envy, strict=True)
        for k, gain in enumerate(row)
        if gain
    )
    return Table(["person", "envies", "by points"], rows, 2, "Envy")


def _splits(points: Points, found: MaximinShares) -> Table:
    """List each person's own best split, whose worst bundle is their share. A screen omits it."""

    def rows() -> Iterator[list[str]]:
        for person, row, split in zip(found.people, points.values, found.splits, strict=True):
            worth = dict(zip(points.items, row, strict=True))
            for part in split:
                total = float(sum(worth[item] for item in part))
                yield [person, ", ".join(part) or "(nothing)", _written(total)]

    title = "The splits that prove the shares"
    return Table(["person", "bundle", "points"], rows(), 2, title, 0, len(found.people) ** 2)


def _ratio(ratio: float) -> str:
    """Never round a missed share to a full one."""
    text = f"{ratio:.4g}"
    return repr(ratio) if text == "1" and ratio != 1 else text


def _remarks(found: Division) -> Iterator[str]:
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


def _charts(points: Points, found: MaximinShares) -> Iterator[Section]:
    names = told_apart(found.people[:_MOST_DRAWN], 40)
    hidden = len(found.people) - len(names)
    rest = f"{counted(hidden, 'more person', 'more people')}, whom the tables list." * bool(hidden)
    totals, charts = [float(sum(row)) for row in points.values[: len(names)]], []
    for i, (name, total) in enumerate(zip(names, totals, strict=True)):
        bars = [Bar("maximin share", found.maximin_shares[i] / (total or 1), _share(found, i))]
        if isinstance(found, Division):
            bars.insert(0, Bar("bundle", found.values[i] / (total or 1), _written(found.values[i])))
        charts.append(Bars(name, f"of {_written(total)} points", colour(i), bars))
    intro = (
        "A maximin share is what a person could make sure of by splitting the items into one "
        "bundle each and choosing last. Each chart is in that person's own points."
    )
    yield Section("Maximin shares", [BarCharts(charts)], [intro], rest)
    if isinstance(found, Division) and not found.envy_free:
        envy = [(found.envy[i][: len(names)], total or 1) for i, total in enumerate(totals)]
        most = max(max(row) / total for row, total in envy)
        heads = [Heading([person]) for person in found.people[: len(names)]]
        heat = HeatMap(
            title=[next(_remarks(found))],
            colour=colour(1),
            rows=Axis(["Person"], heads),
            columns=Axis(["Bundle of"], heads),
            cells=[
                [Cell(_written(x), x / total / (most or 1)) for x in row] for row, total in envy
            ],
            scale=("no envy", f"{most:.0%} of own points" if most else "envy"),
        )
        yield Section("Who envies whom", [HeatMaps([heat])], left_out=rest)
