"""A lottery over outcomes in words, tables and charts."""

from collections.abc import Iterator, Sequence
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
    Label,
    Section,
    Table,
    View,
    colour,
)
from regretless._io.display import amount, brief_percent, percent
from regretless._io.labels import counted
from regretless.games._correlated.model import CorrelatedEquilibrium
from regretless.games._strategic import StrategicGame
from regretless.games._views import (
    MOST_PLAYERS,
    greatest,
    mixes_section,
    payoff_section,
    size_of,
)

MEANING = "What each player could gain by not following the lottery, added up, in payoff units."

_MOST_BARS = 12
_MOST_SIDE = 7
_GOALS = {"welfare": "Welfare", "worst_off": "The worst-off payoff", "given": "The objective"}


def view(result: Result[CorrelatedEquilibrium]) -> View:
    """Show the outcomes, likeliest first, and what each player expects."""
    game, solution = result._problem, result.solution
    names, used = game._player_names, int(np.count_nonzero(solution.distribution))
    outcomes = ([*actions, percent(p)] for actions, p in solution._outcomes())
    payoffs = list(map(amount, solution.payoffs, (table.spread for table in game._tables)))
    expected = list(zip(names, payoffs, strict=True))
    headline = f"A {result.question.replace('_', ' ')} equilibrium over {counted(used, 'outcome')}"
    if solution.value is not None:
        headline += f": {_worth(game, solution).lower()}"
    if result.status != "solved":
        headline = "Not solved: this is only the best answer so far"

    def charts() -> Iterator[Section]:
        yield _lottery(game, solution)
        intro = "How often each player is told each action. The draws need not be independent."
        told = names, game._action_names, solution.marginals
        yield replace(mixes_section("Recommendations", intro, *told), place="half")
        if solution.costs:
            yield _costs(names, solution)
        yield payoff_section(game)

    return View(
        title=game.title.strip(),
        about=size_of(game),
        headline=headline,
        summary=[[Label(who), f" expects {got}."] for who, got in expected[:MOST_PLAYERS]],
        body=[
            Table([*names, "Probability"], outcomes, len(names), "Every outcome", total=used),
            Table(["Player", "Expected payoff"], expected, title="Expected payoffs"),
        ],
        promise=_guarantee(game, result),
        charts=charts,
    )


def gains_in_words(question: str, bound: float) -> str:
    """Put the bound into words."""
    how = "disobeying" if question == "correlated" else "ignoring the lottery"
    size = f"add up to at most {format_bound(bound)}" if bound else "are exactly 0"
    return f"the players' gains from {how} alone {size}"


def _worth(game: StrategicGame, solution: CorrelatedEquilibrium) -> str:
    value = solution.value or 0.0
    spread = 0.0 if solution.objective == "given" else max(t.spread for t in game._tables)
    return f"{_GOALS[solution.objective]} is {amount(value, spread or abs(value))}"


def _guarantee(game: StrategicGame, result: Result[CorrelatedEquilibrium]) -> str:
    solution = result.solution
    gains = gains_in_words(result.question, result.certificate.bound or 0.0)
    if solution.costs:
        gains = f"within their cost limits, {gains}"
    worth = "Nothing was maximised, so other equilibria may pay more."
    if solution.value is not None and solution.upper_bound is not None:
        gap = format_bound(max(solution.upper_bound - solution.value, 0.0))
        worth = f"{_worth(game, solution)}, and no such equilibrium beats that by more than {gap}."
    if result.status == "solved":
        return f"Guaranteed: {gains}. {worth}"
    if solution.costs:
        worth += f" A cost may be over its limit by {format_bound(solution.overspend)}."
    if result.method != "regret_matching" and not solution.costs:
        worth += " For any equilibrium of a large game, try --method regret_matching."
    stopped = why_stopped(result)
    return f"{stopped}, short of the tolerance: for this best answer so far, {gains}. {worth}"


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


def _costs(players: Sequence[str], solution: CorrelatedEquilibrium) -> Section:
    mixes = dict(zip(players, solution.marginals, strict=True))
    rows = [
        [one.player, f"{mixes[one.player] @ one.costs:.6g}", f"{one.limit:.6g}"]
        for one in solution.costs
    ]
    intro = ["Only deviations that also keep within these limits count."]
    return Section("Costs", [Table(["Player", "Expected cost", "Limit"], rows)], intro)
