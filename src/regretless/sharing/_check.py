"""`check`: audit an answer from anywhere."""

from typing import Any

from regretless._core.certificate import Audit
from regretless._io.answers import Answer, audit, question_in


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
        A result, its JSON or a file. A split may also be a list, or a mapping from players.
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
    answer = answer if isinstance(answer, Answer) else Answer(answer)
    sampled = "reward_range" in terms
    question = question_in("sharing", question or ("core" if sampled else None), answer)
    if question in ("core", "expected_core"):  # Stability is judged by whatever is known.
        question = "expected_core" if sampled else "core"
    return audit(question or "nucleolus", problem, answer, tol=tol, time_limit=time_limit, **terms)
