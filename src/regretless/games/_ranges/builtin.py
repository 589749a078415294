"""Leduc poker and liar's dice as range games."""

import math
from collections import Counter
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Indices, Indices32
from regretless._numerics.lanes import LANES
from regretless.games._ranges.game import RangeGame, require_memory
from regretless.games._ranges.public import DEAL, LEAF, PublicTree
from regretless.games._ranges.rules import MAX_PUBLIC_NODES, PLAYERS, Outcomes, Showdown, read_rules
from regretless.games._ranges.twins import CARD

ANTE = 1
BETS = 2, 4
LETTERS = {"check": "x", "bet": "b", "fold": "f", "call": "c", "raise": "r"}

_RANKS = "23456789TJQK"


def leduc_cards(ranks: int) -> list[str]:
    """Return the deck, in which a card's rank is half its position."""
    names = list(_RANKS[-ranks:]) if ranks <= len(_RANKS) else map(str, range(1, ranks + 1))
    return [name + suit for name in names for suit in "sh"]


class Round(NamedTuple):
    """A round of betting in Leduc poker, as a letter per action."""

    history: str = ""

    @property
    def player(self) -> int:
        """Who acts next, or would: after a fold, the winner."""
        return len(self.history) % 2

    @property
    def folded(self) -> bool:
        return self.history.endswith("f")

    @property
    def matched(self) -> int:
        """The number of bets that both players have put in."""
        return max(self._bets - (not self.history.endswith("c")), 0)

    @property
    def _bets(self) -> int:
        return self.history.count("b") + self.history.count("r")

    def actions(self, raises: int) -> tuple[str, ...]:
        """There are none if the round is over."""
        if self.history.endswith(("f", "c", "xx")):
            return ()
        facing = ("fold", "call", "raise")[: 2 + (self._bets < raises)]
        return facing if self._bets else ("check", "bet")

    def after(self, action: str) -> "Round":
        return Round(self.history + LETTERS[action])


class _Leduc:
    def __init__(self, ranks: int, raises: int) -> None:
        self._cards, self._raises = leduc_cards(ranks), raises

    def types(self, player: int) -> list[str]:
        return self._cards

    def cards(self, kind: str) -> str:
        return kind

    def start(self) -> tuple[Round, ...]:
        return (Round(),)

    def player(self, state: tuple[Round, ...]) -> int | None:
        if self.actions(state):
            return state[-1].player
        return None if state[1:] or state[-1].folded else DEAL

    def actions(self, state: tuple[Round, ...]) -> tuple[str, ...]:
        return state[-1].actions(self._raises)

    def after(self, state: tuple[Round, ...], action: str | None) -> tuple[Round, ...]:
        return (*state, Round()) if action is None else (*state[:-1], state[-1].after(action))

    def payoff(self, state: tuple[Round, ...]) -> int | Showdown:
        stake = ANTE + sum(bet * own.matched for bet, own in zip(BETS, state, strict=False))
        return (-stake if state[-1].player else stake) if state[-1].folded else Showdown(stake)


def leduc_poker(ranks: int, raises: int) -> RangeGame:
    """The suits are alike, so half of the boards stand for all."""
    tree, outcomes, _ = read_rules(_Leduc(ranks, raises), PLAYERS, MAX_PUBLIC_NODES)
    cards = np.arange(2 * ranks)
    tree, title = tree.merged(np.array([cards, cards ^ 1])), f"Leduc poker with {ranks} ranks"
    return RangeGame._of(tree, outcomes, partial(_pair_or_rank, ranks), title)


def _pair_or_rank(ranks: int, boards: Indices) -> Indices32:
    held = np.arange(4 * ranks) // 2 % ranks
    return np.where(held == (boards[:, None] - 1) // 2, ranks, held).astype(np.int32)


def leduc_history(history: str, action: str) -> str:
    """Write a letter per action, and the rounds and the card between them as words."""
    opens = action == CARD or not history or history.endswith(CARD)
    return history + " " * opens + LETTERS.get(action, action)


class Dice(NamedTuple):
    """The rolls and bids of liar's dice."""

    title: str
    rolls: list[str]
    orders: list[int]
    """Per roll, the number of ways to throw it."""
    bids: list[str]
    truths: Indices32
    """1 where a bid holds, by first roll, second roll and bid."""

    @property
    def menus(self) -> tuple[tuple[str, ...], ...]:
        """The actions at the start, and after each bid."""
        return tuple(self.bids), *((*self.bids[n + 1 :], "liar") for n in range(len(self.bids)))


def dice_title(dice: int, sides: int) -> str:
    return f"Liar's dice with {dice}d{sides} each"


def dice_history(history: str, action: str) -> str:
    return f"{history} {action}"


def dice_of(dice: int, sides: int) -> Dice:
    """The highest face counts as any."""
    rolls = list(combinations_with_replacement(range(1, sides + 1), dice))
    bids = [(many, face) for many in range(1, 2 * dice + 1) for face in range(1, sides + 1)]
    own = np.array([[sum(d in (face, sides) for d in roll) for _, face in bids] for roll in rolls])
    repeats = (math.prod(map(math.factorial, Counter(roll).values())) for roll in rolls)
    return Dice(
        dice_title(dice, sides),
        ["+".join(map(str, roll)) for roll in rolls],
        [math.factorial(dice) // alike for alike in repeats],
        [f"{many}x{face}" for many, face in bids],
        np.array(own[:, None] + own >= [many for many, _ in bids], dtype=np.int32),
    )


def liars_dice(many: int, sides: int) -> RangeGame:
    """Built from the highest bid down: what follows a bid is all that follows the higher ones."""
    nodes = 2 ** ((count := 2 * many * sides) + 1)
    require_memory(8 * nodes * (math.comb(many + sides - 1, many) + LANES), nodes)
    dice = dice_of(many, sides)
    # By the player to move: the owners, sizes and menus of all that follows the higher bids.
    later = np.zeros((2, 3, 0), np.int32)
    for bid in reversed(range(count)):
        size = later.shape[2] + 2
        turn = np.array([[[who], [size], [bid + 1]] for who in (0, 1)], np.int32)
        call = np.array([[[LEAF], [1], [2 * bid + who]] for who in (0, 1)], np.int32)
        later = np.concatenate([turn, later[::-1], call, later], axis=2)
    owner, sizes, menu = np.insert(later[1], 0, [0, later.shape[2] + 1, 0], axis=1)
    tree = PublicTree(
        players=PLAYERS,
        types=(tuple(dice.rolls),) * 2,
        weights=(np.array(dice.orders, np.float64),) * 2,
        holdings=(np.zeros((len(dice.rolls), 0), np.int64),) * 2,
        deck=(),
        owner=owner,
        size=sizes,
        menu=menu,
        menus=dice.menus,
        odds=np.zeros((0, 0)),
        symmetries=np.zeros((1, 0), np.int64),
    )
    # The first player wins by calling a false bid, or if a true one is called.
    holds = 2.0 * dice.truths.transpose(2, 0, 1) - 1
    matrices = np.stack([-holds, holds], axis=1).reshape(2 * count, *holds.shape[1:])
    nothing = np.zeros(2 * count)
    outcomes = Outcomes(nothing, nothing, np.arange(2 * count), matrices)
    return RangeGame._of(tree, outcomes, np.zeros_like, dice.title)
