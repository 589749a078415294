"""Stationary strategies and their values, state by state."""

from collections.abc import Iterator

import numpy as np

from regretless._core.certificate import Certificate, format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import (
    Bar,
    BarCharts,
    Bars,
    Fact,
    Label,
    Lines,
    Section,
    Series,
    Table,
    View,
    colour,
)
from regretless._io.display import amount, percent
from regretless._io.labels import counted
from regretless.games._stochastic.model import StationaryEquilibrium
from regretless.games._views import MOST_PLAYERS, greatest, mix_bars, players_left_out

MEANING = (
    "The most discounted payoff that one player could add by playing in any other way, from any "
    "starting state, while the others keep to their strategies."
)

_MOST_STATES = 6
_MOST_BARS = 12
_MOST_IN_A_CELL = 5
_MOST_POINTS = 1000


def view(result: Result[StationaryEquilibrium]) -> View:
    """Show each player's mix and value in each state."""
    solution, game = result.solution, result.solution._game
    playing = np.flatnonzero(~game._terminal).tolist()
    headline = f"A stationary equilibrium at discount {solution.discount:.15g}"
    error = format_bound(solution.value_error)
    promise = f"{no_gain(result.certificate)}, and every value is right to within {error}."
    lead = "Guaranteed: "
    if result.status == "limit":
        headline = "Not solved: this is only the best answer so far"
        lead = f"{why_stopped(result)}: in this best answer so far, "
    header, total = ["State", "Player", "Plays", "Value"], len(playing) * len(game.players)
    return View(
        about=f"Stochastic game, {game._about()}",
        headline=headline,
        body=[Table(header, _rows(solution, playing), 3, "Strategies and values", 24, total)],
        promise=lead + promise,
        facts=[Fact("Error of the values", f"at most {error}")],
        charts=lambda: [_values(solution, playing), _strategies(solution, playing)],
    )


def no_gain(certificate: Certificate) -> str:
    """Put the bound into words."""
    bound = format_bound(certificate.bound or 0.0)
    return f"from no state can a player gain more than {bound} by deviating"


def _rows(solution: StationaryEquilibrium, states: list[int]) -> Iterator[list[str]]:
    game = solution._game
    for state in states:
        for player, part in enumerate(game._parts(state)):
            mix, names = solution._profile[part], game._labels[part]
            used = np.count_nonzero(mix)
            shown = greatest(mix, min(int(used), _MOST_IN_A_CELL))
            plays = [names[a] + f" {percent(mix[a])}" * bool(used > 1) for a in shown]
            plays += [f"and {used - len(shown):,} more"] * bool(used > len(shown))
            value = amount(solution._values[player, state], game._units[player])
            yield [game.states[state], game.players[player], ", ".join(plays), value]


def _values(solution: StationaryEquilibrium, states: list[int]) -> Section:
    """Draw a bar for each of a few states, and for many the spread of their values."""
    game, values = solution._game, solution._values[:MOST_PLAYERS, states]
    intro, cut = "What play is worth from each state", players_left_out(len(game.players))
    if len(states) > _MOST_BARS:
        shares = np.linspace(0, 1, min(len(states), _MOST_POINTS))
        own = zip(game.players, np.quantile(values, shares, axis=1).T, strict=False)
        lines = Lines([Series(who, 100 * shares, row) for who, row in own], "% of states", "Value")
        return Section("Values", [lines], [f"{intro}, from each player's worst to best."], cut)
    charts = []
    for player, row in enumerate(values):
        low, high = row.min(initial=0), row.max(initial=0)
        bars = [
            Bar(game.states[state], v / (max(high, -low) or 1), amount(v, game._units[player]))
            for state, v in zip(states, row, strict=True)
        ]
        charts.append(Bars(game.players[player], "", colour(player), bars))
    return Section("Values", [BarCharts(charts)], [f"{intro}."], cut)


def _strategies(solution: StationaryEquilibrium, states: list[int]) -> Section:
    game, figures = solution._game, []
    for state in states[:_MOST_STATES]:
        charts = []
        for player, part in enumerate(game._parts(state)[:MOST_PLAYERS]):
            bars = mix_bars(game._labels[part], solution._profile[part], None, most=_MOST_BARS)
            charts.append(Bars(game.players[player], "", colour(player), *bars))
        figures.append(BarCharts(charts, ["In ", Label(game.states[state])]))
    more = len(states) - _MOST_STATES
    cut = f"{counted(more, 'more state')}." if more > 0 else ""
    return Section("Strategies", figures, ["How often each player picks each action."], cut)
