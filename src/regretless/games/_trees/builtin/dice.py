"""Liar's dice, with the bidding laid out once and repeated for every roll."""

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np

from regretless._numerics.arrays import Indices32
from regretless.games._trees.builtin.dealing import Dealer
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.limits import MAX_NODES, require_nodes, whole_number

_HOPELESS_BIDS = 64


def liars_dice(*, dice: int = 1, sides: int = 6, max_nodes: int = MAX_NODES) -> ExtensiveGame:
    """Return one round of liar's dice for two. By default its value is -0.0271317829.

    The bid "2x5" claims that at least two of all dice show 5; the highest face counts as any.
    Each bid names more dice, or as many with a higher face, until a player calls "liar". Whoever
    is right wins 1. An information set such as "4 1x2 2x5" gives the roll and the bids so far.

    Parameters
    ----------
    dice
        The number of dice of each player. Their order is ignored.
    sides
        The number of faces. The tree doubles with each of the `2 * dice * sides` bids.
    max_nodes
        The most nodes to build.

    Examples
    --------
    >>> game = liars_dice(sides=2)
    >>> game.infosets[1][0], game.actions[1][0]
    ('1 1x1', ('1x2', '2x1', '2x2', 'liar'))
    """
    dice, sides = whole_number("dice", dice), whole_number("sides", sides, 2)
    title, count = f"Liar's dice with {dice}d{sides} each", 2 * dice * sides
    if count > _HOPELESS_BIDS:  # Even counting the nodes could take too long.
        require_nodes(title, 2**_HOPELESS_BIDS, max_nodes)
    hands = math.comb(dice + sides - 1, dice)
    shape = hands, hands, 2 ** (count + 1) - 1
    require_nodes(title, Dealer.size(*shape), max_nodes)
    dealer = Dealer(*shape)
    rolls = list(combinations_with_replacement(range(1, sides + 1), dice))
    names = ["+".join(map(str, roll)) for roll in rolls]
    bids = [(many, face) for many in range(1, 2 * dice + 1) for face in range(1, sides + 1)]
    _fill(dealer, names, [f"{many}x{face}" for many, face in bids], _truths(rolls, bids, sides))
    lottery = dealer.lottery(names, [Fraction(_orders(roll), sides**dice) for roll in rolls])
    return dealer.game(title, lottery, [lottery] * hands, np.array([-1, 1], dtype=np.int32))


def _orders(roll: tuple[int, ...]) -> int:
    return math.factorial(len(roll)) // math.prod(map(math.factorial, Counter(roll).values()))


def _truths(rolls: list[tuple[int, ...]], bids: list[tuple[int, int]], wild: int) -> Indices32:
    """Return 1 where a bid holds, by first roll, second roll and bid."""
    own = np.array([[sum(d in (face, wild) for d in roll) for _, face in bids] for roll in rolls])
    return np.array(own[:, None] + own >= [many for many, _ in bids], dtype=np.int32)


def _bidding(bids: list[str]) -> Iterator[tuple[str | None, int, int]]:
    """Yield each node's history (None at a leaf), last bid and next player, depth first."""
    pending: list[tuple[str | None, int, int]] = [("", -1, 0)]
    while pending:
        history, last, player = node = pending.pop()
        yield node
        if history is not None:
            pending += [(None, last, player)] if history else []
            higher = range(len(bids) - 1, last, -1)
            pending += [(f"{history} {bids[bid]}", bid, 1 - player) for bid in higher]


def _fill(dealer: Dealer, rolls: list[str], bids: list[str], truths: Indices32) -> None:
    options = [tuple(bids), *((*bids[last + 1 :], "liar") for last in range(len(bids)))]
    turns, calls = [], []
    for column, (history, last, player) in enumerate(_bidding(bids)):
        if history is None:
            calls.append((column, last, player))
        else:
            first = dealer.choices(player, [roll + history for roll in rolls], options[last + 1])
            turns.append((column, first, player))
    columns, firsts, movers = np.array(turns, dtype=np.int32).T
    leaves, lasts, callers = np.array(calls, dtype=np.int32).T
    for one, other in np.ndindex(len(rolls), len(rolls)):
        dealer.infoset[one, other, columns] = firsts + np.where(movers, other, one)
        # The first player wins by calling a false bid, or if a true one is called.
        dealer.outcome[one, other, leaves] = truths[one, other, lasts] == callers
