"""Pure profiles by name, and distributions over them, from Python or from a table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import Source
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Floats, frozen
from regretless._numerics.exact import as_numbers
from regretless.games._strategic import StrategicGame

_ROUNDED_SUM = 1e-4


class Profiles:
    """Converts between profiles and their numbers in the flattened table."""

    def __init__(self, game: StrategicGame) -> None:
        self._game, self._finders = game, list(map(Names, game._action_names))

    def number(self, profile: Any, place: str) -> int:
        """Find a profile given by an action's name, or its position from 0, per player."""
        game, number = self._game, 0
        if not isinstance(profile, tuple | list | np.ndarray) or len(profile) != len(game.shape):
            raise InputError(
                f"{place}: {profile!r:.60} is not a profile. "
                f"Give an action for each of {listed(game._player_names)}."
            )
        for player, (action, size) in enumerate(zip(profile, game.shape, strict=True)):
            by_position = isinstance(action, Integral)
            found = int(action) if by_position else self._finders[player].find(str(action))
            if found is None or not 0 <= found < size:
                raise InputError(
                    f"{place}: {quoted(game._player_names[player])} has no action "
                    f"{quoted(str(action))}, only {listed(game._action_names[player])}."
                )
            number = number * size + found
        return number

    def name(self, number: int) -> str:
        """Write a profile for a message."""
        actions = zip(
            self._game._action_names, np.unravel_index(number, self._game.shape), strict=True
        )
        return f"({listed(names[action] for names, action in actions)})"


def as_prior(game: StrategicGame, prior: Any, name: str = "prior") -> Floats:
    """Return a probability per profile, in the shape of the table."""
    if prior is None:
        return np.full(game.shape, 1 / game._cells)
    if isinstance(prior, Mapping):
        profiles, chances = Profiles(game), np.zeros(game.shape)
        given = as_numbers(list(prior.values()), name).floats
        numbers = [profiles.number(profile, name) for profile in prior]
        if given.ndim != 1 or len(set(numbers)) != len(numbers):
            raise InputError(f"{name}: give one probability for each profile, once.")
        chances.flat[numbers] = given
    else:
        chances = as_numbers(prior, name).floats
    if chances.shape != game.shape:
        raise InputError(
            f"{name} has shape {chances.shape}, but the game has {game.shape}. Give a probability "
            "per profile, or a mapping from tuples of actions to probabilities."
        )
    if (bad := np.flatnonzero(~((chances >= 0) & (chances <= 1 + _ROUNDED_SUM)))).size:
        raise InputError(
            f"{name}: the probability of {Profiles(game).name(int(bad[0]))} is "
            f"{chances.flat[bad[0]]:g}. It must be from 0 to 1."
        )
    if abs((total := math.fsum(chances.ravel().tolist())) - 1) > _ROUNDED_SUM:
        raise InputError(
            f"{name}: the probabilities add up to {total:.6g}, not 1. "
            "Correct them; fractions such as 1/3 are exact."
        )
    return frozen(chances / total)


@dataclass(frozen=True)
class Listed:
    """The rows of a table with a column per player and one of probabilities."""

    body: Table
    profiles: list[int]
    chances: Floats
    decimals: int | None


def read_listed(game: StrategicGame, source: Source, decimal: str | None) -> Listed:
    """Find the players' columns by name, or else take the other columns in order."""
    body = without_totals(read_table(source).below_header(), unnamed=False)
    chance = body.find("sink probability", "probability", "prior", "chance", "prob", "weight", "p")
    named = [body.find(player, f"{player} action") for player in game._player_names]
    columns = [column for column in named if column is not None]
    if not columns:
        columns = [c for c in range(body.width) if c not in (chance, body.find("sink"))]
    if chance is None or len(columns) != len(named):
        raise InputError(
            f"{body.name}: the header needs a column of actions for each of "
            f'{listed(game._player_names)}, and one named "probability".'
        )
    (numbers,), _ = read_numbers([body[:, [chance]]], decimal)
    finder, rows = Profiles(game), enumerate(body[:, columns].cells.tolist())
    profiles = [finder.number(own, f"{body.name}, {body.where(row, None)}") for row, own in rows]
    chances = numbers.floats.ravel()
    exact = any("/" in text for text in body.column(chance))
    printed = (p for p in range(13) if (np.abs(chances.round(p) - chances) < 1e-15).all())
    return Listed(body, profiles, chances, None if exact else next(printed, None))


def read_prior(game: StrategicGame, source: Source, decimal: str | None) -> Floats:
    """Read the chance of starting at each profile. Those not listed have none."""
    table, chances = read_listed(game, source, decimal), np.zeros(game.shape)
    seen: dict[int, int] = {}
    for row, profile in enumerate(table.profiles):
        if (first := seen.setdefault(profile, row)) != row:
            where = table.body.where(first, None)
            raise table.body.error(row, None, f"these actions are also in {where}. Keep one row.")
    chances.flat[table.profiles] = table.chances
    return as_prior(game, chances, table.body.name)
