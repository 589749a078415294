"""A range game as the compiled sweeps want it: sequences of public moves, cut into pieces.

Each public move has a row, with a number per type. For the player whose turn it is the row holds
what the move earns, and for the other how much of the range makes it. A piece is what one sweep
covers on one board: all of a street that others follow, or so little of the last street that its
rows stay in the cache. Those small pieces all reuse the same rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import (
    Axes3,
    Axes4,
    Floats,
    Floats32,
    Indices,
    Indices32,
    Matrix,
    Places,
)
from regretless._numerics.jit import kernel
from regretless._numerics.lanes import LANES
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.public import DEAL, LEAF, PublicTree

DOWN, UP = 1, 2
END = 0xFFFF
"""The strength that follows the last type of a board."""
STRENGTH, TYPE, FIRST_CARD, SECOND_CARD = range(4)

_SPARE_ROW = 2
"""Rows 0 and 1 are the players' empty sequences. Lanes without a leaf use this one."""
_PIECE_CELLS = 60_000
_SMALLEST_PIECE = 64
_JOB_CELLS, _MOST_JOBS = 25_000, 256
_OPENING_SHARE = 6
"""A job covers at least this many times as many cells as it copies."""


class Layout(NamedTuple):
    """Where an array's first axis has length 2, it is by player."""

    steps: Matrix[Indices32]
    """Per step: a piece, a board's place among those stored, and `DOWN`, `UP` or both."""
    cuts: Indices
    """The steps between two cuts are a job. All but the last need only the first."""
    opening: Indices
    """Per row that no small piece uses: the player, if it is of the first piece; or else -1."""
    firsts: Matrix[Indices]
    """Per piece and one more: its first decision, block of leaves and matrix leaf."""
    decisions: Matrix[Indices32]
    """Per decision: the player, the actions, its first row and the row of the move before."""
    offsets: Indices
    leaves: Matrix[Indices]
    """By player, per leaf: where the last move's row starts. Showdowns come first in each piece."""
    payoffs: Matrix[Floats32]
    """The leaves' sure amounts, and then their stakes."""
    tabled: Matrix[Indices32]
    """Per matrix leaf: each player's row, and the matrix."""
    tabled_odds: Floats32
    matrices: Axes3[Floats32]
    """By player and matrix: a row for each of the other's types, end to end."""
    starts: Indices
    board_odds: Floats32
    orbits: Axes3[Places]
    """By player, board and type: the lowest type that a symmetry of the board maps it to."""
    merged: Indices
    """Per board, whether it has a symmetry and further cards to come."""
    sorted_types: Axes4[NDArray[np.uint16]]
    """By player and board: the types that it allows from the weakest, each with its cards."""
    twins: Matrix[Places]
    """By player and type: the other's type with the same cards, or else one without weight."""
    widths: Indices
    stride: int


class Plan(NamedTuple):
    layout: Layout
    rows: int
    scale: float
    """Turns a worth at the root into the game's units."""


@kernel(small=2000)
def _place(
    work: int,
    owner: Indices32,
    size: Indices32,
    menu: Indices32,
    odds: Matrix[Floats],
    small: int,
    piece: Indices32,
    rows: Matrix[Indices32],
    chance: Floats32,
    first_small: int,
    first_row: int,
) -> int:
    """Give each node its piece, both players' last moves and its own first; count the rows."""
    shared, most, current, filled, used, until = _SPARE_ROW + 1, first_row, first_small, 0, 0, 0
    for node in range(owner.size):
        if node >= until and piece[node] == first_small - 1 and size[node] <= small:
            if filled + size[node] > small:
                current, filled, used = current + 1, 0, 0
            filled, until = filled + size[node], node + size[node]
        if node < until:
            piece[node] = current
        who, child, action = owner[node], node + 1, 0
        rows[2, node] = first_row + used if node < until else shared
        while child < node + size[node]:
            rows[0, child], rows[1, child], chance[child] = (
                rows[0, node],
                rows[1, node],
                chance[node],
            )
            if who >= 0:
                rows[who, child] = rows[2, node] + action
            elif who != DEAL:
                chance[child] *= odds[menu[node], action]
            child, action = child + size[child], action + 1
        if who >= 0:
            used, shared = (used + action, shared) if node < until else (used, shared + action)
            most = max(most, first_row + used)
    return most


