"""Answers about a table: one equilibrium, all extreme ones, or all pure ones."""

from dataclasses import replace

from regretless._report.figures import BarCharts, Bars, Table
from regretless._report.games.answer import (
    MOST_PLAYERS,
    Answer,
    mix_bars,
    mix_in_words,
    payoff_text,
    players_left_out,
)
from regretless._report.games.payoffs import payoff_section
from regretless._report.page import Section, colour
from regretless._report.text import Label, Sentence
from regretless._io.display import amount
from regretless._io.labels import counted
from regretless.games import Equilibria, Equilibrium, PureEquilibria, StrategicGame

_MOST_BARS = 12
_MOST_COLUMNS_IN_A_HALF = 4
_MOST_BARS_IN_A_LIST = 6
_MOST_EQUILIBRIA = 30
_MOST_CORNERS = 8
_MOST_PURE = 50
_MAY_BE_MORE = "The search did not finish, so there may be others."


def one_equilibrium(game: StrategicGame, solution: Equilibrium, headline: str) -> Answer:
    """Describe one mixed strategy per player."""
    players = range(min(len(game.shape), MOST_PLAYERS))
    charts = [_chart(game, solution, player, listed=False) for player in players]
    intro = "How often each player should pick each action, at random and unseen by the others."
    payoffs = payoff_section(game, [solution], odds=True)
    left_out = players_left_out(len(game.shape))
    strategies = Section("Strategies", [BarCharts(charts)], [intro], left_out)
    if game._is_zero_sum and game.shape[1] <= _MOST_COLUMNS_IN_A_HALF:
        strategies, payoffs = replace(strategies, place="half"), replace(payoffs, place="half")
    sentences = [_in_words(game, solution, player) for player in players]
    return Answer(headline, sentences, [strategies, payoffs])


def all_equilibria(game: StrategicGame, solution: Equilibria) -> Answer:
    """Describe the extreme equilibria, component by component."""
    order = [
        (index, number, len(component))
        for number, component in enumerate(solution.components, start=1)
        for index in (component if len(solution) <= _MOST_EQUILIBRIA else component[:_MOST_CORNERS])
    ][:_MOST_EQUILIBRIA]
    figures = [
        BarCharts(
            [_chart(game, solution[index], player, listed=True) for player in (0, 1)],
            [Label(f"Equilibrium {index + 1}"), _place(number, corners, solution.complete)],
        )
        for index, number, corners in order
    ]
    intro = "Each equilibrium gives a strategy to both players. Unused actions are not listed."
    listing = Section("Equilibria", figures, [intro], _unlisted(len(solution), len(order)))
    payoffs = payoff_section(game, [solution[index] for index, *_ in order])
    return Answer(
        _count(len(solution), "extreme", solution.complete),
        [[_components_in_words(solution) if solution.complete else _MAY_BE_MORE]],
        [listing, payoffs] if order else [payoffs],
    )


def pure_equilibria(game: StrategicGame, solution: PureEquilibria) -> Answer:
    """Describe the equilibria in which nobody mixes."""
    shown = [solution[index] for index in range(min(len(solution), _MOST_PURE))]
    names = [Label(name) for name in game._player_names[:MOST_PLAYERS]]
    rows = [
        [
            *(game._action_names[i][action] for i, action in enumerate(profile[:MOST_PLAYERS])),
            *(amount(one.payoffs[i], game._tables[i].spread) for i in range(len(names))),
        ]
        for profile, one in zip(solution.profiles, shown, strict=False)
    ]
    header = [[name, verb] for verb in (" plays", " gets") for name in names]
    left_out = f"{_unlisted(len(solution), len(shown))} {players_left_out(len(game.shape))}".strip()
    listing = Section("Equilibria", [Table(header, rows, len(names))], left_out=left_out)
    words = (
        "In a pure equilibrium each player picks one action, and nobody gains by switching alone."
        if shown
        else "Whichever actions are picked, some player gains by switching."
    )
    payoffs = payoff_section(game, shown)
    return Answer(
        _count(len(solution), "pure", solution.complete),
        [[words if solution.complete else _MAY_BE_MORE]],
        [listing, payoffs] if shown else [payoffs],
    )


def _payoff(game: StrategicGame, solution: Equilibrium, player: int) -> str:
    exact = solution.exact.payoffs[player] if solution.exact else None
    return payoff_text(solution.payoffs[player], game._tables[player].spread, exact)


def _chart(game: StrategicGame, solution: Equilibrium, player: int, listed: bool) -> Bars:
    bars, rest = mix_bars(
        game._action_names[player],
        solution.strategies[player],
        solution.exact.strategies[player] if solution.exact else None,
        most=_MOST_BARS_IN_A_LIST if listed else _MOST_BARS,
        unused=not listed,
    )
    aside = f"expects {_payoff(game, solution, player)}"
    return Bars(game._player_names[player], aside, colour(player), bars, rest)


def _in_words(game: StrategicGame, solution: Equilibrium, player: int) -> Sentence:
    play = mix_in_words(game._action_names[player], solution.strategies[player])
    name = Label(game._player_names[player])
    return [name, " ", *play, f", and expects a payoff of {_payoff(game, solution, player)}."]


def _count(count: int, kind: str, complete: bool) -> str:
    found = counted(count, f"{kind} equilibrium", f"{kind} equilibria")
    if not complete:
        return f"An unfinished list: {found} so far"
    return f"The game has {found if count else f'no {kind} equilibrium'}"


def _components_in_words(solution: Equilibria) -> str:
    continua = sum(len(component) > 1 for component in solution.components)
    if not continua:
        return "It has no other equilibrium, pure or mixed."
    return (
        f"They form {counted(len(solution.components), 'connected component')}, {continua:,} of "
        "them with infinitely many equilibria. The extreme ones are the corners of those sets; "
        "every other equilibrium lies between corners."
    )


def _place(component: int, corners: int, complete: bool) -> str:
    if corners > 1:
        return f", one of {corners:,} corners of component {component}"
    return f", alone in component {component}{'' if complete else ' so far'}"


def _unlisted(count: int, shown: int) -> str:
    return f"{count - shown:,} of the {count:,} equilibria." if count > shown else ""
