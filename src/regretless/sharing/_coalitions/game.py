"""A cooperative game, and the calls of its function."""

import math
import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from numbers import Integral
from typing import Any, cast

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted, quoted
from regretless._io.options import MAX_CELLS, require_choice
from regretless._numerics.arrays import Floats, frozen
from regretless._numerics.parallel import ordered_map
from regretless.sharing._coalitions.masks import members, player_count
from regretless.sharing._coalitions.rows import (
    LARGEST,
    MAX_PLAYERS,
    MOST_PLAYERS,
    Rows,
    keyed_groups,
    match_players,
    read_rows,
    require_size,
    split_members,
)

Players = int | Iterable[Any]
"""Names, or a count n for the players 0 to n - 1."""
ValueFunction = Callable[[frozenset[Any]], float]
Evaluator = Callable[[list[int]], list[float]]

_JOB_SECONDS = 0.2
"""A cluster spends milliseconds on a task, and a limit cannot stop one that has started."""
_LEAST_JOBS = 4
_MOST_PER_JOB = 4096


class CoalitionGame(Shown):
    """What each group of players could gain, or would pay, on its own.

    Parameters
    ----------
    values
        A mapping from coalitions, written as "Ann+Bob" or as tuples or sets of names; a DataFrame
        with the columns `coalition` and `value`; an array of `2**n` values in which player i is
        bit i of the index; or a function of a frozenset of players. The function is called only
        when needed, and never twice for a coalition. What it gives the empty one, such as a
        model's score with no features, is a baseline: only gains beyond it are shared. If it raises
        or gives no finite number there, the baseline is 0.
    players
        Their names in order, or their number. A function needs them.
    cost
        Whether the values are costs, so that shares are payments and less is better.
    missing
        With "zero", coalitions that are not listed are worth 0. By default they are an error.
    max_players
        Raise the limit on going through all coalitions, up to 30. They take `8 * 2**n` bytes.

    Examples
    --------
    >>> CoalitionGame({"Ann": 60, "Bob": 80, "Ann+Bob": 100}, cost=True)
    <CoalitionGame: costs of 2 players>
    >>> CoalitionGame(lambda group: len(group) ** 2, players=["a", "b", "c"]).value(["c", "a"])
    4.0
    """

    def __init__(
        self,
        values: Any,
        players: Players | None = None,
        *,
        cost: bool = False,
        missing: str | None = None,
        max_players: int = MAX_PLAYERS,
    ) -> None:
        require_choice("missing", missing, ("zero",))
        self._most = whole("max_players", max_players, 1, MOST_PLAYERS)
        self._cost, self._notes = bool(cost), tuple[str, ...]()
        self._given = () if players is None else player_list(players)
        self._names = tuple(" ".join(str(player).split()) for player in self._given)
        self._known: dict[int, float] = {0: 0.0}
        self._gains: Floats | None = None
        if callable(values):
            if not self._names:
                raise InputError("A function of coalitions needs `players`: names, or a count.")
            evaluate = partial(_evaluate, values, self._given, self._sign)
            self._calls = Calls(evaluate, partial(_of_nobody, values, self._cost))
        elif isinstance(values, np.ndarray | list | tuple):
            self._hold(self._from_array(values))
        else:
            rows = values if isinstance(values, Rows) else self._rows(values)
            self._cost, self._names, self._notes = self._cost or rows.cost, rows.players, rows.notes
            self._hold(rows.table(missing))

    @property
    def players(self) -> tuple[str, ...]:
        """The players' names, in the order of the shares."""
        return self._names

    @property
    def cost(self) -> bool:
        """Whether the values are costs."""
        return self._cost

    def value(self, coalition: str | Iterable[Any]) -> float:
        """Return what a coalition gains beyond any baseline, or pays."""
        names = split_members([coalition])[0] if isinstance(coalition, str) else [coalition]
        bits = {name: 1 << bit for bit, name in enumerate(self._names)}
        try:
            mask = sum({bits[" ".join(str(name).split())] for name in names[0]})
        except KeyError as error:
            raise InputError(f"There is no player {quoted(error.args[0])}.") from None
        return self._sign * self._gain(mask) + 0.0

    def __repr__(self) -> str:
        kind = "costs" if self._cost else "gains"
        return f"<CoalitionGame: {kind} of {counted(len(self._names), 'player')}>"

    def _view(self) -> View:
        kind, gains = "cost" if self._cost else "gain", self._gains
        about = f"The {kind}s of the groups of {counted(len(self._names), 'player')}"
        if gains is None:
            return View(about=f"{about}, given by a function", notes=self._notes)
        rows = (
            [" + ".join(members(mask, self._names)), f"{self._sign * gains[mask] + 0:.15g}"]
            for mask in range(1, gains.size)
        )
        table = Table(["Group", kind.capitalize()], rows, title="Values", total=gains.size - 1)
        return View(about=about, body=[table], notes=self._notes)

    @property
    def _sign(self) -> float:
        """Methods work on gains. A cost is a gain times this, and likewise a payment."""
        return -1.0 if self._cost else 1.0

    @property
    def _baseline(self) -> float:
        """What the function gives the empty coalition, once that is known."""
        return (self._calls.baseline or 0.0) if "_calls" in vars(self) else 0.0

    def _gain(self, mask: int) -> float:
        if self._gains is not None:
            return float(self._gains[mask])
        if mask not in self._known:
            self._known[mask] = self._calls.gain(mask)
        return self._known[mask]

    def _table(self, executor: Executor | None = None) -> Floats:
        """Return all gains by mask. If this is cut short, what was worked out is kept."""
        if self._gains is None:
            require_size(len(self._names), self._most)
            size = 1 << len(self._names)
            table = self.__dict__.setdefault("_partial", np.full(size, np.nan))
            table[list(self._known)] = list(self._known.values())
            todo = np.flatnonzero(np.isnan(table))
            done = 0
            for gains in self._calls.gains(cast("Sequence[int]", todo), executor):
                table[todo[done : done + len(gains)]] = gains
                done += len(gains)
            self._gains = frozen(self.__dict__.pop("_partial"))
        return self._gains

    def _hold(self, table: Floats) -> None:
        table *= self._sign
        self._gains = frozen(table)

    def _from_array(self, values: Any) -> Floats:
        require_size(max(len(values) - 1, 0).bit_length(), self._most)
        try:
            table = np.array(values, dtype=float)
        except (TypeError, ValueError, OverflowError):
            table = np.zeros(0)
        count = player_count(table)
        if table.ndim != 1 or count < 1 or table.size != 1 << count or table[0] != 0:
            raise InputError(
                "An array must hold 2**n numbers for n players in the order of bit masks, not of "
                "size: 0 for nobody, then A, B, A+B, C, A+C, B+C, A+B+C and so on. For any other "
                'order give a mapping, as in {"A": 2, "B": 3, "A+B": 9}.'
            )
        self._names = self._names or tuple(map(str, range(count)))
        if len(self._names) != count:
            raise InputError(f"The array is for {count} players, not {len(self._names)}.")
        if not max(table.max(), -table.min()) <= LARGEST:
            mask = int((~(abs(table) <= LARGEST)).argmax())
            raise _bad_value(members(mask, self._names), table[mask].item())
        return table

    def _rows(self, values: Any) -> Rows:
        is_file = isinstance(values, str | os.PathLike)
        if is_file or (hasattr(values, "columns") and not isinstance(values, Mapping)):
            return read_rows(values, self._names or None, max_players=self._most)
        if not hasattr(values, "items"):
            raise InputError(
                f"A game must be a mapping, a table, an array or a function, not {values!r:.60}."
            )
        groups, where = keyed_groups([coalition for coalition, _ in values.items()])
        pairs = zip(groups, values.items(), strict=True)
        numbers = np.array([_finite(group, value) for group, (_, value) in pairs])
        names, masks = match_players(groups, self._names or None, "The game", where, self._most)
        return Rows(names, masks, numbers, "The game", where)


