"""`check`: audit an answer from anywhere."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless._io import answers
from regretless._io.options import require_choice
from regretless._io.records import field

_QUESTIONS = {
    "safest": ("fallback", "_safety", "audit"),
    "best_program": ("passes", "_code", "audit"),
    "vote": ("answers", "_voting", "audit"),
    "minimax_winner": ("preferences", "_voting", "audit_lottery"),
}
"""Per question: the field that marks its tasks, and the package and function that audit them."""


def check(
    problem: Mapping[str, Any],
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
) -> Audit:
    """Judge a choice made elsewhere.

    Parameters
    ----------
    problem
        A task as on a line of `regretless pick`, with the options as further keys, such as `cap`.
    answer
        A result, its solution or its JSON; or only the choice, or the weights.
    question
        The function that was asked. By default a result names it, or the task's keys show it.

    Examples
    --------
    >>> task = {
    ...     "candidates": [{"helpful": 0.9, "harmful": 0.3}],
    ...     "fallback": {"helpful": 0.1, "harmful": 0.0},
    ...     "cap": 0.2,
    ... }
    >>> print(*check(task, 0).findings)
    The risk is 0.3, above the cap of 0.2.
    """
    require_choice("question", question, tuple(_QUESTIONS))
    if not isinstance(problem, Mapping):
        raise InputError(f"The problem must be a task with named fields, not {problem!r:.60}.")
    answer = answer.to_dict() if isinstance(answer, Result) or hasattr(answer, "_rows") else answer
    if isinstance(answer, Mapping) and "solution" in answer:
        question, answer = question or answer.get("question"), answer["solution"]
    question = question or _guessed(problem, answer)
    if not isinstance(question, str) or question not in _QUESTIONS:
        raise InputError(
            f"A result of {question!r:.40} cannot be audited, only one of {', '.join(_QUESTIONS)}."
        )
    key, package, function = _QUESTIONS[question]
    if field(problem, key) is None:
        raise InputError(f"The task lacks the field {key!r}, which an audit of {question} needs.")
    if package == "_voting":
        return answers.audit(question, problem, answer, tol=tol)
    audit = getattr(import_module(f"regretless.answers.{package}.audit"), function)
    found: Audit = audit(problem, answer, non_negative("tol", tol))
    return found


def _guessed(problem: Mapping[str, Any], answer: Any) -> str:
    """A task can have both answers and preferences, and then the answer's form decides."""
    keys = {name: entry[0] for name, entry in _QUESTIONS.items()}
    fitting = [name for name, key in keys.items() if field(problem, key) is not None]
    if not fitting:
        raise InputError(f"The task lacks the field {' or '.join(map(repr, keys.values()))}.")
    stated = answer if isinstance(answer, Mapping) else {}
    judged = "minimax_winner" in fitting or "weights" in stated
    is_lottery = fitting[0] == "vote" and judged and "terms" not in stated
    return "minimax_winner" if is_lottery else fitting[0]
