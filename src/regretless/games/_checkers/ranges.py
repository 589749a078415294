"""What each player of a range game could gain by deviating alone, in double precision.

One walk visits every node on every board, and relies on no symmetry. Going down it carries the
other's weights. Coming up it carries what each own type earns as played, and at best.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import (
    ROUNDOFF,
    Axes3,
    Flags,
    Floats,
    Floats32,
    Indices,
    Indices32,
    Matrix,
    Places,
)
from regretless._numerics.jit import Native, subroutine
from regretless._numerics.parallel import in_threads
from regretless.games._checkers.regret import Regret
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.public import DEAL, LEAF, PublicTree

NO_LOCKS = np.zeros(0, bool)

_CHANCE = -1
_WORK = 5_000_000
_THREADED_CELLS = 300_000
_BLOCKED = 1 << 16
# The columns of `_Walk.frames`, the rows of `_Walk.vectors[depth]`, and `_Walk.worst`.
_NODE, _BOARD, _TAKEN, _CHILD, _REACH_FROM = range(5)
_REACH, _OWN, _TOTAL, _MIX, _PLAYED, _BEST, _HOPEFUL, _CHOICE = range(8)


class _Play(NamedTuple):
    """The tree, its payoffs to one player, and a profile."""

    owner: Indices32
    size: Indices32
    menu: Indices32
    moves: Indices32
    odds: Matrix[Floats]
    plus: Floats
    stake: Floats
    matrix: Indices
    matrices: Axes3[Floats]
    deck: int
    unseen: Indices
    """Per board, how many cards could come next, given both types; -1 if it repeats one."""
    offset: Indices
    start: Indices
    symmetry: Indices
    profile: Floats32
    locked: Flags


class _Side(NamedTuple):
    player: int
    width: int
    images: Matrix[Places]
    cards: Matrix[Places]
    """Two per type. A card that is not held has a number of this side's own."""
    twin: Indices
    rank: Matrix[Indices32]
    order: Matrix[NDArray[np.uint16]]
    """Per board, the types from the weakest, and then those that the board rules out."""
    live: Indices


class _Walk(NamedTuple):
    frames: Matrix[Indices]
    chance: Floats
    vectors: Axes3[Floats]
    by_card: Floats
    worst: Floats
    """The most regret that arises at one set, and its node, board, type and action."""


@subroutine
def _mix(play: _Play, side: _Side, node: int, board: int, action: int, out: Floats) -> None:
    """Set `out` to an action's weights, by type."""
    row = play.profile[play.start[board] + play.offset[node] + action * side.width :]
    if play.symmetry[board] == 0:
        for kind in range(side.twin.size):
            out[kind] = row[kind]
    else:
        image = side.images[play.symmetry[board]]
        for kind in range(side.twin.size):
            out[kind] = row[image[kind]]


@subroutine
def _beaten(
    own: _Side, other: _Side, board: int, sign: int, stake: float, walk: _Walk, depth: int
) -> None:
    """Credit `sign * stake` for each weaker type (sign 1), or for each stronger one (sign -1)."""
    reach = walk.vectors[walk.frames[depth, _REACH_FROM], _REACH]
    out, by_card = walk.vectors[depth, _PLAYED], walk.by_card
    order, rank, live = other.order[board], other.rank[board], other.live[board]
    by_card[:] = 0.0
    total, passed = 0.0, 0
    for step in range(own.live[board]):
        kind = own.order[board, step if sign > 0 else own.live[board] - 1 - step]
        while passed < live:
            rival = order[passed if sign > 0 else live - 1 - passed]
            if sign * rank[rival] >= sign * own.rank[board, kind]:
                break
            total += reach[rival]
            by_card[other.cards[rival, 0]] += reach[rival]
            by_card[other.cards[rival, 1]] += reach[rival]
            passed += 1
        met = total - by_card[own.cards[kind, 0]] - by_card[own.cards[kind, 1]]
        out[kind] += sign * stake * met


