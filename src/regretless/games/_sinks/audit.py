"""Audit a claimed list of sinks and their probabilities."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError
from regretless._core.question import choose
from regretless._core.result import Result
from regretless._core.run import seeded
from regretless._io.labels import counted
from regretless._io.source import Source
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import as_numbers
from regretless.games._checkers.better_responses import MAX_MOVES, Graph, better_responses
from regretless.games._checkers.sink_limit import MEASURE, TOLERANCE, limit
from regretless.games._game import as_table
from regretless.games._sinks.catalogue import METHODS
from regretless.games._sinks.profiles import Profiles, as_prior, read_listed
from regretless.games._sinks.solution import SinkEquilibria
from regretless.games._strategic import StrategicGame

_MOST_FINDINGS = 20


@dataclass(frozen=True)
class Claim:
    """Groups of profiles with a probability each. If `whole`, a group claims to be all its sink."""

    groups: list[list[int]]
    chances: Floats
    whole: bool
    prior: Any = None
    decimals: int | None = None


def audit(
    game: Any,
    answer: Any,
    *,
    question: str,
    tol: float | None,
    decimals: int | None,
    prior: Any = None,
    max_moves: int = MAX_MOVES,
) -> Audit:
    """Check a result, its JSON, or a mapping from one profile of each sink to its probability."""
    table = as_table(game)
    claim = answer if isinstance(answer, Claim) else _claim(table, answer)
    start = as_prior(table, claim.prior if prior is None else prior).ravel()
    graph, names = better_responses(table, max_moves), Profiles(table)
    claimed, faults = _match(graph, names, claim)
    if faults:
        findings = tuple(map(Finding, faults[:_MOST_FINDINGS]))
        return Audit(Certificate(MEASURE, None, "none"), False, findings)
    allowed = TOLERANCE if tol is None else tol
    truth = limit(table, graph, start, None)
    witnesses = (w for row in choose(METHODS, "auto", graph) for w in row.run(graph, seeded(0)))
    while truth.error > allowed / 2 and (witness := next(witnesses, None)):
        truth = min(truth, limit(table, graph, start, witness), key=lambda one: one.error)
    certificate, errors = truth.certificate(claimed), np.abs(claimed - truth.probabilities)
    passed = (certificate.bound or 0.0) <= allowed
    if tol is None and decimals is not None and decimals >= 2:
        passed |= bool(np.maximum(errors - 0.5 * 10.0**-decimals, 0).sum() + truth.error <= allowed)
    notes = [
        f"Play ends in the sink of {names.name(int(graph.sinks[k][0]))} with probability "
        f"{truth.probabilities[k]:.9g}, not {claimed[k]:.9g}."
        for k in np.argsort(-errors)[:_MOST_FINDINGS]
        if errors[k] > truth.error
    ] or ["The probabilities could not be worked out accurately enough to judge these."]
    return Audit(certificate, passed, () if passed else tuple(map(Finding, notes)))


def _match(graph: Graph, names: Profiles, claim: Claim) -> tuple[Floats, list[str]]:
    """Return the claimed probability of each true sink, and what is wrong with the list."""
    claimed, faults = np.zeros(len(graph.sinks)), []
    unseen = set(range(claimed.size))
    for group, chance in zip(claim.groups, claim.chances.tolist(), strict=True):
        sinks, first = graph.sink_of[group], names.name(group[0])
        sink = int(sinks[0])
        if sinks.min() < 0:
            outside = names.name(group[int(sinks.argmin())])
            faults.append(f"{outside} is in no sink: play can leave it and never return.")
        elif (others := np.flatnonzero(sinks != sink)).size:
            faults.append(f"{first} and {names.name(group[others[0]])} are in different sinks.")
        elif sink not in unseen:
            faults.append(f"The sink of {first} is listed twice.")
        elif claim.whole and (lacking := np.setdiff1d(graph.sinks[sink], group)).size:
            faults.append(f"The sink of {first} also holds {names.name(int(lacking[0]))}.")
        elif not 0 <= chance <= 1 + TOLERANCE:
            faults.append(f"The sink of {first} has {chance:g}, which is not a probability.")
        claimed[sink] = chance
        unseen -= set(sinks.tolist())
    for sink in sorted(unseen)[:_MOST_FINDINGS]:
        own = graph.sinks[sink]
        size = counted(own.size, "profile")
        faults.append(f"The sink of {names.name(int(own[0]))}, with {size}, is missing.")
    return claimed, faults


def _claim(game: StrategicGame, answer: Any, name: str = "The answer") -> Claim:
    if isinstance(answer, Result):
        answer = answer.solution
    if isinstance(answer, SinkEquilibria):
        answer = answer.to_dict()
    if isinstance(answer, Mapping):
        answer = answer.get("solution", answer)
    groups, chances, prior = None, None, None
    if whole := isinstance(answer, Mapping) and "sinks" in answer:
        groups, chances, prior = map(answer.get, ("sinks", "probabilities", "prior"))
    elif isinstance(answer, Mapping) and all(isinstance(key, tuple) for key in answer):
        groups, chances = [[profile] for profile in answer], list(answer.values())
    if (
        not isinstance(groups, list | tuple)
        or not all(isinstance(group, list | tuple) and group for group in groups)
        or chances is None
        or (floats := as_numbers(chances, name).floats).shape != (len(groups),)
    ):
        raise InputError(
            f'{name} must have "sinks", each a list of profiles, and as many "probabilities". In '
            "Python, a mapping from one profile of each sink to its probability also serves."
        )
    finder = Profiles(game)
    return Claim([[finder.number(p, name) for p in own] for own in groups], floats, whole, prior)


def read_claim(game: StrategicGame, source: Source, decimal: str | None) -> Claim:
    """Read our JSON or CSV, or a table with one profile of each sink and its probability."""
    if source.suffix == ".json" or source.opening.startswith(("{", "[")):
        try:
            data = json.loads(source.data)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source.name}: this is not valid JSON ({error}).") from None
        return _claim(game, data, source.name)
    table = read_listed(game, source, decimal)
    column = table.body.find("sink")
    groups: dict[object, list[int]] = {}
    for row, label in enumerate(table.body.rows if column is None else table.body.column(column)):
        (rows := groups.setdefault(label, [])).append(row)
        if table.chances[row] != table.chances[rows[0]]:
            where = table.body.where(rows[0], None)
            raise table.body.error(row, None, f"this sink has another probability in {where}.")
    profiles = [[table.profiles[row] for row in rows] for rows in groups.values()]
    chances = table.chances[[rows[0] for rows in groups.values()]]
    return Claim(profiles, chances, column is not None, decimals=table.decimals)
