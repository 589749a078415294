"""Audit a vote or a lottery from elsewhere."""

import math
from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

from regretless._core.certificate import Audit, Finding, format_bound, malformed
from regretless._core.errors import InputError, number, whole
from regretless._io.labels import counted, quoted
from regretless._io.records import field
from regretless.answers._checkers.votes import UNSETTLED, rival_margin
from regretless.answers._voting.ballots import answers_of
from regretless.answers._voting.minimax import TOLERANCE, candidates_of, checked_preferences
from regretless.answers._voting.poll import Poll, checked_terms, take_poll
from regretless.answers._voting.question import certify, ranked

_TERMS = "method", "max_samples", "confidence", "weights", "normalize"
_ROUNDED_SUM = 1e-3


def audit(task: Mapping[str, Any], answer: Any, tol: float | None) -> Audit:
    """The terms of a vote come from the task, and failing that from the answer's `terms`."""
    stated = answer.get("terms") if isinstance(answer, Mapping) else None
    given = {**(stated if isinstance(stated, Mapping) else {}), **task}
    options: dict[str, Any] = {
        name: value for name in _TERMS if (value := field(given, name)) is not None
    }
    if given.get("verbatim"):
        options["normalize"] = None
    terms = checked_terms(**options)
    poll = take_poll(answers_of(task), field(task, "scores"), terms)
    try:
        if isinstance(answer, Mapping) and "answer" not in answer:
            raise InputError('Give the "answer" that was chosen.')
        return _audit_vote(poll, answer["answer"] if isinstance(answer, Mapping) else answer, tol)
    except InputError as error:
        return malformed(error)


def _ballot(poll: Poll, answer: Any) -> Hashable | None:
    """An answer that was taken out of a reply counts as that reply did."""
    for sample, ballot in zip(poll.answers, poll.ballots, strict=True):
        if (
            isinstance(answer, str)
            and ballot is not None
            and str(poll.read.written(sample)) == answer
        ):
            return ballot
    return poll.read(answer)


def _audit_vote(poll: Poll, answer: Any, tol: float | None) -> Audit:
    choice, totals = _ballot(poll, answer), dict(ranked(poll))
    drawn = counted(len(poll.ballots), "sample")
    if choice is None and not totals:
        return Audit(UNSETTLED, True, (Finding("No sample holds an answer."),))
    if choice not in totals:
        raise InputError(f"{quoted(str(answer))} is not among the answers in {drawn}.")
    leader = next(iter(totals))
    behind, findings = totals[leader] - totals[choice], []
    if behind:
        rival = str(poll.read.written(poll.answers[poll.ballots.index(leader)]))
        message = f"{quoted(rival)} leads by {behind:g} in {drawn}, by {poll.terms.method}."
        findings.append(Finding(message, alternative=rival, gain=behind))
    passed = behind <= (1e-12 * abs(totals[leader]) if tol is None else tol)
    return Audit(certify(poll, choice), passed, tuple(findings))


def audit_lottery(task: Mapping[str, Any], answer: Any, tol: float | None) -> Audit:
    """Pass a choice, or weights, that no rival beats."""
    names = candidates_of(task)
    table = checked_preferences(field(task, "preferences"), names)
    try:
        weights = _weights(answer, len(table), names or list(range(len(table))))
    except InputError as error:
        return malformed(error)
    certificate, rival = rival_margin(table, weights)
    margin = certificate.bound or 0.0
    if margin <= (TOLERANCE if tol is None else tol):
        return Audit(certificate, True)
    message = f"Candidate {rival} beats this choice by a margin of {format_bound(margin)}."
    return Audit(certificate, False, (Finding(message, alternative=str(rival), gain=margin),))


def _weights(answer: Any, size: int, names: list[Any]) -> list[float]:
    if not isinstance(answer, Mapping):
        kind = "answer" if isinstance(answer, str) else "weights"
        answer = {"choice" if isinstance(answer, Integral) else kind: answer}
    weights, choice = field(answer, "weights"), field(answer, "choice")
    chosen = None if choice is None else whole("The choice", choice, 0, size - 1)
    if (named := field(answer, "answer")) is not None:
        places = [i for i, name in enumerate(names) if str(name) == str(named)]
        if not places or chosen not in (None, *places):
            raise InputError(f"{quoted(str(named))} is not the candidate chosen.")
        chosen = places[0] if chosen is None else chosen
    if weights is None and chosen is not None:
        return [float(place == chosen) for place in range(size)]
    if not hasattr(weights, "__len__") or len(weights) != size:
        raise InputError(f'Give a "choice", or {size} "weights".')
    values = [number("A weight", weight, 0, 1) for weight in weights]
    if abs((total := math.fsum(values)) - 1) > _ROUNDED_SUM:
        raise InputError(f"The weights add up to {total:g}, not 1.")
    if chosen is not None and not values[chosen]:
        raise InputError("The choice has a weight of 0.")
    return values
