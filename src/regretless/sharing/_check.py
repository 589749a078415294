"""`check`: audit an answer from anywhere."""

from collections.abc import Mapping
from typing import Any

from regretless._core.certificate import Audit, malformed
from regretless._core.errors import InputError, non_negative
from regretless._io import answers
from regretless._io.options import require_choice
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.rows import MAX_PLAYERS
from regretless.sharing._expected.audit import audit as audit_samples
from regretless.sharing._expected.sources import rows_of
from regretless.sharing._limits import in_time
from regretless.sharing._rules.audit import NAMES, audit
from regretless.sharing._shares import in_order
from regretless.sharing._structured.problems import Structured

_TERMS = {
    "core": ("reward_range", "total", "cost", "confidence"),
    "divide": ("chores", "rule"),
    "locate": ("rule", "range", "objective", "distance", "fairness", "capacities", "columns"),
}


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    **terms: Any,
) -> Audit:
    """Judge a split, an allocation of items or a location that was found elsewhere.

    Parameters
    ----------
    problem
        What the question's own function takes.
    answer
        A result or its JSON. A split may also be a list of shares or a mapping from players.
    question
        The name of that function, or "core" to ask only whether a split is stable. By default it
        is the result's own, or else "nucleolus".
    tol
        The largest acceptable bound. For a split the default is 1e-9 of the shares' total size.
    time_limit
        Seconds. An audit that is not settled by then does not pass, and its first finding says so.
    terms
        For "divide" and "locate", their options that define the question, such as `rule`.
        A result is judged by its own rule unless another is given. For a table of noisy samples,
        `reward_range`, `total`, `cost` and `confidence`, as in `expected_core`.

    Examples
    --------
    >>> values = {"A": 0, "B": 0, "C": 0, "A+B": 0, "A+C": 0, "B+C": 100, "A+B+C": 200}
    >>> check(values, [50, 50, 100]).passed, check(values, [50, 50, 100], question="core").passed
    (False, True)
    """
    own = (
        answer.get("question") if isinstance(answer, Mapping) else getattr(answer, "question", None)
    )
    own = "core" if "reward_range" in terms else own
    question, tol = asked(question or own), non_negative("tol", tol)
    require_choice("question", question, (*NAMES, "divide", "locate"))
    allowed = _TERMS.get(question, ()) if question != "core" or "reward_range" in terms else ()
    if strays := [name for name in terms if name not in allowed]:
        advice = f"It takes {', '.join(allowed)}." if allowed else "Set it on the game."
        raise InputError(f'{", ".join(strays)} does not apply to "{question}". {advice}')
    if question == "divide":
        from regretless.sharing._goods.audit import audit as audit_bundles

        return audit_bundles(problem, answer, tol=tol, time_limit=time_limit, **terms)
    if question == "locate":
        return answers.audit(question, problem, answer, tol=tol, time_limit=time_limit, **terms)
    if terms:
        return in_time(lambda: _check_samples(problem, answer, tol, terms), time_limit)
    game = problem if isinstance(problem, CoalitionGame | Structured) else CoalitionGame(problem)
    try:
        shares = in_order(answer, game.players)
    except InputError as error:
        return malformed(error)
    return in_time(lambda: check_split(game, shares, question, tol, 0.0), time_limit)


def _check_samples(samples: Any, answer: Any, tol: float | None, terms: dict[str, Any]) -> Audit:
    if callable(samples):
        raise InputError("An audit draws no samples. Give a table of them, not a function.")
    rows = rows_of(samples, None, MAX_PLAYERS)
    try:
        shares = in_order(answer, rows.players)
    except InputError as error:
        return malformed(error)
    return audit_samples(rows, shares, tol, 0.0, **terms)


def asked(own: object) -> str:
    """Return the question by which to judge an answer that names this one as its own."""
    return "core" if own == "expected_core" else own if isinstance(own, str) else "nucleolus"


def check_split(game: Any, shares: Any, question: str, tol: float | None, rounding: float) -> Audit:
    """A structured game audits a split itself if it is too large to be written out."""
    if not isinstance(game, CoalitionGame):
        found: Audit | None = game._audit(shares, question, tol, rounding)
        if found is not None:
            return found
        game = game._as_coalition_game()
    return audit(game, shares, question, tol, rounding)
