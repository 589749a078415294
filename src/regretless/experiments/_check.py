"""`check`: audit a claimed winner."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from regretless._core.certificate import Audit, Finding, format_bound, malformed
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless._io.labels import Names, listed, quoted
from regretless._io.options import MAX_CELLS
from regretless.experiments._analysis import analyze
from regretless.experiments._engine import Experiment
from regretless.experiments._evidence import ArmStanding, Standings
from regretless.experiments._evidence.settings import checked_confidence

_MEASURE = "loss per unit from shipping this arm"
_REPEATABLE = 1 + 1e-9
"""A bound that is worked out again, from the same units in other batches, may differ by this."""


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    confidence: float | None = None,
    arm: str | None = None,
    reward: str | None = None,
    period: str | None = None,
    probability: str | None = None,
    count: str | None = None,
    squares: str | None = None,
    unit: str | None = None,
    minimize: bool | None = None,
    cumulative: bool | None = None,
    plan: str | Mapping[str, float] | None = None,
    reward_range: tuple[float, float] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Audit:
    """Bound the loss from shipping an arm that anyone has named the winner.

    Parameters
    ----------
    problem
        An open `Experiment`, or a log. The options from `arm` on are those of `analyze`, and
        only for a log.
    answer
        An arm's name, or a result, or the dictionary of one.
    question
        "experiment" or "analyze". It follows from the problem.
    tol
        The largest bound that passes. The default is the bound that a result claims. For a bare
        name it is the experiment's `tol`, or for a log 0: the arm must be shown to be the best.
    confidence
        The level of the bound: by default the one that a result claims, or else the
        experiment's, or 0.95.
    """
    columns = {"arm": arm, "reward": reward, "period": period, "probability": probability}
    terms: dict[str, Any] = {**columns, "count": count, "squares": squares, "plan": plan}
    terms |= {"reward_range": reward_range, "decimal": decimal, "sheet": sheet}
    terms |= {"unit": unit, "minimize": minimize, "cumulative": cumulative}
    live = isinstance(problem, Experiment)
    if question not in (None, asked := "experiment" if live else "analyze"):
        raise InputError(f'The question for this problem is "{asked}", not {question!r:.60}.')
    if live and (given := [name for name, value in terms.items() if value is not None]):
        raise InputError(f"{given[0]} is for a log. An experiment has its own, so leave it out.")
    tol = non_negative("tol", tol)
    confidence = None if confidence is None else checked_confidence(confidence)
    try:
        name, claimed, level = _claim(answer)
    except InputError as error:
        return malformed(error)
    if live:
        level = confidence or level or problem.settings.confidence
        result = problem._status(replace(problem.settings, control=None, confidence=level))
    else:
        level = confidence or level or 0.95
        terms["minimize"] = _minimized(answer) if minimize is None else minimize
        result = analyze(problem, **terms, confidence=level, max_cells=max_cells)
    if tol is None and claimed is not None:
        tol = claimed * _REPEATABLE
    return _audit(result, name, (problem.settings.tol if live else 0.0) if tol is None else tol)


def _claim(answer: Any) -> tuple[str, float | None, float | None]:
    """Return the arm, and any bound and confidence that are claimed for it."""
    answer = answer.to_dict() if isinstance(answer, Result | Standings) else answer
    answer = answer if isinstance(answer, Mapping) else {"leader": answer}
    solution, claims = answer.get("solution", answer), answer.get("certificate", {})
    name = solution.get("leader") if isinstance(solution, Mapping) else None
    if not isinstance(name, str | int) or not isinstance(claims, Mapping):
        raise InputError('The answer must be an arm\'s name, or hold one under "leader".')
    if (level := claims.get("confidence")) is not None:
        level = checked_confidence(level, "The answer's confidence")
    return str(name), non_negative("The answer's bound", claims.get("bound")), level


def _minimized(answer: Any) -> bool | None:
    """Return whether a result took lower rewards to be better, if it says."""
    answer = answer.to_dict() if isinstance(answer, Result | Standings) else answer
    said = answer.get("solution", answer).get("minimize") if isinstance(answer, Mapping) else None
    return said if isinstance(said, bool) else None


def _audit(result: Result[Standings], name: str, tol: float) -> Audit:
    found = result.solution
    names = [arm.name for arm in found.arms]
    if (place := names.index(name) if name in names else Names(names).find(name)) is None:
        return malformed(InputError(f"There is no arm {quoted(name)}, only {listed(names)}."))
    bound = found.arms[place].loss_bound
    certificate = replace(result.certificate, measure=_MEASURE, bound=bound)
    findings = tuple(_findings(found, found.arms[place], tol))
    return Audit(certificate, bound is not None and bound <= tol, findings)


def _findings(found: Standings, own: ArmStanding, tol: float) -> Iterator[Finding]:
    if own.effect:  # It is measured against the leader, so it is for the worse.
        gap = f"is estimated to be {abs(own.effect):.3g} better than {quoted(own.name)}"
        message = f"Arm {quoted(found.reference)} {gap}."
        yield Finding(message, own.name, found.reference, abs(own.effect))
    if own.loss_bound is None:
        yield Finding(found.sentence)
    elif own.loss_bound > tol:
        room = format_bound(own.loss_bound)
        yield Finding(f"The data leave room for a loss of {room} a unit, above {tol:.3g}.")
    yield from (Finding(alarm.message) for alarm in found.alarms)
