"""Answers to a game, from a file or in any Python form, as weights on its actions."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._core.result import Result
from regretless._io.answers import Answer
from regretless._io.reading import read_table
from regretless._numerics.exact import Numbers, as_numbers, from_fractions
from regretless.games._equilibria import Equilibria, PureEquilibria
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium
from regretless.games._formats.answer_json import Profile, TreeProfile, json_answers, profiles_in
from regretless.games._formats.answer_tables import table_answers, tree_table_answers
from regretless.games._formats.placing import GivenProfile, Roster, TreeRoster
from regretless.games._game import Game
from regretless.games._strategic import StrategicGame
from regretless.games._trees.equilibrium import ExactExtensiveEquilibrium, ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.policies import is_policy, mixes_of
from regretless.games._trees.tree import Decisions, Tree

_NASH_SOLUTIONS = Equilibrium, Equilibria, PureEquilibria, ExtensiveEquilibrium
_SAVED_KEYS = {"strategies", "equilibria"}
_HEADER = re.compile(r'(?:info|information)[ _]?(?:set|state)"? *([,;\t]) *"?action', re.IGNORECASE)


def read_answer(
    answer: Answer,
    game: Game,
    *,
    decimal: str | None = None,
    several: bool = False,
    partial: bool = False,
) -> list[GivenProfile]:
    """Read strategy profiles from JSON, a table, Gambit's output or Python values.

    `several` says that a Python list holds profiles, and is not one itself. A `partial` profile
    may leave out players or information sets.
    """
    given = None if answer.path else answer.solution
    if hasattr(given, "_rows") and not isinstance(given, _NASH_SOLUTIONS):
        given = answer.data
    saved = isinstance(given, dict) and bool(given.keys() & _SAVED_KEYS - set(game.players))
    if not (answer.path or answer.is_table or saved):
        if isinstance(game, ExtensiveGame):
            listed = _items(given, several)
            return [_tree_profile(game._tree, one, partial) for one in listed]
        return profiles_of(game, given, several, partial)
    roster: Roster
    if isinstance(game, ExtensiveGame):
        roster = TreeRoster(game._tree.decisions, partial)
        if answer.is_table:
            # Trust the header: names of information sets can span lines and hold any separator.
            header = answer.path and _HEADER.search(answer.source.opening)
            table = read_table(answer.source, delimiter=header[1]) if header else answer.table()
            return tree_table_answers(table, roster, decimal)
    else:
        roster = Roster(game._player_names, game._action_names, partial)
        if answer.is_table:
            return table_answers(answer.table(), roster, decimal)

    def reader() -> Profile:
        return TreeProfile(roster) if isinstance(roster, TreeRoster) else Profile(roster)

    return (
        profiles_in(given, "The answer", reader) if saved else json_answers(answer.source, reader)
    )


def read_list(
    answer: Answer, game: Game, table: StrategicGame, decimal: str | None
) -> tuple[Game, list[GivenProfile]]:
    """Read a list of profiles, and say whether they are for the game or for its reduced table.

    They are for the table if they name no information set, and are probabilities in the table.
    """
    if game is not table and not _names_infosets(answer):
        with suppress(InputError):
            found = read_answer(answer, table, decimal=decimal, several=True)
            totals = [own.floats.sum() for one in found for own in one.strategies]
            if np.allclose(totals, 1, atol=0.25):
                return table, found
    return game, read_answer(answer, game, decimal=decimal, several=True)


def _names_infosets(answer: Answer) -> bool:
    if answer.is_table:
        if answer.path:
            return bool(_HEADER.search(answer.source.opening))
        return answer.table().find("infoset") is not None
    given = answer.solution
    items = given.get("equilibria", [given]) if isinstance(given, Mapping) else _items(given, True)
    return isinstance(items, list) and any(
        isinstance(one, ExtensiveEquilibrium) or (isinstance(one, Mapping) and "infosets" in one)
        for one in items
    )


def _items(answer: Any, several: bool) -> list[Any]:
    """Split a list of profiles, or put a single one in a list."""
    if isinstance(answer, list | tuple):
        whole = Equilibrium | ExtensiveEquilibrium
        several = several or (bool(answer) and all(isinstance(one, whole) for one in answer))
    else:
        several = isinstance(answer, Equilibria | PureEquilibria)
    return list(answer) if several else [answer]


def profiles_of(
    game: StrategicGame, answer: Any, several: bool, partial: bool = False
) -> list[GivenProfile]:
    """Return each profile in the answer, having checked that it fits the game's shape."""
    if isinstance(answer, Result):
        answer = answer.solution
    none = isinstance(answer, list | tuple) and not answer
    return [_profile(game, one, partial) for one in _items(answer, several or none)]


def _by_label(game: StrategicGame, answer: Equilibrium) -> Any:
    """Return the strategies, matched by name where the answer has the game's names reordered."""
    strategies: list[Any] = list(answer.exact.strategies if answer.exact else answer.strategies)
    if (answer.players, answer.actions) == (game.players, game.actions):
        return strategies
    theirs = distinct(answer.players, "Player ")
    named = dict(
        zip(theirs, zip(map(distinct, answer.actions), strategies, strict=True), strict=True)
    )
    order = game._player_names if set(theirs) == set(game._player_names) else theirs
    return [
        dict(zip(*named[player], strict=True))
        if any(set(named[player][0]) == set(own) for own in game._action_names[i : i + 1])
        else named[player][1]
        for i, player in enumerate(order)
    ]


