"""Perfect information: each mover takes the best continuation, last moves first (Kuhn 1953)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Indices, Indices32
from regretless._numerics.exact import Numbers
from regretless._numerics.jit import kernel
from regretless.games._tree_nash.task import Proposal, Task
from regretless.games._trees.links import SMALL_NODES

_TINY_NODES = 300


class _Nodes(NamedTuple):
    infoset: Indices32
    outcome: Indices32
    owner: Indices32
    first_move: Indices


def backward_induction_suits(task: Task) -> bool:
    """Whether every inner node starts a subgame."""
    return task.tree.subgames == int(np.count_nonzero(task.tree.infoset >= 0))


def backward_induction(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield a subgame-perfect equilibrium in pure strategies. Ties go to the first action."""
    if not backward_induction_suits(task):
        return
    tree = task.tree
    exact = task.exact or tree.infoset.size <= _TINY_NODES
    payoffs = tuple(t.integers()[0] if exact else t.centred.copy() for t in tree.payoffs)
    chance = tree.chance.fractions() if exact else tree.chance.floats.copy()
    nodes = _Nodes(tree.infoset, tree.outcome, tree.owner, tree.first_move)
    waiting = min(tree.infoset.size, tree.depth * int(np.diff(tree.first_move).max(initial=0)) + 1)
    table, stack = np.column_stack(payoffs), np.empty((waiting, len(payoffs)), payoffs[0].dtype)
    chosen, state = np.zeros(tree.decisions.moves, np.int64), np.array([tree.infoset.size, 0])
    run = _fold.in_python if exact else _fold
    while state[0] > 0:
        run(nodes, chance, table, stack, chosen, state)
    weights = chosen.astype(np.float64)
    yield Numbers(weights) if exact else weights


@kernel(small=2 * SMALL_NODES)
def _fold(
    work: int,
    nodes: _Nodes,
    chance: NDArray[Any],
    payoffs: NDArray[Any],
    stack: NDArray[Any],
    chosen: Indices,
    state: Indices,
) -> None:
    """Going backwards, a node finds its children's values on the stack, the first on top."""
    node, height, players = state[0], state[1], stack.shape[1]
    while node > 0 and work > 0:
        node, work = node - 1, work - 20 * players
        here = nodes.infoset[node]
        if here < 0:
            for player in range(players):
                stack[height, player] = payoffs[nodes.outcome[node], player]
            height += 1
            continue
        first, end, owner = nodes.first_move[here], nodes.first_move[here + 1], nodes.owner[here]
        top, bottom = height - 1, height - (end - first)
        if owner >= 0:
            best = top
            for row in range(top - 1, bottom - 1, -1):
                if stack[row, owner] > stack[best, owner]:
                    best = row
            chosen[first + top - best] = 1
            for player in range(players):
                stack[bottom, player] = stack[best, player]
        else:
            for player in range(players):
                stack[bottom, player] *= chance[end - 1 - chosen.size]
                for row in range(bottom + 1, height):
                    stack[bottom, player] += (
                        chance[first + top - row - chosen.size] * stack[row, player]
                    )
        height = bottom + 1
    state[0], state[1] = node, height
