"""Kuhn poker, Leduc poker and liar's dice. The betting is laid out once for all deals."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations, permutations

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted
from regretless._numerics.arrays import Indices32
from regretless._numerics.exact import Numbers
from regretless.games._ranges import builtin as ranged
from regretless.games._ranges.builtin import ANTE, BETS, Round
from regretless.games._ranges.rules import MOST_TYPES, PLAYERS
from regretless.games._ranges.twins import Twin
from regretless.games._trees.draft import (
    CHANCE,
    MAX_NODES,
    NONE,
    TooLarge,
    TreeDraft,
    require_nodes,
    whole_number,
)
from regretless.games._trees.game import ExtensiveGame, draft_from_rules


def size_note(nodes: int) -> tuple[str, ...]:
    """Return the notes of a built-in game."""
    return (f"Built a tree of {counted(nodes, 'node')}.",)


class Dealer:
    """A tree to be filled in: `infoset` and `outcome` have a row of nodes per pair of hands."""

    def __init__(self, hands: int, replies: int, width: int) -> None:
        self._nodes = np.full((2, self.size(hands, replies, width)), NONE, np.int32)
        self._by_hand = self._nodes[:, 1:].reshape(2, hands, -1)
        self.infoset, self.outcome = self._by_hand[:, :, 1:].reshape(2, hands, replies, width)
        self._owners: list[int] = []
        self._names: list[str] = []
        self._actions: list[tuple[str, ...]] = []
        self._chances: dict[int, Sequence[Fraction]] = {}

    @staticmethod
    def size(hands: int, replies: int, width: int) -> int:
        """Count the nodes if each first hand can meet `replies` second hands."""
        return 1 + hands * (1 + replies * width)

    def choices(self, player: int, names: Iterable[str], actions: tuple[str, ...]) -> int:
        """Add information sets that have the same actions, and return the first one's number."""
        first = len(self._names)
        self._names += names
        self._owners += [player] * (len(self._names) - first)
        self._actions += [actions] * (len(self._names) - first)
        return first

    def lottery(self, outcomes: Iterable[str], chances: Sequence[Fraction] | None = None) -> int:
        """Add a chance move, by default with equally likely outcomes, and return its number."""
        labels = tuple(outcomes)
        number = self.choices(CHANCE, [""], labels)
        self._chances[number] = chances or [Fraction(1, len(labels))] * len(labels)
        return number

    def draft(
        self, title: str, first: int, second: Sequence[int], winnings: Indices32
    ) -> TreeDraft:
        """Finish with the lotteries that deal the hands, and the first player's payoffs."""
        self._nodes[0, 0], self._by_hand[0, :, 0] = first, second
        return TreeDraft(
            players=PLAYERS,
            infoset=self._nodes[0],
            outcome=self._nodes[1],
            outcomes=Numbers(np.column_stack([winnings, -winnings]).astype(np.float64)),
            owners=self._owners,
            names=self._names,
            actions=self._actions,
            chances=self._chances,
            title=title,
        )


_CARDS = ("J", "Q", "K")
_NODES = 58

History = tuple[str, ...]
"""The two players' cards, and then their actions."""


def kuhn_poker(*, max_nodes: int = MAX_NODES) -> ExtensiveGame:
    """Return Kuhn's poker: three cards, an ante of 1 and one bet of 1. Its value is -1/18.

    An information set is named by the player's card and the actions so far.

    Examples
    --------
    >>> kuhn_poker().infosets[0]
    ('J', 'J check bet', 'Q', 'Q check bet', 'K', 'K check bet')
    """
    require_nodes("Kuhn poker", _NODES, max_nodes)
    draft = draft_from_rules(_Kuhn(), PLAYERS, "Kuhn poker", max_nodes)
    return ExtensiveGame._from_draft(draft, size_note(_NODES))


