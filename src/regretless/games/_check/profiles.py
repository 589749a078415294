"""Read an answer in any of its Python forms as lists of strategies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._numerics.convert import as_numbers
from regretless._numerics.exact import Numbers
from regretless.games._equilibria import Equilibria
from regretless.games._equilibrium import Equilibrium
from regretless.games._pure_equilibria import PureEquilibria
from regretless.games._strategic import StrategicGame


def profiles_of(game: StrategicGame, answer: Any, several: bool) -> list[tuple[Numbers, ...]]:
    """Return each profile in the answer, having checked that it fits the game's shape."""
    if isinstance(answer, Result):
        answer = answer.solution
    several = isinstance(answer, Equilibria | PureEquilibria) or (
        several and isinstance(answer, list | tuple)
    )
    return [_profile(game, one) for one in (answer if several else [answer])]


def _profile(game: StrategicGame, answer: Any) -> tuple[Numbers, ...]:
    players = game._player_names
    if isinstance(answer, Equilibrium):
        answer = answer.exact.strategies if answer.exact else answer.strategies
    if isinstance(answer, Mapping):
        answer = _in_order(answer, players, "player", missing=None)
    if isinstance(answer, str) or not np.iterable(answer):
        raise InputError(f"The answer must hold one strategy per player, not {answer!r}.")
    strategies = list(answer)
    if len(strategies) != len(players):
        raise InputError(
            f"The answer has {len(strategies)} strategies, but the game has {len(players)} "
            "players. Give one list of probabilities per player."
        )
    return tuple(map(_strategy, strategies, players, game._action_names))


def _strategy(given: Any, player: str, actions: Sequence[str]) -> Numbers:
    if given is None:
        raise InputError(f'The answer has no strategy for "{player}". Add one.')
    if isinstance(given, str):
        given = {given: 1}
    if hasattr(given, "items") and _is_labelled(given):
        given = _in_order(given, actions, f'action of "{player}"', missing=0)
    numbers = as_numbers(given, f'The strategy of "{player}"')
    if numbers.floats.shape != (len(actions),):
        raise InputError(
            f'The strategy of "{player}" has shape {numbers.floats.shape}, but that player has '
            f"{len(actions)} actions. Give one probability for each."
        )
    return numbers


def _is_labelled(given: Any) -> bool:
    """A pandas Series with its default index is a plain vector."""
    return isinstance(given, Mapping) or list(given.keys()) != list(range(len(given)))


def _in_order(given: Any, names: Sequence[str], what: str, missing: Any) -> list[Any]:
    values = {str(key): value for key, value in given.items()}
    if unknown := sorted(set(values) - set(names)):
        raise InputError(
            f'The answer names "{unknown[0]}", which is no {what}. '
            f"The game has: {', '.join(names[:10])}{', ...' * (len(names) > 10)}."
        )
    return [values.get(name, missing) for name in names]
