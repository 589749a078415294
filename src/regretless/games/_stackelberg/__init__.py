"""`stackelberg`: committing first. In an audit the search finds witnesses for the checker."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.clock import running, seconds_left
from regretless._core.errors import InputError, non_negative, number
from regretless._core.question import Question, choose
from regretless._core.result import Result, Status
from regretless._core.run import Progress, Run, Verdict
from regretless._io.answers import Answer, rounding_radius
from regretless._io.display import amount
from regretless._io.labels import quoted
from regretless._numerics.arrays import ROUNDOFF, Floats, frozen
from regretless.games._game import GameLike
from regretless.games._payoffs import Payoffs
from regretless.games._stackelberg.checker import (
    MEASURE,
    TIE,
    Assessment,
    Plan,
    Proposal,
    assess_commitment,
    assess_coverage,
    shortfalls,
)
from regretless.games._stackelberg.methods import METHODS, methods_for, task_for
from regretless.games._stackelberg.methods.branching import best_pure
from regretless.games._stackelberg.methods.origami import best_plan
from regretless.games._stackelberg.model import Defence, Leading, Problem, SecurityGame, unit_margin
from regretless.games._stackelberg.reading import read_claim, read_targets, saved_fields
from regretless.games._stackelberg.solutions import Commitment, Coverage
from regretless.games._stackelberg.view import MEANING, gains_in_words, view

__all__ = ["Commitment", "Coverage", "SecurityGame", "read_targets", "stackelberg"]

_TIE = 1e-9
"""Other tools' answers are this rough, so here a wider gap counts as a tie."""
_CUT_SHORT = Finding("The search for the best commitment was cut short, so the bound is loose.")

Games = GameLike | Sequence[GameLike] | Mapping[str, GameLike]


@overload
def stackelberg(
    game: SecurityGame,
    *,
    margin: float = ...,
    method: str = ...,
    tol: float | None = ...,
    time_limit: float | None = ...,
    progress: Callable[[Progress], None] | None = ...,
) -> Result[Coverage]: ...
@overload
def stackelberg(
    game: Games,
    *,
    leader: int | str | None = ...,
    prior: Any = ...,
    margin: float = ...,
    method: str = ...,
    tol: float | None = ...,
    time_limit: float | None = ...,
    progress: Callable[[Progress], None] | None = ...,
) -> Result[Commitment]: ...
def stackelberg(
    game: Games | SecurityGame,
    *,
    leader: int | str | None = None,
    prior: Any = None,
    margin: float = 0.0,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Any]:
    """Find the best mix to commit to, before a follower who sees it and breaks ties your way.

    Parameters
    ----------
    game
        A two-player game; a list or mapping with one for each type of follower, in which the
        leader has the same actions; or a `SecurityGame`. A tree stands for its reduced table.
    leader
        The leader's name, or its place from 0. By default the first player leads.
    prior
        The probability of each type, as a list or by name.
    margin
        Rely on no tie: the reply must beat the follower's other actions by this much, in the
        follower's units. If no commitment does that, the status is "infeasible".
    tol
        Largest acceptable bound, in the units of the payoffs. By default the leader's shortfall
        is at most 1e-9 of the leader's payoffs in play, as in `nash`.
    method, time_limit, progress
        As in `nash`.

    Returns
    -------
    Result
        Its solution is a `Commitment`, or a `Coverage` for a security game.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> stackelberg(StrategicGame([[[2, 4], [1, 3]], [[1, 0], [0, 1]]])).solution
    Commitment([0.5 0.5], replies={'Column': '2'}, payoff=3.5)
    """
    problem = _pose(game, leader, prior, margin)
    return _search(problem, method, non_negative("tol", tol), time_limit, progress)[0]


def _pose(game: Any, leader: int | str | None, prior: Any, margin: float) -> Problem:
    """Validate the terms of the question."""
    if not isinstance(game, SecurityGame):
        return Leading(game, leader, prior, margin)
    if prior is not None or str(leader).lower() not in ("none", "0", "defender"):
        raise InputError(
            "In a security game the defender leads one type of attacker. Leave out the leader "
            "and the prior."
        )
    return Defence(game, number("margin", margin, 0))


def _assess(problem: Problem, proposal: Any, tie: float = TIE) -> Assessment:
    """Have a proposal judged by the checker for its kind of game."""
    if isinstance(problem, Leading):
        return assess_commitment(problem, proposal, tie)
    return assess_coverage(problem.game, problem.margin, proposal, tie)


