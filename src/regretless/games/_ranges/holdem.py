"""Heads-up no-limit hold'em after the flop, from Python or from a TOML file."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from inspect import signature
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, naming, number, require_extra
from regretless._core.labels import distinct
from regretless._io.labels import listed, quoted
from regretless._io.source import Source
from regretless._numerics.arrays import Indices, Indices32, row_blocks
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.notation import CARDS, Hand, cards_of, name_of, range_of
from regretless.games._ranges.public import DEAL, PublicTree
from regretless.games._ranges.rules import MAX_PUBLIC_NODES, Showdown, public_play, public_tree
from regretless.games._trees.draft import TooLarge
from regretless.games._trees.walk import Moves

Sizes = str | Sequence[str] | Mapping[str, str | Sequence[str]]

_STREETS = ("flop", "turn", "river")
_SHARE_OF_POT = 0.005
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)(%|x|c)|all[-_]?in|a|shove|jam")
_SAME = 1e-9
_HAND_RANKS = 7462
_SUIT_ORDERS = np.array(list(permutations(range(4))))


def holdem(
    board: str | Sequence[str],
    *,
    pot: float,
    stack: float,
    ranges: Sequence[str | Mapping[str, float]],
    bets: Sizes = ("100%",),
    raises: Sizes = ("all-in",),
    players: Sequence[str] = ("OOP", "IP"),
    max_nodes: int = MAX_PUBLIC_NODES,
) -> RangeGame:
    """Return a spot of heads-up no-limit hold'em. The payoffs are the players' shares of the pot.

    Parameters
    ----------
    board
        Three, four or five cards, such as "Td 9d 6h".
    pot, stack
        The chips in the middle, and what each player has left.
    ranges
        Each player's hands, such as "55+, A2s+, KQo:0.5, AhKh" or "any". The first player acts
        first on each street.
    bets, raises
        The sizes on offer, or a mapping to them from "flop", "turn" and "river". "50%" is a share
        of the pot after calling, "2.5x" a multiple of the bet faced, "80c" that many chips in
        all, and "all-in" the stack. A size is raised to the legal minimum and capped by the stack.
    players
        The two players' names.
    max_nodes
        The most nodes of the betting, which is stored once for all cards.

    Examples
    --------
    >>> holdem("Td 9d 6h Qc 2s", pot=200, stack=900, ranges=["QQ+, AKs", "JJ-88"])
    <RangeGame: 15 public nodes; OOP (19 types), IP (18 types)>
    """
    require_extra("poker", "phevaluator")
    with naming("board"):
        if not 3 <= len(shown := cards_of(_text_or_list(board))) <= 5:
            raise InputError(f"found {len(shown)} cards. Give three, four or five.")
    pot, stack = number("pot", pot, 0, 1e15, above=True), number("stack", stack, 0, 1e15)
    names = distinct(list(map(str, _two("players", players))), "Player ")
    held = [
        _range(own, name, shown) for own, name in zip(_two("ranges", ranges), names, strict=True)
    ]
    streets = _STREETS[len(shown) - 3 :]
    sizes = _by_street("bets", bets, streets), _by_street("raises", raises, streets)
    rules = _Betting(pot, stack, *sizes)
    try:
        draft, outcomes = public_play(rules.moves(), rules, ((), ()), max_nodes)
    except TooLarge:
        raise InputError(
            f"The betting alone has over {max_nodes:,} nodes. Use fewer or larger sizes of bets "
            "and raises, or if that size is intended, raise max_nodes (--max-nodes)."
        ) from None
    deck = np.array([card for card in range(52) if card not in shown])
    hands = [np.array(list(own)) for own in held]
    weights = tuple(np.array(list(own.values())) for own in held)
    tree = public_tree(
        draft,
        np.searchsorted(deck, _symmetries(shown, hands, weights)[:, deck]),
        holdem=True,
        players=names,
        types=tuple(tuple(map(name_of, own)) for own in held),
        weights=weights,
        holdings=tuple(np.searchsorted(deck, own) for own in hands),
        deck=tuple(CARDS[card] for card in deck),
    )
    title = f"{' '.join(CARDS[card] for card in shown)}, pot {pot:,.10g}, stacks {stack:,.10g}"
    game = RangeGame._of(tree, outcomes, partial(_strengths, tree, shown, deck), title)
    game._pot, game._tol = pot, _SHARE_OF_POT * pot
    game._notes = (
        f"A hold'em spot of {len(held[0]):,} hands against {len(held[1]):,}. "
        f"Bets: {_described(sizes[0], streets)}. "
        f"Raises: {_described(sizes[1], streets)}.",
    )
    return game


def read_spot(source: Source, max_nodes: int | None) -> RangeGame:
    """Read the arguments of `holdem` from the table [holdem]."""
    known = [name for name in signature(holdem).parameters if name != "max_nodes"]
    with naming(source.name):
        try:
            data = tomllib.loads(source.text().replace("\r\n", "\n").replace("\r", "\n"))
        except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
            raise InputError(
                f"this is not valid TOML: {error}. Text needs straight quotes, as in "
                'board = "Td 9d 6h", and numbers a decimal point and no commas.'
            ) from None
        if list(data) != ["holdem"] or not isinstance(spot := data["holdem"], dict):
            raise InputError(
                f"found {listed(data) or 'nothing'} at the top. A spot has the line [holdem] "
                "first, and all else under it."
            )
        if strays := [name for name in spot if name not in known]:
            raise InputError(f"{quoted(strays[0])} is not a setting. They are {listed(known)}.")
        if missing := [name for name in known[:4] if name not in spot]:
            raise InputError(f"[holdem] lacks {listed(missing)}. Add a line for each.")
        return holdem(**spot, max_nodes=max_nodes or MAX_PUBLIC_NODES)


def _text_or_list(given: Any) -> Any:
    if not isinstance(given, Iterable):
        raise InputError(f"found {given!r:.60} where text in quotes is needed.")
    return given


def _two(name: str, given: Any) -> Sequence[Any]:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise InputError(f"{name} must be a list of two, one for each player, not {given!r:.60}.")
    return given


def _range(given: Any, player: str, board: list[int]) -> dict[Hand, float]:
    with naming(f"the range of {player}"):
        weights, gone = range_of(_text_or_list(given)), set(board)
        found = {
            h: weights[h]
            for h in sorted(weights, reverse=True)
            if weights[h] and gone.isdisjoint(h)
        }
        if not found:
            raise InputError("it has no hand that the board leaves possible. Add one.")
    return found


def _symmetries(board: list[int], hands: list[Indices], weights: Sequence[Any]) -> Indices:
    """Return the relabellings of suits that change neither the board nor a range."""
    cards = np.arange(52)
    maps = cards - cards % 4 + _SUIT_ORDERS[:, cards % 4]
    maps = maps[(np.sort(maps[:, board]) == sorted(board)).all(axis=1)]
    if len(board) == 5:  # No card is left to merge.
        return np.asarray(maps[:1])
    for own, weight in zip(hands, weights, strict=True):
        table = np.zeros((52, 52))
        table[own[:, 0], own[:, 1]] = table[own[:, 1], own[:, 0]] = weight
        maps = maps[(table[maps[:, own[:, 0]], maps[:, own[:, 1]]] == weight).all(axis=1)]
    return np.asarray(maps)


def _strengths(tree: PublicTree, shown: list[int], deck: Indices, boards: Indices) -> Indices32:
    """Call the evaluator once per set of five cards and kind of hand.

    A hand's suits matter only if they are the one of which the board has three or more.
    """
    from phevaluator import evaluate_7cards

    dealt = tree.boards.cards[boards]
    _, firsts, which = np.unique((1 << dealt).sum(axis=1), True, True)
    dealt = dealt[firsts]
    fives = np.hstack([np.tile(shown, (len(dealt), 1)), deck[dealt]])
    hands, suits = deck[np.vstack(tree.holdings)], np.arange(52) % 4
    found = np.zeros((len(fives), len(hands)), np.int32)
    for block in row_blocks(len(fives), len(hands)):
        checkpoint()
        own = fives[block]
        rows = np.arange(len(own))[:, None]
        kinds = np.arange(52) // 4 * 2 + ((own[:, :, None] % 4 == suits).sum(axis=1) >= 3)
        kinds[rows, own] = 26  # A hand that holds such a card cannot occur.
        classes = 27 * kinds[:, hands[:, 0]] + kinds[:, hands[:, 1]]
        examples = np.full((len(own), 27, 27), -1)
        examples.reshape(len(own), -1)[rows, classes] = np.arange(len(hands))
        row, first, second = np.nonzero(examples[:, :26, :26] >= 0)
        sevens = np.hstack([own[row], hands[examples[row, first, second]]])
        examples[row, first, second] = list(map(evaluate_7cards, *sevens.T.tolist()))
        found[block] = _HAND_RANKS - examples.reshape(len(own), -1)[rows, classes]
    return found[which]


class _Size(NamedTuple):
    amount: float
    unit: str

    def __str__(self) -> str:
        return f"{self.amount:g}{self.unit}" if self.unit else "all-in"


def _by_street(name: str, given: Any, streets: Sequence[str]) -> list[list[_Size]]:
    with naming(name):
        if not isinstance(given, Mapping):
            return [_sizes(given, name == "raises")] * len(streets)
        if strays := [str(street) for street in given if street not in _STREETS]:
            raise InputError(
                f"{quoted(strays[0])} is not flop, turn or river. If it is another setting, move "
                f"it above [holdem.{name}]."
            )
        if missing := [street for street in streets if street not in given]:
            raise InputError(f"there are no sizes for the {missing[0]}. For none, give [].")
        return [_sizes(given[street], name == "raises") for street in streets]


def _sizes(given: Any, raising: bool) -> list[_Size]:
    if isinstance(given, str):
        given = re.split(r"(?<![\d.]),", given) if given.strip() else []
    found = []
    for text in map(str, given if isinstance(given, Iterable) else [given]):
        word = "".join(text.casefold().split())
        match = _SIZE.fullmatch("100%" if word == "pot" else word)
        size = match and _Size(float(match[1] or math.inf), match[2] or "")
        if size and size.unit == "x" and not raising:
            raise InputError(
                f"{quoted(text)} multiplies a bet, so it is for raises. "
                'For twice the pot, write "200%".'
            )
        if not size or size.amount <= (size.unit == "x"):
            raise InputError(
                f'{quoted(text)} is not a size. Write "50%" of the pot, "80c" for chips, '
                + ('"2.5x" of the bet faced, ' * raising + 'or "all-in".')
            )
        found.append(size)
    return found


def _described(sizes: list[list[_Size]], streets: Sequence[str]) -> str:
    each = [", ".join(map(str, own)) or "none" for own in sizes]
    if len(set(each)) == 1:
        return each[0]
    return "; ".join(f"{own} on the {street}" for own, street in zip(each, streets, strict=True))


class _State(NamedTuple):
    street: int
    who: int | None
    """After a fold, None."""
    settled: float
    """What each player put in on earlier streets."""
    own: float = 0.0
    faced: float = 0.0
    """This street's bets of the player to move, and of the other."""
    folded: int | None = None