@subroutine
def _leaf(play: _Play, own: _Side, other: _Side, walk: _Walk, depth: int) -> None:
    board, outcome = walk.frames[depth, _BOARD], play.menu[walk.frames[depth, _NODE]]
    reach = walk.vectors[walk.frames[depth, _REACH_FROM], _REACH]
    out, by_card, chance = walk.vectors[depth, _PLAYED], walk.by_card, walk.chance[depth]
    out[:] = 0.0
    if play.matrix[outcome] >= 0:
        for rival in range(other.twin.size):
            row, weight = play.matrices[play.matrix[outcome], rival], chance * reach[rival]
            for kind in range(own.twin.size):
                out[kind] += weight * row[kind]
        for step in range(own.live[board], own.twin.size):
            out[own.order[board, step]] = 0.0
    if play.plus[outcome] != 0:
        by_card[:] = 0.0
        total = 0.0
        for rival in range(other.twin.size):
            total += reach[rival]
            by_card[other.cards[rival, 0]] += reach[rival]
            by_card[other.cards[rival, 1]] += reach[rival]
        for step in range(own.live[board]):
            kind = own.order[board, step]
            met = total - by_card[own.cards[kind, 0]] - by_card[own.cards[kind, 1]]
            met += reach[own.twin[kind]] if own.twin[kind] >= 0 else 0.0
            out[kind] = chance * play.plus[outcome] * met
    if play.stake[outcome] != 0:  # A twin ties, and so is in neither sum.
        for sign in (1, -1):
            _beaten(own, other, board, sign, chance * play.stake[outcome], walk, depth)
    for kind in range(own.twin.size):
        walk.vectors[depth, _BEST, kind] = out[kind]


@subroutine
def _enter(play: _Play, side: _Side, mine: bool, node: int, board: int, here: Floats) -> None:
    total, mix = here[_TOTAL], here[_MIX]
    total[:] = 0.0
    for action in range(play.moves[node]):
        _mix(play, side, node, board, action, mix)
        for kind in range(side.twin.size):
            total[kind] += mix[kind]
    here[_PLAYED, :] = 0.0
    here[_HOPEFUL, :] = 0.0
    here[_BEST, :] = -np.inf if mine else 0.0


@subroutine
def _descend(play: _Play, own: _Side, other: _Side, walk: _Walk, depth: int) -> bool:
    """Set up the next child, if one is left."""
    frame, child = walk.frames[depth], walk.frames[depth + 1]
    node, board, who = frame[_NODE], frame[_BOARD], play.owner[frame[_NODE]]
    here, below = walk.vectors[depth], walk.vectors[depth + 1]
    reach, chance = walk.vectors[frame[_REACH_FROM], _REACH], walk.chance[depth]
    frame[_TAKEN] += 1
    child[_NODE], child[_BOARD], child[_TAKEN] = frame[_CHILD], board, -1
    child[_REACH_FROM] = depth + 1 if who in (DEAL, other.player) else frame[_REACH_FROM]
    if who == DEAL:
        while frame[_TAKEN] < play.deck and play.unseen[board * play.deck + frame[_TAKEN] + 1] < 0:
            frame[_TAKEN] += 1
        if frame[_TAKEN] == play.deck:
            return False
        child[_BOARD], chance = board * play.deck + frame[_TAKEN] + 1, chance / play.unseen[board]
        for kind in range(other.twin.size):
            below[_REACH, kind] = reach[kind]
        for step in range(other.live[child[_BOARD]], other.twin.size):
            below[_REACH, other.order[child[_BOARD], step]] = 0.0
    elif frame[_CHILD] == node + play.size[node]:
        return False
    else:
        frame[_CHILD] += play.size[frame[_CHILD]]
    if who == _CHANCE:
        chance *= play.odds[play.menu[node], frame[_TAKEN]]
    mix, total, mine, next_mine = here[_MIX], here[_TOTAL], here[_OWN], below[_OWN]
    if who >= 0:
        side, even = own if who == own.player else other, 1.0 / play.moves[node]
        _mix(play, side, node, board, frame[_TAKEN], mix)
        for kind in range(side.twin.size):
            mix[kind] = mix[kind] / total[kind] if total[kind] > 0 else even
    if who == other.player:
        for kind in range(other.twin.size):
            below[_REACH, kind] = reach[kind] * mix[kind]
    for kind in range(own.twin.size):
        next_mine[kind] = mine[kind] * mix[kind] if who == own.player else mine[kind]
    child[_CHILD], walk.chance[depth + 1] = child[_NODE] + 1, chance
    return True