def _search(
    problem: Problem,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> tuple[Result[Any], Any]:
    """Return the result, and the proposal with the best witnesses, which serve any answer."""
    games = problem.games if isinstance(problem, Leading) else [problem.game]
    notes = list(dict.fromkeys(note for game in games for note in game._notes))
    run = Run("stackelberg", time_limit=time_limit, progress=progress, notes=notes)
    latest: list[Any] = []

    def judge(proposal: Any) -> Verdict[Any]:
        found = _assess(problem, proposal)
        if not latest or found.ceiling <= latest[1]:
            latest[:] = proposal, found.ceiling
        if isinstance(problem, Leading):
            solution: Any = _commitment(problem, proposal, found)
        else:
            solution = _coverage(problem, proposal, found)
        settled = found.passes(tol) or not found.possible
        shortfall = found.shortfall if found.obeyed else math.inf
        return Verdict(solution, found.certificate(), settled, shortfall)

    def start() -> Any:
        return best_pure(problem.floats)[1] if isinstance(problem, Leading) else best_plan(problem)

    task: Any = problem
    if isinstance(problem, Leading):
        task = task_for(problem, tol)
        methods = methods_for(task, method, tol)
    else:
        methods = choose(METHODS, method, task)
    best = run.search(task, methods, judge, start=start)
    status: Status = "infeasible" if best.certificate.bound is None else "solved"
    return run.conclude(best, status), latest[0]


def _commitment(problem: Leading, proposal: Proposal, found: Assessment) -> Commitment:
    mixes = [proposal.mix / math.fsum(proposal.mix)]
    for actions, reply in zip(problem.actions[1:], proposal.replies, strict=True):
        mixes.append(1.0 * (np.arange(len(actions)) == reply))
    leader = problem.leader if len(problem.games) == 1 else 0
    order = slice(None, None, -1 if leader else 1)
    return Commitment(
        problem.players[order],
        problem.actions[order],
        tuple(map(frozen, mixes))[order],
        found.payoffs[order],
        leader,
        tuple(problem.prior.tolist()),
        problem.margin,
        found.ceiling,
    )


def _coverage(problem: Defence, plan: Plan, found: Assessment) -> Coverage:
    targets = problem.game.targets
    return Coverage(
        targets,
        frozen(plan.coverage),
        targets[plan.attacked],
        found.payoffs,
        problem.game.resources,
        problem.margin,
        found.ceiling,
    )


def check(
    game: Games | SecurityGame,
    answer: Answer,
    *,
    tol: float | None,
    leader: int | str | None = None,
    prior: Any = None,
    margin: float | None = None,
    decimals: int | None = None,
    decimal: str | None = None,
) -> Audit:
    """Judge the leader's mix or a coverage. Terms not given are those that our result records."""
    saved = saved_fields(answer)
    terms, findings = _terms(saved, leader=leader, prior=prior, margin=margin)
    problem = _pose(game, terms.get("leader"), terms.get("prior"), terms.get("margin", 0.0))
    with answer.reading():
        weights, replies, printed = read_claim(problem, answer, decimal)
    radius = rounding_radius(printed if decimals is None else decimals, tol) * (1 + 1e-9)
    if fault := _malformed(problem, weights, radius):
        return Audit(Certificate(MEASURE, None, "none"), False, (Finding(fault),))
    time_limit = seconds_left()
    with running(None):  # The limit ends only the search: any witnesses give a true bound.
        result, best = _search(problem, time_limit=time_limit)
        found = _assess(problem, _with(problem, best, weights, replies), _TIE)
        if not (passed := found.passes(tol)) and radius:
            ideal = best.mix if isinstance(problem, Leading) else best.coverage
            near = np.where(np.abs(ideal - weights) <= radius, ideal, weights)
            if not _malformed(problem, near, 0.0):
                passed = _assess(problem, _with(problem, best, near, replies), _TIE).passes(None)
            findings += [Finding("An optimal commitment rounds to this answer.")] * passed
    faults = [] if found.passes(tol) else list(_faults(problem, found, result))
    if stray := next(_stray_patrols(problem, weights, saved.get("schedules")), None):
        passed, faults = False, [*faults, stray]
    certificate, undecided = found.certificate(), not passed and faults == [_CUT_SHORT]
    said = "Passed" if passed else "Undecided" if undecided else "Failed"
    if certificate.bound is not None:
        said += f": as written, {gains_in_words(certificate.bound)}"
    return Audit(certificate, passed, (*findings, *faults), undecided, f"{said}.")


def _terms(saved: Mapping[str, Any], **given: Any) -> tuple[dict[str, Any], list[Finding]]:
    terms = {name: value for name, value in given.items() if value is not None}
    recorded = {name: saved.get(name) for name in ("leader", "prior", "margin")}
    taken = {n: v for n, v in recorded.items() if v and v != [1.0] and n not in terms}
    if "leader" not in terms and "leader" not in taken and saved.get("prior", [1.0]) != [1.0]:
        # With several types the leader is listed first, whichever player it is in the games.
        terms["leader"] = next(iter(saved.get("players") or ()), None)
    notes = [
        Finding(f"The {name} is the one that the answer records: {value}.")
        for name, value in taken.items()
    ]
    return terms | taken, notes


def _stray_patrols(problem: Problem, coverage: Floats, patrols: Any) -> Iterator[Finding]:
    """Find patrols that could not have been drawn from the coverage."""
    if not isinstance(problem, Defence) or not isinstance(patrols, list):
        return
    game = problem.game
    guarded = {game.targets[target] for target in np.flatnonzero(coverage)}
    for day, patrol in enumerate(patrols, start=1):
        names = set(map(str, patrol)) if isinstance(patrol, list | tuple) else {str(patrol)}
        if len(names) > game.resources:
            yield Finding(f"Patrol {day} covers more targets than the resources allow.")
        elif strange := names - guarded:
            yield Finding(f"Patrol {day} covers {quoted(min(strange))}, which has no coverage.")


def _malformed(problem: Problem, weights: Floats, radius: float) -> str | None:
    if not (weights.min() >= 0 and weights.max() <= 1 + _TIE):
        return "Every probability must lie between 0 and 1."
    total, slack = math.fsum(weights), radius * weights.size + _TIE
    if isinstance(problem, Leading):
        wrong = abs(total - 1) > slack or not total
        return f"The probabilities add up to {total:.10g}, not 1." if wrong else None
    if total > (resources := problem.game.resources) + slack:
        return f"The coverage adds up to {total:.10g}, more than the {resources} resources."
    return None


def _with(problem: Problem, best: Any, weights: Floats, replies: list[int]) -> Any:
    """Put the given answer beside the witnesses of the best one."""
    if isinstance(problem, Defence):
        game = problem.game
        prize, drop = game._temptation
        margin = unit_margin(problem.margin, game._attacker)
        cover = weights * min(1.0, game._budget / (math.fsum(weights) or 1.0))
        values, gains = prize - cover * drop, game._protected(cover)
        reply = replies[0] if replies else _reply(values, gains, margin, game._attacker)
        return replace(best, coverage=weights, attacked=reply)
    scaled = problem.precise
    types = zip(scaled.payoffs, scaled.gains, scaled.margins, problem.followers, strict=True)
    replies = replies or [
        _reply(weights @ table, weights @ gains, margin, own) for table, gains, margin, own in types
    ]
    return replace(best, mix=weights, replies=tuple(replies))


def _reply(values: Floats, gains: Floats, margin: float, table: Payoffs) -> int:
    missing, tie = shortfalls(values, margin), _TIE * table.ordinary / (table.spread or 1.0)
    tie += 16 * ROUNDOFF * abs(values.max())
    return int(np.where(missing <= max(missing.min(), tie), gains, -np.inf).argmax())


def _faults(problem: Problem, found: Assessment, best: Result[Any]) -> Iterator[Finding]:
    if not found.possible:
        yield Finding(f"No commitment makes a reply best by a margin of {problem.margin:g}.")
        return
    if not found.obeyed:
        goal = "winning by the margin" if problem.margin else "being best"
        yield Finding(f"The follower's reply falls short of {goal}, by up to {found.regret:.3g}.")
    place = getattr(best.solution, "leader", 0)
    who, most = best.solution.players[place], best.solution.payoffs[place]
    if (gain := most - found.payoffs[0]) > 0:
        got, could = (amount(value, found.scale) for value in (found.payoffs[0], most))
        message = f"As written, {quoted(who)} gets {got}; another commitment gets {could}."
        yield Finding(message, who, None, gain)
    if best.status == "limit":
        yield _CUT_SHORT


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