class _Kuhn:
    def start(self) -> History:
        return ()

    def player(self, state: History) -> int | None:
        if len(state) < 2:
            return CHANCE
        over = state[-1] in ("fold", "call") or state[2:] == ("check", "check")
        return None if over else len(state) % 2

    def chances(self, state: History) -> dict[str, Fraction]:
        return {card: Fraction(1, 3 - len(state)) for card in _CARDS if card not in state}

    def actions(self, state: History) -> tuple[str, str]:
        return ("fold", "call") if state[-1] == "bet" else ("check", "bet")

    def information(self, state: History) -> str:
        return " ".join((state[len(state) % 2], *state[2:]))

    def after(self, state: History, action: str) -> History:
        return (*state, action)

    def payoffs(self, state: History) -> tuple[int, int]:
        if state[-1] == "fold":
            return (1, -1) if len(state) % 2 == 0 else (-1, 1)
        stake = 2 if state[-1] == "call" else 1
        return (
            (stake, -stake) if _CARDS.index(state[0]) > _CARDS.index(state[1]) else (-stake, stake)
        )


_MOST_RAISES = 50


def leduc_poker(*, ranks: int = 3, raises: int = 2, max_nodes: int = MAX_NODES) -> ExtensiveGame:
    """Return Leduc poker (Southey and others 2005). By default its value is -0.0856064241.

    Each player antes 1 and gets a card. Bets are 2, and 4 once a shared card is shown. A pair
    wins, or else the higher card. An information set such as "Kh xbc Qs b" gives the player's
    card, the first round (x check, b bet, c call, r raise), the shared card and the second round.

    Parameters
    ----------
    ranks
        The number of ranks in each of the two suits. With 26, there are 10 million nodes.
    raises
        The most bets in a round, counting the first; up to 50.
    max_nodes
        The most nodes to build.

    Examples
    --------
    >>> game = leduc_poker()
    >>> game.n_nodes, game.infosets[1][:3]
    (9457, ('Jh x', 'Jh xx Qs x', 'Jh xx Qs xbr'))
    """
    ranks, raises = whole_number("ranks", ranks, 2), whole_number("raises", raises)
    if raises > _MOST_RAISES:
        raise InputError(f"raises must be at most {_MOST_RAISES}, not {raises}.")
    title, deck, spots = f"Leduc poker with {ranks} ranks", 2 * ranks, list(_round(raises))
    called = sum(not actions and not spot.folded for spot, actions in spots)
    shape = deck, deck - 1, len(spots) * (1 + called * (deck - 2))
    most, nodes = ANTE + raises * sum(BETS), Dealer.size(*shape)
    twin = Twin(
        partial(ranged.leduc_poker, ranks, raises), ranged.leduc_history, nodes, 2 * most, deck
    )
    return _deferred(title, twin, partial(_leduc_tree, title, shape, spots, most), max_nodes)


def _deferred(title: str, twin: Twin, draft: Callable[[], TreeDraft], limit: int) -> ExtensiveGame:
    """The tree is built on first use, since the twin may answer without it."""
    try:
        require_nodes(title, twin.nodes, limit)
    except TooLarge as error:
        error.instead = twin.build if twin.types <= MOST_TYPES else None
        raise
    game = ExtensiveGame.__new__(ExtensiveGame)
    game._draft, game._twin, game._notes = draft, twin, size_note(twin.nodes)
    return game


_Spot = tuple[Round, tuple[str, ...]]


def _round(raises: int, spot: Round = Round()) -> Iterator[_Spot]:  # noqa: B008 (immutable)
    """Yield the nodes of a round, with their actions, in depth-first order."""
    yield spot, (actions := spot.actions(raises))
    for action in actions:
        yield from _round(raises, spot.after(action))


