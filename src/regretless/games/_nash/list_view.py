"""Lists of equilibria in words, tables and charts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.labels import distinct
from regretless._core.result import Result, why_stopped
from regretless._core.view import (
    BarCharts,
    Label,
    Section,
    Table,
    View,
)
from regretless._io.display import amount, brief_percent
from regretless._io.labels import counted
from regretless._numerics.exact import short_fraction
from regretless.games import _views as views
from regretless.games._equilibria import Equilibria, PureEquilibria, Support
from regretless.games._equilibrium import Equilibrium
from regretless.games._strategic import StrategicGame
from regretless.games._trees.drawing import tree_section
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame

_BRIEF_EQUILIBRIA, _CHARTED_EQUILIBRIA, _CHARTED_CORNERS, _OUTLINED_PURE = 100, 30, 8, 50
_BRIEF_SUPPORTS, _DRAWN_TREES = 20, 4
_SUPPORTS = "A support is the set of actions that each player uses. A table names those left open."
_MAY_BE_MORE = "The search did not finish, so there may be others."


def list_view(result: Result[Any]) -> View:
    """Show an answer to `all_nash` or `pure_nash`."""
    game, solution = result._problem, result.solution
    if isinstance(solution, PureEquilibria):
        return replace(_pure(game, solution), promise=_about_list(result))
    own = _extreme(game, solution) if isinstance(game, StrategicGame) else _tree(game, solution)
    words = _SUPPORTS if left_open(solution) else _MAY_BE_MORE
    return replace(
        own,
        headline=_count(solution),
        summary=[[_components_in_words(solution) if solution.complete else words]],
        body=[*(own.body if solution else []), *_open_supports(solution)],
        promise=_about_list(result),
    )


def left_open(solution: Equilibria[Any]) -> str:
    """Say what keeps a list from being complete, if some supports do."""
    parts = []
    if solution.continua:
        where = counted(len(solution.continua), "support")
        parts.append(f"There are infinitely many mixed equilibria, on {where}.")
    if solution.unresolved:
        parts.append(f"{counted(len(solution.unresolved), 'support')} could not be settled.")
    if parts:
        rest = "No equilibrium on any other support was missed."
        parts.append(rest if solution.examined_all else "Larger supports were not all examined.")
    return " ".join(parts)


def _open_supports(solution: Equilibria[Any]) -> Iterator[Table]:
    kinds = {"infinitely many": solution.continua, "not settled": solution.unresolved}
    if not (total := sum(map(len, kinds.values()))):
        return
    names = list(map(distinct, solution.actions))

    def cells(support: Support) -> Iterator[str]:
        for own, used in zip(names, support, strict=True):
            yield " | ".join(own[action] for action in used)

    rows = ([*cells(support), kind] for kind, own in kinds.items() for support in own)
    header = [*distinct(solution.players, "Player "), "Equilibria"]
    intro = "On these supports, or sets of actions in use, the list may lack equilibria:"
    yield Table(
        header, rows, len(header), "Supports left open", _BRIEF_SUPPORTS, total, intro=intro
    )


def _numbered(solution: Equilibria[Any]) -> tuple[list[str], list[list[str]]]:
    """Return the titles and cells that lead each equilibrium. Components need two players."""
    width = 1 if len(solution.players) > 2 else 2
    numbers = {i: number for number, own in enumerate(solution.components, start=1) for i in own}
    leads = [[str(i + 1), str(numbers[i])][:width] for i in range(len(solution))]
    return ["No.", "Component"][:width], leads


def _tree(game: ExtensiveGame, solution: Equilibria[ExtensiveEquilibrium]) -> View:
    decisions, (titles, leads) = game._tree.decisions, _numbered(solution)
    names, spreads = decisions.player_names, [table.spread for table in game._tree.payoffs]

    shown = all(one._shown for one in solution)
    marks = ["Subgame perfect", *["Sequential"] * shown]

    def play(one: ExtensiveEquilibrium, player: int, at: int) -> str:
        mix, actions = one.strategies[player][at], one.actions[player][at]
        exact = one.exact and one.exact.strategies[player][at]
        shares = map(short_fraction, exact) if exact else map(brief_percent, mix)
        used = [pair for pair, p in zip(zip(actions, shares, strict=True), mix, strict=True) if p]
        return ", ".join(map(" ".join, used)) if len(used) > 1 else used[0][0]

    def rows() -> Iterator[list[str]]:
        for lead, one in zip(leads, solution, strict=True):
            first = [*lead, "yes" if one.subgame_perfect else "no"]
            first += ["yes" if one.sequential else "-"] if shown else []
            for player, infosets in enumerate(one.infosets):
                exact = one.exact.payoffs[player] if one.exact else None
                name, gets = (
                    names[player],
                    views.payoff_cell(one.payoffs[player], spreads[player], exact),
                )
                for at, infoset in enumerate(infosets or [""]):
                    yield [*first, name, infoset, play(one, player, at) if infosets else "", gets]
                    first, name, gets = [""] * len(first), "", ""

    def charts() -> Iterator[Section]:
        order = sorted(range(len(solution)), key=lambda i: not solution[i].subgame_perfect)
        for index in sorted(order[:_DRAWN_TREES]):
            mark = ", subgame perfect" * solution[index].subgame_perfect
            section = tree_section(game._tree, solution[index])
            intro = section.intro if index == min(order[:_DRAWN_TREES]) else []
            yield replace(section, title=f"Equilibrium {index + 1}{mark}", intro=intro)

    each = sum(max(len(own), 1) for own in game.infosets)
    header = [*titles, *marks, "Player", "Information set", "Play", "Expected payoff"]
    brief, total = each * min(len(solution), _BRIEF_EQUILIBRIA), each * len(solution)
    perfect = sum(one.subgame_perfect for one in solution)
    words = f"{perfect:,} of those listed {'is' if perfect == 1 else 'are'} subgame perfect."
    if not perfect:
        words = "None of those listed is subgame perfect. Without --all you get one that is."
    if game._tree.subgames <= 1:
        words = "The game has no subgame but itself, so every equilibrium is subgame perfect."
    table = Table(header, rows(), len(header) - 1, "Every equilibrium", brief, total)
    return View(body=[words, table], charts=charts)


def _extreme(game: StrategicGame, solution: Equilibria[Equilibrium]) -> View:
    titles, leads = _numbered(solution)

    def rows() -> Iterator[list[str]]:
        for lead, one in zip(leads, solution, strict=True):
            first = lead
            for player, mix in enumerate(one.strategies):
                for row in views.strategy_rows(game, one, player, np.flatnonzero(mix)):
                    yield [*first, *row[:-1], *[""] * (exact and not one.exact), row[-1]]
                    first = [""] * len(lead)

    exact = any(one.exact for one in solution)
    sizes = [int(sum(map(np.count_nonzero, one.strategies))) for one in solution]
    header, brief = [*titles, *views.strategy_header(exact)], sum(sizes[:_BRIEF_EQUILIBRIA])
    table = Table(header, rows(), len(titles) + 2, "Every equilibrium", brief, sum(sizes))
    return View(body=[table], charts=lambda: _extreme_charts(game, solution))


def _extreme_charts(game: StrategicGame, solution: Equilibria[Equilibrium]) -> Iterator[Section]:
    most = None if len(solution) <= _CHARTED_EQUILIBRIA else _CHARTED_CORNERS
    order = [
        (index, number, len(component))
        for number, component in enumerate(solution.components, start=1)
        for index in component[:most]
    ][:_CHARTED_EQUILIBRIA]
    figures = []
    for index, number, corners in order:
        place = f", alone in component {number}{'' if solution.complete else ' so far'}"
        if corners > 1:
            place = f", one of {corners:,} corners of component {number}"
        place *= len(game.shape) <= 2
        players = range(min(len(game.shape), views.MOST_PLAYERS))
        bars = [views.strategy_bars(game, solution[index], at, listed=True) for at in players]
        figures.append(BarCharts(bars, [Label(f"Equilibrium {index + 1}"), place]))
    intro = "Each equilibrium gives a strategy to every player. Unused actions are not listed."
    if order:
        yield Section(
            "Equilibria", figures, [intro], views.uncharted(len(order), len(solution), "equilibria")
        )
    yield views.payoff_section(game, [solution[index] for index, *_ in order])


def _pure(game: StrategicGame, solution: PureEquilibria) -> View:
    names, spreads = game._player_names, [table.spread for table in game._tables]
    rows = (
        [*map(tuple.__getitem__, game._action_names, profile), *map(amount, payoffs, spreads)]
        for profile, payoffs in zip(solution.profiles, solution.payoffs, strict=True)
    )
    header = [*names, *(f"{name} gets" for name in names)]
    table = Table(header, rows, len(names), "Every equilibrium", _BRIEF_EQUILIBRIA, len(solution))
    words = (
        "In a pure equilibrium each player picks one action, and nobody gains by switching alone."
        if solution
        else "Whichever actions are picked, some player gains by switching."
    )
    return View(
        headline=_count(solution),
        summary=[[words if solution.complete else _MAY_BE_MORE]],
        body=[table] if solution else [],
        charts=lambda: [views.payoff_section(game, solution[:_OUTLINED_PURE])],
    )


def _found(solution: Equilibria[Any] | PureEquilibria) -> str:
    kind = (
        "pure "
        if isinstance(solution, PureEquilibria)
        else "extreme " * (len(solution.players) < 3)
    )
    return counted(len(solution), f"{kind}equilibrium", f"{kind}equilibria")


def _count(solution: Equilibria[Any] | PureEquilibria) -> str:
    if isinstance(solution, Equilibria) and solution.continua:
        return f"The game has infinitely many mixed equilibria; the list has {len(solution):,}"
    if not solution.complete:
        return f"An unfinished list: {_found(solution)} so far"
    return f"The game has {_found(solution) if solution else 'no pure equilibrium'}"


def _about_list(result: Result[Any]) -> str:
    solution, found = result.solution, _found(result.solution)
    checked = "checked exactly to leave no gain from deviating alone"
    if bound := result.certificate.bound:
        checked = f"each with a total regret of at most {format_bound(bound)}"
    if isinstance(solution, Equilibria) and (words := left_open(solution)):
        stopped = f"{why_stopped(result)}. " * bool(result._stopped_by)
        return f"{stopped}{words} The list is incomplete: {found}, {checked}."
    if not solution.complete:
        stopped, checked = why_stopped(result), checked if bound else "each checked exactly"
        return f"{stopped}, so the list may be incomplete: {found} so far, {checked}."
    if not solution:
        return "This game has no pure equilibrium; without --concept pure you get a mixed one."
    if isinstance(solution, Equilibria) and len(solution.players) < 3:
        found += f" in {counted(len(solution.components), 'connected component')}"
    return f"The list is complete: {found}, {checked}."


def _components_in_words(solution: Equilibria[Any]) -> str:
    continua = sum(len(component) > 1 for component in solution.components)
    if not continua:
        return "It has no other equilibrium, pure or mixed."
    return (
        f"They form {counted(len(solution.components), 'connected component')}, {continua:,} of "
        "them with infinitely many equilibria. The extreme ones are the corners of those sets; "
        "every other equilibrium lies between corners."
    )
