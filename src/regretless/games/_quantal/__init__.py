"""`quantal`: logit equilibria, and their fit to observed play."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.clock import seconds_left
from regretless._core.errors import InputError, non_negative, number, risk_of
from regretless._core.question import Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Seed, Verdict
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats
from regretless.games._checkers.regret import as_mix
from regretless.games._formats.answers import read_answer
from regretless.games._formats.keyed import decimal_places
from regretless.games._formats.observed import OWN_COUNTS, Plays, read_observed, roster_of
from regretless.games._game import Game, GameLike, as_game, as_table
from regretless.games._nash.methods.newton import MOST_ACTIONS
from regretless.games._quantal import checker
from regretless.games._quantal.methods import METHODS, Branch, End, Proposal, Task
from regretless.games._quantal.model import (
    Claim,
    QuantalEquilibrium,
    by_player,
    claim_of,
    fit_of,
    names_infosets,
)
from regretless.games._quantal.view import MEANING, view, within
from regretless.games._softening import levelled, softer_first
from regretless.games._strategic import StrategicGame
from regretless.games._trees.conversions import MAX_CELLS

__all__ = ["QuantalEquilibrium", "quantal"]

_ON_BRANCH = "the path follower kept to the principal branch"
_LIKELIEST = f"{_ON_BRANCH}, and stepped over no higher peak of the likelihood"
_SAME_POINT = 1e-5
_SUM_TOLERANCE = 1e-6
_STATED = 1e-5
"""How far a stated number may be off, as a share of its size. Six digits suffice."""
_ROUNDED = Finding("The answer is rounded, and a logit equilibrium rounds to it.")
_ADD_AGENT = (
    "The tree was taken as its reduced table. If the answer has a mix per information set, add "
    "--agent (agent=True in Python)."
)


def quantal(
    game: GameLike,
    *,
    rationality: float | None = None,
    observed: Any = None,
    agent: bool = False,
    confidence: float = 0.95,
    max_cells: int = MAX_CELLS,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[QuantalEquilibrium]:
    """Predict players who err, choosing each action in proportion to `exp(rationality * payoff)`.

    The answer lies on the principal branch: the curve of such equilibria that starts from even
    mixes at rationality 0. Where it bends back, the first point at the rationality is returned.

    Parameters
    ----------
    game
        A table or a tree, with any number of players.
    rationality
        Per unit of payoff: 0 is random play, and large values near a Nash equilibrium.
    observed
        Instead of `rationality`: how often each action was chosen, as a file, a DataFrame, or
        counts in the form of an answer, with None for what was not seen. The likeliest point of
        the branch is returned. The status is "unbounded" if the likelihood is highest in the limit.
    agent
        On a tree, let each information set err by itself, on the payoffs expected once it is
        reached. Otherwise a tree stands for its reduced table, of at most `max_cells` cells.
    confidence
        Of the interval for a fitted rationality.
    tol
        Largest acceptable difference of any probability from its logit response; 1e-8 by default.
    method, time_limit, rng, progress
        As in `nash`. Nothing here is random.

    Examples
    --------
    >>> dilemma = StrategicGame([[[3, 0], [4, 1]], [[3, 4], [0, 1]]])
    >>> quantal(dilemma, rationality=1).solution.strategies[0].round(4).tolist()
    [0.2689, 0.7311]
    >>> round(quantal(dilemma, observed=[[10, 30], [10, 30]]).solution.rationality, 4)
    1.0986
    """
    form = form_of(game, agent, max_cells)
    if (rationality is None) == (observed is None):
        raise InputError("Give either a rationality, or observed play to fit one to.")
    plays = None if observed is None else read_observed(observed, form)
    notes = (*form._notes, *(plays.notes if plays else ()))
    run = Run("quantal", time_limit=time_limit, progress=progress, problem=form, notes=notes)
    if sum(shape := roster_of(form).shape) > MOST_ACTIONS:
        raise InputError(
            f"The players have {sum(shape):,} actions in all, and a logit equilibrium can "
            f"be found for at most {MOST_ACTIONS:,}. Merge or remove some."
        )
    given = None if rationality is None else number("rationality", rationality, 0)
    # Wilks: twice the drop in log-likelihood at the true value is the square of a normal variable.
    drop = NormalDist().inv_cdf(risk_of(confidence) / 2) ** 2 / 2
    whole = plays is not None and not (plays.counts % 1).any()
    task = Task(form, given, plays.totals() if plays else None, drop if whole else None)
    tol = non_negative("tol", tol)
    best = run.search(
        task,
        softer_first(task, _softer(task), partial(choose, METHODS, method), lambda *_: None),
        partial(_judge, task, checker.TOLERANCE if tol is None else tol, confidence),
        start=lambda: Proposal(tuple(map(np.ones, shape)), given or 0.0),
        rng=rng,
    )
    return run.conclude(best, "unbounded" if best.solution._unbounded else "solved")


def form_of(game: GameLike, agent: bool, max_cells: int | None) -> Game:
    """Return a tree for agents, and otherwise a table. A table is its own agent form."""
    if isinstance(game := as_game(game), StrategicGame) or not agent:
        return as_table(game, MAX_CELLS if max_cells is None else max_cells)
    game._require_recall()
    return game


def _softer(task: Task) -> Iterator[Task]:
    """Only the deepest, as the principal branch passes where a shallow penalty is still played."""
    if isinstance(game := task.game, StrategicGame):
        yield from (replace(task, game=game._paying(own)) for own in levelled(game._tables))


def _judge(
    task: Task, tol: float, confidence: float, proposal: Proposal
) -> Verdict[QuantalEquilibrium]:
    game, mixes = task.game, tuple(map(as_mix, proposal.profile))
    bound = checker.distance(checker.responses(game, mixes, proposal.rationality))
    fit = checker.log_likelihood(mixes, task.observed) if task.observed else None
    interval, gaps = _interval(game, proposal.stretches, max(tol, _SAME_POINT))
    if isinstance(game, StrategicGame):
        decisions, actions = None, game.actions
    else:
        decisions = game._tree.decisions
        actions = by_player(game, decisions.action_names)
    solution = QuantalEquilibrium(
        game.players,
        actions,
        by_player(game, mixes),
        checker.payoffs(game, mixes),
        proposal.rationality,
        proposal.forks,
        by_player(game, task.observed) if task.observed else None,
        fit,
        interval,
        gaps,
        float(confidence) if interval else None,
        proposal.path,
        proposal.unbounded,
        decisions,
    )
    assumes = _ON_BRANCH if fit is None else _LIKELIEST
    certificate = Certificate(checker.MEASURE, bound, "numerical", assumes=assumes)
    passed = proposal.complete and bound <= tol
    return Verdict(solution, certificate, passed, bound if fit is None else -fit)


def _interval(
    game: Game, stretches: Sequence[tuple[End, End]], tol: float
) -> tuple[tuple[float, float] | None, tuple[tuple[float, float], ...]]:
    """Return the hull of the stretches, and its gaps. An end that fails the check is left open."""

    def checked(end: End, otherwise: float) -> float:
        if end.rationality == math.inf:
            return otherwise
        found = checker.responses(game, end.profile, end.rationality)
        return end.rationality if checker.distance(found) <= tol else otherwise

    spans = sorted((checked(low, 0.0), checked(high, math.inf)) for low, high in stretches)
    if not spans:
        return None, ()
    reached, gaps = spans[0][1], []
    for low, high in spans[1:]:
        gaps += [(reached, low)] * (low > reached)
        reached = max(reached, high)
    return (spans[0][0], reached), tuple(gaps)


def check(
    game: GameLike,
    answer: Answer,
    *,
    tol: float | None,
    rationality: float | None = None,
    observed: Any = None,
    agent: bool = False,
    confidence: float = 0.95,
    max_cells: int | None = None,
    decimals: int | None = None,
    decimal: str | None = None,
) -> Audit:
    """Check the logit responses, and say whether this is the point that `quantal` finds."""
    game = as_game(game)
    form = form_of(game, agent or names_infosets(answer), max_cells)
    plays = None if observed is None else read_observed(observed, form, decimal)
    given = None if rationality is None else number("rationality", rationality, 0)
    with answer.reading():
        try:
            claim = claim_of(form, answer, decimal, given)
        except InputError as error:
            raise error if form is game else InputError(f"{error} {_ADD_AGENT}") from None
        data = answer.data if isinstance(answer.data, Mapping) else {}
        stated = fit_of(data)
        if plays is None and data.get("observed") is not None:
            counts = read_answer(Answer({**data, "strategies": data["observed"]}), form)
            flat = np.concatenate([own.floats for own in counts[0].strategies])
            plays = Plays.of_counts(roster_of(form).shape, flat, notes=(OWN_COUNTS,))
        confidence = 1 - risk_of(data.get("confidence") or confidence)
    claim = replace(claim, decimals=claim.decimals if decimals is None else decimals)
    asked = claim if given is None else replace(claim, rationality=given)
    if asked.rationality is None and plays is None:
        raise InputError("The answer states no rationality. Give one, or the observed play.")
    terms: dict[str, Any] = {"observed": plays} if plays else {"rationality": asked.rationality}
    ours = partial(quantal, form, agent=True, confidence=confidence, **terms)
    found = _audited(form, asked, ours, stated, tol)
    if not found and given is not None and claim.rationality not in (None, given):
        own = f"{claim.rationality:.12g}"
        where = "The answer's nearest point is" if claim.lines > 1 else "The answer is"
        advice = f"{where} at rationality {own}. To check it there, give --rationality {own}."
        if abs((claim.rationality or 0.0) - given) > _STATED * given:
            conclusion = f"Failed: the answer has no point at rationality {given:g}."
            found = replace(found, findings=(Finding(advice),), _conclusion=conclusion)
    remarks = [_ADD_AGENT] * (form is not game and bool(claim.lines) and not found)
    if claim.lines > 1 and (found or given is None):
        remarks.append(
            f"Of {claim.lines:,} points, the one at rationality {claim.rationality:g} was checked."
        )
    findings, notes = (*found.findings, *map(Finding, remarks)), plays.notes if plays else ()
    return replace(found, findings=findings, _problem=form, _body=notes)


def _audited(
    game: Game,
    claim: Claim,
    solve: Callable[..., Result[QuantalEquilibrium]],
    stated: Mapping[str, Floats],
    tol: float | None,
) -> Audit:
    """Judge the mixes, and then what is `stated` of their fit, beside our own answer."""
    if faults := tuple(_malformed(game, claim.mixes, rounding_radius(claim.decimals, tol))):
        said = "Failed: these are not probabilities, so there is no distance to bound."
        return Audit(Certificate(checker.MEASURE, None, "none"), False, faults, _conclusion=said)
    ours = solve(time_limit=seconds_left())
    found = _compared(game, claim, ours, tol)
    bound = found.certificate.bound or 0.0
    said = f"Passed: as written, {within(bound)}."
    if not found and bound <= (checker.TOLERANCE if tol is None else tol):
        said = "Failed: this logit equilibrium is not shown to be the likeliest for the play."
    elif not found:
        off = f"A probability is up to {format_bound(bound)} from its logit response."
        said = f"Failed: this is not the logit equilibrium asked for. {off}"
    elif stated and (ours.status == "limit" or not ours.solution.observed):
        unchecked = Finding(
            "The stated fit was not checked, which takes the play and a full refit."
        )
        found = replace(found, findings=(*found.findings, unchecked))
    elif wrong := dict(_misstated(stated, ours.solution, tol)):
        found = replace(found, passed=False, findings=(*found.findings, *wrong.values()))
        said = f"Failed: the strategies are right, but not the stated {' and '.join(wrong)}."
    return replace(found, _conclusion=said)


def _misstated(
    stated: Mapping[str, Floats], ours: QuantalEquilibrium, tol: float | None
) -> Iterator[tuple[str, Finding]]:
    for name, said in stated.items():
        own = np.ravel(() if getattr(ours, name) is None else getattr(ours, name))
        radius = rounding_radius(decimal_places(said[np.isfinite(said)].tolist()), tol)
        if own.shape != said.shape or not np.allclose(said, own, _STATED, radius + 1e-12):
            first, second = (" to ".join(f"{x:.6g}" for x in xs) or "none" for xs in (said, own))
            what = name.replace("_", "-")
            yield what, Finding(f"The refit gives the {what} {second}, not {first}.")


def _compared(
    game: Game, claim: Claim, ours: Result[QuantalEquilibrium], tol: float | None
) -> Audit:
    mixes, radius, fitted = (
        claim.mixes,
        rounding_radius(claim.decimals, tol),
        ours.solution.observed,
    )
    level = ours.solution.rationality if claim.rationality is None else claim.rationality
    found = checker.responses(game, mixes, level)
    certificate = Certificate(checker.MEASURE, bound := checker.distance(found), "numerical")
    allowed = checker.TOLERANCE if tol is None else tol
    own = ours.solution._by_chooser(ours.solution.strategies)
    gaps = (float(np.abs(a - b).max()) for a, b in zip(mixes, own, strict=True))
    apart = None if ours.status == "limit" else max(gaps, default=0.0)
    elsewhere = _elsewhere(ours, apart)
    if bound <= allowed:
        same = apart is not None and apart <= max(_SAME_POINT, 10 * allowed)
        return Audit(certificate, same or not fitted, (elsewhere,) * (not same))
    if radius:
        # Gambit rounds the rationality too.
        levels = [max(level - radius, 0.0), level + radius] if claim.lines else [level]
        same = apart is not None and apart <= radius + _SAME_POINT
        if same and _rounds(game, own, levels, mixes, radius):
            return Audit(certificate, True, (_ROUNDED,))
        if not fitted and _rounds(game, mixes, levels, mixes, radius):
            return Audit(certificate, True, (_ROUNDED, *[elsewhere] * (not same)))
    return Audit(certificate, False, tuple(_misses(game, mixes, found, allowed)))


def _rounds(
    game: Game, start: Sequence[Floats], levels: list[float], mixes: Sequence[Floats], radius: float
) -> bool:
    """Whether the mixes are the rounding of a logit equilibrium near `start`, within the levels."""

    def holds(near: Sequence[Floats], level: float, tol: float = checker.TOLERANCE) -> bool:
        whole = all(abs(mix.sum() - 1) <= _SUM_TOLERANCE for mix in near)
        return whole and checker.distance(checker.responses(game, near, level)) <= tol

    points, branch = [], Branch(game)
    for level in levels:
        near = start if holds(start, level) else branch.near(start, level)
        # Gambit's path ends so far out that floats come no nearer than this to any equilibrium.
        attainable = min(checker.TOLERANCE + 1e-13 * level * branch.unit, _SAME_POINT)
        if not holds(near, level, attainable):
            return False
        points.append(np.concatenate(near))
    written = np.concatenate(mixes)
    misses = np.maximum(np.min(points, axis=0) - written, written - np.max(points, axis=0))
    return bool((misses <= radius + 1e-12).all())


def _choosers(game: Game) -> Iterator[tuple[str, str, Sequence[str]]]:
    """Yield each chooser's player, the words that say where it chooses, and its actions."""
    if isinstance(game, StrategicGame):
        yield from ((who, "", game._action_names[i]) for i, who in enumerate(game._player_names))
    else:
        own = game._tree.decisions
        for at, name in enumerate(own.names):
            yield own.player_names[own.owner(at)], f" at {quoted(name)}", own.action_names[at]


