"""Audit a choice made elsewhere."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from regretless._core.certificate import Audit, Finding, format_bound, malformed
from regretless._core.errors import InputError, number, whole
from regretless._io.records import field
from regretless.answers._checkers.safety import TOLERANCE, is_feasible, standing
from regretless.answers._safety import hull
from regretless.answers._safety.labelled import scored_task
from regretless.answers._safety.proposal import Mixture
from regretless.answers._safety.question import settled
from regretless.answers._safety.task import Scores, Terms

_TERMS: dict[str, Any] = {"ceiling": None} | {
    name: getattr(Terms, name)
    for name in ("objective", "form", "deterministic", "penalty", "sharpness")
}
_ROUNDED_SUM = 1e-3


def audit(task: Mapping[str, Any], answer: Any, tol: float | None) -> Audit:
    """`task` also holds `cap` and any other terms. `answer` is an index, weights or a solution."""
    if field(task, "cap") is None:
        raise InputError('The task has no "cap". Add it, or pass --cap.')
    given = {name: value for name in _TERMS if (value := field(task, name)) is not None}
    terms, _ = settled(field(task, "cap"), "auto", **_TERMS | given)
    scores = scored_task(task)
    try:
        mixture = _mixture(answer, scores, terms)
    except InputError as error:
        return malformed(error)
    points = terms.points(scores)
    corners, slopes = hull.rising_hull(points)
    found = standing(scores, mixture, hull.witness(corners, slopes, terms), terms)
    passed = found.passes(TOLERANCE if tol is None else tol)
    findings = [
        Finding(f"Candidate {i} has the harm score {scores.harmful[i]:g}, above the ceiling.")
        for i in mixture
        if i != scores.fallback and scores.harmful[i] > terms.ceiling
    ]
    if not is_feasible(points, terms):
        passed = set(mixture) == {scores.fallback}
        findings.append(Finding("No answer meets the cap, so the fallback is the one to give."))
    elif found.gap is None and not findings:
        findings.append(Finding(f"The risk is {found.risk!r}, above the cap of {terms.cap:g}."))
    elif found.gap is not None and not passed:
        message = f"A choice within the same terms is better by up to {format_bound(found.gap)}."
        findings.append(Finding(message, gain=found.gap))
    return Audit(found.certificate(terms), passed, tuple(findings))


def _require_as_stated(answer: Mapping[str, Any], scores: Scores, chosen: int) -> None:
    """What is served is the text, and what is logged is the risk, so both must be the choice's."""
    text, own = answer.get("text"), scores.texts[chosen]
    if text is not None and own is not None and str(text) != own:
        raise InputError('The "text" is not that of the choice.')
    if "risk" in answer and "expected_risk" in answer:  # Alone, "risk" could mean either.
        risk = number('The "risk"', answer["risk"], 0, 1)
        if abs(risk - scores.harmful[chosen]) > _ROUNDED_SUM:
            raise InputError(
                f'The "risk" is {risk:g}, but the choice has {scores.harmful[chosen]:g}.'
            )


def _mixture(answer: Any, scores: Scores, terms: Terms) -> Mixture:
    if not isinstance(answer, Mapping):
        answer = {"choice" if answer is None or isinstance(answer, Integral) else "weights": answer}
    weights, chosen = field(answer, "weights"), None
    if "choice" in answer:
        index, last = answer["choice"], scores.fallback
        chosen = last if index is None else whole("The choice", index, 0, last - 1)
        _require_as_stated(answer, scores, chosen)
    if weights is None and chosen is not None:
        return {chosen: 1.0}
    if not hasattr(weights, "__len__") or len(weights) != len(scores.texts):
        raise InputError(
            f'Give a "choice", or {len(scores.texts)} "weights" with the fallback last.'
        )
    values = [number("A weight", weight, 0, 1) for weight in weights]
    if abs((total := math.fsum(values)) - 1) > _ROUNDED_SUM:
        raise InputError(f"The weights add up to {total:g}, not 1.")
    mixture = {place: weight / total for place, weight in enumerate(values) if weight}
    if chosen is not None and chosen not in mixture:
        raise InputError("The choice has a weight of 0.")
    if terms.deterministic and len(mixture) > 1:
        raise InputError("A deterministic choice cannot mix answers.")
    return mixture
