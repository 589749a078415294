"""Audit a claimed winner against the standings that the data give."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError, non_negative
from regretless._io.answers import Answer
from regretless._io.labels import quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless.experiments._standings import ArmStanding, Standings, checked_confidence

_MEASURE = "loss per unit from shipping this arm"
_REPEATABLE = 1 + 1e-9
"""A bound that is worked out again, from the same units in other batches, may differ by this."""


class Claim(NamedTuple):
    """What an answer puts forward, and what else it states."""

    value: Any
    tol: float | None = None
    """The largest bound that bears it out."""
    confidence: float | None = None
    minimize: bool | None = None
    control: str | None = None
    ships: bool = True
    """False if the answer itself gives no verdict, and claims only its bound."""


def claim_in(answer: Answer, key: str) -> Claim:
    """Read a bare value, or a result that has it under `key`."""
    data, stated = answer.data, answer.stated("certificate") or {}
    data = data if isinstance(data, Mapping) else {key: data}
    if not isinstance(stated, Mapping):
        raise InputError('The answer\'s "certificate" must hold a bound and a confidence.')
    if (level := stated.get("confidence")) is not None:
        level = checked_confidence(level, "The answer's confidence")
    bound, lower = non_negative("The answer's bound", stated.get("bound")), data.get("minimize")
    lower = lower if isinstance(lower, bool) else None
    control = data.get("control") if data.get("guardrails") else None
    ships = data.get("decided") is not False
    return Claim(data.get(key), bound and bound * _REPEATABLE, level, lower, control, ships)


def claimed_winner(answer: Answer) -> Claim:
    """Read an arm's name, a result, or a table of one arm or of all with their loss bounds."""
    with answer.reading():
        claim = _in_table(answer) if answer.is_table else claim_in(answer, "leader")
        if not isinstance(claim.value, str | int):
            raise InputError('The answer must be an arm\'s name, or hold one under "leader".')
    return claim


def _in_table(answer: Answer) -> Claim:
    table = answer.table().below_header()
    arms, losses = table.find("leader", "winner", "arm", "name"), table.find("loss_bound")
    if arms is None or (losses is None and table.height != 1):
        raise InputError(f'{table.name} must have one row, with the winner under "arm".')
    if losses is None:
        return Claim(unescaped(table.column(arms)[0]))
    if (filled := np.flatnonzero(table.cells[:, losses] != "")).size:
        table = table[filled, :]  # Other metrics and segments have no bounds.
    bounds = read_numbers([table[:, [losses]]], None)[0][0].floats[:, 0]
    winner = unescaped(table.column(arms)[bounds.argmin()])
    return Claim(winner, float(bounds.min()) * _REPEATABLE, ships=False)


def audit_winner(
    found: Standings, certificate: Certificate, answer: Answer, claim: Claim, *tols: float | None
) -> Audit:
    """Pass an arm if its loss is within the first of `tols` that is set, and guardrails allow."""
    with answer.reading():
        own = found[claim.value]
    tol, bound = next(tol for tol in tols if tol is not None), own.loss_bound
    certificate = replace(certificate, measure=_MEASURE, bound=bound)
    aside = "." if claim.ships else ", but the answer claims only a bound, and no verdict."
    barring = [
        Finding(
            f"The guardrail {quoted(name)} is {guard.states[own.name].replace('_', ' ')}{aside}"
        )
        for name, guard in found.guardrails.items()
        if guard.blocks(own.name)
    ]
    passed = bound is not None and bound <= tol and not (barring and claim.ships)
    return Audit(certificate, passed, (*barring, *_findings(found, own, tol)))


def _findings(found: Standings, own: ArmStanding, tol: float) -> Iterator[Finding]:
    best = found[found.leader]
    if (
        own.effect is not None
        and best.effect is not None
        and (gap := abs(best.effect - own.effect))
    ):
        message = (
            f"Arm {quoted(best.name)} is estimated to be {gap:.3g} better than {quoted(own.name)}."
        )
        yield Finding(message, own.name, best.name, gap)
    if own.loss_bound is None:
        yield Finding(found.sentence)
    elif own.loss_bound > tol:
        room = format_bound(own.loss_bound)
        yield Finding(f"The data leave room for a loss of {room} a unit, above {tol:.3g}.")
    yield from (Finding(alarm.message) for alarm in found.alarms)
