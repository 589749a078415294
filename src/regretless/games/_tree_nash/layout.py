"""The sequence form rearranged for iterative methods.

Information sets of one player, depth and size form a block, stored action by action, so that the
loops over a block run on contiguous memory and vectorise. Each player's payoff terms are sorted by
the next player's sequence, so that sequences which are not played can be skipped.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Floats, Indices, Indices32
from regretless._numerics.jit import kernel
from regretless._numerics.parallel import in_threads
from regretless.games._tree_nash.sequence_form import SequenceForm

Places = NDArray[np.uint32]
"""Unsigned, so that compiled code need not test for negative indices."""

THREADED_TERMS = 500_000


class Arrays(NamedTuple):
    """What the kernels read. Sequences are renumbered; the empty one stays last."""

    blocks: NDArray[np.uint64]
    """Per block: its first sequence, its first set, the number of sets and their size."""
    first_block: Indices
    first_sequence: Indices
    """Both are per player, with one more entry at the end."""
    before: Places
    rows: NDArray[np.uint64]
    """Per player and sequence of the next player: where its terms begin."""
    own: Places
    value: Floats
    others: Places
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
    sequences: Indices32,
    terms: Floats,
    place: Indices,
    rows: NDArray[np.uint64],
    own: Places,
    value: Floats,
    others: Places,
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
