"""Pure best responses. Each proposal has a weight per move, of which the responder's count."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless._core.lazy import deferred
from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats, Indices, Indices32
from regretless._numerics.jit import kernel
from regretless.games._ranges.game import RangeGame
from regretless.games._response.model import Task
from regretless.games._strategic import StrategicGame
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.tree import SMALL_NODES, node_reach


def best_action(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Average the responder's table over the others' mixes, and take the first best action."""
    game, decisions = task.others.game, task.others.decisions
    assert isinstance(game, StrategicGame)
    mixes, table = decisions.normalised(task.others.weights.floats), game._tables[task.player]
    values = table.centred
    for other in reversed(range(len(game.shape))):
        if other != task.player:
            values = np.moveaxis(values, other, -1) @ mixes[decisions.span(other)]
    move = decisions.first_move[task.player] + (table.sign * values).argmax()
    yield np.eye(1, decisions.moves, move)[0]


def best_sequences(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Credit each leaf to the responder's last move, then choose from the last set backwards."""
    game, decisions = task.others.game, task.others.decisions
    assert isinstance(game, ExtensiveGame)
    tree, others = game._tree, decisions.normalised(task.others.weights.floats)
    gains = node_reach(tree, np.where(task.others.moves, others, 1.0))
    gains *= np.append(tree.payoffs[task.player].centred, 0.0)[tree.outcome]
    first, end = decisions.first_infoset[task.player : task.player + 2]
    chosen, worth = np.zeros(decisions.moves), np.zeros(decisions.moves + 1)
    last = np.full(gains.size, -1, np.int32)
    parent, move, _, prior = tree.links
    _choose(parent, move, prior, tree.first_move, first, end, gains, last, worth, chosen)
    yield chosen


@kernel(small=10 * SMALL_NODES)
def _choose(
    work: int,
    parent: Indices32,
    move: Indices32,
    prior: Indices32,
    first_move: Indices,
    first: int,
    end: int,
    gains: Floats,
    last: Indices32,
    worth: Floats,
    chosen: Floats,
) -> None:
    """The responder's sets run from `first` to `end`. The empty sequence is -1."""
    low, high = first_move[first], first_move[end]
    for node in range(1, parent.size):
        last[node] = move[node] if low <= move[node] < high else last[parent[node]]
        worth[last[node]] += gains[node]
    for infoset in range(end - 1, first - 1, -1):
        best = first_move[infoset]
        for option in range(best + 1, first_move[infoset + 1]):
            if worth[option] > worth[best]:
                best = option
        chosen[best] = 1.0
        worth[prior[infoset]] += worth[best]


METHODS: tuple[Proposer[Any, Any], ...] = (
    Method(
        name="best_action",
        question="best_response",
        run=best_action,
        source="Nash 1951",
        accepts="tables with any number of players",
        certifies="the responder's regret",
        applies=lambda task: isinstance(task.game, StrategicGame),
    ),
    Method(
        name="best_sequences",
        question="best_response",
        run=best_sequences,
        source="von Stengel 1996",
        accepts="trees with any number of players",
        certifies="the responder's regret",
        applies=lambda task: isinstance(task.game, ExtensiveGame),
    ),
    Method(
        name="best_ranges",
        question="best_response",
        run=deferred("regretless.games._response.ranges", "best_ranges"),
        source="Johanson and others 2011",
        accepts="range games",
        certifies="the responder's regret",
        applies=lambda task: isinstance(task.game, RangeGame),
    ),
)