@subroutine
def _gather(mine: bool, action: int, kinds: int, here: Floats, below: Floats) -> None:
    played, best, mix = here[_PLAYED], here[_BEST], here[_MIX]
    if not mine:
        for kind in range(kinds):
            played[kind] += below[_PLAYED, kind]
            best[kind] += below[_BEST, kind]
        return
    for kind in range(kinds):
        played[kind] += mix[kind] * below[_PLAYED, kind]
        here[_HOPEFUL, kind] += mix[kind] * below[_BEST, kind]
    for kind in range(kinds):
        better = below[_BEST, kind] > best[kind]
        here[_CHOICE, kind] = action if better else here[_CHOICE, kind]
        best[kind] = below[_BEST, kind] if better else best[kind]


@subroutine
def _decide(play: _Play, own: _Side, node: int, board: int, here: Floats, worst: Floats) -> None:
    row, image = play.start[board] + play.offset[node], own.images[play.symmetry[board]]
    for kind in range(own.twin.size):
        if play.locked.size and play.locked[row + image[kind]]:
            here[_BEST, kind] = here[_HOPEFUL, kind]
        lost = here[_OWN, kind] * (here[_BEST, kind] - here[_HOPEFUL, kind])
        if lost > worst[0]:
            worst[0], worst[1], worst[2] = lost, node, board
            worst[3], worst[4] = kind, here[_CHOICE, kind]


def _advance(play: _Play, own: _Side, other: _Side, walk: _Walk, depth: int, nodes: int) -> int:
    """Walk on for about this many steps, and return the depth to resume at, or -1 at the end."""
    for _ in range(nodes):
        node, board = walk.frames[depth, _NODE], walk.frames[depth, _BOARD]
        who, here = play.owner[node], walk.vectors[depth]
        if who == LEAF:
            _leaf(play, own, other, walk, depth)
        else:
            if walk.frames[depth, _TAKEN] < 0:
                _enter(
                    play, own if who == own.player else other, who == own.player, node, board, here
                )
            if _descend(play, own, other, walk, depth):
                depth += 1
                continue
            if who == own.player:
                _decide(play, own, node, board, here, walk.worst)
        depth -= 1
        if depth < 0:
            break
        mine = play.owner[walk.frames[depth, _NODE]] == own.player
        _gather(mine, walk.frames[depth, _TAKEN], own.twin.size, walk.vectors[depth], here)
    return depth


_ADVANCE = Native(_advance, inline=True)


@dataclass(frozen=True)
class RangeRegret(Regret):
    """`best_reply` is the best action at the set where most of the regret arises."""

    where: tuple[int, int, int] = (0, 0, 0)
    """That set's node, board and type."""


