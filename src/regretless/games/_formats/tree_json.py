"""Answers to a tree in JSON, where a strategy has a list of probabilities per information set."""

from typing import Any

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import counted, quoted
from regretless.games._formats.answer_json import Profile, name_list
from regretless.games._formats.tree_roster import TreeRoster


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
        levels, data = levels + 1, next((item for item in items if item not in ([], {})), None)
    return levels
