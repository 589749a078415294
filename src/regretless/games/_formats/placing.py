"""Matching the names in an answer to a game's players and actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, pairwise

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import Names, counted, key, listed, quoted
from regretless._io.table import TEXT
from regretless._numerics.exact import Numbers


@dataclass(frozen=True, eq=False)
class Answer:
    """A strategy per player, exactly as written: neither normalised nor judged.

    Attributes
    ----------
    strategies
        One vector per player, in the game's order of players and actions. For a tree, a
        single vector with a weight per move.
    decimals
        The most decimal places with which a probability was printed (four for 38.54%),
        or None if all are fractions or integers.
    """

    strategies: tuple[Numbers, ...]
    decimals: int | None


class Roster:
    """A game's names. Each `place` says where in the answer a name stands, for errors.

    A chooser is whatever has one list of probabilities: in a table, a player.
    """

    def __init__(self, players: Sequence[str], actions: Sequence[tuple[str, ...]]) -> None:
        self.players, self.actions = players, actions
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
        """Cut all the probabilities into the vectors of an `Answer`."""
        return tuple(profile[a:b] for a, b in pairwise(accumulate(self.shape, initial=0)))


class Draft:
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

    def answer(self, place: str, numbers: Numbers) -> Answer:
        """Return the answer. Actions that were not mentioned have probability 0."""
        if self._unseen:
            others = len(self._unseen) - 1
            raise InputError(
                f"{place}: there is no strategy for {self._roster.name(min(self._unseen))}"
                f"{f' and {others:,} more' if others else ''}. Give one for each."
            )
        profile = _spread(numbers, self._items, self._first[-1])
        return Answer(self._roster.vectors(profile), _decimals(profile) or None)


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
