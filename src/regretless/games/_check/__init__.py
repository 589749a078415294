"""Audit an answer from anywhere."""

from importlib import import_module
from typing import Any

from regretless._core import index
from regretless._core.certificate import Audit
from regretless._core.errors import InputError, non_negative, whole
from regretless._io import answers
from regretless.games._check.audits import Claim, check_profiles
from regretless.games._formats.answers import claims_all, profiles_of, tree_profile
from regretless.games._game import as_table, require_game
from regretless.games._trees.game import ExtensiveGame

_QUESTIONS = ("nash", "all_nash", "pure_nash")
_OWN_AUDITS = {}
"""Questions whose answers are not profiles: the package with their `audit`, and what it takes."""
_SOLUTIONS = {
    "Equilibria": "all_nash",
    "PureEquilibria": "pure_nash",
    "QuantalEquilibrium": "quantal",
}
"""By name, so that a check loads only its own question."""


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    temperature: float | None = None,
    decimals: int | None = None,
    time_limit: float | None = None,
    **terms: Any,
) -> Audit:
    """Say who could gain how much by which deviation from an answer, wherever it came from.

    Parameters
    ----------
    problem
        The game that the answer is for.
    answer
        One strategy per player, as a list or keyed by player. In a table, a strategy is a vector
        of probabilities, a mapping from action names to probabilities, or one action's name. In
        a tree it is one of those per information set, as a list or keyed by name. A `Result` or
        its solution is accepted too; of a list of equilibria, each is checked.
    question
        By default that of the result or solution given, and otherwise "nash", or "correlated" for
        a lottery. "pure_nash" requires that nobody mixes, and compares exactly. With "all_nash"
        the answer is a list of profiles, and must include every extreme equilibrium. On a tree,
        those two are about its reduced table. Unless a question is named, a list that says that
        it is incomplete is not held to be complete. The further questions are "stackelberg",
        "correlated", "coarse_correlated", "quantal", "sink", "rank" and "optimal_offer".
    tol
        Largest acceptable total regret, in the units of the payoffs. The default is as in `nash`.
    temperature
        Apply the tolerance to regret at this temperature, as `nash` does. The findings give that
        regret, and the certificate still bounds the regret in the game itself.
    decimals
        The number of decimal places, two or more, if the probabilities were rounded for
        printing. Unless `tol` is given, the answer then also passes if an equilibrium is found
        that rounds to it. The certificate is always for the answer as given.
    time_limit
        Seconds to spend on finding what a list lacks, or on bounding what other commitments get.
        What is still unproved by then does not pass.
    terms
        For those further questions, their options that define them, such as `rationality`.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> pennies = StrategicGame.zero_sum([[1, -1], [-1, 1]])
    >>> audit = check(pennies, [[0.75, 0.25], [0.5, 0.5]])
    >>> audit.passed, audit.certificate.bound
    (False, 0.5)
    >>> print(audit.findings[0])
    Column could gain 0.5 by switching to "2".
    """
    loaded = answers.Answer(answer)
    named = question or loaded.question or _SOLUTIONS.get(type(answer).__name__)
    if named and (entry := index.find(named)) and entry.area == "games":
        terms |= {"temperature": temperature, "decimals": decimals, "time_limit": time_limit}
        terms["decimals"] = None if decimals is None else whole("decimals", decimals)
        return answers.audit(named, problem, loaded, tol=tol, **terms)
    if question not in (None, *(known := [*_QUESTIONS, *_OWN_AUDITS])):
        raise InputError(f"question must be one of {', '.join(known)}, not {question!r}.")
    decimals = None if decimals is None else whole("decimals", decimals)
    own = answer.get("question") if isinstance(answer, dict) else getattr(answer, "question", None)
    asked = question or own or _SOLUTIONS.get(type(answer).__name__)
    if isinstance(asked, str) and asked in _OWN_AUDITS:
        terms |= {} if temperature is None else {"temperature": temperature}
        return _own_audit(problem, answer, asked, tol, decimals, time_limit, terms)
    if terms:
        raise InputError(f"{', '.join(terms)} does not apply to this question.")
    require_game(problem)
    pure, listed = asked == "pure_nash", question == "all_nash"
    complete = listed or (asked in ("pure_nash", "all_nash") and claims_all(answer))
    claim = Claim(
        pure,
        complete,
        non_negative("tol", tol),
        decimals,
        temperature=non_negative("temperature", temperature) or 0.0,
    )
    if isinstance(problem, ExtensiveGame) and asked not in ("pure_nash", "all_nash"):
        return check_profiles(problem, [(tree_profile(problem._tree.decisions, answer),)], claim)
    table = as_table(problem)
    return check_profiles(table, profiles_of(table, answer, listed), claim, time_limit)


def _own_audit(
    problem: Any,
    answer: Any,
    question: str,
    tol: float | None,
    decimals: int | None,
    time_limit: float | None,
    terms: dict[str, Any],
) -> Audit:
    package, takes = _OWN_AUDITS[question]
    if unknown := sorted(terms.keys() - takes):
        raise InputError(f"{', '.join(unknown)} does not apply to the question {question}.")
    if "time_limit" in takes:
        terms = terms | {"time_limit": non_negative("time_limit", time_limit)}
    audit = import_module(f"regretless.games.{package}.audit").audit
    tol = non_negative("tol", tol)
    found: Audit = audit(problem, answer, question=question, tol=tol, decimals=decimals, **terms)
    return found
