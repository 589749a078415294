"""`check`: audit an answer from anywhere."""

from collections.abc import Mapping
from typing import Any

from regretless._core.certificate import Audit
from regretless._core.errors import InputError
from regretless._io.answers import Answer, audit, question_in
from regretless._io.records import field
from regretless._io.source import is_readable

_KEYS = {
    "safest": "fallback",
    "best_program": "passes",
    "vote": "answers",
    "minimax_winner": "preferences",
}
"""The field that marks each question's tasks."""


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    **terms: Any,
) -> Audit:
    """Judge a choice made elsewhere.

    Parameters
    ----------
    problem
        A task as on a line of `regretless pick`, with the options as further keys, such as `cap`.
        Or the table of `route`, with `budget` among the `terms`.
    answer
        A result, its solution, its JSON or a `Path` to that; or only the choice, or the weights.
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
    if question == "route" or (is_readable(problem) and terms):
        return audit("route", problem, answer, tol=tol, **terms)
    if not isinstance(problem, Mapping):
        raise InputError(f"The problem must be a task with named fields, not {problem!r:.60}.")
    if hasattr(answer, "_rows"):  # A vote and a lottery share a folder, so their keys decide.
        answer = answer.to_dict()
    given = answer if isinstance(answer, Answer) else Answer(answer, text_is_answer=True)
    question = question_in("answers", question, given) or _guessed(problem, given.data)
    if (key := _KEYS.get(question)) and field(problem, key) is None:
        raise InputError(f"The task lacks the field {key!r}, which an audit of {question} needs.")
    return audit(question, problem, given, tol=tol, **terms)


def _guessed(problem: Mapping[str, Any], answer: Any) -> str:
    """A task can have both answers and preferences, and then the answer's form decides."""
    fitting = [name for name, key in _KEYS.items() if field(problem, key) is not None]
    if not fitting:
        raise InputError(f"The task lacks the field {' or '.join(map(repr, _KEYS.values()))}.")
    stated = answer if isinstance(answer, Mapping) else {}
    judged = "minimax_winner" in fitting or "weights" in stated
    is_lottery = fitting[0] == "vote" and judged and "terms" not in stated
    return "minimax_winner" if is_lottery else fitting[0]
