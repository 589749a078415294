"""Play through every line of a game, without recursion, and write down its tree.

The memory that a walk holds is estimated as it goes. Counting nodes does not stop an endless game
whose states or keys are histories: their total size grows with the square of the depth.
"""

import gc
import sys
from array import array
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, listed, quoted
from regretless._numerics.exact import as_numbers
from regretless.games._payoffs import LARGEST_PAYOFF
from regretless.games._trees.draft import (
    CHANCE,
    MAX_WALKED_NODES,
    NONE,
    RAISE_THE_LIMIT,
    TooLarge,
    TreeDraft,
    chance_fault,
    node_limit,
)

_BYTES_PER_NODE = 100
_BYTES_PER_LEVEL = 400
_FIRST_DEPTH = 32


class Footprint:
    """Adds up the keys, and the states on the longest path, of which it measures a few."""

    def __init__(self, max_nodes: int) -> None:
        self.allowed = _BYTES_PER_NODE * max(max_nodes, MAX_WALKED_NODES)
        self.held = 0
        self.next_depth = _FIRST_DEPTH
        self._depth = 0

    def add_levels(self, parent: object, state: object, keys: tuple[object, object]) -> None:
        """Count the levels down to `next_depth` as if each were like this state and its parent."""
        shared: set[int] = set()
        _size(parent, shared)
        level = _BYTES_PER_LEVEL + _size(state, shared) + _size(keys, set()) // 2
        self.held += level * (self.next_depth - self._depth)
        self._depth = self.next_depth
        self.next_depth += self.next_depth // 8


def _size(root: object, seen: set[int]) -> int:
    """Return the bytes of all that `root` holds and `seen` does not, and add it to `seen`."""
    total, pending = 0, [root]
    while pending:
        item = pending.pop()
        if id(item) not in seen and not isinstance(item, (type, ModuleType, FunctionType)):
            seen.add(id(item))
            total += sys.getsizeof(item)
            pending += gc.get_referents(item)
    return total


Actions = tuple[Any, ...]

_PATH_ENDS = 6
_SIMPLE_DENOMINATOR = 10**6


class Fault(Exception):
    """A mistake in the rules at the current state. The walk adds the path to that state."""


class _Overflow(Fault):
    pass


@dataclass(frozen=True, kw_only=True)
class Moves:
    """Functions of a state, as in `Rules`. `labels` names the actions or outcomes at a state."""

    player: Callable[[Any], Any]
    actions: Callable[[Any], Actions]
    information: Callable[[Any], Hashable]
    chances: Callable[[Any], Any]
    after: Callable[[Any, Any], Any]
    payoffs: Callable[[Any], tuple[Any, ...]]
    labels: Callable[[Any, Actions], tuple[str, ...]]


@dataclass(slots=True)
class _Level:
    state: Any
    infoset: int
    actions: Actions
    taken: int


def walk(
    moves: Moves, start: Any, players: tuple[str, ...] | None, title: str, max_nodes: int
) -> TreeDraft:
    """Return the tree. Without `players`, the first leaf's payoffs say how many there are."""
    walker = _Walker(moves, players, node_limit(max_nodes))
    try:
        walker.run(start)
    except Fault as fault:
        kind = TooLarge if isinstance(fault, _Overflow) else InputError
        raise kind(f"{walker.place()}: {fault}") from None
    except Exception as error:
        error.add_note(f"{walker.place()} of the game.")
        raise
    return walker.draft(title)


