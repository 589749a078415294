"""Read an answer in any of its Python forms as lists of strategies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._core.result import Result
from regretless._numerics.convert import as_numbers
from regretless._numerics.exact import Numbers
from regretless.games._equilibria import Equilibria
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium
from regretless.games._pure_equilibria import PureEquilibria
from regretless.games._strategic import StrategicGame


def profiles_of(game: StrategicGame, answer: Any, several: bool) -> list[tuple[Numbers, ...]]:
    """Return each profile in the answer, having checked that it fits the game's shape."""
    if isinstance(answer, Result):
        answer = answer.solution
    if isinstance(answer, list | tuple):
        several = several or all(isinstance(one, Equilibrium) for one in answer)
    else:
        several = isinstance(answer, Equilibria | PureEquilibria)
    return [_profile(game, one) for one in (answer if several else [answer])]


def claims_all(answer: Any) -> bool:
    """Whether the answer presents itself as a complete list of equilibria."""
    solution = answer.solution if isinstance(answer, Result) else answer
    return isinstance(solution, Equilibria | PureEquilibria) and solution.complete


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


def _profile(game: StrategicGame, answer: Any) -> tuple[Numbers, ...]:
    if isinstance(answer, Equilibrium):
        answer = _by_label(game, answer)
    elif isinstance(answer, ExactEquilibrium):
        answer = answer.strategies
    players = game._player_names
    named = [f'"{player}"' for player in players]
    return tuple(map(strategy_of, per_player(answer, players), named, game._action_names))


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
