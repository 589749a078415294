"""The answer to `sink`, and how priors and claimed answers are read: as profiles by name."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import ByLabel, distinct
from regretless._core.result import Row
from regretless._io.answers import Answer
from regretless._io.labels import Names, counted, listed, position_of, quoted
from regretless._io.numbers import read_numbers
from regretless._io.reading import table_of
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless._numerics.exact import as_numbers
from regretless.games._strategic import StrategicGame

_ROUNDED_SUM = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class SinkEquilibria(ByLabel):
    """Every set of profiles that better responses cannot leave, and the chance of ending there.

    `solution["old", "old"]` is the chance of the sink that holds this profile, or 0 if none does.

    Attributes
    ----------
    players, actions
        The game's labels.
    sinks
        Per sink, an array with a row of action numbers for each of its profiles. The sinks are
        in the order in which the table first meets them.
    probabilities
        The chance of ending in each sink. The certificate bounds their summed errors.
    sink_payoffs
        Per sink and player, the average payoff per step in the long run. The certificate does
        not cover them. None if the shares of time could not be found to within 1e-6.
    payoffs
        Their mean over the sinks, or None likewise.
    prior
        The chance of starting at each profile, or None if all are equally likely.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    sinks: tuple[Indices, ...]
    probabilities: Floats
    sink_payoffs: Floats | None
    payoffs: tuple[float, ...] | None
    prior: Floats | None

    def profiles(self, sink: int) -> list[tuple[str, ...]]:
        """Return the profiles of a sink, which is numbered from 0, by their actions' names."""
        return self._named(self.sinks[sink])

    def __getitem__(self, profile: tuple[str, ...]) -> float:
        if not isinstance(profile, tuple) or len(profile) != len(self.players):
            raise InputError(f"A profile needs an action for each of {listed(self.players)}.")
        pairs = zip(profile, self.actions, strict=True)
        cell = [position_of(name, distinct(own), "action") for name, own in pairs]
        return float(self.probabilities @ [(own == cell).all(axis=1).any() for own in self.sinks])

    def _named(self, rows: Indices) -> list[tuple[str, ...]]:
        names = list(map(distinct, self.actions))
        return [tuple(own[a] for own, a in zip(names, row, strict=True)) for row in rows.tolist()]

    def to_dict(self) -> dict[str, Any]:
        """Return the sinks as JSON-ready data."""
        earned = self.sink_payoffs
        return {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "payoffs": None if self.payoffs is None else list(self.payoffs),
            "sinks": [list(map(list, self.profiles(k))) for k in range(len(self.sinks))],
            "probabilities": self.probabilities.tolist(),
            "sink_payoffs": None if earned is None else earned.tolist(),
            "prior": None if self.prior is None else self.prior.tolist(),
        }

    def _rows(self) -> Iterator[Row]:
        yield ("sink", *distinct(self.players, "Player "), "sink probability")
        for sink, chance in enumerate(self.probabilities.tolist()):
            for profile in self.profiles(sink):
                yield (sink + 1, *profile, chance)

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=12, suppress=True):
            count = counted(len(self.sinks), "sink")
            return f"SinkEquilibria({count}, probabilities={self.probabilities})"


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
class _Listed:
    """The rows of a table with a column per player and one of probabilities."""

    body: Table
    profiles: list[int]
    chances: Floats
    decimals: int | None


def _read_listed(game: StrategicGame, table: Table, decimal: str | None) -> _Listed:
    """Find the players' columns by name, or else take the other columns in order."""
    body = without_totals(table.below_header(), unnamed=False)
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
    return _Listed(body, profiles, chances, None if exact else next(printed, None))


def read_prior(game: StrategicGame, path: str, decimal: str | None) -> Floats:
    """Read the chance of starting at each profile. Those not listed have none."""
    table, chances = _read_listed(game, table_of(path), decimal), np.zeros(game.shape)
    seen: dict[int, int] = {}
    for row, profile in enumerate(table.profiles):
        if (first := seen.setdefault(profile, row)) != row:
            where = table.body.where(first, None)
            raise table.body.error(row, None, f"these actions are also in {where}. Keep one row.")
    chances.flat[table.profiles] = table.chances
    return as_prior(game, chances, table.body.name)


@dataclass(frozen=True)
class Claim:
    """Groups of profiles with a probability each. If `whole`, a group claims to be all its sink."""

    groups: list[list[int]]
    chances: Floats
    whole: bool
    prior: Floats | None = None
    decimals: int | None = None


def read_claim(game: StrategicGame, answer: Answer, decimal: str | None) -> Claim:
    """Read our JSON or CSV, or a table or mapping with one profile of each sink and its chance."""
    if not answer.is_table:
        return _claim(game, answer.data, answer.path or "The answer")
    table = _read_listed(game, answer.table(), decimal)
    column = table.body.find("sink")
    groups: dict[object, list[int]] = {}
    for row, label in enumerate(table.body.rows if column is None else table.body.column(column)):
        (rows := groups.setdefault(label, [])).append(row)
        if table.chances[row] != table.chances[rows[0]]:
            where = table.body.where(rows[0], None)
            raise table.body.error(row, None, f"this sink has another probability in {where}.")
    profiles = [[table.profiles[row] for row in rows] for rows in groups.values()]
    chances = table.chances[[rows[0] for rows in groups.values()]]
    return Claim(profiles, chances, column is not None, decimals=table.decimals)


def _claim(game: StrategicGame, answer: Any, name: str) -> Claim:
    groups, chances, prior = None, None, None
    if whole := isinstance(answer, Mapping) and "sinks" in answer:
        groups, chances, prior = map(answer.get, ("sinks", "probabilities", "prior"))
    elif isinstance(answer, Mapping) and all(isinstance(key, tuple) for key in answer):
        groups, chances = [[profile] for profile in answer], list(answer.values())
    if (
        not isinstance(groups, list | tuple)
        or not all(isinstance(group, list | tuple) and group for group in groups)
        or chances is None
        or (floats := as_numbers(chances, name).floats).shape != (len(groups),)
    ):
        raise InputError(
            f'{name} must have "sinks", each a list of profiles, and as many "probabilities". In '
            "Python, a mapping from one profile of each sink to its probability also serves."
        )
    finder, prior = Profiles(game), None if prior is None else as_prior(game, prior)
    return Claim([[finder.number(p, name) for p in own] for own in groups], floats, whole, prior)
