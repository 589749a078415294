"""Equilibria as tables in the user's labels, and the sentence on what is guaranteed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless._cli.games.searching import why_stopped
from regretless._cli.terminal import SEE_ALL, say, show_table
from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._io.display import amount, percent
from regretless._io.labels import counted
from regretless._numerics.exact import short_fraction
from regretless.games import Equilibria, Equilibrium, PureEquilibria, StrategicGame

_MOST_ACTIONS = 25
_MOST_EQUILIBRIA = 100


def show_solution(game: StrategicGame, solution: object) -> None:
    """Print any answer about a strategic game."""
    if isinstance(solution, Equilibrium):
        _show_one(game, solution)
    elif isinstance(solution, Equilibria) and len(solution):
        _show_all(game, solution)
    elif isinstance(solution, PureEquilibria) and len(solution):
        _show_pure(game, solution)


def guarantee(result: Result[Any], stopped_by: str | None, wanted_exact: bool = False) -> str:
    """Say in one plain sentence what the certificate promises."""
    solution, solved = result.solution, result.status == "solved"
    stopped = why_stopped(stopped_by)
    if isinstance(solution, Equilibria | PureEquilibria):
        return _about_list(solution, stopped)
    bound = format_bound(result.certificate.bound or 0.0)
    promise = f"the players' gains from deviating alone add up to at most {bound}"
    if (soft := solution.regularized) is not None:
        promise = (
            f"total regret is at most {format_bound(soft.regret)} at temperature "
            f"{soft.temperature:g}; in the game itself, {promise}"
        )
    if not solved:
        goal = "an exact answer" if wanted_exact else "the tolerance"
        return f"{stopped}, short of {goal}: for this best answer so far, {promise}."
    if result.certificate.bound == 0 and soft is None:
        return "Guaranteed: no player can gain anything by deviating alone (checked exactly)."
    return f"Guaranteed: {promise}."


def _about_list(solution: Equilibria | PureEquilibria, stopped: str) -> str:
    kind = "extreme" if isinstance(solution, Equilibria) else "pure"
    found = counted(len(solution), f"{kind} equilibrium", f"{kind} equilibria")
    if not solution.complete:
        return f"{stopped}, so the list may be incomplete: {found} so far, each checked exactly."
    if not len(solution):
        return "This game has no pure equilibrium; without --concept pure you get a mixed one."
    if isinstance(solution, Equilibria):
        found += f" in {counted(len(solution.components), 'connected component')}"
    return f"The list is complete: {found}, checked exactly to leave no gain from deviating alone."


def _player_rows(
    game: StrategicGame, equilibrium: Equilibrium, player: int, unused: bool
) -> Iterator[list[str]]:
    """Yield a row per action, the first also holding the player's name and payoff."""
    mix, exact = equilibrium.strategies[player], equilibrium.exact
    shown = np.arange(mix.size) if unused else np.flatnonzero(mix)
    hidden = shown.size - _MOST_ACTIONS
    if hidden > 0:
        shown = np.argsort(-mix, kind="stable")[:_MOST_ACTIONS]
    name = game._player_names[player]
    payoff = amount(equilibrium.payoffs[player], game._tables[player].spread)
    if exact and exact.payoffs[player].denominator > 1:
        payoff = f"{short_fraction(exact.payoffs[player])} = {payoff}"
    for action in shown:
        fraction = [short_fraction(exact.strategies[player][action])] if exact else []
        yield [name, game._action_names[player][action], percent(mix[action]), *fraction, payoff]
        name = payoff = ""
    if hidden > 0:
        yield ["", f"({hidden:,} more)", percent(1 - mix[shown].sum())]


def _header(equilibrium: Equilibrium) -> list[str]:
    exact = ["Exactly"] if equilibrium.exact else []
    return ["Player", "Action", "Probability", *exact, "Expected payoff"]


def _show_one(game: StrategicGame, equilibrium: Equilibrium) -> None:
    small = max(game.shape) <= 12
    players = range(len(game.shape))
    rows = [row for player in players for row in _player_rows(game, equilibrium, player, small)]
    show_table(_header(equilibrium), rows, labels=2)
    say()
    if not small:
        say(f"Unused actions are left out. {SEE_ALL}")


def _show_all(game: StrategicGame, solution: Equilibria) -> None:
    rows = []
    order = [(i, c) for c, members in enumerate(solution.components, start=1) for i in members]
    for index, component in order[:_MOST_EQUILIBRIA]:
        lead = [str(index + 1), str(component)]
        for player in (0, 1):
            for row in _player_rows(game, solution[index], player, unused=False):
                rows.append(lead + row)
                lead = ["", ""]
    show_table(["No.", "Component", *_header(solution[0])], rows, labels=4)
    _close_list(len(solution))


def _show_pure(game: StrategicGame, solution: PureEquilibria) -> None:
    spreads = [table.spread for table in game._tables]
    rows = (
        [*map(tuple.__getitem__, game._action_names, profile), *map(amount, payoffs, spreads)]
        for profile, payoffs in zip(
            solution.profiles[:_MOST_EQUILIBRIA], solution.payoffs, strict=False
        )
    )
    names = game._player_names
    show_table([*names, *(f"{name} gets" for name in names)], rows, labels=len(names))
    _close_list(len(solution))


def _close_list(count: int) -> None:
    say()
    if count > _MOST_EQUILIBRIA:
        say(f"Only the first {_MOST_EQUILIBRIA} are shown. {SEE_ALL}")
