"""`best_response`: the most that one player can earn against opponents whose play is known."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding
from regretless._core.errors import InputError, non_negative
from regretless._core.question import Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Verdict
from regretless._io.answers import Answer
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._game import Game, GameLike, any_game
from regretless.games._partial import PartialProfile, read_partial
from regretless.games._ranges.game import RangeGame
from regretless.games._response.checker import judge
from regretless.games._response.methods import METHODS
from regretless.games._response.model import BestResponse, Task, left_out, read_policy, task_of
from regretless.games._response.view import MEANING, could_gain, view
from regretless.games._trees.game import ExtensiveGame

__all__ = ["BestResponse", "best_response"]

_SAME = 1e-6


def best_response(
    game: GameLike | RangeGame,
    policy: Any,
    *,
    player: str | int | None = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[BestResponse]:
    """Find the strategy that earns one player the most against the others' known play.

    Parameters
    ----------
    game
        A table, or a tree with perfect recall, with any number of players; or a range game.
    policy
        The opponents' strategies in any form that `check` takes, an OpenSpiel policy included, or
        "uniform". The responder's own part may be absent, and is not used.
    player
        Who responds: a name, or a position from 0. By default the one that `policy` leaves out.
    tol
        The most that another strategy may gain, in payoff units. The default is as in `nash`.
    method, time_limit, progress
        As in `nash`.

    Examples
    --------
    >>> from regretless import games
    >>> best_response(games.kuhn_poker(), "uniform", player=0).solution.value
    0.5
    >>> pennies = games.StrategicGame.zero_sum([[1, -1], [-1, 1]])
    >>> best_response(pennies, {"Column": [0.25, 0.75]}).solution.strategy
    {'1': 0.0, '2': 1.0}
    """
    game, tol = _playable(game), non_negative("tol", tol)
    run = Run("best_response", time_limit=time_limit, progress=progress, problem=game)
    if isinstance(game, RangeGame):
        from regretless.games._response import ranges

        own = ranges.task_of(game, policy, player)
        run.notes, rows = (*game._notes, *own.play.notes), choose(METHODS, method, own)
        best = run.search(
            own,
            rows,
            lambda _: _verdict(*ranges.judge(own, tol)),
            start=lambda: None,
            in_place=True,
        )
        return run.conclude(best)
    task = task_of(read_policy(game, policy), player)
    run.notes = (*game._notes, *task.others.notes)

    def verdict(weights: Floats) -> Verdict[BestResponse]:
        return _verdict(*judge(task, Numbers(weights), tol))

    methods, moves = choose(METHODS, method, task), task.others.decisions.moves
    return run.conclude(run.search(task, methods, verdict, start=lambda: np.ones(moves)))


def _verdict(solution: BestResponse, audit: Audit) -> Verdict[BestResponse]:
    return Verdict(solution, audit.certificate, audit.passed, audit.certificate.bound or 0.0)


def _playable(given: GameLike | RangeGame) -> Game | RangeGame:
    if isinstance(game := any_game(given), ExtensiveGame):
        game._require_recall()
    return game


def check(
    game: Game | RangeGame,
    answer: Answer,
    *,
    tol: float | None,
    against: Any,
    player: str | int | None = None,
    decimal: str | None = None,
) -> Audit:
    """Bound what the responder could still gain, and check the value if the answer states one."""
    game = _playable(game)
    if isinstance(game, RangeGame):
        from regretless.games._response import ranges

        with answer.reading():
            stated = _stated(answer)
        who = stated.get("player") if player is None else player
        solution, audit = ranges.judge(ranges.answered(game, answer, against, who, decimal), tol)
        spread = game._spread
    else:
        solution, audit, spread = _listed(game, answer, against, player, tol, decimal)
        stated = _stated(answer)
    name, value = solution.player, stated.get("value")
    slack = _SAME * (spread + abs(solution.value))
    true = (
        isinstance(value, int | float) and solution.value - slack <= value <= solution.value + slack
    )
    if stated.get("player") == name and value is not None and not true:
        message = f"The answer states the value {value}, but earns {solution.value:.10g}."
        audit = replace(audit, passed=False, findings=(Finding(message, name), *audit.findings))
    gain = could_gain(name, audit.certificate.bound or 0.0)
    conclusion = (
        f"{'Passed' if audit else 'Failed'}: the response earns {solution.value:.6g}; {gain}."
    )
    return replace(audit, _conclusion=conclusion, _problem=audit._problem or game)


def _listed(
    game: Game, answer: Answer, against: Any, player: Any, tol: float | None, decimal: str | None
) -> tuple[BestResponse, Audit, float]:
    """Judge a response in a table or a tree, and also return the responder's payoff range."""
    policy = read_policy(game, against)
    with answer.reading():
        response = read_partial(game, answer, "answer", decimal)
    if player is None and len(left_out(policy)) != 1:
        given = np.unique(response.owners[response.given]).tolist()
        player = given[0] if len(given) == 1 else _stated(answer).get("player")
    task = task_of(policy, player)
    with answer.reading():
        own = _own_part(task, response)
    solution, audit = judge(task, own.weights, tol)
    findings = [*audit.findings, *map(Finding, (*task.others.notes, *own.notes))]
    if _differs(task, response):
        findings.append(Finding("The answer's own play for the opponents is not used."))
    tables = game._tree.payoffs if isinstance(game, ExtensiveGame) else game._tables
    return solution, replace(audit, findings=tuple(findings)), tables[task.player].ordinary


def _stated(answer: Answer) -> Mapping[str, Any]:
    own = answer.solution
    if isinstance(own, BestResponse):
        return {"player": own.player, "value": own.value}
    return own if isinstance(own, Mapping) and {"strategies", "packed"} & set(own) else {}


def _own_part(task: Task, response: PartialProfile) -> PartialProfile:
    mine = ~task.others.given
    if (missing := np.flatnonzero(response.open & mine)).size:
        where = response.where(int(missing[0]))
        raise InputError(f"{response.source}: there is no strategy for {where}. Add one.")
    return replace(response, given=response.given & mine).validated()


def _differs(task: Task, response: PartialProfile) -> bool:
    theirs = task.others.decisions.normalised(task.others.weights.floats)
    near = np.abs(response.weights.floats - theirs) <= response.radius + _SAME
    return bool((response.moves & task.others.moves & ~near).any())


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