def plan(game: RangeGame, tree: PublicTree) -> Plan:
    """Lay out a game for profiles that `tree` lays out."""
    stride, last = int(tree.widths.max()), tree.last_street
    small = max(_SMALLEST_PIECE, _PIECE_CELLS // stride)
    piece, chance = tree.street.copy(), np.ones(tree.owner.size, np.float32)
    rows = np.zeros((3, tree.owner.size), np.int32)
    rows[1, 0] = 1
    upper = tree.moves * ((piece < last) | (tree.size > small))
    first_row = _SPARE_ROW + 1 + int(upper.sum())
    nodes = tree.owner, tree.size, tree.menu, tree.odds
    count = int(_place(*nodes, small, piece, rows, chance, last + 1, first_row))
    pieces = int(piece.max()) + 1

    def by_piece(chosen: Any, within: Any = 0) -> tuple[Indices, Indices]:
        found = np.flatnonzero(chosen)
        keys = 2 * piece[found] + (within[found] if np.ndim(within) else within)
        return found[np.argsort(keys, kind="stable")], np.bincount(keys // 2, minlength=pieces)

    low, high = game._extremes
    centre, unit = (low + high) / 2, (high - low) / 2 or 1.0
    plus, stake, matrix, matrices = game._outcomes
    ends = tree.owner == LEAF
    outcome = np.where(ends, tree.menu, 0)
    is_tabled = ends & (matrix >= 0)[outcome]
    decisions, deciding = by_piece(tree.owner >= 0)
    tabled, tabling = by_piece(is_tabled)
    plain, counts = by_piece(ends & ~is_tabled, (stake == 0)[outcome])
    blocks = -(-counts // LANES)
    padding = LANES * blocks - counts
    lanes = np.arange(plain.size) + np.repeat(np.cumsum(padding) - padding, counts)
    leaves = np.full((2, LANES * blocks.sum()), _SPARE_ROW)
    payoffs = np.zeros(leaves.shape, np.float32)
    leaves[:, lanes] = rows[:2, plain]
    payoffs[:, lanes] = np.array([plus - centre, stake])[:, outcome[plain]] * chance[plain] / unit
    firsts = np.zeros((pieces + 1, 3), np.int64)
    firsts[1:] = np.cumsum([deciding, blocks, tabling], axis=1).T
    who, twins = tree.owner[decisions], np.full((2, stride), stride, np.uint32)
    for row, twin in zip(twins, tree.twins, strict=True):
        row[: twin.size] = np.where(twin < 0, stride, twin)
    stored, steps, cuts = _program(tree, pieces, first_row * stride)
    opening, top = np.full(first_row, -1), decisions[: firsts[1, 0]]
    opening[:2], moves = (0, 1), tree.moves[top]
    opening[np.repeat(rows[2, top] - np.cumsum(moves) + moves, moves) + np.arange(moves.sum())] = (
        np.repeat(tree.owner[top], moves)
    )
    layout = Layout(
        steps,
        cuts,
        opening,
        firsts,
        np.column_stack([who, tree.moves[decisions], rows[2, decisions], rows[who, decisions]]),
        tree.offset[decisions],
        leaves * stride,
        payoffs,
        np.column_stack([*rows[:2, tabled], matrix.astype(np.int32)[outcome[tabled]]]),
        chance[tabled],
        _matrices(tree, (matrices - centre) / unit),
        *_boards(game, tree, stored, stride),
        twins,
        tree.widths,
        stride,
    )
    return Plan(layout, count, unit / tree.meeting)


def _program(tree: PublicTree, pieces: int, opening: int) -> tuple[Indices, Indices32, Indices]:
    """Return the stored boards, the steps over them in depth-first order, and the cuts."""
    boards, last = tree.boards, tree.last_street
    stored = np.flatnonzero(boards.possible & (boards.lowest == np.arange(boards.lowest.size)))
    street, places = boards.street[stored], np.arange(stored.size)
    smalls, full = np.arange(last + 1, pieces), places[street == last]
    place = np.concatenate([places, np.repeat(full, smalls.size), places])
    piece = np.concatenate([street, np.tile(smalls, full.size), street])
    ways = np.repeat([DOWN, DOWN | UP, UP], [places.size, full.size * smalls.size, places.size])
    cards = boards.cards[stored[place]]
    cards[(cards < 0) & (ways == UP)[:, None]] = len(tree.deck)
    steps = np.column_stack([piece, place, ways])[
        np.lexsort([np.arange(ways.size), *cards.T[::-1]])
    ]
    free = np.flatnonzero((steps[:, 0] == 1) & (steps[:, 2] == DOWN) if last else steps[:, 0] > 0)
    wanted = boards.cells // max(_JOB_CELLS, _OPENING_SHARE * opening)
    each = -(-free.size // min(max(wanted, 1), _MOST_JOBS))
    return stored, steps.astype(np.int32), np.array([0, *free[::each], len(steps) - 1, len(steps)])


def _boards(
    game: RangeGame, tree: PublicTree, stored: Indices, stride: int
) -> tuple[Indices, Floats32, Any, Indices, Any]:
    boards, held = tree.boards, tree.held
    street = boards.street[stored]
    one = np.cumprod([1.0, *(1 / (len(tree.deck) - held - n) for n in range(tree.last_street))])
    odds = np.bincount(boards.lowest[boards.possible])[stored] * one[street]
    inner = boards.cards[stored[street < tree.last_street]]
    fixing = ((tree.symmetries[:, inner] == inner) | (inner < 0)).all(axis=2)
    merged = np.zeros(stored.size, np.int64)
    merged[: len(inner)] = fixing.sum(axis=0) > 1
    orbits = np.zeros((2, len(inner), stride), np.uint32) + np.arange(stride, dtype=np.uint32)
    ordered = np.full((2, stored.size, stride + 1, 4), END, np.uint16)
    for player, image in enumerate(tree.images):
        kinds = image[0]
        orbits[player, :, : kinds.size] = np.where(fixing[..., None], image[:, None], kinds).min(
            axis=0
        )
        ranks = np.where(tree.unblocked(player, stored), game._ranks[player][stored], END)
        keys = np.sort(ranks.astype(np.uint32) << 16 | kinds.astype(np.uint32), axis=1)
        facts = np.full((kinds.size, 4), len(tree.deck) + player, np.uint16)
        facts[:, TYPE], facts[:, FIRST_CARD:][:, : tree.holdings[player].shape[1]] = (
            kinds,
            tree.holdings[player],
        )
        ordered[player, :, : kinds.size] = facts.take(keys & 0xFFFF, axis=0)
        ordered[player, :, : kinds.size, STRENGTH] = keys >> 16
    return boards.start[stored], odds.astype(np.float32), orbits, merged, ordered


def _matrices(tree: PublicTree, matrices: Floats) -> Floats32:
    found = np.zeros((len(matrices), *tree.widths), np.float32)
    if len(matrices):
        first, second = tree.holdings
        for mine in first.T:
            for theirs in second.T:
                matrices *= mine[:, None] != theirs
        found[:, : len(first), : len(second)] = matrices
    shape = len(matrices), int(tree.widths.prod())
    return np.array([found.transpose(0, 2, 1).reshape(shape), -found.reshape(shape)])
