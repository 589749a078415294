"""Which populations a game stands for, their mixes, and the replicator equation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._io.labels import listed, position_of, quoted
from regretless._io.options import flag
from regretless._io.source import is_readable
from regretless._numerics.arrays import Floats, Objects
from regretless._numerics.exact import as_numbers
from regretless._numerics.exact_solve import solve_exactly
from regretless.games._formats import square
from regretless.games._game import Game, as_table
from regretless.games._strategic import StrategicGame, is_symmetric

MOST_ACTIONS = 200
MOST_CELLS = 100_000

State = tuple[Objects, ...]
"""A mix for each population, as Fractions that add up to 1."""


@dataclass(frozen=True, eq=False)
class Populations:
    """A game, played within a `single` population or between one for each player."""

    game: StrategicGame
    single: bool
    notes: tuple[str, ...]
    matrix: str | None
    """What one number per cell was said to mean."""

    @property
    def names(self) -> tuple[str, ...]:
        return ("Population",) if self.single else self.game._player_names

    @property
    def actions(self) -> tuple[tuple[str, ...], ...]:
        return self.game._action_names[: len(self.names)]

    @cached_property
    def tables(self) -> list[tuple[Objects, int]]:
        """Each population's payoffs as integers and their denominator, its own action first."""
        exact = (table.integers() for table in self.game._tables[: len(self.names)])
        return [(np.moveaxis(values, own, 0), unit) for own, (values, unit) in enumerate(exact)]

    def met_by(self, own: int, parts: Sequence[Any]) -> list[Any]:
        """Of something that each population has, pick that of one population's opponents."""
        return [part for other, part in enumerate(parts) if self.single or other != own]

    def fitness(self, state: State) -> list[Objects]:
        """Return each action's exact payoff against a state."""
        rows = [mix[None] for mix in state]
        return [
            _expected(values, self.met_by(own, rows))[0] / unit
            for own, (values, unit) in enumerate(self.tables)
        ]

    def at_rest(self, state: State) -> bool:
        """Whether, in each population, all actions that are present earn exactly the same."""
        pairs = zip(self.fitness(state), state, strict=True)
        return all(len(set(values[mix > 0])) == 1 for values, mix in pairs)


def _expected(table: Any, mixes: Sequence[Any]) -> Any:
    """Average over every axis but the first. Each mix, and the result, has a row per state."""
    values = mixes[-1] @ table.reshape(-1, table.shape[-1]).T
    for mix in reversed(mixes[:-1]):
        values = (values.reshape(len(mix), -1, mix.shape[1]) @ mix[:, :, None])[:, :, 0]
    return values


def rest_point(table: Objects, support: Sequence[int]) -> Objects | None:
    """Return the mix of just these actions against which they earn alike, if there is only one."""
    solved = solve_exactly(bordered(table, support), [0] * len(support) + [1])
    if solved is None or min(solved[:-1]) <= 0:
        return None
    mix = np.full(len(table), Fraction(0))
    mix[list(support)] = solved[:-1]
    return mix


def bordered(table: Objects, support: Sequence[int]) -> Objects:
    """Return some actions' rows and columns, with a last row and column of ones that meet in 0."""
    matrix = np.ones((len(support) + 1,) * 2, dtype=object)
    matrix[:-1, :-1], matrix[-1, -1] = table[list(support)][:, list(support)], 0
    return matrix


class Field:
    """The replicator equation for the logarithms of the shares `present` at the `start`.

    They grow by `growth` per 1 / `rate` of time. The payoffs against any one choice of opponents
    are centred, which changes no path, and scaled to lie within 1 / (2 `opponents`) of 0.
    """

    def __init__(self, problem: Populations, state: State) -> None:
        kept = [np.flatnonzero(mix) for mix in state]
        self.problem, self.start, self.present = problem, state, np.concatenate(state) > 0
        self.first = np.log(np.concatenate(state)[self.present].astype(float))[None]
        self.opponents = len(problem.game.players) - 1
        self.sizes = np.array([own.size for own in kept])
        self._firsts = np.cumsum(self.sizes) - self.sizes
        self._parts = [slice(*ends) for ends in pairwise([*self._firsts, None])]
        doubled = []
        for own, (values, unit) in enumerate(problem.tables):
            part = values[np.ix_(kept[own], *problem.met_by(own, kept))]
            doubled.append((2 * part - part.max(axis=0) - part.min(axis=0), unit))
        widest = max(Fraction(part.max(), unit) for part, unit in doubled)
        rate = self.opponents * max(widest or Fraction(1), Fraction(1, 10**290))
        self.rate = float(rate)
        self._tables = [
            (part * rate.denominator / (2 * unit * rate.numerator)).astype(float, order="C")
            for part, unit in doubled
        ]

    def within(self, reduce: np.ufunc, rows: Floats) -> Floats:
        """Put in each place the sum, or the like, of its population's entries in that row."""
        return np.repeat(reduce.reduceat(rows, self._firsts, axis=-1), self.sizes, axis=-1)

    def growth(self, weights: Floats) -> Floats:
        """Return each action's payoff, for rows of weights in proportion to the shares."""
        shares = weights / self.within(np.add, weights)
        mixes = [shares[:, part] for part in self._parts]
        met = (self.problem.met_by(own, mixes) for own in range(len(mixes)))
        return np.concatenate(list(map(_expected, self._tables, met)), axis=1)

    def levelled(self, logs: Floats) -> Floats:
        """Shift each population's logarithms so that the greatest is 0."""
        return logs - self.within(np.maximum, logs)

    def shares(self, logs: Floats) -> Floats:
        """Turn rows of logarithms into the shares of all actions, the absent ones included."""
        weights, shares = np.exp(self.levelled(logs)), np.zeros((len(logs), self.present.size))
        shares[:, self.present] = weights / self.within(np.add, weights)
        return shares


