"""A tree, or a subgame with its own subgames cut off, as a list of leaves and who leads to them.

These are plain lists, since most parts are tiny, and hold either floats or exact numbers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Objects
from regretless.games._trees.draft import CHANCE, NONE
from regretless.games._trees.tree import Tree

Vector = list[Any]
"""Floats, or else Fractions and integers."""

_BETWEEN_CHECKPOINTS = 4096


@dataclass(frozen=True)
class Part:
    """Sets with one action are left out, and the other sets and moves keep the tree's order.

    A sequence is named by its last move. The empty one is `NONE`, so a list with an entry per
    sequence has it last.
    """

    movers: list[int]
    """The players who have a choice here."""
    infosets: list[int]
    spans: list[range]
    priors: list[int]
    owners: list[int]
    """Per set: its number in the tree, its moves, the sequence before it, its place in `movers`."""
    sequences: list[tuple[int, ...]]
    chances: Vector
    payoffs: list[Vector]
    """Per leaf: each mover's sequence, the probability from chance, and each player's payoff."""

    @property
    def size(self) -> int:
        """The number of moves."""
        return self.spans[-1].stop if self.spans else 0

    def plan(self, behaviour: Sequence[Any]) -> Vector:
        """Turn a probability per move into the probability that each sequence is played."""
        plan = [*behaviour, 1]
        for span, prior in zip(self.spans, self.priors, strict=True):
            for move in span:
                plan[move] *= plan[prior]
        return plan

    def leaves(self) -> Iterator[tuple[tuple[int, ...], Any, Vector]]:
        """Go through the leaves, keeping to the time limit."""
        for count, leaf in enumerate(zip(self.sequences, self.chances, self.payoffs, strict=True)):
            if count % _BETWEEN_CHECKPOINTS == 0:
                checkpoint()
            yield leaf

    def value(self, behaviour: Sequence[Any]) -> Vector:
        """Return every player's expected payoff."""
        plan, totals = self.plan(behaviour), [0] * len(self.payoffs[0])
        for sequences, reach, payoffs in self.leaves():
            for sequence in sequences:
                reach *= plan[sequence]
            if reach:
                totals = [total + reach * own for total, own in zip(totals, payoffs, strict=True)]
        return totals

    def best_replies(self, behaviour: Sequence[Any]) -> tuple[list[int], Any]:
        """Return a best move at every set, and the sum of the movers' best payoffs."""
        plan, worth = self.plan(behaviour), [0] * (self.size + 1)
        for sequences, chance, payoffs in self.leaves():
            for mover, own in enumerate(sequences):
                gain = chance * payoffs[self.movers[mover]]
                for other in sequences[:mover] + sequences[mover + 1 :]:
                    gain *= plan[other]
                worth[own] += gain
        best = []
        for span, prior in zip(reversed(self.spans), reversed(self.priors), strict=True):
            best.append(max(span, key=worth.__getitem__))
            worth[prior] += worth[best[-1]]
        return best[::-1], worth[NONE]

    def regret(self, behaviour: Sequence[Any]) -> Any:
        """Return the sum of what the movers could gain by deviating alone."""
        value = self.value(behaviour)
        return self.best_replies(behaviour)[1] - sum(value[player] for player in self.movers)


class Cutter:
    """Cuts parts out of a tree, given a probability per move of chance and a row per outcome."""

    def __init__(self, tree: Tree, chances: Vector, payoffs: Objects) -> None:
        self._players = len(tree.payoffs)
        self._chances, self._payoffs, self._first_chance = chances, payoffs, tree.decisions.moves
        # Views give Python integers as quickly as lists do, without the copy.
        self._parent, self._move = tree.links.parent.data, tree.links.move.data
        self._infoset, self._outcome = tree.infoset.data, tree.outcome.data
        self._owner, self._first_move = tree.owner.data, tree.first_move.data

    def cut(self, root: int, solved: Mapping[int, tuple[int, Vector]]) -> tuple[Part, int]:
        """Return the part that starts at a node, and the first node after its subtree.

        `solved` holds that next node and the payoffs for the roots of subgames to cut off.
        """
        states: dict[int, tuple[Any, tuple[int, ...]]] = {}
        priors: dict[int, int] = {}
        leaves: list[tuple[tuple[int, ...], Any, Vector]] = []
        node = root
        while node == root or (node < len(self._parent) and self._parent[node] >= root):
            if (len(states) + len(leaves)) % _BETWEEN_CHECKPOINTS == 0:
                checkpoint()
            chance, last = self._step(node, states) if states else (1, (NONE,) * self._players)
            if node in solved:
                node, payoffs = solved[node]
                leaves.append((last, chance, payoffs))
                continue
            if (here := self._infoset[node]) == NONE:
                leaves.append((last, chance, self._payoffs[self._outcome[node]].tolist()))
            else:
                states[node] = chance, last
                if self._owner[here] != CHANCE and self._size(here) > 1:
                    priors[here] = last[self._owner[here]]
            node += 1
        return self._numbered(priors, leaves), node

    def moves(self, infoset: int) -> range:
        """Return the tree's numbers for the moves of a set."""
        return range(self._first_move[infoset], self._first_move[infoset + 1])

    def _size(self, infoset: int) -> int:
        return self._first_move[infoset + 1] - self._first_move[infoset]

    def _step(
        self, node: int, states: dict[int, tuple[Any, tuple[int, ...]]]
    ) -> tuple[Any, tuple[int, ...]]:
        """Return the probability from chance, and each player's last choice, at a node."""
        parent, move = self._parent[node], self._move[node]
        (chance, last), above = states[parent], self._infoset[parent]
        if (owner := self._owner[above]) == CHANCE:
            return chance * self._chances[move - self._first_chance], last
        return chance, (*last[:owner], move, *last[owner + 1 :]) if self._size(above) > 1 else last

    def _numbered(
        self, priors: dict[int, int], leaves: list[tuple[tuple[int, ...], Any, Vector]]
    ) -> Part:
        infosets = sorted(priors)
        movers = sorted({self._owner[here] for here in infosets})
        moves = (move for here in infosets for move in self.moves(here))
        local = {move: number for number, move in enumerate(moves)} | {NONE: NONE}
        return Part(
            movers,
            infosets,
            [range(*pair) for pair in pairwise(accumulate(map(self._size, infosets), initial=0))],
            [local[priors[here]] for here in infosets],
            [movers.index(self._owner[here]) for here in infosets],
            [tuple([local[last[player]] for player in movers]) for last, _, _ in leaves],
            [chance for _, chance, _ in leaves],
            [payoffs for _, _, payoffs in leaves],
        )
