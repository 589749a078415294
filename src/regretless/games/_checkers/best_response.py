"""Best responses on the nodes of a tree, in the whole game and in every subgame, in two passes.

Going down, each node learns how likely the others are to bring it about and what the player's own
last move was. Coming up, leaves credit that move, and each information set passes the worth of
its best move on to the move before it. Both start afresh at each subgame, which then counts as a
leaf of the game around it. The same code runs on floats and on Fractions.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Flags, Floats, Indices, Indices32
from regretless._numerics.jit import kernel, subroutine
from regretless.games._trees.links import SMALL_NODES
from regretless.games._trees.tree import Tree

Values = NDArray[Any]


class _Nodes(NamedTuple):
    parent: Indices32
    move: Indices32
    infoset: Indices32
    outcome: Indices32
    subgame: Indices32
    mover: Indices32
    owner: Indices32
    first_move: Indices
    first_node: Indices


class Worth(NamedTuple):
    """One player's position. There is a slot per move, then one per subgame; the root's is last."""

    played: Values
    best: Values
    """Per slot: what follows is worth this much as played, and at best."""
    terms: Indices32
    """Per slot: how many numbers were added into it."""
    lost: Values
    """Per information set: the part of the regret in the whole game that arises there."""


def worth(
    tree: Tree, player: int, probability: Values, payoff: Values, temperature: float = 0.0
) -> Worth:
    """Evaluate a probability per move, chance included, against a payoff per outcome.

    With a temperature, each own decision also pays that many times its entropy. Subgames then
    no longer stand alone, so only the root's slot is filled.
    """
    subgame, dtype = tree.links.subgame, probability.dtype
    if temperature:
        subgame = np.where(np.arange(subgame.size) == 0, subgame, np.int32(-1))
    nodes = _Nodes(
        *(tree.links.parent, tree.links.move, tree.infoset, tree.outcome, subgame),
        *(tree.mover, tree.owner, tree.first_move, tree.first_node),
    )
    slots = probability.size + max(1, tree.subgames)
    played, best, lost = (np.zeros(size, dtype) for size in (slots, slots, tree.owner.size))
    found = Worth(played, best, np.zeros(slots, np.int32), lost)
    reach, weight = np.empty((2, subgame.size), dtype)
    reach[0] = weight[0] = 1
    slot = np.empty(subgame.size, np.int32)
    slot[0] = slots - 1
    run = _evaluate.in_python if dtype.hasobject else _evaluate
    run(nodes, player, probability, payoff, temperature, reach, weight, slot, found)
    return found


def with_hindsight(tree: Tree, player: int, probability: Floats, payoff: Floats) -> float:
    """Return the most that a player could expect if every earlier move were in plain view."""
    values = np.where(tree.outcome >= 0, payoff[tree.outcome], 0.0)
    own = np.append(tree.owner == player, False)[tree.infoset]
    values[own] = -np.inf
    _back_up(tree.links.parent, tree.links.move, own, probability, values)
    return float(values[0])


@kernel(small=10 * SMALL_NODES)
def _back_up(
    work: int, parent: Indices32, move: Indices32, own: Flags, probability: Floats, values: Floats
) -> None:
    for node in range(values.size - 1, 0, -1):
        above = parent[node]
        if own[above]:
            values[above] = max(values[above], values[node])
        else:
            values[above] += probability[move[node]] * values[node]


@subroutine
def _descend(
    nodes: _Nodes, player: int, probability: Values, reach: Values, weight: Values, slot: Indices32
) -> None:
    """`reach * weight` is the probability of a node; `reach` is the others' part in its subgame."""
    parent, moves, subgame, mover = nodes.parent, nodes.move, nodes.subgame, nodes.mover
    for node in range(1, parent.size):
        above, move = parent[node], moves[node]
        others, own, last = reach[above], weight[above], slot[above]
        if subgame[above] >= 0:
            others, own, last = reach[0], own * others, probability.size + subgame[above]
        if mover[move] == player:
            own, last = own * probability[move], move
        else:
            others = others * probability[move]
        reach[node], weight[node], slot[node] = others, own, last


@subroutine
def _decide(
    first: int, end: int, probability: Values, temperature: float, found: Worth
) -> tuple[Any, Any, Any]:
    """Return a set's worth as played, at best, and as played here but at best from then on."""
    top = found.best[first]
    played = hopeful = top - top
    for move in range(first, end):
        top = max(top, found.best[move])
        played += probability[move] * found.played[move]
        hopeful += probability[move] * found.best[move]
    if temperature > 0:
        total = 0.0
        for move in range(first, end):
            total += math.exp((found.best[move] - top) / temperature)
            if probability[move] > 0:
                played -= temperature * probability[move] * math.log(probability[move])
        top += temperature * math.log(total)
    return played, top, hopeful


@kernel(small=SMALL_NODES)
def _evaluate(
    work: int,
    nodes: _Nodes,
    player: int,
    probability: Values,
    payoff: Values,
    temperature: float,
    reach: Values,
    weight: Values,
    slot: Indices32,
    found: Worth,
) -> None:
    _descend(nodes, player, probability, reach, weight, slot)
    played, best, terms = found.played, found.best, found.terms
    infoset, outcome, subgame = nodes.infoset, nodes.outcome, nodes.subgame
    for node in range(slot.size - 1, -1, -1):
        here, outer = infoset[node], slot[node]
        if here < 0:
            value = reach[node] * payoff[outcome[node]]
            played[outer] += value
            best[outer] += value
            terms[outer] += 1
            continue
        starts = subgame[node] >= 0
        inner = probability.size + subgame[node] if starts else outer
        # All other nodes of the set, and all that follows them, come later and so are done.
        if nodes.owner[here] == player and nodes.first_node[here] == node:
            first, end = nodes.first_move[here], nodes.first_move[here + 1]
            as_played, top, hopeful = _decide(first, end, probability, temperature, found)
            played[inner] += as_played
            best[inner] += top
            terms[inner] += 1
            found.lost[here] = (top - hopeful) * weight[node] * reach[node if starts else 0]
        if starts and node > 0:
            played[outer] += reach[node] * played[inner]
            best[outer] += reach[node] * best[inner]
            terms[outer] += 1
