"""Matching the names in an answer to a game's players, information sets and actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import Names, counted, key, listed, quoted, unescaped
from regretless._io.table import TEXT
from regretless._numerics.exact import Numbers
from regretless.games._trees.tree import LONGEST_NAME, Decisions


@dataclass(frozen=True, eq=False)
class GivenProfile:
    """A strategy per player, exactly as written: neither normalised nor judged.

    Attributes
    ----------
    strategies
        One vector per player, in the game's order of players and actions. For a tree, a
        single vector with a weight per move.
    decimals
        The most decimal places with which a probability was printed (four for 38.54%),
        or None if all are fractions or integers.
    absent
        The choosers that a partial profile leaves out. Their weights are 0.
    """

    strategies: tuple[Numbers, ...]
    decimals: int | None
    absent: frozenset[int] = frozenset()


class Roster:
    """A game's names. Each `place` says where in the answer a name stands, for errors.

    A chooser is whatever has one list of probabilities: in a table, a player. A `partial` profile
    may leave some out.
    """

    def __init__(
        self, players: Sequence[str], actions: Sequence[tuple[str, ...]], partial: bool = False
    ) -> None:
        self.players, self.actions, self.partial = players, actions, partial
        self.shape = tuple(map(len, actions))
        self._players = Names(players)
        self._finders: dict[int, Names] = {}

    def find_player(self, label: str) -> int | None:
        """Return the player with this name or number, or None."""
        if (found := self._players.find(label)) is not None:
            return found
        numbers = [str(i + 1) for i in range(len(self.players))]
        number = key(label).removeprefix("player")
        return numbers.index(number) if number in numbers else None

    def player(self, place: str, label: str) -> int:
        """Return the player with this name or number."""
        found = self.find_player(label)
        if found is None:
            raise InputError(
                f"{place}: the game has no player {quoted(label)}, only "
                f"{listed(self.players)}. Check that the answer is for this game."
            )
        return found

    def action(self, place: str, chooser: int, label: str) -> int:
        """Return the position of a chooser's action."""
        names = self.actions[chooser]
        # A tree's information sets share their tuples of names, and so can share finders.
        if (finder := self._finders.get(id(names))) is None:
            finder = self._finders[id(names)] = Names(names)
        if (found := finder.find(label)) is None:
            raise InputError(
                f"{place}: {self.name(chooser)} has no action {quoted(label)}, only "
                f"{listed(names)}. Check that the answer is for this game."
            )
        return found

    def name(self, chooser: int) -> str:
        """Name a chooser, for a message."""
        return quoted(self.players[chooser])

    def action_count(self) -> str:
        """Say how many actions there are in all, for a message."""
        return " + ".join(map(str, self.shape))

    def vectors(self, profile: Numbers) -> tuple[Numbers, ...]:
        """Cut all the probabilities into the vectors of an `GivenProfile`."""
        return tuple(profile[a:b] for a, b in pairwise(accumulate(self.shape, initial=0)))


