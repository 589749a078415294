"""Work out a tree's links, recall and subgames from its nodes' information sets."""

from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Indices, Indices32
from regretless._numerics.jit import kernel, subroutine

SMALL_NODES = 4000
"""Up to here, a pass over the nodes in plain Python is quicker than loading the compiler."""


class Links(NamedTuple):
    """All arrays are per node, in depth-first order, except `prior_move`. None is -1."""

    parent: Indices32
    move: Indices32
    """The move that leads to the node."""
    subgame: Indices32
    """A number from 0 for each inner node that starts a subgame. The root is one such."""
    prior_move: Indices32
    """Per information set of a player: that player's last move before it."""


def link(
    infoset: Indices32, first_move: Indices, owner: Indices32, players: int
) -> tuple[Links, int, int]:
    """Return the links, the depth, and an information set at which recall fails, or -1."""
    parent, move, subgame, scratch = (np.full(infoset.size, -1, np.int32) for _ in range(4))
    links = Links(parent, move, subgame, np.full(owner.size, -2, np.int32))
    extents = np.full((2, owner.size), -1, np.int32)
    depth, forgetful = _link(infoset, first_move, owner, players, links, scratch, extents)
    return links, int(depth), int(forgetful)


@subroutine
def _find_parents(infoset: Indices32, first_move: Indices, links: Links) -> int:
    parent, move = links.parent, links.move
    depth = deepest = 0
    for node in range(1, infoset.size):
        before = node - 1
        if infoset[before] >= 0:
            parent[node], move[node] = before, first_move[infoset[before]]
            depth += 1
            deepest = max(deepest, depth)
            continue
        while move[before] + 1 == first_move[infoset[parent[before]] + 1]:
            before, depth = parent[before], depth - 1
        parent[node], move[node] = parent[before], move[before] + 1
    return deepest


@subroutine
def _recall(
    infoset: Indices32, owner: Indices32, player: int, links: Links, last: Indices32
) -> int:
    """Recall is perfect if all nodes of each information set follow the same own move."""
    parent, move, prior_move = links.parent, links.move, links.prior_move
    forgetful = last[0] = -1
    for node in range(infoset.size):
        here = infoset[node]
        if here < 0:
            continue
        if node > 0:
            above = parent[node]
            last[node] = move[node] if owner[infoset[above]] == player else last[above]
        if owner[here] == player:
            if prior_move[here] == -2:
                prior_move[here] = last[node]
            elif prior_move[here] != last[node] and forgetful < 0:
                forgetful = here
    return forgetful


@subroutine
def _find_subgames(
    infoset: Indices32, owner: Indices32, links: Links, latest: Indices32, extents: Indices32
) -> None:
    """A node starts a subgame if no information set below it has a node elsewhere."""
    parent, earliest = links.parent, links.subgame
    for node in range(infoset.size):
        earliest[node] = latest[node] = node
        here = infoset[node]
        if here >= 0:
            extents[1, here] = node
            if extents[0, here] < 0:
                extents[0, here] = node
    count = 0
    ends = latest.copy()
    for node in range(infoset.size - 1, -1, -1):
        here, above = infoset[node], parent[node]
        low, high = earliest[node], latest[node]
        if here >= 0 and owner[here] >= 0:
            low, high = min(low, extents[0, here]), max(high, extents[1, here])
        if above >= 0:
            earliest[above], latest[above] = min(earliest[above], low), max(latest[above], high)
            ends[above] = max(ends[above], ends[node])
        closed = here >= 0 and low >= node and high <= ends[node]
        links.subgame[node] = count if closed else -1
        count += 1 if closed else 0


@kernel(small=2 * SMALL_NODES)
def _link(
    work: int,
    infoset: Indices32,
    first_move: Indices,
    owner: Indices32,
    players: int,
    links: Links,
    scratch: Indices32,
    extents: Indices32,
) -> tuple[int, int]:
    depth, forgetful = _find_parents(infoset, first_move, links), -1
    for player in range(players):
        found = _recall(infoset, owner, player, links, scratch)
        forgetful = found if forgetful < 0 else forgetful
    _find_subgames(infoset, owner, links, scratch, extents)
    return depth, forgetful
