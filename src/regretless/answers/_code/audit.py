"""Audit a choice of program made elsewhere."""

from collections.abc import Mapping
from typing import Any

from regretless._core.certificate import Audit, Finding, malformed
from regretless._core.errors import InputError, whole
from regretless._io.records import field
from regretless.answers._checkers.programs import NO_BOUND, TIE, shortfall
from regretless.answers._code.catalogue import Scoring
from regretless.answers._code.matrix import checked_rows
from regretless.answers._code.question import settled


def audit(task: Mapping[str, Any], answer: Any, tol: float | None) -> Audit:
    """Pass a choice with the top score, by the task's method and priors or else the answer's."""
    rows = checked_rows(field(task, "passes"))
    asked = _options(task)
    settled(**asked)
    answer = answer if isinstance(answer, Mapping) else {"choice": answer}
    try:
        choice = whole("The choice", field(answer, "choice"), 0, len(rows) - 1)
        scoring = settled(**_options(field(answer, "scoring")) | asked)
    except InputError as error:
        return malformed(error)
    gain, best = shortfall(rows, choice, *scoring)
    if gain <= (TIE if tol is None else tol):
        return Audit(NO_BOUND, True)
    message = f"By {scoring.method}, program {best} scores {gain:.4g} more than program {choice}."
    return Audit(NO_BOUND, False, (Finding(message, alternative=str(best), gain=gain),))


def _options(source: Any) -> dict[str, Any]:
    if not isinstance(source, Mapping):
        return {}
    return {name: value for name in Scoring._fields if (value := field(source, name)) is not None}
