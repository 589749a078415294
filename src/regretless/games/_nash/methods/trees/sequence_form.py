"""The sequence form (von Stengel 1996): a tree folded into one sparse term per leaf.

With perfect recall a player's sequence of moves is known by its last, so sequences are numbered as
moves are, and `empty` stands for no move yet. A plan gives each sequence the product of the
player's own probabilities along it. Expected payoffs are linear in each player's plan.
"""

from dataclasses import dataclass

import numpy as np

from regretless._numerics.arrays import Floats, Indices, Indices32, Matrix
from regretless._numerics.jit import kernel
from regretless.games._trees.tree import SMALL_NODES, Tree


@dataclass(frozen=True, eq=False)
class SequenceForm:
    """The leaves of a tree, with the sequences that lead to them."""

    tree: Tree
    empty: int
    before: Indices
    """Per information set of a player: the sequence that leads to it."""
    sequences: Indices32
    """Per player and leaf."""
    chance: Floats
    outcome: Indices32

    def terms(self, player: int) -> Floats:
        """Return each leaf's payoff, in units of the player's range, times its chance."""
        table = self.tree.payoffs[player]
        values: Floats = (table.centred / (table.spread or 1.0))[self.outcome]
        values *= self.chance
        return values

    def plan(self, profile: Floats) -> Floats:
        """Multiply along the sequences by pointer doubling, so that depth costs little."""
        plan = np.append(profile, 1.0)
        above = np.append(np.repeat(self.before, self.tree.decisions.sizes), self.empty)
        while (above != self.empty).any():
            plan, above = plan * plan[above], above[above]
        return plan

    def span(self, player: int) -> slice:
        """Return a player's sequences, the empty one apart."""
        first, end = self.tree.decisions.first_infoset[player : player + 2]
        return slice(int(self.tree.first_move[first]), int(self.tree.first_move[end]))


def sequence_form(tree: Tree, *, brief: bool = False) -> SequenceForm:
    """Fold a tree with perfect recall. If `brief`, play ends where it can no longer matter."""
    empty, players = tree.decisions.moves, len(tree.payoffs)
    prior = tree.links.prior_move[: len(tree.decisions.labels)].astype(np.int64)
    ends = tree.outcome.copy() if brief else tree.outcome
    if brief:
        _settle(tree.links.parent, ends)
    outcome = ends[ends >= 0]
    sequences, chance = np.empty((players, outcome.size), np.int32), np.empty(outcome.size)
    probability = np.concatenate([np.ones(empty), tree.chance.floats])
    path = np.full((tree.depth + 1, players + 1), empty, np.int32)
    reach = np.ones(tree.depth + 1)
    links = tree.links
    _fold(
        links.parent,
        links.move,
        ends,
        tree.mover,
        probability,
        path,
        reach,
        sequences,
        chance,
    )
    return SequenceForm(tree, empty, np.where(prior < 0, empty, prior), sequences, chance, outcome)


_UNSEEN, _MIXED = -1, -2


@kernel()
def _settle(work: int, parent: Indices32, outcome: Indices32) -> None:
    """Move each outcome up to the first node after which no other is possible."""
    for node in range(parent.size - 1, 0, -1):
        above, own = outcome[parent[node]], outcome[node]
        outcome[parent[node]] = own if above == _UNSEEN or above == own else _MIXED  # noqa: SIM109
    for node in range(parent.size - 1, 0, -1):
        if outcome[parent[node]] >= 0:
            outcome[node] = _UNSEEN


@kernel(small=SMALL_NODES)
def _fold(
    work: int,
    parent: Indices32,
    move: Indices32,
    outcome: Indices32,
    mover: Indices32,
    probability: Floats,
    path: Matrix[Indices32],
    reach: Floats,
    sequences: Matrix[Indices32],
    chance: Floats,
) -> None:
    """`path` holds, for each depth, every player's sequence and then the node."""
    players = sequences.shape[0]
    depth = leaf = path[0, players] = 0
    for node in range(parent.size):
        if node > 0:
            while path[depth, players] != parent[node]:
                depth -= 1
            depth += 1
            taken = move[node]
            for i in range(players):
                path[depth, i] = taken if mover[taken] == i else path[depth - 1, i]
            path[depth, players], reach[depth] = node, reach[depth - 1] * probability[taken]
        if outcome[node] >= 0:
            for i in range(players):
                sequences[i, leaf] = path[depth, i]
            chance[leaf] = reach[depth]
            leaf += 1