def populations_of(
    given: Any, populations: int | None, matrix: str | None, answer: Any = None
) -> Populations:
    """Read a game, and decide who meets whom. The notes say what was decided.

    Options that are not given are those of an `answer`'s data, if it states any that apply.
    """
    stated = answer if isinstance(answer, Mapping) else {}
    if isinstance(given, Game) or is_readable(given) or hasattr(given, "new_initial_state"):
        game = as_table(given)
        notes = square.other_notes(game)
        open_to_reading = len(notes) < len(game._notes)
    else:
        numbers = as_numbers(given, "The payoffs")
        if numbers.floats.ndim != 2:
            raise InputError("Expected a matrix, a file, a DataFrame or StrategicGame(payoffs).")
        game, notes, open_to_reading = StrategicGame.zero_sum(numbers), [], True
    players = len(game.players)
    if players < 2 or sum(game.shape) > MOST_ACTIONS or game._cells > MOST_CELLS:
        raise InputError(
            f"The game is {' x '.join(map(str, game.shape))}. Evolution needs two or more players, "
            f"with at most {MOST_ACTIONS} actions in all and {MOST_CELLS:,} combinations of them."
        )
    if isinstance(names := stated.get("populations"), list) and len(names) == players:
        populations = players if populations is None else populations
    matrix = square.meaning(matrix, open_to_reading, stated)
    if open_to_reading:
        game, note = _one_number_per_cell(game, matrix)
        notes.append(note)
    order = square.same_actions(game)
    symmetric = order is not None and is_symmetric(game)
    count = (1 if symmetric else players) if populations is None else populations
    if whole("populations", count) != players and not (count == 1 and symmetric):
        raise InputError(
            f"{flag('populations')} must be {players}, one for each player. It can be 1 only if "
            "two players have the same actions, by name, and the same payoffs."
        )
    if count == 1 and order is not None:
        notes.append("One population plays against itself.")
        return Populations(square.mirrored(game, order), True, tuple(notes), matrix)
    return Populations(game, False, (*notes, "Each player is a population of its own."), matrix)


def _one_number_per_cell(game: StrategicGame, matrix: str | None) -> tuple[StrategicGame, str]:
    """Biologists write a symmetric game as a square matrix, which elsewhere is read as zero-sum."""
    order, (rows, columns) = square.same_actions(game), game.shape
    if matrix == "zero-sum" or (matrix is None and rows != columns):
        return game, square.ZERO_SUM
    roles = square.has_roles(game)
    if matrix is None and (order is None or (roles and not is_symmetric(game))):
        found = "actions" if order is None else "names"
        raise InputError(
            f"The matrix is square, as for a symmetric game, but the two sides have different "
            f"{found}, as in a zero-sum game. Pass {flag('matrix', *square.MATRICES)}."
        )
    return square.as_symmetric(game)


def state_of(problem: Populations, given: Any, what: str, rounding: float = 0.0) -> State:
    """Read a mix, or one for each population. Each share may have been rounded by so much."""
    count = len(problem.names)
    if problem.single and not (_is_list(given) and len(given) == 1 and np.iterable(given[0])):
        given = [given]
    elif isinstance(given, Mapping):
        named = {position_of(name, problem.names, "player"): mix for name, mix in given.items()}
        given = [named[at] for at in sorted(named)]
    if not _is_list(given) or len(given) != count:
        raise InputError(f"{what} needs one mix for each of {listed(problem.names)}.")
    places = [what] if problem.single else [f"{what} of {quoted(name)}" for name in problem.names]
    return tuple(map(_mix_of, given, problem.actions, places, [rounding] * count))


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim > 0)


def _mix_of(given: Any, actions: Sequence[str], what: str, rounding: float) -> Objects:
    """Take shares in order or by name, one action's name, or the first share of two."""
    if isinstance(given, Real) and len(actions) == 2:
        given = [first := _fractions([given], what)[0], 1 - first]
    elif isinstance(given, str):
        given = {given: 1}
    if hasattr(given, "items") and list(given.keys()) != list(range(len(actions))):
        named = {position_of(name, actions, "action"): share for name, share in given.items()}
        given = [named.get(at, 0) for at in range(len(actions))]
    if (shares := _fractions(given, what)).shape != (len(actions),):
        raise InputError(f"{what} needs a share for each of {listed(actions)}.")
    if not all(share == 0 or 1e-300 <= share <= 1 for share in shares):
        raise InputError(f"{what}: every share must be 0, or between 1e-300 and 1.")
    total = shares.sum()
    if not total or not math.isclose(total, 1, abs_tol=1e-6 + rounding * len(actions)):
        raise InputError(f"{what}: the shares add up to {float(total):.9g}, not 1.")
    mix: Objects = shares / total
    return mix


def _fractions(given: Any, what: str) -> Objects:
    """A float stands for the decimal that it prints as, so that 0.1 and 0.9 add up to 1."""
    numbers = as_numbers(given, what)
    if not np.isfinite(numbers.floats).all():
        raise InputError(f"{what}: every share must be a finite number.")
    if numbers.source is not None or numbers.floats.ndim != 1:
        return numbers.fractions()
    return np.array([Fraction(repr(share)) for share in numbers.floats.tolist()], dtype=object)
