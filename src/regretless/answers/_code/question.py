"""`best_program`: the program most likely to be right, from a pass matrix."""

import time
from typing import Any

from regretless._core.errors import number
from regretless._core.result import Result, Status
from regretless._io.options import require_choice
from regretless.answers._checkers.programs import NO_BOUND, TIE
from regretless.answers._code.catalogue import RULES, Groups, Scoring, grouped
from regretless.answers._code.choice import ProgramChoice
from regretless.answers._code.matrix import Outcomes, checked_rows, spelled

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
        strings such as "0110", an array or a data frame.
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
    started = time.perf_counter()
    scoring = settled(method, alpha, beta)
    return solve(Outcomes(checked_rows(passes)), scoring, started)


def settled(method: Any = "auto", alpha: Any = ALPHA, beta: Any = BETA) -> Scoring:
    """Validate the options of `best_program`."""
    require_choice("method", method or "", ("auto", *RULES))
    return Scoring(
        "b4" if method == "auto" else method,
        number("alpha", alpha, 0, _STRONGEST_PRIOR, above=True),
        number("beta", beta, 0, _STRONGEST_PRIOR, above=True),
    )


def solve(
    outcomes: Outcomes, scoring: Scoring, started: float, keep_rows: bool = False
) -> Result[ProgramChoice]:
    """Score the groups by every rule, and report the one that was asked for."""
    rows = outcomes.rows
    groups = grouped(rows)
    by_rule = {name: rule(groups, scoring) for name, rule in RULES.items()}
    winners = {name: _winner(scores, groups) for name, scores in by_rule.items()}
    choices = {name: rows.index(groups.rows[group]) for name, group in winners.items()}
    scores, winner = by_rule[scoring.method], winners[scoring.method]
    each = tuple(map(dict(zip(groups.rows, scores, strict=True)).__getitem__, rows))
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
        spelled(rows) if keep_rows else None,
        outcomes.notes(),
    )
    # A program that could not be judged might be better, unless the choice passes every test.
    flawless = solution.n_passed == len(rows[0]) - len(outcomes.unjudged_tests)
    decided = any(groups.passed) and (flawless or not outcomes.unjudged_programs)
    status: Status = "solved" if decided else "undecided"
    seconds = time.perf_counter() - started
    return Result("best_program", solution, NO_BOUND, status, scoring.method, seconds)


def _winner(scores: list[float], groups: Groups) -> int:
    least = max(scores) - TIE
    top = [group for group, score in enumerate(scores) if score >= least]
    if len(top) == 1:
        return top[0]
    return max(top, key=lambda group: (groups.passed[group], groups.sizes[group]))