def read(
    path: Any,
    *,
    cost: bool = False,
    missing: str | None = None,
    max_players: int = MAX_PLAYERS,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> CoalitionGame:
    """Read a table of `coalition,value`, with members joined by `+`, from a file or a DataFrame.

    A column named "cost" means the same as `cost=True`. The options are those of `CoalitionGame`
    and of the table reader.
    """
    most = whole("max_players", max_players, 1, MOST_PLAYERS)
    rows = read_rows(path, max_players=most, decimal=decimal, sheet=sheet, max_cells=max_cells)
    return CoalitionGame(rows, cost=cost, missing=missing, max_players=most)


def player_list(players: Players) -> tuple[Any, ...]:
    """Check the players that a user named. They may be any objects with distinct texts."""
    if isinstance(players, Integral):
        return tuple(range(whole("The number of players", players, 1, 1_000_000)))
    if isinstance(players, str) or not isinstance(players, Iterable):
        raise InputError(f"players must be a list of names or a count, not {players!r:.60}.")
    given = tuple(sorted(players, key=str) if isinstance(players, set | frozenset) else players)
    if not 0 < len({" ".join(str(player).split()) for player in given}) == len(given):
        raise InputError("There must be at least one player, and each needs a name of its own.")
    return given


def _evaluate(
    function: ValueFunction, players: tuple[Any, ...], sign: float, masks: list[int]
) -> list[float]:
    groups = (members(mask, players) for mask in masks)
    return [sign * _finite(group, function(frozenset(group))) for group in groups]


def _of_nobody(function: ValueFunction, cost: bool) -> float:
    try:
        with warnings.catch_warnings(action="ignore"):  # As from the mean of nothing.
            value = float(function(frozenset()))
    except Exception:  # As from the largest of nothing.
        return 0.0
    if not abs(value) <= LARGEST:
        return 0.0
    if cost and value:
        raise InputError(
            f"The function gives the empty coalition a cost of {value:g}. If the players share "
            "that fixed cost, return 0 for the empty coalition. If not, subtract it from all."
        )
    return value


def _finite(group: Iterable[Any], value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) <= LARGEST:
        raise _bad_value(group, value)
    return number


def _bad_value(group: Iterable[Any], value: object) -> InputError:
    return InputError(
        f"The value of {quoted('+'.join(map(str, group)))} is {value!r:.40}. "
        f"It must be a finite number up to {LARGEST:g}."
    )


class Calls:
    """Sizes each job by the time that calls have taken so far. No value depends on the sizes.

    A gain is what a coalition has beyond the `baseline` that `of_nobody` gives on first use.
    """

    def __init__(self, evaluate: Evaluator, of_nobody: Callable[[], float]) -> None:
        self._evaluate, self._count, self._seconds = evaluate, 0, 0.0
        self._of_nobody = of_nobody
        self.baseline: float | None = None

    def _net(self, values: list[float]) -> list[float]:
        if self.baseline is None:
            self.baseline = self._of_nobody()
        return [value - self.baseline for value in values]

    def gain(self, mask: int) -> float:
        """Return one coalition's gain."""
        return self._net(self._evaluate([mask]))[0]

    def gains(self, masks: Sequence[int], executor: Executor | None) -> Iterator[list[float]]:
        """Yield the coalitions' gains in order, some at a time."""
        if executor is None:
            singly = ordered_map(self._evaluate, ([int(mask)] for mask in masks), None)
            yield from map(self._net, singly)
            return
        for gains, seconds in ordered_map(
            partial(_timed, self._evaluate), self._jobs(masks), executor
        ):
            self._count, self._seconds = self._count + len(gains), self._seconds + seconds
            yield self._net(gains)

    def _jobs(self, masks: Sequence[int]) -> Iterator[list[int]]:
        first, most = 0, min(-(-len(masks) // _LEAST_JOBS), _MOST_PER_JOB)
        while first < len(masks):
            size = min(max(int(_JOB_SECONDS * self._count / (self._seconds or 1e-9)), 1), most)
            yield list(map(int, masks[first : first + size]))
            first += size


def _timed(evaluate: Evaluator, masks: list[int]) -> tuple[list[float], float]:
    started = time.perf_counter()
    return evaluate(masks), time.perf_counter() - started
