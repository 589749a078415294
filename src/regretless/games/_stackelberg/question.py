"""The question `stackelberg`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from regretless._core.errors import InputError, non_negative, number
from regretless._core.question import choose
from regretless._core.result import Result
from regretless._core.run import Progress, Verdict, drive
from regretless._numerics.arrays import frozen
from regretless.games._checkers import commitment, coverage
from regretless.games._checkers.commitment import Proposal, Standing
from regretless.games._game import Game
from regretless.games._leading import Leading
from regretless.games._security import SecurityGame
from regretless.games._stackelberg.branching import best_pure
from regretless.games._stackelberg.catalogue import METHODS
from regretless.games._stackelberg.origami import Defence, best_plan
from regretless.games._stackelberg.penalties import methods_for, task_for
from regretless.games._stackelberg.solutions import Commitment, Coverage

Games = Game | Sequence[Game] | Mapping[str, Game]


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
    problem = pose(game, leader, prior, margin)
    return search(problem, method, non_negative("tol", tol), time_limit, progress)[0]


def pose(game: Any, leader: int | str | None, prior: Any, margin: float) -> Leading | Defence:
    """Validate the terms of the question."""
    if not isinstance(game, SecurityGame):
        return Leading(game, leader, prior, margin)
    if prior is not None or str(leader).lower() not in ("none", "0", "defender"):
        raise InputError(
            "In a security game the defender leads one type of attacker. Leave out the leader "
            "and the prior."
        )
    return Defence(game, number("margin", margin, 0))


def standing(problem: Leading | Defence, proposal: Any, tie: float = commitment.TIE) -> Standing:
    """Have a proposal judged by the checker for its kind of game."""
    if isinstance(problem, Leading):
        return commitment.standing(problem, proposal, tie)
    return coverage.standing(problem.game, problem.margin, proposal, tie)


def search(
    problem: Leading | Defence,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> tuple[Result[Any], Any]:
    """Return the result, and the proposal with the best witnesses, which serve any answer."""
    latest: list[Any] = []

    def judge(proposal: Any) -> Verdict[Any]:
        found = standing(problem, proposal)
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
    result = drive(
        "stackelberg", task, methods, judge, start=start, time_limit=time_limit, progress=progress
    )
    if result.certificate.bound is None:
        result = replace(result, status="infeasible")
    return result, latest[0]


def _commitment(problem: Leading, proposal: Proposal, found: Standing) -> Commitment:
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


def _coverage(problem: Defence, plan: coverage.Plan, found: Standing) -> Coverage:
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
