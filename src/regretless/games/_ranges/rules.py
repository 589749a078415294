"""The protocol in which users write a range game, and the walk through it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, number
from regretless._core.labels import distinct
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import Floats, Indices, Indices32
from regretless.games._payoffs import LARGEST_PAYOFF
from regretless.games._ranges.public import DEAL, LEAF, PublicTree, pair_numbers
from regretless.games._trees.draft import CHANCE, NONE, TreeDraft
from regretless.games._trees.game import moves_of
from regretless.games._trees.walk import Fault, Moves, walk

State = TypeVar("State")

PLAYERS = ("Player 1", "Player 2")
MAX_PUBLIC_NODES = 300_000
_METHODS = ("types", "start", "player", "actions", "after", "payoff")
MOST_TYPES = 30_000
"""The strengths of both players' types are ranked in 16 bits."""
_MOST_CARDS = 60_000
_NEXT_CARD = object()
"""The one outcome of a deal, while the rules are walked."""


@dataclass(frozen=True)
class Showdown:
    """A payoff to the first player: `plus`, with `stake` won if stronger and lost if weaker."""

    stake: float
    plus: float = 0.0


class RangeRules(Protocol[State]):
    """The rules of a `RangeGame`. A state holds what both players see, apart from dealt cards.

    `start`, `actions`, `after` and `chances` are as in `Rules`. Three more methods are optional:

    - `cards(type)` returns the names of the one or two cards that a type holds. Types that share
      a card never meet. All types of a player hold equally many.
    - `deck()` returns the names of all cards. Where `player` returns `games.DEAL`, one that nobody
      holds is turned up, and `after` is called with the action None.
    - `strength(type, board)` returns a number, higher for the winner of a `Showdown`. The board is
      the tuple of cards dealt.
    """

    def types(self, player: int, /) -> Mapping[Any, float] | Iterable[Any]:
        """Return a player's private types, with their weights unless they are equally likely."""

    def start(self) -> State:
        """Return the state before the first move."""

    def player(self, state: State, /) -> int | None:
        """Return who moves: 0, 1, `games.CHANCE`, `games.DEAL`, or None if the game is over."""

    def actions(self, state: State, /) -> Iterable[Any]:
        """Return what the player can do, whatever the type."""

    def after(self, state: State, action: Any, /) -> State:
        """Return a new state, and leave the old one as it is."""

    def payoff(self, state: State, /) -> Any:
        """Return what the first player wins: a number, a `Showdown`, or a matrix by their types."""


class Outcomes(NamedTuple):
    """The first player's payoff is `plus` and a showdown for `stake`, or else a matrix."""

    plus: Floats
    stake: Floats
    matrix: Indices
    """Per outcome, a place in `matrices`, or `NONE`."""
    matrices: Floats


def read_rules(
    rules: Any, players: Iterable[str], max_nodes: int
) -> tuple[PublicTree, Outcomes, Callable[[Indices], Indices32]]:
    """Return the tree, its payoffs, and a function that asks the rules for strengths."""
    names = () if isinstance(players, str) else distinct(list(map(str, players)), "Player ")
    if len(names) != 2:
        raise InputError(f"players must be two names, not {players!r:.60}.")
    moves = moves_of(rules, _METHODS, "RangeRules", max_nodes)
    given = [_weighted(rules.types(player), name) for player, name in enumerate(names)]
    types = [list(own) for own in given]
    deck, holdings = _holdings(rules, types)
    draft, outcomes = public_play(moves, rules, types, max_nodes)
    tree = public_tree(
        draft,
        players=names,
        types=tuple(distinct(list(map(str, own))) for own in types),
        weights=tuple(np.array(list(own.values())) for own in given),
        holdings=holdings,
        deck=deck,
    )
    return tree, outcomes, partial(_strengths, rules, types, tree)


def _weighted(given: Any, player: str) -> dict[Any, float]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"types() returned {given!r:.60}. Return a list, or a mapping to weights.")
    if not hasattr(given, "items"):
        listing = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
        if len(given := dict.fromkeys(listing, 1.0)) < len(listing):
            raise InputError(f"A type of {quoted(player)} is listed twice. Give weights instead.")
    found = {t: number(f"The weight of type {t!r:.60}", w, 0) for t, w in given.items()}
    if not any(found.values()) or len(found) > MOST_TYPES:
        raise InputError(f"{quoted(player)} needs from 1 to {MOST_TYPES:,} types with a weight.")
    return found


def _holdings(rules: Any, types: list[list[Any]]) -> tuple[tuple[str, ...], tuple[Indices, ...]]:
    def cards(kind: Any) -> list[str]:
        found = rules.cards(kind) if hasattr(rules, "cards") else ()
        one = isinstance(found, str) or not isinstance(found, Iterable)
        return list(map(str, [found] if one else found))

    held = [list(map(cards, own)) for own in types]
    named = [card for own in held for hand in own for card in hand]
    deck = list(map(str, rules.deck())) if hasattr(rules, "deck") else list(dict.fromkeys(named))
    if len(place := {card: at for at, card in enumerate(deck)}) < len(deck):
        raise InputError("deck() lists a card twice. Give each card a name of its own.")
    if len(deck) > _MOST_CARDS:
        raise InputError(f"The deck has {len(deck):,} cards, and the most is {_MOST_CARDS:,}.")
    if strays := [card for card in named if card not in place]:
        raise InputError(f"A type holds the card {quoted(strays[0])}, which deck() lacks.")
    if any(
        {n for hand in own for n in (len(hand), len(set(hand)))} not in ({0}, {1}, {2})
        for own in held
    ):
        raise InputError("All types of a player must hold equally many different cards, up to two.")
    holdings = tuple(np.array([[place[c] for c in hand] for hand in own], int) for own in held)
    owners: dict[int, Any] = {}
    for own, hands in zip(types, holdings, strict=True):
        for kind, pair in zip(
            own, pair_numbers(hands) if hands.shape[1] == 2 else (), strict=False
        ):
            if (first := owners.setdefault(pair, kind)) != kind:
                raise InputError(
                    f"The types {first!r:.60} and {kind!r:.60} hold the same two cards."
                )
    return tuple(deck), holdings


