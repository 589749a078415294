"""The sequence form, rearranged so that iterative methods run on contiguous memory and in threads.

Each player's information sets fall into groups: a trunk and, in a large tree, branches that do not
depend on one another. A branch hangs from the trunk by stubs, which are added sets with one action.
Within a group, sets of one depth and size form a block, stored action by action so that loops over
it vectorise. A sequence's payoff terms form a row, and rows of like length are stored `ABREAST`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Floats, Indices, Indices32, Matrix, Places
from regretless._numerics.jit import kernel
from regretless._numerics.parallel import in_threads
from regretless.games._nash.methods.trees.sequence_form import SequenceForm

Counts = NDArray[np.uint64]

ABREAST = 4
WORK_PER_SEQUENCE = 8
"""In units of the work on one term."""
BRANCH_WORK = 60_000
_MOST_BRANCHES = 64


class Arrays(NamedTuple):
    """What the kernels read. Sequences are renumbered; the empty one stays last."""

    groups: Matrix[Counts]
    """Per group, and once more at the end: its first block, first sequence and first slice."""
    blocks: Matrix[Counts]
    """Per block: its first sequence, its first set, the number of sets and their size."""
    before: Places
    slices: Counts
    """Where the terms of each `ABREAST` rows begin."""
    rows: Places
    """The rows' sequences. Those that only fill a slice repeat one, and have no payoffs."""
    value: Floats
    others: Matrix[Places]
    """Per term: the payoff, and (by row) the other players' sequences."""


