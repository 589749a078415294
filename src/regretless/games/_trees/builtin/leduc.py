"""Leduc poker, with one round of betting laid out once and repeated for every deal."""

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Indices32
from regretless.games._trees.builtin.dealing import Dealer
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.limits import MAX_NODES, require_nodes, whole_number

_ANTE = 1
_FIRST_BET, _SECOND_BET = 2, 4
_MOST_RAISES = 50
_RANKS = "23456789TJQK"
_LETTERS = {"check": "x", "bet": "b", "fold": "f", "call": "c", "raise": "r"}


class _Spot(NamedTuple):
    """A node in a round of betting. It has no actions if the round is over."""

    history: str
    actions: tuple[str, ...]
    matched: int
    """The number of bets that both players have put in."""

    @property
    def player(self) -> int:
        """Who acts next, or would: after a fold, the winner."""
        return len(self.history) % 2

    @property
    def folded(self) -> bool:
        return self.history.endswith("f")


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
    called = sum(not spot.actions and not spot.folded for spot in spots)
    shape = deck, deck - 1, len(spots) * (1 + called * (deck - 2))
    require_nodes(title, Dealer.size(*shape), max_nodes)
    dealer, cards = Dealer(*shape), _cards(ranks)
    most = _ANTE + raises * (_FIRST_BET + _SECOND_BET)
    _Layout(dealer, cards, spots, most).first_round()
    second = [dealer.lottery(card for card in cards if card != first) for first in cards]
    return dealer.game(
        title, dealer.lottery(cards), second, np.arange(-most, most + 1, dtype=np.int32)
    )


def _cards(ranks: int) -> list[str]:
    names = list(_RANKS[-ranks:]) if ranks <= len(_RANKS) else map(str, range(1, ranks + 1))
    return [name + suit for name in names for suit in "sh"]


def _round(raises: int, history: str = "", bets: int = 0) -> Iterator[_Spot]:
    """Yield the nodes of a round in depth-first order."""
    if history.endswith(("f", "c", "xx")):
        yield _Spot(history, (), bets - history.endswith("f"))
        return
    actions = ("fold", "call", "raise")[: 2 + (bets < raises)] if bets else ("check", "bet")
    yield _Spot(history, actions, max(bets - 1, 0))
    for action in actions:
        yield from _round(raises, history + _LETTERS[action], bets + (action in ("bet", "raise")))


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
        for spot in self._spots:
            stake = _ANTE + _FIRST_BET * spot.matched
            if spot.actions:
                names = (f"{card} {spot.history}".rstrip() for card in self._cards)
                first = dealer.choices(spot.player, names, spot.actions)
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
        for offset, spot in enumerate(self._spots):
            columns = slice(start + offset, start + width, step)
            stake = paid + _SECOND_BET * spot.matched
            if spot.actions:
                names = (f"{view} {spot.history}".rstrip() for view in views)
                first = dealer.choices(spot.player, names, spot.actions)
                dealer.infoset[..., columns] = first + self._views[spot.player]
            else:
                sign = (-1 if spot.player else 1) if spot.folded else self._showdown
                dealer.outcome[..., columns] = self._draw + sign * stake
        return width