class _Walker:
    def __init__(self, moves: Moves, players: tuple[str, ...] | None, max_nodes: int) -> None:
        self._moves, self._players, self._max_nodes = moves, players, max_nodes
        self._footprint = Footprint(max_nodes)
        self._path: list[_Level] = []
        self._infoset, self._outcome = array("i"), array("i")
        self._outcomes: dict[tuple[Any, ...], int] = {}
        self._numbers: dict[int, dict[Hashable, int]] = {}
        self._owners: list[int] = []
        self._keys: list[Hashable] = []
        self._actions: list[Actions] = []
        self._labels: list[tuple[str, ...]] = []
        self._shared_labels: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._lotteries: dict[Hashable, int] = {}
        self._chances: dict[int, list[Fraction]] = {}

    def run(self, state: Any) -> None:
        path, footprint = self._path, self._footprint
        mover, after = self._moves.player, self._moves.after
        note_infoset, note_outcome = self._infoset.append, self._outcome.append
        for _ in range(self._max_nodes):
            if (player := mover(state)) is None:
                note_infoset(NONE)
                note_outcome(self._leaf(state))
                while path and path[-1].taken == len(path[-1].actions):
                    path.pop()
                if not path:
                    return
                level = path[-1]
            else:
                if type(player) is not int:
                    player = _player_number(player)
                level = self._lottery(state) if player == CHANCE else self._choice(state, player)
                note_infoset(level.infoset)
                note_outcome(NONE)
                path.append(level)
                if len(path) == footprint.next_depth:
                    self._measure()
            level.taken += 1
            state = after(level.state, level.actions[level.taken - 1])
        raise self._too_large(f"the game has more nodes than the limit of {self._max_nodes:,}")

    def _measure(self) -> None:
        parent, level = self._path[-2:]
        keys = self._keys[parent.infoset], self._keys[level.infoset]
        self._footprint.add_levels(parent.state, level.state, keys)
        self._require_room()

    def _require_room(self) -> None:
        if self._footprint.held > self._footprint.allowed:
            raise self._too_large(
                f"the states and information keys take over {self._footprint.allowed // 10**6:,} "
                f"MB, which is all that the limit of {self._max_nodes:,} nodes allows"
            )

    @staticmethod
    def _too_large(problem: str) -> Fault:
        return _Overflow(f"{problem}. Check that every line of play ends. {RAISE_THE_LIMIT}")

    def _choice(self, state: Any, player: int) -> _Level:
        if (numbers := self._numbers.get(player)) is None:
            self._require_player(player)
            numbers = self._numbers[player] = {}
        key, actions = self._moves.information(state), self._moves.actions(state)
        try:
            number = numbers.setdefault(key, len(self._owners))
        except TypeError:
            raise Fault(
                f"information() returned {key!r:.60}, which is not hashable. "
                "Use strings or tuples, not lists."
            ) from None
        if number == len(self._owners):
            labels = self._moves.labels(state, actions)
            _require_options(actions, labels)
            self._add_infoset(player, key, actions, labels)
        elif actions != (known := self._actions[number]) and not _same_set(actions, known):
            raise Fault(
                f"the actions are [{listed(self._moves.labels(state, actions))}], but elsewhere in "
                f"information set {quoted(str(key))} they are [{listed(self._labels[number])}]. "
                "Players know their options, so put what decides them into the information key."
            )
        return _Level(state, number, self._actions[number], 0)

    def _lottery(self, state: Any) -> _Level:
        found = self._moves.chances(state)
        try:
            pairs = [(a, p) for a, p in (found.items() if isinstance(found, Mapping) else found)]
            outcomes, weights = tuple(a for a, _ in pairs), tuple(p for _, p in pairs)
            hash(weights)
        except (TypeError, ValueError):
            raise Fault(
                f"chances() returned {found!r:.60}. Return a mapping from outcome to probability."
            ) from None
        labels = self._moves.labels(state, outcomes)
        number = self._lotteries.setdefault((labels, weights), len(self._owners))
        if number == len(self._owners):
            self._chances[number] = list(map(_probability, weights))
            if problem := chance_fault(self._chances[number]):
                raise Fault(problem)
            self._add_infoset(CHANCE, "", (), labels)
        return _Level(state, number, outcomes, 0)

    def _add_infoset(
        self, owner: int, key: Hashable, actions: Actions, labels: tuple[str, ...]
    ) -> None:
        self._owners.append(owner)
        self._keys.append(key)
        self._actions.append(actions)
        self._labels.append(shared := self._shared_labels.setdefault(labels, labels))
        self._footprint.held += sys.getsizeof(key)
        if shared is labels:
            self._footprint.held += sum(map(sys.getsizeof, labels))
        self._require_room()

    def _leaf(self, state: Any) -> int:
        payoffs, count = self._moves.payoffs(state), len(self._outcomes)
        try:
            if (number := self._outcomes.setdefault(payoffs, count)) < count:
                return number
        except TypeError:
            pass  # What cannot be hashed is no number, and is named below.
        for payoff in payoffs:
            if not _is_number(payoff):
                raise Fault(f"the payoff {payoff!r:.60} is not a number between -1e290 and 1e290.")
        if self._players is None:
            self._count_players(len(payoffs))
        if not payoffs or len(payoffs) != len(self._players or ()):
            raise Fault(
                f"found {counted(len(payoffs), 'payoff')} for "
                f"{counted(len(self._players or ()), 'player')}. Give each player one."
            )
        return count

    def _count_players(self, count: int) -> None:
        """Everyone who has moved before the first leaf did so on the path to it."""
        self._players = tuple(f"Player {i + 1}" for i in range(count))
        if (last := max(self._numbers, default=NONE)) >= count:
            raise Fault(
                f"found {counted(count, 'payoff')}, but player() returned {last} on the way here. "
                "Number the players from 0, and give each a payoff."
            )

    def _require_player(self, player: int) -> None:
        if player < 0 or (self._players is not None and player >= len(self._players)):
            known = (
                f" in a game of {counted(len(self._players), 'player')}" if self._players else ""
            )
            raise _not_a_player(f"{player}{known}")

    def place(self) -> str:
        """Describe the current state by the actions that lead to it."""
        path = [level for level in self._path if level.taken]
        if not path:
            return "At the start"
        long = len(path) > 2 * _PATH_ENDS
        shown = path[:_PATH_ENDS] + path[-_PATH_ENDS:] if long else path
        names = [quoted(self._labels[level.infoset][level.taken - 1]) for level in shown]
        if long:
            names.insert(_PATH_ENDS, f"... ({len(path):,} moves in all)")
        return f"After {', '.join(names)}"

    def draft(self, title: str) -> TreeDraft:
        return TreeDraft(
            players=self._players or (),
            infoset=np.array(self._infoset, dtype=np.int32),
            outcome=np.array(self._outcome, dtype=np.int32),
            outcomes=as_numbers(list(self._outcomes), "The payoffs"),
            owners=self._owners,
            names=list(map(str, self._keys)),
            actions=self._labels,
            chances=self._chances,
            title=title,
        )