def lay_out(form: SequenceForm, brief: bool) -> tuple[Arrays, Indices]:
    """Return the arrays, and where each sequence went. Every player has equally many groups.

    If `brief`, the sets that lead to no leaf of the form come after all groups.
    """
    decisions, (players, leaves) = form.tree.decisions, form.sequences.shape
    threaded = leaves > 2 * BRANCH_WORK
    terms = in_threads(form.terms, range(players), threaded)
    lengths = np.zeros((players, form.empty + 1), np.int64)
    weights = np.full(form.empty + 1, int(not brief))
    in_threads(
        lambda i: _count(form.sequences[i], terms[i], lengths[i], weights), range(players), threaded
    )
    lengths = lengths.sum(axis=0)[:-1]  # What a player earns without moving sways no choice.
    work = (int(lengths.sum()) + WORK_PER_SEQUENCE * form.empty) // players
    branches = min(1 << (work // BRANCH_WORK).bit_length() >> 1 & ~1, _MOST_BRANCHES)
    owner = form.tree.owner[: form.before.size].astype(np.int64)
    depth, branch = np.zeros((2, form.empty + 1), np.int64)
    weights[:-1] = lengths + WORK_PER_SEQUENCE * weights[:-1]
    _split(form.before, decisions.first_move, owner, branches, weights, depth, branch)
    sizes, before, depth, group = _with_stubs(form, depth, branch, owner * (branches + 1))
    group[: owner.size][np.add.reduceat(weights[:-1], decisions.first_move[:-1]) == 0] = players * (
        branches + 1
    )
    blocks, order, place = _blocks(sizes, depth, group)
    first_block = group[order[blocks[:, 1]]].searchsorted(np.arange(players * (branches + 1) + 1))
    first_sequence = np.append(blocks[:, 0], place.size - 1)[first_block]
    parents = place[before[order]].astype(np.uint32)
    place = np.append(place[: form.empty], place[-1])
    first_slice, slices, rows, starts = _slices(lengths, place, first_sequence)
    value, others = (
        np.zeros(slices[-1]),
        np.full((max(players - 1, 1), slices[-1]), place[-1], np.uint32),
    )

    def sort(player: int) -> None:
        _sort(player, form.sequences, terms[player], place, starts, value, others)

    in_threads(sort, range(players), threaded)
    groups = np.column_stack([first_block, first_sequence, first_slice]).astype(np.uint64)
    return Arrays(groups, blocks.astype(np.uint64), parents, slices, rows, value, others), place


def _with_stubs(
    form: SequenceForm, depth: Indices, branch: Indices, trunk: Indices
) -> tuple[Indices, Indices, Indices, Indices]:
    """Return each set's size, sequence before, depth and group. Stubs come after the others."""
    decisions = form.tree.decisions
    depth, own = depth[form.before], branch[decisions.first_move[:-1]]
    tops = np.flatnonzero(own != branch[form.before])
    before = np.append(form.before, form.before[tops])
    before[before == form.empty] += tops.size
    before[tops] = form.empty + np.arange(tops.size)
    sizes = np.append(decisions.sizes, np.ones(tops.size, np.int64))
    return sizes, before, np.append(depth, depth[tops]), np.append(trunk + own, trunk[tops])


def _blocks(sizes: Indices, depth: Indices, group: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the blocks, the sets in their new order, and each sequence's new number."""
    keys = (group * (depth.max(initial=0) + 1) + depth) * (sizes.max(initial=0) + 1) + sizes
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    counts, widths = np.diff(firsts, append=sizes.size), sizes[order[firsts]]
    starts = np.cumsum(counts * widths) - counts * widths
    start, stride = np.empty((2, sizes.size), np.int64)
    start[order] = np.repeat(starts - firsts, counts) + np.arange(sizes.size)
    stride[order] = np.repeat(counts, counts)
    start -= stride * (np.cumsum(sizes) - sizes)
    place = np.repeat(start, sizes) + np.repeat(stride, sizes) * np.arange(sizes.sum())
    return np.column_stack([starts, firsts, counts, widths]), order, np.append(place, place.size)


def _slices(
    lengths: Indices, place: Indices, first_sequence: Indices
) -> tuple[Indices, Counts, Places, Indices]:
    """Return each group's first slice, the `slices`, the `rows`, and each row's first term."""
    moved = np.zeros(place[-1], np.int64)
    moved[place[:-1]] = lengths
    used = np.flatnonzero(moved)
    bounds = used.searchsorted(first_sequence)
    counts = np.diff(bounds)
    group = np.repeat(np.arange(counts.size), counts)
    used = used[np.argsort(group * (moved.max(initial=0) + 1) - moved[used], kind="stable")]
    first_slice = np.append(0, np.cumsum(-(-counts // ABREAST)))
    slots = np.arange(used.size) + np.repeat(ABREAST * first_slice[:-1] - bounds[:-1], counts)
    leaders = used[slots % ABREAST == 0]
    slices, rows = np.append(0, np.cumsum(ABREAST * moved[leaders])), leaders.repeat(ABREAST)
    rows[slots], moved[used] = used, slices[slots // ABREAST] + slots % ABREAST
    return first_slice, slices.astype(np.uint64), rows.astype(np.uint32), moved[place[:-1]]


@kernel()
def _count(
    work: int, sequences: Indices32, terms: Floats, lengths: Indices, reached: Indices
) -> None:
    for leaf in range(terms.size):
        lengths[sequences[leaf]] += terms[leaf] != 0
        if not reached[sequences[leaf]]:
            reached[sequences[leaf]] = 1


@kernel()
def _split(
    work: int,
    before: Indices,
    first_move: Indices,
    owner: Indices,
    branches: int,
    weights: Indices,
    depth: Indices,
    branch: Indices,
) -> None:
    """Give each sequence its depth, and its branch from 1 or else 0 for the trunk.

    `weights` has the work on each sequence, to which that on all after it is added.
    """
    first = 0
    while first < before.size:
        end = first
        while end < before.size and owner[end] == owner[first]:
            end += 1
        weights[-1] = filled = 0
        for infoset in range(end - 1, first - 1, -1):
            for move in range(first_move[infoset], first_move[infoset + 1]):
                weights[before[infoset]] += weights[move]
        for infoset in range(first, end):
            own, weight = branch[before[infoset]], 0
            for move in range(first_move[infoset], first_move[infoset + 1]):
                weight += weights[move]
            if own == 0 and 0 < 4 * branches * weight <= weights[-1]:
                own, filled = 1 + filled * branches // weights[-1], filled + weight
            for move in range(first_move[infoset], first_move[infoset + 1]):
                depth[move], branch[move] = depth[before[infoset]] + 1, own
        first = end


@kernel()
def _sort(
    work: int,
    player: int,
    sequences: Matrix[Indices32],
    terms: Floats,
    place: Indices,
    starts: Indices,
    value: Floats,
    others: Matrix[Places],
) -> None:
    players, leaves = sequences.shape
    for leaf in range(leaves):
        own = sequences[player, leaf]
        if terms[leaf] != 0 and own < starts.size:
            at = starts[own]
            starts[own], value[at] = at + ABREAST, terms[leaf]
            for k in range(players - 1):
                others[k, at] = place[sequences[k + (k >= player), leaf]]
