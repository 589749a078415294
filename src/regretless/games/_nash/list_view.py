"""Lists of equilibria in words, tables and charts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.result import Result, why_stopped
from regretless._core.view import (
    BarCharts,
    Label,
    Section,
    Table,
    View,
)
from regretless._io.display import amount
from regretless._io.labels import counted
from regretless.games import _views as views
from regretless.games._equilibria import Equilibria, PureEquilibria
from regretless.games._strategic import StrategicGame

_BRIEF_EQUILIBRIA, _CHARTED_EQUILIBRIA, _CHARTED_CORNERS, _OUTLINED_PURE = 100, 30, 8, 50
_MAY_BE_MORE = "The search did not finish, so there may be others."


def list_view(result: Result[Any]) -> View:
    """Show an answer to `all_nash` or `pure_nash`."""
    game, solution = result._problem, result.solution
    own = _extreme(game, solution) if isinstance(solution, Equilibria) else _pure(game, solution)
    return replace(own, promise=_about_list(result))


def _extreme(game: StrategicGame, solution: Equilibria) -> View:
    order = [(i, number) for number, own in enumerate(solution.components, start=1) for i in own]

    def rows() -> Iterator[list[str]]:
        for index, component in order:
            lead, one = [str(index + 1), str(component)], solution[index]
            for player, mix in enumerate(one.strategies):
                for row in views.strategy_rows(game, one, player, np.flatnonzero(mix)):
                    yield lead + row
                    lead = ["", ""]

    sizes = [int(sum(map(np.count_nonzero, solution[index].strategies))) for index, _ in order]
    header = ["No.", "Component", *views.strategy_header(exact=True)]
    table = Table(
        header, rows(), 4, "Every equilibrium", sum(sizes[:_BRIEF_EQUILIBRIA]), sum(sizes)
    )
    return View(
        headline=_count(solution),
        summary=[[_components_in_words(solution) if solution.complete else _MAY_BE_MORE]],
        body=[table] if order else [],
        charts=lambda: _extreme_charts(game, solution),
    )


def _extreme_charts(game: StrategicGame, solution: Equilibria) -> Iterator[Section]:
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
        bars = [
            views.strategy_bars(game, solution[index], player, listed=True) for player in (0, 1)
        ]
        figures.append(BarCharts(bars, [Label(f"Equilibrium {index + 1}"), place]))
    intro = "Each equilibrium gives a strategy to both players. Unused actions are not listed."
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


def _found(solution: Equilibria | PureEquilibria) -> str:
    kind = "extreme" if isinstance(solution, Equilibria) else "pure"
    return counted(len(solution), f"{kind} equilibrium", f"{kind} equilibria")


def _count(solution: Equilibria | PureEquilibria) -> str:
    if not solution.complete:
        return f"An unfinished list: {_found(solution)} so far"
    return f"The game has {_found(solution) if solution else 'no pure equilibrium'}"


def _about_list(result: Result[Any]) -> str:
    solution, found = result.solution, _found(result.solution)
    if not solution.complete:
        stopped = why_stopped(result)
        return f"{stopped}, so the list may be incomplete: {found} so far, each checked exactly."
    if not solution:
        return "This game has no pure equilibrium; without --concept pure you get a mixed one."
    if isinstance(solution, Equilibria):
        found += f" in {counted(len(solution.components), 'connected component')}"
    return f"The list is complete: {found}, checked exactly to leave no gain from deviating alone."


def _components_in_words(solution: Equilibria) -> str:
    continua = sum(len(component) > 1 for component in solution.components)
    if not continua:
        return "It has no other equilibrium, pure or mixed."
    return (
        f"They form {counted(len(solution.components), 'connected component')}, {continua:,} of "
        "them with infinitely many equilibria. The extreme ones are the corners of those sets; "
        "every other equilibrium lies between corners."
    )