def _strengths(rules: Any, types: list[list[Any]], tree: PublicTree, boards: Indices) -> Indices32:
    if not hasattr(rules, "strength"):
        raise InputError("A Showdown needs the rules to have strength(type, board). Add it.")
    free = np.hstack([tree.unblocked(player, boards) for player in (0, 1)])
    kinds, ranks = types[0] + types[1], np.zeros(free.shape, np.int32)
    for row, cards in enumerate(tree.boards.cards[boards].tolist()):
        checkpoint()
        board, live = tuple(tree.deck[c] for c in cards if c >= 0), np.flatnonzero(free[row])
        found = {kinds[at]: rules.strength(kinds[at], board) for at in live}
        if any(value is None or value != value for value in found.values()):
            raise InputError(f"strength() returned None or NaN on the board {board}.")
        rank = {value: at for at, value in enumerate(sorted(set(found.values())))}
        ranks[row, live] = [rank[found[kinds[at]]] for at in live]
    return ranks


def _aligned(found: Any, types: Sequence[Sequence[Any]]) -> Any:
    """Order a DataFrame by its labels, unless they only number its rows or columns."""
    if not hasattr(found, "columns"):
        return found
    places = []
    for labels, own in zip(
        (getattr(found, "index", range(len(found))), found.columns), types, strict=True
    ):
        at, names = {str(label): n for n, label in enumerate(labels)}, list(map(str, own))
        if len(labels) != len(own) or not (
            set(at) == set(names) or list(labels) == list(range(len(own)))
        ):
            raise Fault(
                f"payoff() returned a table with the labels {listed(at)}, not {listed(names)}."
            )
        places.append([at[name] for name in names] if set(at) == set(names) else range(len(own)))
    return np.asarray(found)[np.ix_(*places)]


def public_play(
    moves: Moves, rules: Any, types: Sequence[Sequence[Any]], max_nodes: int
) -> tuple[TreeDraft, Outcomes]:
    """Walk the rules as a tree, in which a deal is a move of chance without a name."""
    outcomes: dict[tuple[float, float, int], int] = {}
    matrices: dict[bytes, int] = {}
    numbers, shape = count(), tuple(map(len, types))

    def outcome(state: Any) -> tuple[int, int]:
        found = _aligned(rules.payoff(state), types)
        parts = (found.plus, found.stake) if isinstance(found, Showdown) else (found, 0.0)
        try:
            plus, stake = (np.asarray(part, np.float64) for part in parts)
        except (TypeError, ValueError, OverflowError):
            plus = stake = np.array(math.nan)
        shapes = [()] if isinstance(found, Showdown) else [(), shape]
        if (
            stake.ndim
            or plus.shape not in shapes
            or not (abs(plus) + abs(stake)).max() <= LARGEST_PAYOFF
        ):
            raise Fault(
                f"payoff() returned {found!r:.60}. Return what the first player wins: a finite "
                f"number, a Showdown, or a matrix of shape {shape}."
            )
        if plus.ndim:
            key = 0.0, 0.0, matrices.setdefault(plus.tobytes(), len(matrices))
        else:
            key = float(plus), float(stake), NONE
        return outcomes.setdefault(key, len(outcomes)), 0

    public = Moves(
        player=lambda state: CHANCE if (who := moves.player(state)) == DEAL else who,
        actions=moves.actions,
        information=lambda _: next(numbers),
        chances=lambda state: (
            {_NEXT_CARD: 1} if moves.player(state) == DEAL else moves.chances(state)
        ),
        after=lambda state, move: moves.after(state, None if move is _NEXT_CARD else move),
        payoffs=outcome,
        labels=lambda _, actions: (
            ("",) if actions and actions[0] is _NEXT_CARD else distinct(list(map(str, actions)))
        ),
    )
    draft = walk(public, rules.start(), PLAYERS, "", max_nodes)
    plus, stake, matrix = np.array(list(outcomes)).T.copy()
    stacked = np.frombuffer(b"".join(matrices)).reshape(len(matrices), *shape)
    return draft, Outcomes(plus, stake, matrix.astype(np.int64), stacked)


def public_tree(draft: TreeDraft, symmetries: Indices | None = None, **parts: Any) -> PublicTree:
    """Join what `public_play` found to the players' types."""
    kinds = zip(draft.owners, draft.actions, strict=True)
    owners = [DEAL if who == CHANCE and labels == ("",) else who for who, labels in kinds]
    sizes: list[int] = []
    below: list[int] = []
    for menu in reversed(draft.infoset.tolist()):
        children = 0 if menu < 0 else len(draft.actions[menu])
        sizes.append(1 + sum(below.pop() for _ in range(children)))
        below.append(sizes[-1])
    odds = np.zeros((len(owners), max(map(len, draft.chances.values()), default=0)))
    for menu, weights in draft.chances.items():
        odds[menu, : len(weights)] = [float(weight / sum(weights)) for weight in weights]
    return PublicTree(
        owner=np.array([*owners, LEAF], np.int32)[draft.infoset],
        size=np.array(sizes[::-1], np.int32),
        menu=np.maximum(draft.infoset, draft.outcome),
        menus=tuple(draft.actions),
        odds=odds,
        symmetries=np.arange(len(parts["deck"]))[None] if symmetries is None else symmetries,
        **parts,
    )
