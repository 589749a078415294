"""A ranking in words, its standings, and who beat whom."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import (
    Axis,
    Bar,
    BarCharts,
    Bars,
    Cell,
    Fact,
    Heading,
    HeatMap,
    HeatMaps,
    Picture,
    Remarks,
    Section,
    Table,
    View,
    colour,
)
from regretless._io.display import brief_percent, told_apart
from regretless._io.labels import counted, quoted
from regretless._numerics.arrays import Floats
from regretless.games._ranking.model import League, Ranking

_STRENGTH = "Bradley-Terry is in Elo points: a lead of 100 wins 64% of matches, one of 400 91%."
_RATING = (
    "A rating is the chance of beating the weighted mixture less that of losing to it; 0 is best."
)
MEANING = (
    "No player's rating is higher than this, and no unbeaten mixture has this many more nats of "
    "entropy. It is about the results as given, not about future matches."
)

_MOST_ROWS = 30
_MOST_CYCLES = 3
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


def view(result: Result[Ranking]) -> View:
    """Show the standings, with the column that decides the order first."""
    league, found = result._problem, result.solution
    legend = [_RATING] if found.ranked_by == "nash" else [_STRENGTH, _RATING]
    method = "The intervals of Bradley-Terry come from its standard errors."
    if found.n_resamples:
        method += f" The others are percentiles of {counted(found.n_resamples, 'resample')}."

    def charts() -> Iterator[Section]:
        yield Section("Ratings", [_bars(found)])
        yield _head_to_head(league, found)
        if len(found.cycles) > _MOST_CYCLES:
            yield Section("Cycles", [Remarks(_cycles(found, len(found.cycles)))])

    return View(
        about=f"A league of {counted(len(found.players), 'player')}",
        headline=_headline(found) if result.status == "solved" else "The best ranking so far",
        body=[_standings(found), *legend, *_cycles(found, _MOST_CYCLES)],
        alarms=found.notes[len(league.notes) :],
        promise=_promise(result),
        charts=charts,
        facts=[Fact("Confidence intervals", "not certified", method)] * bool(found.intervals),
    )


def _headline(found: Ranking) -> str:
    first, mixed = told_apart(found.order, 60)[0], int((found.weights > 1e-9).sum())
    if found.ranked_by == "bradley_terry":
        return f"{first} leads by Bradley-Terry"
    if mixed == 1:
        return f"Nobody beats {first}"
    alone = (found.weights >= found.weights.max() - 1e-9).sum() == 1
    return f"Nobody beats a mixture of {mixed:,} players" + f", led by {first}" * bool(alone)


def _shown(found: Ranking) -> list[str]:
    """Name the columns, first the one that decides the order."""
    if found.ranked_by == "nash":
        return ["weights", "ratings", "bradley_terry"]
    return ["bradley_terry", "n_matches", "weights", "ratings"]


def _standings(found: Ranking) -> Table:
    order = found._order()
    columns: list[tuple[str, Iterable[str]]] = [("Player", found.order)]
    for name in _shown(found):
        title, write = _COLUMNS[name]
        columns.append((title, map(write, getattr(found, name)[order])))
        if name in found.intervals and (found.n_resamples or name == "bradley_terry"):
            low, high = (map(write, ends) for ends in found.intervals[name][order].T)
            spans = map("{} to {}".format, low, high)
            columns.append((f"{100 * found.confidence:.10g}% interval", spans))
    if len(found.groups) > 1:
        groups = {name: str(at) for at, group in enumerate(found.groups, 1) for name in group}
        columns.append(("Group", map(groups.__getitem__, found.order)))
    header, cells = zip(*columns, strict=True)
    return Table(header, zip(*cells, strict=True), 1, "Standings", _MOST_ROWS, len(order))


def _cycles(found: Ranking, most: int) -> list[str]:
    """Say who beats whom in a circle."""
    lines = [f"Cycle: {' beats '.join(map(quoted, (*c, c[0])))}." for c in found.cycles[:most]]
    if found.n_triangles > len(lines):
        lines.append(f"These are the clearest of {found.n_triangles:,} cycles of three.")
    return lines or ["There are no cycles."]


def _promise(result: Result[Ranking]) -> str:
    """Say what the checker guarantees."""
    found, opening = result.solution, "On"
    if result.status == "limit":
        opening = f"{why_stopped(result)}. On"
    even = ", with unplayed pairs as even," * bool(found.n_unplayed)
    return (
        f"{opening} these results{even} no player beats the mixture by more than "
        f"{format_bound(found.edge)}, and its entropy is within "
        f"{format_bound(found.entropy_gap)} of the most possible."
    )


def _bars(found: Ranking) -> BarCharts:
    order = found._order()[:_MOST_BARS]
    hidden = len(found.players) - len(order)
    rest = f"and {counted(hidden, 'more player')}" if hidden else ""

    def chart(place: int, name: str, aside: str, sizes: Floats) -> Bars:
        (title, write), lengths = _COLUMNS[name], np.maximum(sizes[order], 0.0)
        top = lengths.max() if lengths.max() > 1e-12 else 1.0
        bars = [
            Bar(found.players[i], round(length, 6), write(getattr(found, name)[i]))
            for i, length in zip(order, (lengths / top).tolist(), strict=True)
        ]
        return Bars(title, aside, colour(place), bars, rest)

    charts = {
        "weights": ("in the mixture", found.weights),
        "ratings": ("shorter is better", -found.ratings),
        "bradley_terry": ("Elo points", found.bradley_terry - found.bradley_terry.min()),
    }
    names = [name for name in _shown(found) if name in charts]
    return BarCharts([chart(i, name, *charts[name]) for i, name in enumerate(names)])


def _head_to_head(league: League, found: Ranking) -> Section:
    order = found._order()
    shown, met = order[:_MOST_CELLS], league.played > 0
    heat = (1 + league.margins / league.scale) / 2

    def cell(i: int, j: int) -> Cell:
        return Cell(_signed(league.margins[i, j], 2), heat[i, j]) if met[i, j] else Cell("", None)

    headings = [Heading([found.players[i]]) for i in shown]
    every = order[:: 1 + len(order) // 1000]
    # A picture has no hatching, so it keeps its faintest shades for the pairs that never met.
    shades = ((0.25 + 0.75 * heat) * met)[np.ix_(every, every)]
    picture = Picture(shades, "The whole table, best players first. A blank is no match.")
    table = HeatMap(
        title=["The row player's margin"],
        colour=colour(0),
        rows=Axis(["Player"], headings),
        columns=Axis(["Opponent"], headings),
        cells=[[cell(i, j) for j in shown] for i in shown],
        scale=(f"{-league.scale:.3g}", f"{league.scale:.3g}"),
        picture=picture if len(order) > len(shown) else None,
    )
    intro = "The share of matches won less the share lost. An empty cell is a pair that never met."
    return Section("Head to head", [HeatMaps([table])], [intro])
