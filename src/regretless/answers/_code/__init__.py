"""`best_program`: the program most likely to be right, when the tests are unreliable too."""

from collections.abc import Mapping
from typing import Any

from regretless._core.certificate import Audit, Finding
from regretless._core.errors import number, whole
from regretless._core.question import Question, spelled
from regretless._core.result import Result
from regretless._core.run import Run
from regretless._io.answers import Answer
from regretless._io.options import require_choice
from regretless._io.records import field
from regretless.answers._code.checker import NO_BOUND, TIE, shortfall
from regretless.answers._code.methods import RULES, Groups, Scoring, grouped
from regretless.answers._code.model import (
    Outcomes,
    ProgramChoice,
    as_digits,
    checked_rows,
    outcomes_of,
)
from regretless.answers._code.view import view

ALPHA, BETA = 1e3, 1e5
_STRONGEST_PRIOR = 1e9
"""Beyond this, rounding in the log Gamma function could change the ranking."""


def best_program(
    passes: Any, *, alpha: float = ALPHA, beta: float = BETA, method: str = "auto"
) -> Result[ProgramChoice]:
    """Choose the program most likely to be right, when the tests may be wrong too.

    Nothing is certified, and the score is no confidence: often no program is right. Scores within
    1e-9 tie; then more passed tests win, then the larger group, then the lower index. If no program
    passes any test there is no evidence, and the status is "undecided".

    Parameters
    ----------
    passes
        A row for each program and a column for each test: lists of 0 and 1 or of booleans,
        strings such as "0110", an array, a data frame, or the name of a table's file.
    alpha, beta
        B4's priors. A large `alpha` favours big groups that pass many tests, and a large `beta`
        says that a wrong program seldom passes a wrong test.
    method
        "b4" (the default), "codet", "maxpass" or "mbr_exec". All four are in `solution.choices`.

    Examples
    --------
    >>> best_program(["11000"] * 2 + ["10000"] * 5 + ["00111"], beta=1e4).solution
    ProgramChoice(program 2; b4 2, codet 7, maxpass 7, mbr_exec 2)
    """
    run, scoring = Run("best_program"), settled(method, alpha, beta)
    return solve(run, outcomes_of(passes), scoring)


def settled(method: Any = "auto", alpha: Any = ALPHA, beta: Any = BETA) -> Scoring:
    """Validate the options of `best_program`."""
    require_choice("method", method := spelled(method), ("auto", *RULES))
    return Scoring(
        "b4" if method == "auto" else method,
        number("alpha", alpha, 0, _STRONGEST_PRIOR, above=True),
        number("beta", beta, 0, _STRONGEST_PRIOR, above=True),
    )


def solve(
    run: Run, outcomes: Outcomes, scoring: Scoring, keep_rows: bool = False
) -> Result[ProgramChoice]:
    """Score the groups by every rule, and report the one that was asked for."""
    rows = outcomes.rows
    groups = grouped(rows)
    by_rule = {name: rule.run(groups, scoring) for name, rule in RULES.items()}
    winners = {name: _winner(scores, groups) for name, scores in by_rule.items()}
    choices = {name: rows.index(groups.rows[group]) for name, group in winners.items()}
    scores, winner = by_rule[scoring.method], winners[scoring.method]
    places = list(map({row: place for place, row in enumerate(groups.rows)}.__getitem__, rows))
    each = tuple([scores[place] for place in places])
    rivals, least = scores[:winner] + scores[winner + 1 :], max(scores) - TIE
    solution = ProgramChoice(
        choices[scoring.method],
        groups.passed[winner],
        groups.sizes[winner],
        tuple([program for program, score in enumerate(each) if score >= least]),
        each,
        max(0.0, scores[winner] - max(rivals)) if rivals else None,
        choices,
        scoring._asdict(),
        as_digits(rows) if keep_rows else None,
        outcomes.notes(),
        [groups.passed[place] for place in places],
        outcomes.names,
    )
    # A program that could not be judged might be better, unless the choice passes every test.
    flawless = solution.n_passed == len(rows[0]) - len(outcomes.unjudged_tests)
    decided = any(groups.passed) and (flawless or not outcomes.unjudged_programs)
    run.method, run.notes = scoring.method, outcomes.read_as
    return run.result(solution, NO_BOUND, "solved" if decided else "undecided")


def _winner(scores: list[float], groups: Groups) -> int:
    least = max(scores) - TIE
    top = [group for group, score in enumerate(scores) if score >= least]
    if len(top) == 1:
        return top[0]
    return max(top, key=lambda group: (groups.passed[group], groups.sizes[group]))


def check(task: Mapping[str, Any], answer: Answer, *, tol: float | None) -> Audit:
    """Pass a choice with the top score, by the task's method and priors or else the answer's."""
    rows = checked_rows(field(task, "passes"))
    asked = _options(task)
    settled(**asked)
    given = data if isinstance(data := answer.data, Mapping) else {"choice": data}
    with answer.reading():
        choice = whole("The choice", field(given, "choice"), 0, len(rows) - 1)
        scoring = settled(**_options(field(given, "scoring")) | asked)
    gain, best = shortfall(rows, choice, *scoring)
    if gain <= (TIE if tol is None else tol):
        return Audit(NO_BOUND, True)
    message = f"By {scoring.method}, program {best} scores {gain:.4g} more than program {choice}."
    return Audit(NO_BOUND, False, (Finding(message, alternative=str(best), gain=gain),))


def _options(source: Any) -> dict[str, Any]:
    if not isinstance(source, Mapping):
        return {}
    return {name: value for name in Scoring._fields if (value := field(source, name)) is not None}


QUESTION = Question(methods=tuple(RULES.values()), view=view, check=check)
