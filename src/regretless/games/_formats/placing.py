"""Matching the names in an answer to a game's players and actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.exact import Numbers
from regretless._tables.labels import Names, counted, key, listed, quoted
from regretless._tables.table import TEXT
from regretless.games._strategic import StrategicGame


@dataclass(frozen=True, eq=False)
class Answer:
    """A strategy per player, exactly as written: neither normalised nor judged.

    Attributes
    ----------
    strategies
        One vector per player, in the game's order of players and actions.
    decimals
        The most decimal places with which a probability was printed (four for 38.54%),
        or None if all are fractions or integers.
    """

    strategies: tuple[Numbers, ...]
    decimals: int | None


class Roster:
    """A game's names. Each `place` says where in the answer a name stands, for errors."""

    def __init__(self, game: StrategicGame) -> None:
        self.game = game
        self._players = Names(game._player_names)
        self._actions = [Names(names) for names in game._action_names]

    def find_player(self, label: str) -> int | None:
        """Return the player with this name or number, or None."""
        found = self._players.find(label)
        numbers = [str(i + 1) for i in range(len(self._actions))]
        number = key(label).removeprefix("player")
        return numbers.index(number) if found is None and number in numbers else found

    def player(self, place: str, label: str) -> int:
        """Return the player with this name or number."""
        found = self.find_player(label)
        if found is None:
            raise InputError(
                f"{place}: the game has no player {quoted(label)}, only "
                f"{listed(self.game._player_names)}. Check that the answer is for this game."
            )
        return found

    def action(self, place: str, player: int, label: str) -> int:
        """Return the position of a player's action."""
        found = self._actions[player].find(label)
        if found is None:
            raise InputError(
                f"{place}: {self.name(player)} has no action {quoted(label)}, only "
                f"{listed(self.game._action_names[player])}. Check that the answer is for "
                "this game."
            )
        return found

    def name(self, player: int) -> str:
        """Return a player's name, quoted."""
        return quoted(self.game._player_names[player])


class Draft:
    """An answer being filled in with positions in one vector of numbers."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._items: list[dict[int, int]] = [{} for _ in roster.game.shape]

    def put(self, place: str, player: int, action: int, item: int) -> None:
        """Record which number is the probability of an action."""
        if self._items[player].setdefault(action, item) != item:
            name = quoted(self._roster.game._action_names[player][action])
            raise InputError(
                f"{place}: {self._roster.name(player)} already has a probability for {name}. "
                "Give it once."
            )

    def put_all(self, place: str, player: int, items: Sequence[int]) -> None:
        """Record a probability for each of a player's actions, in order."""
        size = self._roster.game.shape[player]
        if len(items) != size:
            raise InputError(
                f"{place}: found {counted(len(items), 'number')}, but {self._roster.name(player)} "
                f"has {counted(size, 'action')}. Give a probability for each."
            )
        for action, item in enumerate(items):
            self.put(place, player, action, item)

    def put_profile(self, place: str, items: Sequence[int]) -> None:
        """Record all players' probabilities from one list, as Gambit prints them."""
        shape = self._roster.game.shape
        if len(items) != sum(shape):
            raise InputError(
                f"{place}: found {counted(len(items), 'number')}, but the players have "
                f"{' + '.join(map(str, shape))} actions. Give a probability for each."
            )
        for player, size in enumerate(shape):
            first = sum(shape[:player])
            self.put_all(place, player, items[first : first + size])

    def answer(self, place: str, numbers: Numbers) -> Answer:
        """Return the answer. Actions that were not mentioned have probability 0."""
        strategies = []
        for player, items in enumerate(self._items):
            if not items:
                raise InputError(
                    f"{place}: there is no strategy for {self._roster.name(player)}. "
                    "Give one for every player."
                )
            strategies.append(_spread(numbers, items, self._roster.game.shape[player]))
        return Answer(tuple(strategies), max(map(_decimals, strategies)) or None)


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