def _leduc_tree(
    title: str, shape: tuple[int, int, int], spots: list[_Spot], most: int
) -> TreeDraft:
    dealer, cards = Dealer(*shape), ranged.leduc_cards(shape[0] // 2)
    _Layout(dealer, cards, spots, most).first_round()
    second = [dealer.lottery(card for card in cards if card != first) for first in cards]
    winnings = np.arange(-most, most + 1, dtype=np.int32)
    return dealer.draft(title, dealer.lottery(cards), second, winnings)


class _Layout:
    """Fills in one node of the betting at a time, for all deals at once."""

    def __init__(self, dealer: Dealer, cards: list[str], spots: list[_Spot], most: int) -> None:
        self._dealer, self._cards, self._spots, self._draw = dealer, cards, spots, most
        deck = len(cards)
        deals = np.array(list(permutations(range(deck), 2)), np.int32).reshape(deck, -1, 2)
        self._hands = deals[..., 0], deals[..., 1]
        board = np.arange(deck - 2, dtype=np.int32) + np.zeros_like(deals[..., :1])
        board += board >= deals.min(axis=2, keepdims=True)
        board += board >= deals.max(axis=2, keepdims=True)
        held = [hand[..., None] for hand in self._hands]
        first, second = (hand // 2 + deck * (hand // 2 == board // 2) for hand in held)
        self._showdown = np.sign(first - second)
        # The position of (hand, board) among the ordered pairs of different cards.
        self._views = [hand * (deck - 1) + board - (board > hand) for hand in held]
        self._flop = self._flops()[self._hands]

    def _flops(self) -> Indices32:
        numbers = np.zeros((len(self._cards),) * 2, np.int32)
        for pair in combinations(range(len(self._cards)), 2):
            rest = (card for i, card in enumerate(self._cards) if i not in pair)
            numbers[pair] = numbers[pair[::-1]] = self._dealer.lottery(rest)
        return numbers

    def first_round(self) -> None:
        dealer, column = self._dealer, 0
        for spot, actions in self._spots:
            stake = ANTE + BETS[0] * spot.matched
            if actions:
                names = (f"{card} {spot.history}".rstrip() for card in self._cards)
                first = dealer.choices(spot.player, names, actions)
                dealer.infoset[..., column] = first + self._hands[spot.player]
            elif spot.folded:
                dealer.outcome[..., column] = self._draw + (-stake if spot.player else stake)
            else:
                dealer.infoset[..., column] = self._flop
                column += self._second_round(spot.history, stake, column + 1)
            column += 1

    def _second_round(self, past: str, paid: int, start: int) -> int:
        """Fill in the round after each shared card, and return how many nodes that takes."""
        dealer, step = self._dealer, len(self._spots)
        width = step * (len(self._cards) - 2)
        views = [f"{card} {past} {board}" for card, board in permutations(self._cards, 2)]
        for offset, (spot, actions) in enumerate(self._spots):
            columns = slice(start + offset, start + width, step)
            stake = paid + BETS[1] * spot.matched
            if actions:
                names = (f"{view} {spot.history}".rstrip() for view in views)
                first = dealer.choices(spot.player, names, actions)
                dealer.infoset[..., columns] = first + self._views[spot.player]
            else:
                sign = (-1 if spot.player else 1) if spot.folded else self._showdown
                dealer.outcome[..., columns] = self._draw + sign * stake
        return width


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
    title, count = ranged.dice_title(dice, sides), 2 * dice * sides
    if count > _HOPELESS_BIDS:  # Even counting the nodes could take too long.
        require_nodes(title, 2**_HOPELESS_BIDS, max_nodes)
    hands = math.comb(dice + sides - 1, dice)
    shape = hands, hands, 2 ** (count + 1) - 1
    twin = Twin(
        partial(ranged.liars_dice, dice, sides), ranged.dice_history, Dealer.size(*shape), 2, hands
    )
    return _deferred(title, twin, partial(_dice_tree, dice, sides, shape), max_nodes)


def _dice_tree(many: int, sides: int, shape: tuple[int, int, int]) -> TreeDraft:
    dealer, dice = Dealer(*shape), ranged.dice_of(many, sides)
    _fill(dealer, dice)
    lottery = dealer.lottery(dice.rolls, [Fraction(n, sides**many) for n in dice.orders])
    return dealer.draft(dice.title, lottery, [lottery] * shape[0], np.array([-1, 1], np.int32))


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


def _fill(dealer: Dealer, dice: ranged.Dice) -> None:
    rolls, bids, truths, options = dice.rolls, dice.bids, dice.truths, dice.menus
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
