"""Answer a question from a game's structure, or else by listing its coalitions."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError, non_negative
from regretless._core.question import Proposer
from regretless._core.result import Result
from regretless._core.run import Progress, Verdict, drive
from regretless._numerics.arrays import Floats, frozen
from regretless.sharing._checkers.structured import NO_BOUND, certify_average, certify_nucleolus
from regretless.sharing._checkers.structured_groups import described
from regretless.sharing._coalitions.rows import MAX_PLAYERS
from regretless.sharing._rules import catalogue as listing
from regretless.sharing._rules.enumerated import RELATIVE_TOLERANCE, enumerated
from regretless.sharing._rules.task import Task
from regretless.sharing._split import Split
from regretless.sharing._structured.catalogue import METHODS
from regretless.sharing._structured.problems import Runway, Structured

_AVERAGES = "shapley", "banzhaf"


def shortcuts(game: Structured, question: str) -> list[Proposer[Structured, Any]]:
    """Return the methods that answer this question without listing coalitions."""
    return [row for row in METHODS if row.question == question and row.applies(game)]


def structured(
    game: Structured,
    question: str,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Split]:
    """Run the method, and have the checker judge it."""
    tol, usable = non_negative("tol", tol), shortcuts(game, question)
    rows = [row for row in usable if row.name == method or (method == "auto" and row.auto(game))]
    if not rows:
        names = ["auto", *(row.name for row in usable)]
        if sum(game._counts) <= MAX_PLAYERS:
            names += [row.name for row in listing.METHODS if row.question == question]
        if len(names) == 1:
            raise _too_large(game, question)
        if method not in names:
            raise InputError(
                f'Method "{method}" does not apply. For this problem choose one of: '
                f"{', '.join(names + ['sampling'] * (question == 'shapley'))}."
            )
        task = Task(game._as_coalition_game(), question)
        return _by_type(game, enumerated(task, method, tol, time_limit, progress))
    enough = RELATIVE_TOLERANCE * float(game._total) if tol is None else tol
    return drive(
        question,
        game,
        rows,
        lambda proposal: _judge(game, question, proposal, enough),
        start=lambda: None,
        time_limit=time_limit,
        progress=progress,
    )


def reference(game: Structured, question: str) -> tuple[Split, float | None]:
    """Return the right split and its bound for an audit, under the caller's clock."""
    if rows := shortcuts(game, question):
        *_, proposal = rows[0].run(game, np.random.default_rng(0))
        verdict = _judge(game, question, proposal, 0.0)
        return verdict.solution, verdict.certificate.bound
    result = structured(game, question)
    return result.solution, result.certificate.bound


def _judge(game: Structured, question: str, proposal: Any, tol: float) -> Verdict[Split]:
    if proposal is None:
        even = frozen(np.full(len(game.players), float(game._total / sum(game._counts))))
        split = Split(players=game.players, shares=even, cost=game.cost)
        return Verdict(split, NO_BOUND, False, math.inf)
    shares, unscaled = np.array(proposal, dtype=float), None
    if question == "banzhaf":
        shares, unscaled = shares / (shares.sum() or 1) * float(game._total), shares
    if question in _AVERAGES:
        found = certify_average(game, question, shares)
    else:
        found = certify_nucleolus(game, shares, proposal)
    bound = math.inf if found.bound is None else found.bound
    return Verdict(described(game, shares, unscaled), found, bound <= tol, bound)


def _by_type(game: Structured, result: Result[Split]) -> Result[Split]:
    """Users of one type pay the same, so keep the first of each."""
    firsts, split = np.cumsum([0, *game._counts[:-1]]), result.solution

    def kept(amounts: Floats | None) -> Any:
        return None if amounts is None else frozen(amounts[firsts])

    parts = {name: kept(getattr(split, name)) for name in ("shares", "alone", "unscaled")}
    return replace(result, solution=replace(split, players=game.players, **parts))


def _too_large(game: Structured, question: str) -> InputError:
    if isinstance(game, Runway):
        reason = "Banzhaf's rule has no shortcut for airport costs. Use Shapley's or the nucleolus."
    elif question not in _AVERAGES:
        reason = (
            "A vote without a veto player has no shortcut for this rule. "
            "For voting power use --rule shapley or --rule banzhaf."
        )
    else:
        reason = (
            "Counting them by weight needs at most 1,000 players and amounts with few digits. "
            "Round the amounts, or sample the Shapley value with --method sampling."
        )
    return InputError(
        f"The game has {sum(game._counts):,} players, and coalitions are listed only up to "
        f"{MAX_PLAYERS}. {reason}"
    )
