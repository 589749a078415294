"""`check`: audit an answer from anywhere."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless._tables.options import require_choice
from regretless._tables.records import field

_QUESTIONS = {
    "safest": ("fallback", "_safety"),
    "best_program": ("passes", "_code"),
    "vote": ("answers", "_voting"),
    "minimax_winner": ("preferences", "_voting"),
}
"""Per question: the field that marks its tasks, and the package that audits them."""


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
        The function that was asked. By default it follows from the task's keys.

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
    fitting = [name for name, (key, _) in _QUESTIONS.items() if field(problem, key) is not None]
    if not fitting or question not in (None, *fitting):
        keys = [key for name, (key, _) in _QUESTIONS.items() if question in (None, name)]
        raise InputError(f"The task lacks the field {' or '.join(map(repr, keys))}.")
    answer = answer.solution if isinstance(answer, Result) else answer
    answer = answer.to_dict() if hasattr(answer, "_rows") else answer
    answer = answer.get("solution", answer) if isinstance(answer, Mapping) else answer
    package = _QUESTIONS[question or fitting[0]][1]
    audit = import_module(f"regretless.answers.{package}.audit").audit
    found: Audit = audit(problem, answer, non_negative("tol", tol))
    return found
