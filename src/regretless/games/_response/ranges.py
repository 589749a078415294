"""Best responses in range games, whose profiles are too large to list set by set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit
from regretless._io.answers import Answer
from regretless._numerics.arrays import aligned
from regretless.games._checkers.ranges import range_regrets
from regretless.games._checkers.regret import certificate
from regretless.games._nash.ranges import audit_of
from regretless.games._ranges.equilibrium import RangeEquilibrium
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.policies import Given, read_play
from regretless.games._response.checker import MEASURE
from regretless.games._response.model import BestResponse, incomplete, is_uniform, responder


@dataclass(frozen=True)
class RangeTask:
    """`play` is a copy of the policy, into which the responder's part is written."""

    game: RangeGame
    player: int
    play: Given


def task_of(game: RangeGame, policy: Any, player: str | int | None) -> RangeTask:
    """Read the other's play, and settle who responds."""
    tree = game._public
    game._require_memory(tree, 2)
    if is_uniform(policy):
        play = Given(tree, np.zeros(tree.boards.cells, np.float32), policy)
    else:
        play = read_play(game, policy, "policy")
    who = responder(player, tree.players, [side for side in (0, 1) if not play.plays(side)])
    if absent := play.missing(1 - who):
        raise incomplete(play.source, absent)
    play = play if play.tree is tree else play.unmerged()
    profile = aligned(play.profile.size)
    profile[:] = play.profile
    return RangeTask(game, who, replace(play, profile=profile))


def best_ranges(task: RangeTask, rng: np.random.Generator) -> Iterator[None]:
    """Sweep once, taking the best actions of every type."""
    from regretless.games._nash.methods.ranges.iteration import Iteration

    Iteration(task.game, task.play.tree, task.play.profile, learns=False).respond(task.player)
    yield


def judge(task: RangeTask, tol: float | None) -> tuple[BestResponse, Audit]:
    """Bound what the responder could still gain."""
    game, player, play = task.game, task.player, task.play
    (found,) = range_regrets(
        game, play.tree, play.profile, players=(player,), rounded=play.known is not None
    )
    payoffs = (found.payoff, game._pot - found.payoff)[:: -1 if player else 1]
    profile = RangeEquilibrium(play.tree, play.profile, payoffs, (), game._line)
    proof = replace(certificate([found]), measure=MEASURE)
    audit = audit_of(game, play, {player: found}, proof, tol)
    return BestResponse(game.players[player], found.payoff, profile), audit


def answered(
    game: RangeGame, answer: Answer, policy: Any, player: Any, decimal: str | None
) -> RangeTask:
    """Return the task with the responder's part of an answer written into it."""
    with answer.reading():
        own = read_play(game, answer, "answer", decimal)
    playing = [side for side in (0, 1) if own.plays(side)]
    task = task_of(game, policy, playing[0] if player is None and len(playing) == 1 else player)
    with answer.reading():
        own.require(task.player)
    play = task.play
    if own.tree is not play.tree:
        own, play = own.unmerged(), play.unmerged()
    tree, boards = play.tree, play.tree.boards
    for node in np.flatnonzero(tree.owner == task.player):
        stored = np.unique(boards.start[boards.possible & (boards.street == tree.street[node])])
        rows = tree.offset[node] + np.arange(tree.moves[node] * tree.widths[task.player])
        play.profile[stored[:, None] + rows] = own.profile[stored[:, None] + rows]
    return replace(task, play=replace(play, known=own.known if play.known is None else play.known))