def _profile(game: StrategicGame, answer: Any, partial: bool) -> GivenProfile:
    if isinstance(answer, Equilibrium):
        answer = _by_label(game, answer)
    elif isinstance(answer, ExactEquilibrium):
        answer = answer.strategies
    players = game._player_names
    named = [f'"{player}"' for player in players]
    mixes = per_player(answer, players)
    absent = _zero_absent(mixes, game._action_names) if partial else frozenset()
    return GivenProfile(tuple(map(strategy_of, mixes, named, game._action_names)), None, absent)


def _zero_absent(mixes: list[Any], actions: Sequence[Sequence[str]]) -> frozenset[int]:
    """Put zeros in place of each mix that is None, and return their positions."""
    absent = frozenset(at for at, mix in enumerate(mixes) if mix is None)
    for at in absent:
        mixes[at] = np.zeros(len(actions[at]))
    return absent


def per_player(answer: Any, players: Sequence[str]) -> list[Any]:
    """Split an answer, a list or a mapping by name, into its players' strategies."""
    if isinstance(answer, Mapping):
        answer = in_order(answer, players, "player", missing=None)
    if isinstance(answer, str) or not np.iterable(answer):
        raise InputError(f"The answer must hold one strategy per player, not {answer!r}.")
    strategies = list(answer)
    if len(strategies) != len(players):
        raise InputError(
            f"The answer has {len(strategies)} strategies, but the game has {len(players)} "
            "players. Give one for each player."
        )
    return strategies


def strategy_of(given: Any, whose: str, actions: Sequence[str]) -> Numbers:
    """Read a vector of probabilities, a mapping from action names, or one action's name."""
    if given is None:
        raise InputError(f"The answer has no strategy for {whose}. Add one.")
    if isinstance(given, str):
        given = {given: 1}
    if hasattr(given, "items") and _is_labelled(given):
        given = in_order(given, actions, f"action of {whose}", missing=0)
    numbers = as_numbers(given, f"The strategy of {whose}")
    if numbers.floats.shape != (len(actions),):
        raise InputError(
            f"The strategy of {whose} has shape {numbers.floats.shape}, but there are "
            f"{len(actions)} actions. Give one probability for each."
        )
    return numbers


def _is_labelled(given: Any) -> bool:
    """A pandas Series with its default index is a plain vector."""
    return isinstance(given, Mapping) or list(given.keys()) != list(range(len(given)))


def in_order(given: Any, names: Sequence[str], what: str, missing: Any) -> list[Any]:
    """List a mapping's values in the order of `names`, which must include all its keys."""
    values = {str(key): value for key, value in given.items()}
    if unknown := sorted(set(values) - set(names)):
        raise InputError(
            f'The answer names "{unknown[0]}", which is no {what}. '
            f"The game has: {', '.join(names[:10])}{', ...' * (len(names) > 10)}."
        )
    return [values.get(name, missing) for name in names]


def _tree_profile(tree: Tree, answer: Any, partial: bool) -> GivenProfile:
    decisions = tree.decisions
    if isinstance(answer, ExtensiveEquilibrium):
        theirs = answer._decisions
        if (theirs.names, theirs.action_names) == (decisions.names, decisions.action_names):
            own = from_fractions(answer.exact._flat()) if answer.exact else Numbers(answer._profile)
            return GivenProfile((own,), None)
        answer = {
            name: {own: answer.probabilities(own, player=i) for own in answer.infosets[i]}
            for i, name in enumerate(theirs.player_names)
        }
    if isinstance(answer, ExactExtensiveEquilibrium):
        answer = answer.strategies
    mixes = mixes_of(tree, answer) if is_policy(answer) else _per_infoset(tree, answer)
    absent = _zero_absent(mixes, decisions.action_names) if partial else frozenset()
    parts = [
        strategy_of(mix, decisions.describe(infoset), decisions.action_names[infoset])
        for infoset, mix in enumerate(mixes)
    ]
    floats = np.concatenate([np.empty(0), *(part.floats for part in parts)])
    source = None
    if any(part.source is not None for part in parts) and np.isfinite(floats).all():
        source = np.concatenate([part.fractions() for part in parts])
    return GivenProfile((Numbers(floats, source),), None, absent)


def _named(decisions: Decisions, player: int, label: object) -> str:
    found = decisions.labelled(str(label), player)
    return decisions.names[found[0]] if found else str(label)


def _per_infoset(tree: Tree, answer: Any) -> list[Any]:
    decisions = tree.decisions
    mixes: list[Any] = [None] * len(decisions.labels)
    if isinstance(answer, Mapping) and not set(map(str, answer)) <= set(decisions.player_names):
        for name, mix in answer.items():
            mixes[decisions.find(str(name))] = mix
        return mixes
    players, mixes = decisions.player_names, []
    strategies = per_player(answer, players)
    for at, names in enumerate(decisions.by_player(decisions.names)):
        player, given = players[at], strategies[at]
        if is_policy(given):
            given = decisions.by_player(mixes_of(tree, given, at))[at]
        elif given is None or isinstance(given, Mapping):
            given = {_named(decisions, at, name): mix for name, mix in (given or {}).items()}
            given = in_order(given, names, f'information set of "{player}"', missing=None)
        if (
            isinstance(given, str)
            or not np.iterable(given)
            or len(given := list(given)) != len(names)
        ):
            raise InputError(
                f'The strategy of "{player}" must give probabilities for each of that player\'s '
                f"{len(names):,} information sets, as a list or by name."
            )
        mixes += given
    return mixes
