"""The report on sink equilibria."""

import numpy as np

from regretless._core.result import Result
from regretless._io.labels import counted
from regretless._report.figures import (
    Axis,
    Bar,
    BarCharts,
    Bars,
    Cell,
    Heading,
    HeatMap,
    HeatMaps,
    Table,
)
from regretless._report.games import about_game
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.sections import certificate_section, reading_section
from regretless.games import StrategicGame
from regretless.games._sinks import SinkEquilibria
from regretless.games._sinks.summary import MEANING, Summary
from regretless.games._views import payoff_section

_MOST_MAPPED_ACTIONS = 12


def sink_page(
    game: StrategicGame, result: Result[SinkEquilibria], *, source: str, guarantee: str
) -> str:
    """Return the report. `source` names the file; `guarantee` closes the answer."""
    found = result.solution
    summary = Summary.of(found)
    bars = [
        Bar(f"{row[0]}: {row[2]}", chance, f"{chance:.1%}")
        for row, chance in zip(summary.rows, found.probabilities[summary.shown], strict=True)
    ]
    chart = BarCharts([Bars("Chance of ending in each sink", "", colour(0), bars)])
    table = Table([[title] for title in summary.header], summary.rows, labels=3)
    intro = "Once in a sink, play never leaves it. Payoffs are averages per step in the long run."
    headline = f"Play ends in {'one of ' * (len(found.sinks) > 1)}"
    headline += counted(len(found.sinks), "sink")
    return Page(
        title=game.title.strip() or source,
        about=about_game(game, source),
        badge=Badge.of_status(result.status),
        headline=headline if result.status == "solved" else f"{headline}; the chances are rough",
        answer=[[summary.lead]],
        promise=guarantee,
        sections=[
            Section("Where play ends", [chart, table], [intro], summary.left_out),
            *_map(game, found),
            payoff_section(game),
            certificate_section(result, MEANING),
            *reading_section(game._notes),
        ],
    ).html()


def _map(game: StrategicGame, found: SinkEquilibria) -> list[Section]:
    if len(game.shape) != 2 or max(game.shape) > _MOST_MAPPED_ACTIONS:
        return []
    cells = [[Cell("", 0.0)] * game.shape[1] for _ in range(game.shape[0])]
    top = float(np.max(found.probabilities))
    for sink, profiles in enumerate(found.sinks):
        for row, column in profiles.tolist():
            cells[row][column] = Cell(f"sink {sink + 1}", found.probabilities[sink] / top)
    rows, columns = (
        Axis([player], [Heading([action]) for action in actions])
        for player, actions in zip(game._player_names, game._action_names, strict=True)
    )
    heat = HeatMap(
        title=["Chance of the sink"],
        colour=colour(0),
        rows=rows,
        columns=columns,
        cells=cells,
        scale=("0%", f"{top:.0%}"),
    )
    intro = "Play passes through the empty cells and, in the end, does not return."
    return [Section("The sinks in the table", [HeatMaps([heat])], [intro])]
