"""Audit an answer from anywhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding
from regretless._core.errors import InputError, non_negative
from regretless._numerics.exact import Numbers
from regretless.games._check.completeness import missing_equilibria, unlisted
from regretless.games._check.profiles import profiles_of
from regretless.games._check.rounding import nearby_equilibria
from regretless.games._checkers.audit import NO_BOUND, audit, mixing
from regretless.games._checkers.verdict import judge
from regretless.games._pure_nash import pure_nash
from regretless.games._strategic import StrategicGame, require_game

_ENUMERATED = "our own enumeration, with which the list was compared, missed none"
_QUESTIONS = ("nash", "all_nash", "pure_nash")
# 0.5 is read as 0.50: people drop trailing zeros, and to one place almost anything would pass.
_FEWEST_DECIMALS = 2


def check(
    game: StrategicGame,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    decimals: int | None = None,
) -> Audit:
    """Say who could gain how much by which deviation from an answer, wherever it came from.

    Parameters
    ----------
    game
        The game that the answer is for.
    answer
        One strategy per player, as a list or keyed by player. A strategy is a vector of
        probabilities, a mapping from action names to probabilities, or one action's name.
        A `Result` or its solution is accepted too; of a list of equilibria, each is checked.
    question
        "nash" is the default. "pure_nash" also requires that nobody mixes. With "all_nash" the
        answer is a list of profiles, and must include every extreme equilibrium.
    tol
        Largest acceptable total regret, in the units of the payoffs. By default each player's
        regret may be 1e-9 of that player's own payoff range.
    decimals
        The number of decimal places, if the probabilities were rounded for printing. Unless
        `tol` is given, the answer then also passes if an equilibrium is found that rounds to
        it. The certificate is always for the answer as given.

    Examples
    --------
    >>> pennies = StrategicGame.zero_sum([[1, -1], [-1, 1]])
    >>> audit = check(pennies, [[0.75, 0.25], [0.5, 0.5]])
    >>> audit.passed, audit.certificate.bound
    (False, 0.5)
    >>> print(audit.findings[0])
    Column could gain 0.5 by switching to "2".
    """
    require_game(game)
    if question not in (None, *_QUESTIONS):
        raise InputError(f"question must be one of {', '.join(_QUESTIONS)}, not {question!r}.")
    profiles = profiles_of(game, answer, several=question == "all_nash")
    return check_profiles(game, profiles, question=question, tol=tol, decimals=decimals)


def check_profiles(
    game: StrategicGame,
    profiles: Sequence[Sequence[Numbers]],
    *,
    question: str | None,
    tol: float | None,
    decimals: int | None,
) -> Audit:
    """Do the work of `check`, on profiles that have the game's shape."""
    tol = non_negative("tol", tol)
    if non_negative("decimals", decimals) is not None:
        decimals = max(decimals or 0, _FEWEST_DECIMALS)
    if not profiles and question == "pure_nash":
        return _check_none_is_pure(game)
    if not profiles and question != "all_nash":
        raise InputError(
            "The answer lists no equilibria. To check that none is pure, use --concept pure "
            '(question="pure_nash").'
        )
    audits = [_allowing_rounding(game, profile, tol, decimals) for profile in profiles]
    if question == "pure_nash":
        audits = [_failed_by(a, mixing(game, p)) for a, p in zip(audits, profiles, strict=True)]
    found = _combined(audits)
    if question == "all_nash":
        missing = missing_equilibria(game, profiles, _radius(decimals))
        found = replace(found, certificate=replace(found.certificate, assumes=_ENUMERATED))
        return _failed_by(found, missing)
    return found


def _failed_by(found: Audit, faults: tuple[Finding, ...]) -> Audit:
    return Audit(found.certificate, False, faults + found.findings) if faults else found


def _check_none_is_pure(game: StrategicGame) -> Audit:
    """Check the claim that no equilibrium is pure."""
    result = pure_nash(game)
    return _failed_by(Audit(result.certificate, True), unlisted(game, result.solution))


def _radius(decimals: int | None) -> float:
    return 0.0 if decimals is None else 0.5 * 0.1**decimals


def _combined(audits: Sequence[Audit]) -> Audit:
    """Merge the audits of several profiles. The bound holds for each of them."""
    if len(audits) == 1:
        return audits[0]
    proofs = (one.certificate for one in audits)
    worst = max(proofs, key=lambda c: (c.bound is None, c.bound or 0), default=NO_BOUND)
    findings = (
        replace(finding, message=f"Equilibrium {number}: {finding}")
        for number, one in enumerate(audits, start=1)
        for finding in one.findings
    )
    return Audit(worst, all(audits), tuple(findings))


def _allowing_rounding(
    game: StrategicGame, profile: Sequence[Numbers], tol: float | None, decimals: int | None
) -> Audit:
    radius = _radius(decimals)
    found = audit(game, profile, tol, radius)
    if found.passed or not radius or tol is not None or found.certificate == NO_BOUND:
        return found
    printed = [np.maximum(strategy.floats, 0) for strategy in profile]
    # Moving each weight by `radius` cannot remove more regret than this.
    if (found.certificate.bound or 0) > 4 * radius * sum(game.shape) * _total_range(game):
        return found
    for witness in nearby_equilibria(game, printed, radius):
        verdict = judge(game, witness, None)
        moves = map(np.subtract, verdict.solution.strategies, printed)
        if verdict.passed and all(np.abs(move).max() <= radius * 1.000001 for move in moves):
            note = Finding(f"The answer is an equilibrium rounded to {decimals} decimal places.")
            return Audit(found.certificate, True, (note, *found.findings))
    return found


def _total_range(game: StrategicGame) -> float:
    return sum(table.spread for table in game._tables)
