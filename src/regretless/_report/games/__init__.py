"""Reports on games: an answer from `solve`, or an audit from `verify`."""

from typing import Any

from regretless._core.certificate import Audit, format_bound
from regretless._core.result import Result
from regretless._report.figures import Fact
from regretless._report.games.trees import tree_equilibrium, tree_section
from regretless._report.old_page import Badge, Page
from regretless._report.sections import (
    audit_sections,
    certificate_section,
    convergence_section,
    reading_section,
)
from regretless._report.text import Label, Sentence
from regretless.games import (
    Equilibria,
    Equilibrium,
    ExtensiveEquilibrium,
    ExtensiveGame,
    PureEquilibria,
    StrategicGame,
)
from regretless.games._views import (
    Answer,
    all_equilibria,
    one_equilibrium,
    payoff_section,
    pure_equilibria,
    size_of,
)

Game = StrategicGame | ExtensiveGame

_REGRET = "What each player could gain by changing strategy alone, added up, in payoff units."


def solution_page(game: Game, result: Result[Any], *, source: str, guarantee: str) -> str:
    """Return the report on a result. `source` names the file; `guarantee` closes the answer."""
    answer = _answer(game, result)
    facts = [*answer.facts, *_temperature_facts(result.solution)]
    return Page(
        title=game.title.strip() or source,
        about=about_game(game, source),
        badge=Badge.of_status(result.status),
        headline=answer.headline,
        answer=answer.sentences,
        promise=guarantee,
        sections=[
            *answer.sections,
            certificate_section(result, _REGRET, facts),
            convergence_section(result),
            *reading_section(game._notes),
        ],
    ).html()


def audit_page(game: Game, audit: Audit, *, source: str, conclusion: str) -> str:
    """Return the report on an audit. `source` names the game's file."""
    picture = tree_section(game) if isinstance(game, ExtensiveGame) else payoff_section(game)
    return Page(
        title=game.title.strip() or source,
        about=about_game(game, source),
        badge=Badge.of_audit(audit),
        headline=f"The answer {'passes' if audit.passed else 'does not pass'} the check",
        answer=(),
        promise=conclusion,
        sections=[*audit_sections(audit, _REGRET), picture, *reading_section(game._notes)],
    ).html()


def _answer(game: Game, result: Result[Any]) -> Answer:
    solution = result.solution
    if isinstance(game, ExtensiveGame):
        return tree_equilibrium(game, solution, _headline(result))
    if isinstance(solution, Equilibria):
        return all_equilibria(game, solution)
    if isinstance(solution, PureEquilibria):
        return pure_equilibria(game, solution)
    return one_equilibrium(game, solution, _headline(result))


def _headline(result: Result[Equilibrium | ExtensiveEquilibrium]) -> str:
    if result.status != "solved":
        return "Not solved: this is only the best answer so far"
    if regularized := result.solution.regularized:
        return f"An equilibrium softened by a temperature of {regularized.temperature:g}"
    if result.certificate.bound == 0:
        return "An exact equilibrium"
    return "An equilibrium, to within the tolerance"


def _temperature_facts(solution: object) -> list[Fact]:
    if not isinstance(solution, Equilibrium | ExtensiveEquilibrium) or not solution.regularized:
        return []
    meaning = (
        "The tolerance applies to the game in which each nat of entropy also pays this much. "
        f"There total regret is at most {format_bound(solution.regularized.regret)}. "
        "The bound above is for the game itself."
    )
    return [Fact("Temperature", f"{solution.regularized.temperature:g}", meaning)]


def about_game(game: Game, source: str) -> Sentence:
    return [size_of(game), *[", from ", Label(source)] * bool(game.title.strip())]