def _not_a_player(found: str) -> Fault:
    return Fault(
        f"player() returned {found}. Return a player's number from 0, games.CHANCE, or None "
        "if the game is over."
    )


def _player_number(player: object) -> int:
    if isinstance(player, bool) or not isinstance(player, Integral):
        raise _not_a_player(f"{player!r:.60}")
    return int(player)


def _require_options(actions: Actions, labels: tuple[str, ...]) -> None:
    if not actions:
        raise Fault("there are no actions. If the game is over, player() must return None.")
    if len(set(labels)) < len(labels):
        first: dict[str, int] = {}
        for position, label in enumerate(labels):
            earlier = first.setdefault(label, position)
            if earlier < position and actions[earlier] == actions[position]:
                raise Fault(f"the action {quoted(label)} is listed twice. List it once.")


def _same_set(actions: Actions, known: Actions) -> bool:
    return len(actions) == len(known) and all(action in actions for action in known)


def _is_number(value: Any) -> bool:
    if isinstance(value, Decimal):
        return value.is_finite() and value.copy_abs() <= Decimal(LARGEST_PAYOFF)
    if isinstance(value, np.generic):
        value = value.item()
    is_real = isinstance(value, Real)
    return is_real and bool(abs(value) <= LARGEST_PAYOFF)


def _probability(value: Any) -> Fraction:
    """A float stands for the simple fraction that rounds to it, if there is one: 0.1 is 1/10."""
    if not _is_number(value):
        raise Fault(f"the probability {value!r:.60} is not a number from 0 to 1.")
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Decimal):
        return Fraction(value)
    exact = Fraction(float(value))
    simple = exact.limit_denominator(_SIMPLE_DENOMINATOR)
    return simple if float(simple) == exact else exact
