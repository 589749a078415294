"""Answers in JSON: our own results, lists of probabilities, or probabilities by name."""

import json
from typing import Any

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._tables.bulk import BadItem, NumberBuffer
from regretless._tables.labels import counted, quoted
from regretless._tables.source import Source
from regretless.games._formats.placing import Answer, Draft, Roster


def json_answers(source: Source, roster: Roster) -> list[Answer]:
    """Read every profile in a JSON file."""
    data, place = _load(source), source.name
    if isinstance(data, dict) and "solution" in data:
        data, place = data["solution"], f"{place}, solution"
    outer = data if isinstance(data, dict) else {}
    if "equilibria" in outer:
        data, place = outer["equilibria"], f"{place}, equilibria"
    elif not _is_list_of_profiles(data):
        return [_Profile(roster).read(place, data, outer)]
    if not isinstance(data, list):
        raise InputError(f"{place}: expected a list of equilibria.")
    return [_Profile(roster).read(f"{place}[{i}]", item, outer) for i, item in enumerate(data)]


def _load(source: Source) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name in found:
                raise InputError(f"{source.name}: the key {quoted(name)} is repeated. Keep one.")
            found[name] = value
        return found

    # Numbers stay text, which keeps their exact values and their printed decimals.
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=unique
    )
    try:
        return decoder.decode(source.text())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source.name}, line {error.lineno}, column {error.colno}: this is not valid JSON "
            f"({error.msg}). JSON allows no comments or trailing commas, and a fraction needs "
            'quotes, as in "1/3". The file may also be cut short.'
        ) from None
    except RecursionError:
        raise InputError(f"{source.name}: the JSON is nested too deeply for an answer.") from None


def _is_list_of_profiles(data: Any) -> bool:
    if not isinstance(data, list) or not data or not isinstance(data[0], list | dict):
        return False
    inner = data[0].values() if isinstance(data[0], dict) else data[0]
    return any(isinstance(item, list | dict) for item in inner)


class _Profile:
    """Reads one profile."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._draft = Draft(roster)
        self._buffer = NumberBuffer()

    def read(self, place: str, data: Any, outer: dict[str, Any]) -> Answer:
        """Read `data`. Labels that it lacks may stand in `outer`, the object around it."""
        labels: dict[str, Any] = {}
        if isinstance(data, dict) and "strategies" in data:
            labels = outer | data
            if isinstance(data.get("exact"), dict) and "strategies" in data["exact"]:
                data, place = data["exact"], f"{place}, exact"
            data, place = data["strategies"], f"{place}, strategies"
        if isinstance(data, dict):
            for name, strategy in data.items():
                player = self._roster.player(place, name)
                self._strategy(f"{place}[{quoted(name)}]", player, strategy, None)
        elif not isinstance(data, list) or not data:
            raise InputError(f"{place}: found no strategies. Give a list of probabilities each.")
        elif isinstance(data[0], list | dict):
            self._strategies(place, data, labels.get("players"), labels.get("actions"))
        else:
            self._draft.put_profile(place, self._numbers(place, dict(enumerate(data))))
        return self._draft.answer(place, self._buffer.numbers())

    def _strategies(self, place: str, data: list[Any], players: Any, actions: Any) -> None:
        count = len(self._roster.game.shape)
        if len(data) != count:
            raise InputError(
                f"{place}: found strategies for {counted(len(data), 'player')}, but the game "
                f"has {count}. Check that the answer is for this game."
            )
        order = list(range(count))
        if players is not None:
            names = distinct(_labels(place, "players", players, count), "Player ")
            order = [self._roster.player(place, name) for name in names]
        if actions is not None and (not isinstance(actions, list) or len(actions) != count):
            raise InputError(f'{place}: "actions" needs a list of names for each player.')
        for i, player in enumerate(order):
            self._strategy(f"{place}[{i}]", player, data[i], actions and actions[i])

    def _strategy(self, place: str, player: int, data: Any, actions: Any) -> None:
        if isinstance(data, list) and actions is None:
            self._draft.put_all(place, player, self._numbers(place, dict(enumerate(data))))
            return
        if isinstance(data, list):
            data = dict(
                zip(distinct(_labels(place, "actions", actions, len(data))), data, strict=True)
            )
            if len(data) != self._roster.game.shape[player]:
                self._draft.put_all(place, player, range(len(data)))
        if not isinstance(data, dict):
            raise InputError(f"{place}: expected a list of probabilities, or one per action name.")
        for name, item in zip(data, self._numbers(place, data), strict=True):
            self._draft.put(place, player, self._roster.action(place, player, name), item)

    def _numbers(self, place: str, items: dict[Any, Any]) -> range:
        first = self._buffer.size
        texts = [item if isinstance(item, str) else _shown(item) for item in items.values()]
        try:
            self._buffer.extend(texts)
        except BadItem as bad:
            name = list(items)[bad.position]
            index = quoted(name) if isinstance(name, str) else name
            raise InputError(f"{place}[{index}]: {bad.problem}") from None
        return range(first, self._buffer.size)


def _shown(item: Any) -> str:
    if isinstance(item, list | dict):
        return "[...]" if isinstance(item, list) else "{...}"
    return json.dumps(item)


def _labels(place: str, what: str, labels: Any, count: int) -> list[str]:
    if not isinstance(labels, list) or [type(label) for label in labels] != [str] * count:
        raise InputError(f'{place}: "{what}" must be a list of {counted(count, "name")}.')
    return labels
