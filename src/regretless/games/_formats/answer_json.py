"""Answers in JSON: our own results, lists of probabilities, or probabilities by name."""

import json
from collections.abc import Callable
from typing import Any

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.answers import parse_json
from regretless._io.labels import counted, quoted
from regretless._io.numbers import BadItem, NumberBuffer
from regretless._io.source import Source
from regretless._numerics.exact import Numbers
from regretless.games._formats.cells import is_word
from regretless.games._formats.placing import GivenProfile, ProfileBuilder, Roster, TreeRoster


def json_answers(source: Source, reader: "Callable[[], Profile]") -> list[GivenProfile]:
    """Read every profile in a JSON file, each with a new reader."""
    return profiles_in(load_json(source), source.name, reader)


def profiles_in(data: Any, place: str, reader: "Callable[[], Profile]") -> list[GivenProfile]:
    """Likewise for JSON's data. `place` names it in errors."""
    if isinstance(data, dict) and "solution" in data:
        data, place = data["solution"], f"{place}, solution"
    outer = data if isinstance(data, dict) else {}
    if "equilibria" in outer:
        data, place = outer["equilibria"], f"{place}, equilibria"
    elif not isinstance(data, list) or not reader().are_several(data):
        return [reader().read(place, data, outer)]
    if not isinstance(data, list):
        raise InputError(f"{place}: expected a list of equilibria.")
    return [reader().read(f"{place}[{i}]", item, outer) for i, item in enumerate(data)]


def load_json(source: Source) -> Any:
    """Numbers stay text, which keeps their exact values and their printed decimals."""
    return parse_json(source, str)


