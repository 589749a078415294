"""The report on a correlated or coarse correlated equilibrium."""

import numpy as np

from regretless._core.result import Result
from regretless._io.display import amount, brief_percent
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
from regretless._report.sections import certificate_section, convergence_section, reading_section
from regretless._report.text import Label
from regretless.games._correlated_equilibrium import CorrelatedEquilibrium
from regretless.games._strategic import StrategicGame
from regretless.games._views import (
    MOST_PLAYERS,
    greatest,
    mix_bars,
    payoff_section,
    players_left_out,
)

_MOST_BARS = 12
_MOST_SIDE = 7
_MOST_LIMITS = 50
_GOALS = {
    "welfare": "with the most welfare",
    "worst_off": "that does best for the worst-off player",
    "given": "that does best by the given objective",
    "any": "chosen with no objective",
}


def lottery_page(
    game: StrategicGame,
    result: Result[CorrelatedEquilibrium],
    *,
    source: str,
    guarantee: str,
    meaning: str,
) -> str:
    """Return the report on a result. `meaning` explains the certificate's measure."""
    solution = result.solution
    headline = f"A {result.question.replace('_', ' ')} equilibrium {_GOALS[solution.objective]}"
    if result.status != "solved":
        headline = "Not solved: this is only the best answer so far"
    players = zip(game._player_names[:MOST_PLAYERS], solution.payoffs, game._tables, strict=False)
    return Page(
        title=game.title.strip() or source,
        about=about_game(game, source),
        badge=Badge.of_status(result.status),
        headline=headline,
        answer=[[Label(who), f" expects {amount(got, own.spread)}."] for who, got, own in players],
        promise=guarantee,
        sections=[
            _lottery(game, solution),
            _marginals(game, solution),
            *_costs(game, solution),
            payoff_section(game),
            certificate_section(result, meaning),
            convergence_section(result),
            *reading_section(game._notes),
        ],
    ).html()


def _lottery(game: StrategicGame, solution: CorrelatedEquilibrium) -> Section:
    intro = ["A trusted device draws one outcome, and tells each player only their own action."]
    lottery, names = solution.distribution, game._player_names
    if len(game.shape) == 2 and max(map(np.count_nonzero, solution.marginals)) <= _MOST_SIDE:
        rows, columns = (greatest(mix, _MOST_SIDE).tolist() for mix in solution.marginals)
        down, across = (
            Axis([names[i]], [Heading([game._action_names[i][a]]) for a in shown])
            for i, shown in enumerate((rows, columns))
        )
        top, shown = float(lottery.max()), lottery[np.ix_(rows, columns)].tolist()
        heat = HeatMap(
            title=["Probability of each outcome"],
            colour=colour(2),
            rows=down,
            columns=across,
            cells=[[Cell(brief_percent(p), p / top) for p in row] for row in shown],
            scale=("0%", brief_percent(top)),
        )
        cut = "actions that are never recommended." if max(game.shape) > _MOST_SIDE else ""
        return Section("Lottery", [HeatMaps([heat])], intro, cut, place="half")
    likeliest = list(solution._outcomes(_MOST_BARS))
    bars = [Bar(", ".join(cell), p / likeliest[0][1], brief_percent(p)) for cell, p in likeliest]
    hidden = int(np.count_nonzero(lottery)) - len(bars)
    cut = f"{counted(hidden, 'less likely outcome')}." if hidden else ""
    chart = Bars("Likeliest outcomes", ", ".join(names), colour(2), bars)
    return Section("Lottery", [BarCharts([chart])], intro, cut, place="half")


def _marginals(game: StrategicGame, solution: CorrelatedEquilibrium) -> Section:
    charts = []
    for player, mix in enumerate(solution.marginals[:MOST_PLAYERS]):
        bars, rest = mix_bars(game._action_names[player], mix, None, most=_MOST_BARS)
        charts.append(Bars(game._player_names[player], "", colour(player), bars, rest))
    intro = ["How often each player is told each action. The draws need not be independent."]
    left_out = players_left_out(len(game.shape))
    return Section("Recommendations", [BarCharts(charts)], intro, left_out, place="half")


def _costs(game: StrategicGame, solution: CorrelatedEquilibrium) -> list[Section]:
    mixes = dict(zip(game._player_names, solution.marginals, strict=True))
    rows = [
        [one.player, f"{mixes[one.player] @ one.costs:.6g}", f"{one.limit:.6g}"]
        for one in solution.costs[:_MOST_LIMITS]
    ]
    hidden = len(solution.costs) - len(rows)
    table = Table([["Player"], ["Expected cost"], ["Limit"]], rows, labels=1)
    intro = ["Only deviations that also keep within these limits count."]
    cut = f"{counted(hidden, 'more limit')}." if hidden else ""
    return [Section("Costs", [table], intro, cut)] if rows else []