def _malformed(game: Game, mixes: Sequence[Floats], radius: float) -> Iterator[Finding]:
    for (who, where, _), mix in zip(_choosers(game), mixes, strict=True):
        whose = f"The probabilities of {who}{where}"
        if not (np.isfinite(mix) & (mix >= 0)).all():
            yield Finding(f"{whose} must be finite and 0 or more.", who)
        elif not mix.any() or abs(mix.sum() - 1) > _SUM_TOLERANCE + radius * mix.size:
            yield Finding(f"{whose} add up to {mix.sum():.9g}, not 1.", who)


def _misses(
    game: Game, mixes: Sequence[Floats], found: Sequence[checker.Response], allowed: float
) -> Iterator[Finding]:
    for (who, where, actions), mix, one in zip(_choosers(game), mixes, found, strict=True):
        if one.distances[worst := int(one.distances.argmax())] > allowed:
            message = (
                f"{who} plays {quoted(actions[worst])}{where} with probability {mix[worst]:.9g}, "
                f"but the logit response is {one.mix[worst]:.9g}."
            )
            yield Finding(message, who, actions[worst])


def _elsewhere(ours: Result[QuantalEquilibrium], apart: float | None) -> Finding:
    if apart is None:
        return Finding("The principal branch could not be followed far enough to compare.")
    which = "the first on the principal branch"
    if ours.solution.observed:
        which = f"the likeliest, at rationality {ours.solution.rationality:.6g}"
    return Finding(f"This logit equilibrium differs by {apart:.3g} in a probability from {which}.")


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
