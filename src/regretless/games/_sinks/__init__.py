"""`sink`: where play ends if the players keep switching to something better."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import non_negative
from regretless._core.question import Method, Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats, frozen
from regretless.games._game import Game, GameLike, as_table
from regretless.games._sinks.checker import (
    MAX_MOVES,
    MEASURE,
    TOLERANCE,
    Graph,
    Witness,
    better_responses,
    limit,
)
from regretless.games._sinks.methods import METHODS
from regretless.games._sinks.model import (
    Claim,
    Profiles,
    SinkEquilibria,
    as_prior,
    read_claim,
)
from regretless.games._sinks.view import MEANING, errors_in_words, view

__all__ = ["SinkEquilibria", "sink"]

_MOST_FINDINGS = 20


def sink(
    game: GameLike,
    *,
    prior: Any = None,
    max_moves: int = MAX_MOVES,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[SinkEquilibria]:
    """Find where play ends if, step after step, one player switches to something better.

    A switch is made with a chance in proportion to its gain. One that gains exactly 0 is made
    with a chance that tends to 0. A sink is a smallest set of profiles that neither can leave.

    Parameters
    ----------
    game
        A table with any number of players, or a tree, which stands for its reduced table.
    prior
        The chance of starting at each profile: an array shaped like the table, or a mapping
        from tuples of actions (names, or positions from 0). By default all are equally likely.
    method
        "auto", "krylov" or "sparse_lu".
    tol
        Largest acceptable sum of the errors in the sinks' probabilities; 1e-6 by default.
    time_limit
        Seconds after which to return rough probabilities. The sinks themselves are always found.
    max_moves
        The largest graph to build, counted in pairs of profiles that differ in one action.
    progress
        Called with a `Progress` about ten times a second.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> both = [[2, 0], [0, 1]]
    >>> game = StrategicGame([both, both], actions=[["A", "B"], ["A", "B"]])
    >>> sink(game, prior={("A", "B"): 1}).solution
    SinkEquilibria(2 sinks, probabilities=[0.6667 0.3333])
    """
    table = as_table(game)
    allowed = TOLERANCE if (given := non_negative("tol", tol)) is None else given
    run = Run("sink", time_limit=time_limit, progress=progress, problem=table, notes=table._notes)
    start = as_prior(table, prior)
    graph = better_responses(table, max_moves)
    sinks = tuple(frozen(np.stack(np.unravel_index(own, table.shape), 1)) for own in graph.sinks)

    def judge(witness: Witness | None) -> Verdict[SinkEquilibria]:
        found = limit(table, graph, start.ravel(), witness)
        chances, earned = frozen(found.probabilities), found.payoffs
        solution = SinkEquilibria(
            table.players,
            table.actions,
            sinks,
            chances,
            None if earned is None else frozen(earned),
            None if earned is None else tuple((chances @ earned).tolist()),
            None if prior is None else start,
        )
        certificate = found.certificate(chances)
        bound = certificate.bound or 0.0
        return Verdict(solution, certificate, bound <= allowed, bound)

    rows: Iterator[Method[Any]] = choose(METHODS, method, graph)
    methods = (replace(row, run=partial(_once, row.run)) for row in rows)
    return run.conclude(run.search(graph, methods, judge, start=lambda: None))


def _once(solver: Any, graph: Graph, rng: object) -> Iterator[Witness | None]:
    """What a method proposes is its own solver, which the checker calls as often as it needs."""
    yield solver


def check(
    game: Game,
    answer: Answer,
    *,
    tol: float | None,
    prior: Any = None,
    max_moves: int = MAX_MOVES,
    decimals: int | None = None,
    decimal: str | None = None,
) -> Audit:
    """Check a result, its JSON, or a mapping from one profile of each sink to its probability."""
    table = as_table(game)
    with answer.reading():
        claim = read_claim(table, answer, decimal)
    prior = claim.prior if prior is None else prior
    start = as_prior(table, prior).ravel()
    graph, names = better_responses(table, max_moves), Profiles(table)
    claimed, faults = _match(graph, names, claim)
    if faults:
        said = "Failed: this is not the list of sinks with a probability for each."
        findings = tuple(map(Finding, faults[:_MOST_FINDINGS]))
        return Audit(Certificate(MEASURE, None, "none"), False, findings, _conclusion=said)
    allowed = TOLERANCE if tol is None else tol
    truth = limit(table, graph, start, None)
    for row in choose(METHODS, "auto", graph):
        if truth.error > allowed / 2:
            truth = min(truth, limit(table, graph, start, row.run), key=lambda one: one.error)
    certificate, errors = truth.certificate(claimed), np.abs(claimed - truth.probabilities)
    passed = (bound := certificate.bound or 0.0) <= allowed
    if radius := rounding_radius(claim.decimals if decimals is None else decimals, tol):
        passed |= bool(np.maximum(errors - radius, 0).sum() + truth.error <= allowed)
    notes = [
        f"Play ends in the sink of {names.name(int(graph.sinks[k][0]))} with probability "
        f"{truth.probabilities[k]:.9g}, not {claimed[k]:.9g}."
        for k in np.argsort(-errors)[:_MOST_FINDINGS]
        if errors[k] > truth.error
    ] or ["The probabilities could not be worked out accurately enough to judge these."]
    said = (
        f"{'Passed' if passed else 'Failed'}: these are all the sinks. From "
        f"{'a uniform' if prior is None else 'the given'} start, {errors_in_words(bound)}."
    )
    findings = () if passed else tuple(map(Finding, notes))
    return Audit(certificate, passed, findings, _conclusion=said, _problem=table)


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


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
