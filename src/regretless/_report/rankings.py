"""The words and the page for a ranking."""

from collections.abc import Callable
from pathlib import PurePath

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._io.display import brief_percent
from regretless._io.labels import counted, quoted
from regretless._numerics.arrays import Floats
from regretless._report import figures
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.text import Label, shortened
from regretless.games._ranking.league import League
from regretless.games._ranking.ranking import Ranking

_STRENGTH = "Bradley-Terry is in Elo points: a lead of 100 wins 64% of matches, one of 400 91%."
_RATING = (
    "A rating is the chance of beating the weighted mixture less that of losing to it; 0 is best."
)
MEANING = (
    "No player's rating is higher than this, and no unbeaten mixture has this many more nats of "
    "entropy. It is about the results as given, not about future matches."
)

_MOST_ROWS = 100
_MOST_BARS = 15
_MOST_CELLS = 12


def _signed(value: float, decimals: int) -> str:
    return f"{round(float(value), decimals) + 0.0:.{decimals}f}"


_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "weights": ("Weight", lambda value: brief_percent(round(value, 12))),
    "ratings": ("Rating", lambda value: _signed(value, 3)),
    "bradley_terry": ("Bradley-Terry", lambda value: _signed(value, 0)),
    "n_matches": ("Matches", "{:,}".format),
}


def _shown(found: Ranking) -> list[str]:
    """Name the columns, first the one that decides the order."""
    if found.ranked_by == "nash":
        return ["weights", "ratings", "bradley_terry"]
    return ["bradley_terry", "n_matches", "weights", "ratings"]


def standings(found: Ranking, most: int) -> list[list[str]]:
    """Return a header and the best players' rows."""
    order = found._order()[:most]
    table = [["Player", *(found.players[i] for i in order)]]
    for name in _shown(found):
        title, write = _COLUMNS[name]
        table.append([title, *map(write, getattr(found, name)[order])])
        if name in found.intervals and (found.n_resamples or name == "bradley_terry"):
            ends = (" to ".join(map(write, pair)) for pair in found.intervals[name][order])
            table.append([f"{100 * found.confidence:.10g}% interval", *ends])
    if len(found.groups) > 1:
        groups = {name: str(at) for at, group in enumerate(found.groups, 1) for name in group}
        table.append(["Group", *(groups[name] for name in table[0][1:])])
    return [list(row) for row in zip(*table, strict=True)]


def legend(found: Ranking) -> list[str]:
    """Say what the columns mean."""
    return [_RATING] if found.ranked_by == "nash" else [_STRENGTH, _RATING]


def cycles(found: Ranking, most: int) -> list[str]:
    """Say who beats whom in a circle."""
    lines = [f"Cycle: {' beats '.join(map(quoted, (*c, c[0])))}." for c in found.cycles[:most]]
    if found.n_triangles > len(lines):
        lines.append(f"These are the clearest of {found.n_triangles:,} cycles of three.")
    return lines or ["There are no cycles."]


def promise(result: Result[Ranking], stopped_by: str | None) -> str:
    """Say what the checker guarantees."""
    found, opening = result.solution, "On"
    if result.status == "limit":
        opening = f"Stopped by {stopped_by}. On" if stopped_by else "The tolerance was not met. On"
    even = ", with unplayed pairs as even," * bool(found.n_unplayed)
    return (
        f"{opening} these results{even} no player beats the mixture by more than "
        f"{format_bound(found.edge)}, and its entropy is within "
        f"{format_bound(found.entropy_gap)} of the most possible."
    )