class Profile:
    """Reads one profile of a strategic game."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._builder = ProfileBuilder(roster)
        self._texts: list[str] = []
        self._origins: list[tuple[int, str, Any]] = []

    def are_several(self, data: list[Any]) -> bool:
        """Whether a list holds profiles, rather than being one."""
        if not data or not isinstance(data[0], list | dict):
            return False
        inner = data[0].values() if isinstance(data[0], dict) else data[0]
        return any(isinstance(item, list | dict) for item in inner)

    def read(self, place: str, data: Any, outer: dict[str, Any]) -> GivenProfile:
        """Read `data`. Labels that it lacks may stand in `outer`, the object around it."""
        labels: dict[str, Any] = {}
        if isinstance(data, dict) and "strategies" in data:
            labels = outer | data
            if isinstance(data.get("exact"), dict) and "strategies" in data["exact"]:
                data, place = data["exact"], f"{place}, exact"
            data, place = data["strategies"], f"{place}, strategies"
        if isinstance(data, dict):
            self._by_name(place, data)
        elif not isinstance(data, list) or not data:
            raise InputError(f"{place}: found no strategies. Give a list of probabilities each.")
        elif isinstance(next((own for own in data if own is not None), None), list | dict):
            self._in_order(place, data, labels)
        elif "profiles" in outer:  # Pure equilibria name one action per player.
            pure = [{name: "1"} for name in name_list(place, "equilibria", data, len(data))]
            self._in_order(place, pure, outer)
        else:
            self._builder.put_profile(place, self._note(place, data))
        return self._builder.answer(place, self._numbers())

    def _by_name(self, place: str, data: dict[str, Any]) -> None:
        for name, strategy in data.items():
            player = self._roster.player(place, name)
            self._strategy(f"{place}[{quoted(name)}]", player, strategy, {})

    def _in_order(self, place: str, data: list[Any], labels: dict[str, Any]) -> None:
        count = len(self._roster.players)
        if len(data) != count:
            raise InputError(
                f"{place}: found strategies for {counted(len(data), 'player')}, but the game "
                f"has {count}. Check that the answer is for this game."
            )
        order = list(range(count))
        if labels.get("players") is not None:
            names = distinct(name_list(place, "players", labels["players"], count), "Player ")
            order = [self._roster.player(place, name) for name in names]
        given = {key: labels[key] for key in ("infosets", "actions") if labels.get(key) is not None}
        for key, lists in given.items():
            if not isinstance(lists, list) or len(lists) != count:
                raise InputError(f'{place}: "{key}" needs a list of names for each player.')
        for i, player in enumerate(order):
            own = {key: lists[i] for key, lists in given.items()}
            self._strategy(f"{place}[{i}]", player, data[i], own)

    def _strategy(self, place: str, player: int, data: Any, labels: dict[str, Any]) -> None:
        self._mix(place, player, data, labels.get("actions"))

    def _mix(self, place: str, chooser: int, data: Any, actions: Any) -> None:
        if data is None and self._roster.partial:
            return
        if isinstance(data, str) and is_word(data):
            data = {data: "1"}
        if isinstance(data, list) and actions in (None, list(self._roster.actions[chooser])):
            self._builder.put_all(place, chooser, self._note(place, data))
            return
        if isinstance(data, list):
            names = distinct(name_list(place, "actions", actions, len(data)))
            data = dict(zip(names, data, strict=True))
            if len(data) != self._roster.shape[chooser]:
                self._builder.put_all(place, chooser, range(len(data)))
        if not isinstance(data, dict):
            raise InputError(f"{place}: expected a list of probabilities, or one per action name.")
        for name, item in zip(data, self._note(place, data), strict=True):
            self._builder.put(place, chooser, self._roster.action(place, chooser, name), item)

    def _note(self, place: str, data: list[Any] | dict[str, Any]) -> range:
        """Set numbers aside to be parsed together, and return their positions."""
        first = len(self._texts)
        self._origins.append((first, place, data))
        items = data.values() if isinstance(data, dict) else data
        self._texts += [item if isinstance(item, str) else _shown(item) for item in items]
        return range(first, len(self._texts))

    def _numbers(self) -> Numbers:
        buffer = NumberBuffer()
        try:
            buffer.extend(self._texts)
        except BadItem as bad:
            first, place, data = next(o for o in reversed(self._origins) if o[0] <= bad.position)
            offset = bad.position - first
            index = quoted(list(data)[offset]) if isinstance(data, dict) else offset
            raise InputError(f"{place}[{index}]: {bad.problem}") from None
        return buffer.numbers()


def _shown(item: Any) -> str:
    if isinstance(item, list | dict):
        return "[...]" if isinstance(item, list) else "{...}"
    return json.dumps(item)


def name_list(place: str, what: str, labels: Any, count: int) -> list[str]:
    """Return `labels`, which must be a list of so many strings."""
    if not isinstance(labels, list) or [type(label) for label in labels] != [str] * count:
        raise InputError(f'{place}: "{what}" must be a list of {counted(count, "name")}.')
    return labels


class TreeProfile(Profile):
    """Reads one profile of a tree. How deep the numbers lie tells whether players are listed."""

    _roster: TreeRoster

    def are_several(self, data: list[Any]) -> bool:
        """Whether a list holds profiles, rather than being one."""
        return _nesting(data) > 3 or any(isinstance(x, dict) and "strategies" in x for x in data)

    def _by_name(self, place: str, data: dict[str, Any]) -> None:
        if _nesting(data) > 2 or not any(data.values()):
            super()._by_name(place, data)
        else:
            self._strategy(place, None, data, {})

    def _in_order(self, place: str, data: list[Any], labels: dict[str, Any]) -> None:
        if _nesting(data) > 2 or not any(data):
            super()._in_order(place, data, labels)
        else:
            self._strategy(place, None, data, {})

    def _strategy(self, place: str, player: int | None, data: Any, labels: dict[str, Any]) -> None:
        """Read the information sets of one player, or of all."""
        if data is None and self._roster.partial:
            return
        if isinstance(data, dict):
            for name, mix in data.items():
                infoset = self._roster.infoset(place, player, name)
                self._mix(f"{place}[{quoted(name)}]", infoset, mix, None)
            return
        if not isinstance(data, list):
            raise InputError(f"{place}: expected probabilities for each information set.")
        infosets = self._listed(place, player, len(data), labels.get("infosets"))
        actions = labels.get("actions", [None] * len(data))
        if not isinstance(actions, list) or len(actions) != len(data):
            raise InputError(f'{place}: "actions" needs a list of names for each information set.')
        for i, infoset in enumerate(infosets):
            self._mix(f"{place}[{i}]", infoset, data[i], actions[i])

    def _listed(self, place: str, player: int | None, count: int, names: Any) -> list[int]:
        if names is not None:
            names = distinct(name_list(place, "infosets", names, count))
            return [self._roster.infoset(place, player, name) for name in names]
        if count != len(own := self._roster.infosets(player)):
            raise InputError(
                f"{place}: found {counted(count, 'list')} of probabilities, but "
                f"{self._roster.holder(player)} has {counted(len(own), 'information set')}. "
                "Give one for each."
            )
        return list(own)


def _nesting(data: Any) -> int:
    """Count the lists and objects around the first value."""
    levels = 0
    while isinstance(data, list | dict):
        items = data.values() if isinstance(data, dict) else data
        levels, data = levels + 1, next((one for one in items if one not in ([], {}, None)), None)
    return levels + (isinstance(data, str) and is_word(data))  # An action stands for its mix.