def range_regrets(
    game: RangeGame,
    tree: PublicTree,
    profile: Floats32,
    locked: Flags = NO_LOCKS,
    *,
    players: tuple[int, ...] = (0, 1),
    rounded: bool = False,
) -> list[RangeRegret]:
    """Bound the regrets of a profile laid out by `tree`, whose weights are finite and 0 or more.

    A player may deviate wherever `locked` is not set. If the weights were `rounded` to single
    precision, the bounds hold for those before rounding too.
    """
    sides = [_side(game, tree, player) for player in (0, 1)]
    weights, meet = tree.ranges, _meeting(tree)
    ends = np.bincount(np.arange(tree.size.size) + tree.size, minlength=tree.size.size + 1)
    depth = int(np.cumsum(1 - ends[:-1]).max())
    low, high = game._extremes
    centre = (low + high) / 2
    doubt = _doubt(tree, depth) * (high - low) / 2 * math.prod(w.sum() for w in weights) / meet
    # Single precision moves a weight, and so the total of the weights, by 2**-24 of itself.
    doubt += rounded * 1.02 * depth * 2.0**-23 * (high - low)
    doubt += game._blur

    def regret(player: int) -> RangeRegret:
        own, other = sides[player], sides[1 - player]
        walk = _Walk(
            np.zeros((depth + 1, 5), np.int64),
            np.ones(depth + 1),
            np.zeros((depth + 1, 8, int(tree.widths.max()))),
            np.zeros(len(tree.deck) + 2),
            np.zeros(5),
        )
        walk.frames[0, _TAKEN], walk.frames[0, _CHILD] = -1, 1
        root = walk.vectors[0, :, : own.twin.size]
        root[_OWN] = weights[player]
        walk.vectors[0, _REACH, : other.twin.size] = weights[1 - player]
        parts = _play(game, tree, player, centre, profile, locked), own, other, walk
        size = other.width * (own.width // 8 if len(game._outcomes.matrices) else 1) + own.width
        at = 0
        while (at := _ADVANCE.call(*parts, at, 1 + _WORK // size)) >= 0:
            checkpoint()
        played, best = (float(weights[player] @ root[row]) / meet for row in (_PLAYED, _BEST))
        payoff = played + (game._pot - centre if player else centre)
        gain = max(best - played, 0.0)
        node, board, kind, action = map(int, walk.worst[1:])
        return RangeRegret(
            max(gain - doubt, 0.0), gain + doubt, action, payoff, doubt, where=(node, board, kind)
        )

    return in_threads(regret, players, tree.boards.cells >= _THREADED_CELLS)


def _meeting(tree: PublicTree) -> float:
    """Return the total weight of the pairs of types that share no card.

    `tree.meeting` will not do: it drops tiny terms, and the solver uses it.
    """
    weights = tree.ranges
    total = float(weights[0].sum() * weights[1].sum())
    on_card = [
        np.bincount(held.ravel(), np.repeat(own, held.shape[1]), len(tree.deck))
        for held, own in zip(tree.holdings, weights, strict=True)
    ]
    twice = weights[0] @ np.append(weights[1], 0.0)[tree.twins[0]]
    return total - float(on_card[0] @ on_card[1]) + float(twice)


def _doubt(tree: PublicTree, depth: int) -> float:
    """Bound a regret's error, as a share of the largest payoff, if no pair of types were blocked.

    A worth is a sum of terms: two types' weights, probabilities and a payoff. On its way a term
    is rounded once per type in the sums at a leaf and at the root, and at each level by the total
    of the weights, a quotient, two products and the sum over the children. Blocked pairs are added
    in and taken out again, so a pair has up to four terms, and three more in a showdown: 8 covers
    them. Blocked cards are likewise dealt, which `inflated` counts. A regret is a difference of
    two worths, each divided by a total whose own error is smaller still, which makes 4.
    """
    held, deck = tree.held, len(tree.deck)
    inflated = math.prod((deck - n) / (deck - n - held) for n in range(tree.last_street))
    children = max(deck, max(map(len, tree.menus), default=0))
    roundings = 2 * int(tree.widths.sum()) + depth * (2 * children + 6) + deck + 16
    return 4 * 8 * inflated * roundings * ROUNDOFF * 1.02


def _side(game: RangeGame, tree: PublicTree, player: int) -> _Side:
    held, free = tree.holdings[player], tree.unblocked(player, np.arange(tree.boards.street.size))
    cards = np.full((len(held), 2), len(tree.deck) + player, np.uint32)
    cards[:, : held.shape[1]] = held
    rank = np.ascontiguousarray(game._ranks[player])
    order = np.argsort(np.where(free, rank, _BLOCKED - 1).astype(np.uint16), axis=1, kind="stable")
    images, twin = tree.images[player].astype(np.uint32), tree.twins[player]
    width = int(tree.widths[player])
    return _Side(
        player, width, images, cards, twin, rank, order.astype(np.uint16), free.sum(axis=1)
    )


def _play(
    game: RangeGame, tree: PublicTree, player: int, centre: float, profile: Floats32, locked: Flags
) -> _Play:
    plus, stake, matrix, matrices = game._outcomes
    sign, boards = -1.0 if player else 1.0, tree.boards
    if matrices.size:
        first, second = tree.holdings
        apart = (first[:, None, :, None] != second[None, :, None, :]).all(axis=(2, 3))
        matrices = sign * (matrices - centre) * apart
    unseen = len(tree.deck) - boards.street - tree.held
    return _Play(
        owner=tree.owner,
        size=tree.size,
        menu=tree.menu,
        moves=tree.moves,
        odds=tree.odds,
        plus=np.where(matrix < 0, sign * (plus - centre), 0.0),
        stake=stake,
        matrix=matrix,
        matrices=np.array(matrices if player else matrices.transpose(0, 2, 1), order="C"),
        deck=len(tree.deck),
        unseen=np.where(boards.possible, np.maximum(unseen, 0), -1),
        offset=tree.offset,
        start=boards.start,
        symmetry=boards.symmetry,
        profile=profile,
        locked=locked,
    )
