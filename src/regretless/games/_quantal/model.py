"""A logit equilibrium, and how one is read."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.answers import Answer
from regretless._io.spelling import looks_numeric
from regretless._numerics.arrays import Floats, frozen
from regretless.games._equilibrium import Equilibrium
from regretless.games._formats.answer_tables import INFOSET, probabilities_in
from regretless.games._formats.answers import read_answer
from regretless.games._formats.keyed import decimal_places
from regretless.games._formats.observed import roster_of
from regretless.games._game import Game
from regretless.games._strategic import StrategicGame
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.tree import Decisions

_SHARED_KEYS = ("players", "infosets", "actions", "strategies", "payoffs")


@dataclass(frozen=True, eq=False, repr=False)
class QuantalEquilibrium(ByLabel):
    """Strategies that play each action in proportion to `exp(rationality * its payoff)`.

    `solution["Row"]` maps that player's actions to their probabilities. For agents,
    `solution["Ann"]["king"]["bet"]` is a probability, by player, information set and action.

    Attributes
    ----------
    players, actions, strategies, payoffs
        As in `Equilibrium`. For agents, `actions` and `strategies` also go by information set.
    rationality
        As given or fitted, per unit of payoff.
    forks
        The rationalities at which other branches were seen to cross the principal one on the
        way here, as in symmetric games. It was followed straight on.
    observed, log_likelihood
        For a fit, how often each action was seen, in the shape of `strategies`, and the
        log-probability of those choices.
    interval, confidence
        For a fit to whole counts, the least and greatest rationality that a likelihood-ratio test
        does not reject at this confidence. The greatest may be infinite, which is null in JSON.
    gaps
        The stretches within the interval that the test does reject.
    """

    players: tuple[str, ...]
    actions: tuple[Any, ...]
    strategies: tuple[Any, ...]
    payoffs: tuple[float, ...]
    rationality: float
    forks: tuple[float, ...] = ()
    observed: tuple[Any, ...] | None = None
    log_likelihood: float | None = None
    interval: tuple[float, float] | None = None
    gaps: tuple[tuple[float, float], ...] = ()
    confidence: float | None = None
    _path: tuple[tuple[float, Floats], ...] = ()
    """Points of the branch, for pictures: a rationality and all log-probabilities."""
    _unbounded: bool = False
    _decisions: Decisions | None = None
    """The information sets, for agents."""

    @cached_property
    def _profile(self) -> Equilibrium | ExtensiveEquilibrium:
        if self._decisions is None:
            return Equilibrium(self.players, self.actions, self.strategies, self.payoffs)
        profile = frozen(np.concatenate([np.empty(0), *self._by_chooser(self.strategies)]))
        return ExtensiveEquilibrium(self._decisions, profile, self.payoffs, False)

    @property
    def infosets(self) -> tuple[tuple[str, ...], ...] | None:
        """For agents, the names of each player's information sets; otherwise None."""
        return None if self._decisions is None else self._decisions.by_player(self._decisions.names)

    def __getitem__(self, player: str) -> dict[str, Any]:
        return self._profile[player]

    def _by_chooser(self, by_player: Sequence[Any]) -> list[Floats]:
        """Flatten what has the shape of `strategies` into one vector for each chooser."""
        return list(by_player) if self.infosets is None else [v for own in by_player for v in own]

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data."""
        data = {key: own for key, own in self._profile.to_dict().items() if key in _SHARED_KEYS}
        return data | {
            "rationality": self.rationality,
            "forks": list(self.forks),
            "observed": _plain(self.observed),
            "log_likelihood": self.log_likelihood,
            "interval": _plain(self.interval),
            "gaps": _plain(self.gaps),
            "confidence": self.confidence,
        }

    def _rows(self) -> Iterator[Row]:
        return self._profile._rows()

    def __repr__(self) -> str:
        own = repr(self._profile)[:-1]
        if self.infosets is not None:
            payoffs = ", ".join(f"{payoff:.6g}" for payoff in self.payoffs)
            count = sum(map(len, self.infosets))
            own = f"Equilibrium({count:,} information sets, payoffs=({payoffs})"
        return f"Quantal{own}, rationality={self.rationality:.6g})"


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray) else None if value == math.inf else value


def by_player(game: Game, vectors: Sequence[Any]) -> tuple[Any, ...]:
    """Give one vector per chooser the shape of `strategies`."""
    if isinstance(game, StrategicGame):
        return tuple(vectors)
    return game._tree.decisions.by_player(vectors)


@dataclass(frozen=True)
class Claim:
    """An answer's mixes, their printed decimals, and any rationality that it states."""

    mixes: list[Floats]
    decimals: int | None
    rationality: float | None
    lines: int = 0
    """How many points Gambit printed, if it is one of those. The rationality is then rounded."""


def fit_of(data: Mapping[str, Any]) -> dict[str, Floats]:
    """Return what an answer states of its fit, as flat numbers. An open end is infinite."""
    found = {}
    for name in ("log_likelihood", "interval", "gaps"):
        if data.get(name) is not None and (name != "gaps" or data.get("interval") is not None):
            flat, what = np.array(data[name], object).ravel(), f'A number in "{name}"'
            ends = [math.inf if x is None or x == math.inf else number(what, x) for x in flat]
            found[name] = np.array(ends)
    return found


def names_infosets(answer: Answer) -> bool:
    """Whether an answer says that it is by information set."""
    if answer.is_table:
        return answer.table().find(*INFOSET) is not None
    return isinstance(answer.data, Mapping) and "infosets" in answer.data


def claim_of(game: Game, answer: Answer, decimal: str | None, rationality: float | None) -> Claim:
    """Read an answer. `rationality` chooses among Gambit's lines, or else the last is taken."""
    shape = roster_of(game).shape
    if answer.is_table and (claim := _gambit_line(answer, shape, rationality)):
        return claim
    data = answer.data
    stated = data.get("rationality") if isinstance(data, Mapping) else None
    profiles = read_answer(answer, game, decimal=decimal)
    if len(profiles) != 1:
        raise InputError(f"The answer holds {len(profiles)} profiles. Check one at a time.")
    level = None if stated is None else number("The rationality", stated, 0)
    flat = np.concatenate([own.floats for own in profiles[0].strategies])
    return Claim(np.split(flat, np.cumsum(shape, dtype=int))[:-1], profiles[0].decimals, level)


def _gambit_line(answer: Answer, shape: Sequence[int], rationality: float | None) -> Claim | None:
    """gambit-logit prints a rationality and all probabilities, and for a fit the likelihood."""
    table, size = answer.table(), sum(shape)
    rows = [row for row, text in enumerate(table.column(0)) if not text.startswith(("NE", "#"))]
    if not rows or not set(table.extents()[rows].tolist()) <= {size + 1, size + 2}:
        return None
    lines = table[rows, : size + 1]
    if not all(map(looks_numeric, lines.cells.ravel().tolist())):
        return None
    numbers = probabilities_in(lines, "point").floats.reshape(len(rows), -1)
    misses = np.abs(numbers[:, 0] - rationality) if rationality is not None else np.zeros(len(rows))
    row = len(rows) - 1 - int(misses[::-1].argmin())
    mixes = np.split(numbers[row, 1:], np.cumsum(shape, dtype=int))[:-1]
    level = number("The rationality", numbers[row, 0], 0)
    return Claim(mixes, decimal_places([lines.cells[row, 0]]), level, len(rows))
