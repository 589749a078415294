"""The sinks in words, likeliest first, and where they lie in the table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import (
    Axis,
    Bar,
    BarCharts,
    Bars,
    Cell,
    Heading,
    HeatMap,
    HeatMaps,
    Section,
    Table,
    View,
    colour,
    table_of,
)
from regretless._io.display import brief_percent
from regretless._io.labels import counted
from regretless.games._sinks.model import SinkEquilibria
from regretless.games._strategic import StrategicGame
from regretless.games._views import (
    payoff_section,
    size_of,
)

MEANING = "How far each sink's probability is from the true one, added up over the sinks."

_MOST_SINKS = 20
_MOST_PROFILES = 4
_MOST_MAPPED_ACTIONS = 12


def view(result: Result[SinkEquilibria]) -> View:
    """Show each sink's chance and long-run payoffs. The sinks keep their numbers."""
    game, found = result._problem, result.solution
    order = np.argsort(-found.probabilities.round(12), kind="stable").tolist()
    header = ["Sink", "Probability", "Kind", f"Profiles ({', '.join(game._player_names)})"]
    if found.sink_payoffs is not None:
        header += [f"{player} gets" for player in game._player_names]
    rows = (_row(found, sink) for sink in order)
    start = "a uniformly random start" if found.prior is None else "the given start"
    count, errors = counted(len(order), "sink"), errors_in_words(result.certificate.bound or 0.0)
    headline = f"Play ends in {'one of ' * (len(order) > 1)}{count}"
    promise = f"The game has exactly {count}, and {errors}."
    if result.status != "solved":
        headline += "; the chances are rough"
        promise = f"{why_stopped(result)}, short of the tolerance. {promise}"

    def charts() -> Iterator[Section]:
        bars = [
            Bar(f"{sink + 1}: {_profiles(found, sink)}", chance, brief_percent(chance))
            for sink, chance in zip(order[:_MOST_SINKS], found.probabilities[order], strict=False)
        ]
        rest = f"and {counted(len(order) - len(bars), 'more sink')}" * (len(order) > len(bars))
        chart = BarCharts([Bars("Chance of ending in each sink", "", colour(0), bars, rest)])
        intro = "Once in a sink, play never leaves it. Payoffs are long-run averages per step."
        yield Section("Where play ends", [chart], [intro])
        if len(game.shape) == 2 and max(game.shape) <= _MOST_MAPPED_ACTIONS:
            yield _map(game, found)
        yield payoff_section(game)
        if max(sizes := list(map(len, found.sinks))) > _MOST_PROFILES:
            every = replace(table_of(found._rows()), brief=0, total=sum(sizes))
            yield Section("Every profile in a sink", [every])

    return View(
        title=game.title.strip(),
        about=size_of(game),
        headline=headline,
        body=[
            f"From {start}, players who keep switching to something better end up in these sinks.",
            Table(header, rows, 4, "Sinks", _MOST_SINKS, len(order)),
        ],
        promise=promise,
        charts=charts,
    )


def errors_in_words(bound: float) -> str:
    """Put the bound into words."""
    if not bound:
        return "the probability is exact"
    return f"the errors in the probabilities add up to at most {format_bound(bound)}"


def _profiles(found: SinkEquilibria, sink: int) -> str:
    own = found.sinks[sink]
    first = " ".join(f"({', '.join(names)})" for names in found._named(own[:_MOST_PROFILES]))
    return first + f" and {len(own) - _MOST_PROFILES:,} more" * (len(own) > _MOST_PROFILES)


def _row(found: SinkEquilibria, sink: int) -> list[str]:
    earned = [] if found.sink_payoffs is None else found.sink_payoffs[sink].tolist()
    kind = "strict equilibrium" if len(found.sinks[sink]) == 1 else "keeps moving"
    words = [str(sink + 1), f"{found.probabilities[sink]:.6g}", kind, _profiles(found, sink)]
    return [*words, *(f"{value:z.6g}" for value in earned)]


def _map(game: StrategicGame, found: SinkEquilibria) -> Section:
    cells = [[Cell("", None)] * game.shape[1] for _ in range(game.shape[0])]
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
    return Section("The sinks in the table", [HeatMaps([heat])], [intro])