class _Action(NamedTuple):
    label: str
    to: float = 0.0

    def __str__(self) -> str:
        return self.label


class _Betting:
    def __init__(
        self, pot: float, stack: float, bets: list[list[_Size]], raises: list[list[_Size]]
    ) -> None:
        self._pot, self._stack, self._bets, self._raises = pot, stack, bets, raises
        self._decimals = max(2, 3 - math.floor(math.log10(pot)))

    def moves(self) -> Moves:
        unused: Any = None
        return Moves(
            player=lambda state: state.who,
            actions=self._actions,
            after=self._after,
            **dict.fromkeys(("information", "chances", "payoffs", "labels"), unused),
        )

    def start(self) -> _State:
        return self._open(0, 0.0)

    def _open(self, street: int, settled: float) -> _State:
        return _State(street, 0, settled) if settled < self._stack else self._close(street, settled)

    def _close(self, street: int, settled: float) -> _State:
        return _State(street, DEAL if street + 1 < len(self._bets) else None, settled)

    def _actions(self, state: _State) -> tuple[_Action, ...]:
        street, _, settled, own, faced, _ = state
        most, pot = self._stack - settled, self._pot + 2 * (settled + faced)
        units = {"%": (faced, pot / 100), "x": (0.0, faced), "c": (0.0, 1.0), "": (0.0, 1.0)}
        sizes = (self._raises if faced else self._bets)[street] if faced < most else []
        found = dict.fromkeys(("fold", "call") if faced else ("check",), 0.0)
        for wanted in sorted(units[unit][0] + amount * units[unit][1] for amount, unit in sizes):
            if (to := max(wanted, 2 * faced - own)) >= most * (1 - _SAME):
                found["all-in"] = most
            else:
                chips = f"{to:.{self._decimals}f}".rstrip("0").rstrip(".")
                found.setdefault(f"{'raise' if faced else 'bet'} {chips}", to)
        return tuple(map(_Action, found, found.values()))

    def _after(self, state: _State, action: _Action | None) -> _State:
        street, who, settled, own, faced, _ = state
        if action is None or who is None:
            return self._open(street + 1, settled)
        if action.to:
            return _State(street, 1 - who, settled, faced, action.to)
        if action.label == "fold":
            return _State(street, None, settled + own, folded=who)
        if faced or who:
            all_in = faced == self._stack - settled
            return self._close(street, self._stack if all_in else settled + faced)
        return _State(street, 1, settled)

    def payoff(self, state: _State) -> float | Showdown:
        if state.folded is None:
            return Showdown(self._pot / 2 + state.settled, self._pot / 2)
        return self._pot + state.settled if state.folded else -state.settled