class ProfileBuilder:
    """An answer being filled in with positions in one vector of numbers."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._first = list(accumulate(roster.shape, initial=0))
        self._items: dict[int, int] = {}
        self._unseen = set(range(len(roster.shape)))

    def put(self, place: str, chooser: int, action: int, item: int) -> None:
        """Record which number is the probability of an action."""
        self._unseen.discard(chooser)
        if self._items.setdefault(self._first[chooser] + action, item) != item:
            name = quoted(self._roster.actions[chooser][action])
            raise InputError(
                f"{place}: {self._roster.name(chooser)} already has a probability for {name}. "
                "Give it once."
            )

    def put_all(self, place: str, chooser: int, items: Sequence[int]) -> None:
        """Record a probability for each of a chooser's actions, in order."""
        size = self._roster.shape[chooser]
        if len(items) != size:
            raise InputError(
                f"{place}: found {counted(len(items), 'number')}, but {self._roster.name(chooser)} "
                f"has {counted(size, 'action')}. Give a probability for each."
            )
        for action, item in enumerate(items):
            self.put(place, chooser, action, item)

    def put_profile(self, place: str, items: Sequence[int]) -> None:
        """Record all probabilities from one list, as Gambit prints them."""
        if len(items) != self._first[-1]:
            raise InputError(
                f"{place}: found {counted(len(items), 'number')}, but the players have "
                f"{self._roster.action_count()} actions. Give a probability for each."
            )
        for chooser, (first, end) in enumerate(pairwise(self._first)):
            self.put_all(place, chooser, items[first:end])

    def answer(self, place: str, numbers: Numbers) -> GivenProfile:
        """Return the answer. Actions that were not mentioned have probability 0."""
        if self._unseen and not self._roster.partial:
            others = len(self._unseen) - 1
            raise InputError(
                f"{place}: there is no strategy for {self._roster.name(min(self._unseen))}"
                f"{f' and {others:,} more' if others else ''}. Give one for each."
            )
        profile = _spread(numbers, self._items, self._first[-1])
        vectors = self._roster.vectors(profile)
        return GivenProfile(vectors, _decimals(profile) or None, frozenset(self._unseen))


def _spread(numbers: Numbers, items: dict[int, int], size: int) -> Numbers:
    given, actions = numbers[list(items.values())], list(items)
    floats = np.zeros(size)
    floats[actions] = given.floats
    if given.source is None:
        return Numbers(floats)
    source = np.full(size, "0", dtype=object)
    source[actions] = given.source.astype(TEXT)
    return Numbers(floats, source)


def _decimals(strategy: Numbers) -> int:
    texts = [] if strategy.source is None else strategy.source.tolist()
    exponents = (Decimal(text).as_tuple().exponent for text in texts if "/" not in text)
    return max([0, *(-int(exponent) for exponent in exponents)])


class TreeRoster(Roster):
    """The choosers are the information sets. A `player` of None stands for all players."""

    def __init__(self, decisions: Decisions, partial: bool = False) -> None:
        super().__init__(decisions.player_names, decisions.action_names, partial)
        self._decisions = decisions
        self._exact = _positions(decisions.names)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return _positions(tuple(map(key, self._decisions.names)))

    def infosets(self, player: int | None) -> range:
        """Return a player's information sets."""
        first = self._decisions.first_infoset
        return range(first[-1]) if player is None else range(first[player], first[player + 1])

    def holder(self, player: int | None) -> str:
        """Name a player, for a message."""
        return "the game" if player is None else quoted(self.players[player])

    def infoset(self, place: str, player: int | None, label: str) -> int:
        """Return the information set with this name: as written, or in any case or spacing."""
        own, names = self.infosets(player), self._decisions.names

        def among(positions: dict[str, list[int]], name: str) -> list[int]:
            return [infoset for infoset in positions.get(name, ()) if infoset in own]

        found = (
            among(self._exact, label.strip())
            or among(self._exact, unescaped(label).strip())
            or among(self._loose, key(label))
            or self._decisions.labelled(label, player)
        )
        if not found:
            known = f", only {listed(names[own.start : own.stop], 4)}" if own else ""
            raise InputError(
                f"{place}: {self.holder(player)} has no information set "
                f"{quoted(label, LONGEST_NAME)}{known}. Check that the answer is for this game."
            )
        if len(found) > 1:
            raise InputError(
                f"{place}: {quoted(label)} could be {self.name(found[0])} or "
                f"{self.name(found[1])}. Name the player, and spell the name as the game does."
            )
        return found[0]

    def name(self, chooser: int) -> str:
        """Name an information set and its player, for a message."""
        return self._decisions.describe(chooser)

    def action_count(self) -> str:
        """Say how many actions there are at all information sets."""
        return f"{self._decisions.moves:,}"

    def vectors(self, profile: Numbers) -> tuple[Numbers, ...]:
        """Keep the probabilities in one vector, as the checker takes them."""
        return (profile,)


def _positions(names: tuple[str, ...]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        found.setdefault(name, []).append(position)
    return found
