"""A logit equilibrium, observed play, and how both are read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.answers import Answer
from regretless._io.labels import listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import open_source
from regretless._io.table import Table
from regretless._numerics.arrays import Floats, frozen
from regretless.games._equilibrium import Equilibrium
from regretless.games._formats import keyed
from regretless.games._formats.answers import per_player, read_answer, strategy_of
from regretless.games._strategic import StrategicGame


@dataclass(frozen=True, eq=False, repr=False)
class QuantalEquilibrium(ByLabel):
    """Strategies that play each action in proportion to `exp(rationality * its payoff)`.

    `solution["Row"]` maps that player's actions to their probabilities.

    Attributes
    ----------
    players, actions, strategies, payoffs
        As in `Equilibrium`.
    rationality
        As given or fitted, per unit of payoff.
    forks
        The rationalities at which other branches were seen to cross the principal one on the
        way here, as in symmetric games. It was followed straight on.
    observed, log_likelihood
        For a fit, how often each action was seen, and the log-probability of those choices.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    strategies: tuple[Floats, ...]
    payoffs: tuple[float, ...]
    rationality: float
    forks: tuple[float, ...] = ()
    observed: tuple[Floats, ...] | None = None
    log_likelihood: float | None = None
    _path: tuple[tuple[float, Floats], ...] = ()
    """Points of the branch, for pictures: a rationality and all log-probabilities."""
    _unbounded: bool = False

    @property
    def _profile(self) -> Equilibrium:
        return Equilibrium(self.players, self.actions, self.strategies, self.payoffs)

    def __getitem__(self, player: str) -> dict[str, float]:
        return self._profile[player]

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data."""
        return self._profile.to_dict() | {
            "rationality": self.rationality,
            "forks": list(self.forks),
            "observed": self.observed and [counts.tolist() for counts in self.observed],
            "log_likelihood": self.log_likelihood,
        }

    def _rows(self) -> Iterator[Row]:
        return self._profile._rows()

    def __repr__(self) -> str:
        return f"Quantal{repr(self._profile)[:-1]}, rationality={self.rationality:.6g})"


_COUNT = ("count", "counts", "times", "n", "frequency", "freq", "observed", "probability")


def read_observed(path: str, game: StrategicGame, decimal: str | None) -> list[Floats]:
    """Count choices from a row per player's choice or per play, each with an optional count."""
    table = read_table(open_source(path)).below_header()
    counts, columns = _counts(table, decimal), keyed.player_columns(table, game)
    seen = [np.zeros(size) for size in game.shape]
    if all(column is None for column in columns):
        wanted = f"the columns player and action, or {listed(game._player_names)}"
        players, actions = keyed.players_and_actions(table, game, wanted)
        pairs = set(zip(players.tolist(), actions.tolist(), strict=True))
        if table.width > 2 and len(pairs) == table.height and table.find(*_COUNT) is None:
            raise InputError(
                f"{table.name} lists each action once, like a table of counts, but has no column "
                '"count". Give that name to the counts, or keep only player and action.'
            )
        for player, own in enumerate(seen):
            np.add.at(own, actions[players == player], counts[players == player])
    for own, column, names in zip(seen, columns, game._action_names, strict=True):
        if column is not None:
            rows = np.flatnonzero(table.cells[:, column] != "")
            np.add.at(own, keyed.positions(table, column, names, rows.tolist()), counts[rows])
    return seen


def _counts(table: Table, decimal: str | None) -> Floats:
    if (column := table.find(*_COUNT)) is None:
        return np.ones(table.height)
    counts = read_numbers([table[:, [column]]], decimal)[0][0].floats.ravel()
    if (counts < 0).any():
        raise table.error(int(counts.argmin()), column, "a count cannot be negative.")
    return counts


def counts_of(game: StrategicGame, observed: Any) -> tuple[Floats, ...]:
    """Validate observed play."""
    players = game._player_names
    try:
        counts = tuple(
            np.zeros(len(actions)) if own is None else strategy_of(own, quoted(who), actions).floats
            for own, who, actions in zip(
                per_player(observed, players), players, game._action_names, strict=True
            )
        )
    except InputError as error:
        raise InputError(f"observed needs counts in the form of an answer. {error}") from None
    joined = np.concatenate(counts)
    if not (((joined >= 0) & (joined < 1e100)).all() and joined.any()):
        raise InputError("The observed counts must be finite, 0 or more, and not all 0.")
    return tuple(frozen(own.copy()) for own in counts)


def profile_of(
    game: StrategicGame, answer: Answer, decimal: str | None
) -> tuple[list[Floats], int | None, float | None]:
    """Return an answer's strategies, their printed decimals, and any rationality it states."""
    data = answer.data
    stated = data.get("rationality") if isinstance(data, Mapping) else None
    profiles = read_answer(answer, game, decimal=decimal)
    if len(profiles) != 1:
        raise InputError(f"The answer holds {len(profiles)} profiles. Check one at a time.")
    level = None if stated is None else number("The rationality", stated, 0)
    return [own.floats for own in profiles[0].strategies], profiles[0].decimals, level
