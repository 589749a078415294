"""The sequence form (von Stengel 1996): a tree folded into one sparse term per leaf.

With perfect recall a player's sequence of moves is known by its last, so sequences are numbered as
moves are, and `empty` stands for no move yet. A plan gives each sequence the product of the
player's own probabilities along it. Expected payoffs are linear in each player's plan.

A layout rearranges it for iterative methods. Information sets of one player, depth and size form a
block, stored action by action, so that the loops over a block run on contiguous memory and
vectorise. Each player's payoff terms are sorted by the next player's sequence, so that sequences
which are not played can be skipped.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Floats, Indices, Indices32, Matrix, Places
from regretless._numerics.jit import kernel
from regretless._numerics.parallel import in_threads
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


def sequence_form(tree: Tree) -> SequenceForm:
    """Fold a tree with perfect recall."""
    empty, players = tree.decisions.moves, len(tree.payoffs)
    prior = tree.links.prior_move[: len(tree.decisions.labels)].astype(np.int64)
    outcome = tree.outcome[tree.outcome >= 0]
    sequences, chance = np.empty((players, outcome.size), np.int32), np.empty(outcome.size)
    probability = np.concatenate([np.ones(empty), tree.chance.floats])
    path = np.full((tree.depth + 1, players + 1), empty, np.int32)
    reach = np.ones(tree.depth + 1)
    links = tree.links
    _fold(
        links.parent,
        links.move,
        tree.outcome,
        tree.mover,
        probability,
        path,
        reach,
        sequences,
        chance,
    )
    return SequenceForm(tree, empty, np.where(prior < 0, empty, prior), sequences, chance, outcome)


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


THREADED_TERMS = 500_000


class Arrays(NamedTuple):
    """What the kernels read. Sequences are renumbered; the empty one stays last."""

    blocks: Matrix[NDArray[np.uint64]]
    """Per block: its first sequence, its first set, the number of sets and their size."""
    first_block: Indices
    first_sequence: Indices
    """Both are per player, with one more entry at the end."""
    before: Places
    rows: Matrix[NDArray[np.uint64]]
    """Per player and sequence of the next player: where its terms begin."""
    own: Places
    value: Floats
    others: Matrix[Places]
    """Per term: the player's sequence, the payoff, and (by row) any further players' sequences."""


def lay_out(form: SequenceForm) -> tuple[Arrays, Indices]:
    """Renumber the sequences and sort the terms. Also return where each sequence went."""
    decisions = form.tree.decisions
    sizes, players = decisions.sizes, len(decisions.players)
    owner, depth = form.tree.owner[: sizes.size], np.zeros(form.empty + 1, np.int64)
    _depths(form.before, decisions.first_move, depth)
    keys = np.stack([sizes, depth[form.before], owner])
    order = np.lexsort(keys)
    firsts = np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0))
    counts, widths = np.diff(firsts, append=sizes.size), sizes[order[firsts]]
    starts = np.cumsum(counts * widths) - counts * widths
    rank = np.argsort(order)
    block = np.repeat(np.arange(firsts.size), counts)[rank]
    action = np.arange(form.empty) - np.repeat(decisions.first_move[:-1], sizes)
    place = np.full(form.empty + 1, form.empty, np.int64)
    place[:-1] = np.repeat(starts[block] + rank - firsts[block], sizes)
    place[:-1] += action * np.repeat(counts[block], sizes)
    arrays = Arrays(
        np.column_stack([starts, firsts, counts, widths]).astype(np.uint64),
        np.searchsorted(owner[order[firsts]], range(players + 1)),
        decisions.first_move[list(decisions.first_infoset)],
        place[form.before[order]].astype(np.uint32),
        *_sorted_terms(form, place),
    )
    return arrays, place


def _sorted_terms(
    form: SequenceForm, place: Indices
) -> tuple[NDArray[np.uint64], Places, Floats, Places]:
    players, leaves = form.sequences.shape
    rows = np.zeros((players, form.empty + 3), np.uint64)
    own, value = np.empty(players * leaves, np.uint32), np.empty(players * leaves)
    others = np.empty((max(players - 2, 0), players * leaves), np.uint32)

    def sort(player: int) -> None:
        _sort(player, form.sequences, form.terms(player), place, rows[player], own, value, others)

    in_threads(sort, range(players), leaves >= THREADED_TERMS)
    return rows, own, value, others


@kernel()
def _depths(work: int, before: Indices, first_move: Indices, depth: Indices) -> None:
    for infoset in range(before.size):
        for move in range(first_move[infoset], first_move[infoset + 1]):
            depth[move] = depth[before[infoset]] + 1


@kernel()
def _sort(
    work: int,
    player: int,
    sequences: Matrix[Indices32],
    terms: Floats,
    place: Indices,
    rows: NDArray[np.uint64],
    own: Places,
    value: Floats,
    others: Matrix[Places],
) -> None:
    """A counting sort that drops zeros. With one player, all terms go in the empty row."""
    players, leaves = sequences.shape
    following, empty, one = sequences[(player + 1) % players], place.size - 1, np.uint64(1)
    for leaf in range(leaves):
        if terms[leaf] != 0:
            rows[(place[following[leaf]] if players > 1 else empty) + 2] += one
    rows[0] = rows[1] = player * leaves
    for row in range(2, rows.size):
        rows[row] += rows[row - 1]
    for leaf in range(leaves):
        if terms[leaf] != 0:
            row = (place[following[leaf]] if players > 1 else empty) + 1
            at = rows[row]
            rows[row] += one
            own[at], value[at] = place[sequences[player, leaf]], terms[leaf]
            for k in range(players - 2):
                others[k, at] = place[sequences[(player + 2 + k) % players, leaf]]