def _bars(found: Ranking) -> figures.BarCharts:
    order = found._order()[:_MOST_BARS]
    hidden = len(found.players) - len(order)
    rest = f"and {counted(hidden, 'more player')}" if hidden else ""

    def chart(place: int, name: str, aside: str, sizes: Floats) -> figures.Bars:
        (title, write), lengths = _COLUMNS[name], np.maximum(sizes[order], 0.0)
        top = lengths.max() if lengths.max() > 1e-12 else 1.0
        bars = [
            figures.Bar(found.players[i], round(length, 6), write(getattr(found, name)[i]))
            for i, length in zip(order, (lengths / top).tolist(), strict=True)
        ]
        return figures.Bars(title, aside, colour(place), bars, rest)

    charts = {
        "weights": ("in the mixture", found.weights),
        "ratings": ("shorter is better", -found.ratings),
        "bradley_terry": ("Elo points", found.bradley_terry - found.bradley_terry.min()),
    }
    names = [name for name in _shown(found) if name in charts]
    return figures.BarCharts([chart(i, name, *charts[name]) for i, name in enumerate(names)])


def _head_to_head(league: League, found: Ranking) -> Section:
    from regretless._core.view import Picture

    order = found._order()
    shown, met = order[:_MOST_CELLS], league.played > 0
    heat = (1 + league.margins / league.scale) / 2 * met
    cells = [
        [figures.Cell(_signed(league.margins[i, j], 2) * int(met[i, j]), heat[i, j]) for j in shown]
        for i in shown
    ]
    headings = [figures.Heading([found.players[i]]) for i in shown]
    every = order[:: 1 + len(order) // 1000]
    whole = len(order) > len(shown)
    table = figures.HeatMap(
        title=["The row player's margin"],
        colour=colour(0),
        rows=figures.Axis(["Player"], headings),
        columns=figures.Axis(["Opponent"], headings),
        cells=cells,
        scale=(f"{-league.scale:.3g}", f"{league.scale:.3g}"),
        picture=Picture(heat[np.ix_(every, every)], "The whole table, best players first.")
        if whole
        else None,
    )
    intro = "The share of matches won less the share lost. An empty cell is a pair that never met."
    return Section("Head to head", [figures.HeatMaps([table])], [intro])


def ranking_page(league: League, result: Result[Ranking], source: str, guarantee: str) -> str:
    """Return the report of a ranking."""
    from regretless._report.sections import certificate_section

    found = result.solution
    header, *rows = standings(found, _MOST_ROWS)
    hidden, mixed = len(found.players) - len(rows), int((found.weights > 1e-9).sum())
    intro = "The input has no matches to resample, or none were resampled."
    if found.intervals:
        intro = "The intervals of Bradley-Terry come from its standard errors."
    if found.n_resamples:
        intro += f" The others are percentiles of {counted(found.n_resamples, 'resample')}."
    table = figures.Table([[title] for title in header], rows, 1)
    sections = [
        Section("Ratings", [_bars(found)], legend(found)),
        Section("Standings", [table], [intro], f"{counted(hidden, 'more player')}." * (hidden > 0)),
        _head_to_head(league, found),
        Section("Cycles", [figures.Remarks(cycles(found, len(found.cycles)))], place="half"),
        certificate_section(result, MEANING),
    ]
    if found.notes:
        sections.append(Section("Notes", [figures.Remarks(found.notes)], place="half"))
    alone = f"Nobody beats {shortened(rows[0][0])}"
    headline = alone if mixed == 1 else f"Nobody beats a mixture of {mixed:,} players"
    heaviest = np.flatnonzero(found.weights >= found.weights.max() - 1e-9)
    answer = ["The largest weight is on ", Label(found.players[heaviest[0]]), "."]
    if heaviest.size > 1:
        answer = [f"{heaviest.size:,} players tie for the largest weight."]
    if found.ranked_by == "bradley_terry":
        headline = f"{shortened(found.order[0])} leads by Bradley-Terry"
        answer = ["Some pairs met too seldom for the mixture to rank the players."]
    return Page(
        title="A ranking",
        about=[Label(PurePath(source).name), f", {counted(len(found.players), 'player')}"],
        badge=Badge.of_status(result.status),
        headline=headline if result.status == "solved" else "The best ranking so far",
        answer=[answer],
        promise=guarantee,
        sections=sections,
    ).html()
