"""A game given by its payoff tables."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._core.view import Shown, View
from regretless._io.labels import Names
from regretless._numerics.arrays import Floats, frozen
from regretless._numerics.exact import Labels, Numbers, as_numbers, split_frame
from regretless.games._payoffs import LARGEST_PAYOFF, Payoffs, centre, opposed
from regretless.games._views import table_view

MOST_PLAYERS = 32


class StrategicGame(Shown):
    """A game in which every player picks one action, all at the same time. It is immutable.

    Parameters
    ----------
    payoffs
        One array per player, each with one axis per player: `payoffs[i][a, b]` is what player
        `i` gets when the first plays `a` and the second `b`. Arrays, nested lists and DataFrames
        are copied. Integers, Fractions, Decimals and text such as "0.1" or "1/3" keep their
        exact values; a float stands for its exact binary value.
    players
        The players' names. A mapping of payoffs supplies its keys, and a DataFrame its axis names.
    actions
        A list of action names per player. DataFrames supply their own.
    title
        A name for the game.

    Examples
    --------
    >>> game = StrategicGame([[[3, 0], [5, 1]], [[3, 5], [0, 1]]], players=["Ann", "Bo"])
    >>> game
    <StrategicGame: Ann (2 actions), Bo (2 actions)>
    """

    _tables: tuple[Payoffs, ...]
    _notes: tuple[str, ...] = ()
    """Sentences on how a file was read, set by its reader."""

    def __init__(
        self,
        payoffs: Iterable[Any],
        *,
        players: Iterable[str] | None = None,
        actions: Iterable[Iterable[str]] | None = None,
        title: str = "",
    ) -> None:
        if hasattr(payoffs, "columns") or isinstance(payoffs, str) or not np.iterable(payoffs):
            raise InputError(f"payoffs must be a list with one array per player. {_ONE_TABLE}")
        if isinstance(payoffs, Mapping):
            players, payoffs = payoffs.keys() if players is None else players, payoffs.values()
        arrays = list(payoffs)
        _refuse_cell_pairs(arrays)
        self._build(arrays, len(arrays), players, actions, title)

    @classmethod
    def zero_sum(
        cls,
        payoffs: Any,
        *,
        players: Iterable[str] | None = None,
        actions: Iterable[Iterable[str]] | None = None,
        title: str = "",
    ) -> "StrategicGame":
        """Make the two-player game in which the column player pays `payoffs` to the row player.

        Examples
        --------
        >>> StrategicGame.zero_sum([[1, -1], [-1, 1]]).payoffs[1].tolist()
        [[-1.0, 1.0], [1.0, -1.0]]
        """
        game = cls.__new__(cls)
        game._build([payoffs], 2, players, actions, title)
        game._tables = (game._tables[0], game._tables[0].negated())
        return game

    def _build(self, arrays: list[Any], count: int, players: Any, actions: Any, title: str) -> None:
        if count == 0:
            raise InputError("payoffs is empty. Give one array per player.")
        if count > MOST_PLAYERS:
            raise InputError(f"Found {count} arrays; at most {MOST_PLAYERS} can play. {_ONE_TABLE}")
        self._title = str(title)
        default = ("Row", "Column") if count == 2 else [f"Player {i + 1}" for i in range(count)]
        axes = [axis.name for axis in getattr(arrays[0], "axes", ())]  # Those of pandas.
        if len(set(axes) - {None, ""}) == len(axes) == count:
            default = list(map(str, axes))
        self._players = _labels(default if players is None else players, count, "players")
        names = [f'The payoffs of "{player}"' for player in self._player_names]
        arrays, found = _align_frames(arrays)
        numbers = [as_numbers(array, name) for array, name in zip(arrays, names, strict=False)]
        shape = _common_shape(numbers, names, count)
        if actions is None:
            actions = [found.get(i) or range(1, size + 1) for i, size in enumerate(shape)]
        if not np.iterable(actions) or len(actions := list(actions)) != count:
            raise InputError(f"actions needs one list of names for each of the {count} players.")
        self._actions = tuple(
            _labels(labels, size, f'actions of "{player}"')
            for labels, size, player in zip(actions, shape, self._player_names, strict=True)
        )
        self._tables = tuple(map(self._table, numbers, names))

    def _table(self, numbers: Numbers, name: str) -> Payoffs:
        numbers = Numbers(np.ascontiguousarray(numbers.floats), numbers.source)
        low, high = float(numbers.floats.min()), float(numbers.floats.max())
        if not -LARGEST_PAYOFF <= low <= high <= LARGEST_PAYOFF:
            bad = np.unravel_index(np.argmin(np.abs(numbers.floats) <= LARGEST_PAYOFF), self.shape)
            cell = ", ".join(f'"{own[a]}"' for own, a in zip(self._action_names, bad, strict=True))
            raise InputError(
                f"{name}, at actions {cell}: found {numbers.floats[bad]}. "
                f"Every payoff must be a number between -1e290 and 1e290."
            )
        return centre(numbers, low, high, name)

    def _paying(self, tables: tuple[Payoffs, ...]) -> "StrategicGame":
        """Return the game with other payoffs of the same shape."""
        game = StrategicGame.__new__(StrategicGame)
        game._title, game._players, game._actions = self._title, self._players, self._actions
        game._tables = tables
        return game

    @property
    def players(self) -> tuple[str, ...]:
        """The players' names, in order."""
        return self._players

    @property
    def actions(self) -> tuple[tuple[str, ...], ...]:
        """Each player's action names, in order."""
        return self._actions

    @property
    def title(self) -> str:
        """The game's name, or an empty string."""
        return self._title

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of actions of each player."""
        return tuple(map(len, self._actions))

    @property
    def payoffs(self) -> tuple[Floats, ...]:
        """One read-only array per player, holding the nearest float to each payoff."""
        return self._float_payoffs

    @cached_property
    def _float_payoffs(self) -> tuple[Floats, ...]:
        return tuple(frozen(table.floats()) for table in self._tables)

    @cached_property
    def _player_names(self) -> Labels:
        return distinct(self._players, "Player ")

    @cached_property
    def _action_names(self) -> tuple[Labels, ...]:
        return tuple(map(distinct, self._actions))

    @cached_property
    def _is_zero_sum(self) -> bool:
        return len(self._tables) == 2 and opposed(*self._tables)

    @property
    def _cells(self) -> int:
        return math.prod(self.shape)

    def _view(self) -> View:
        return table_view(self, self._title, self._notes)

    def __repr__(self) -> str:
        sizes = (
            f"{name} ({size} action{'s' * (size != 1)})"
            for name, size in zip(self._player_names, self.shape, strict=True)
        )
        return f"<StrategicGame: {', '.join(sizes)}>"


def is_numbered(actions: Sequence[str]) -> bool:
    """Whether the names only count, from 0 or 1."""
    return any(list(actions) == [str(at + first) for at in range(len(actions))] for first in (0, 1))


def action_orders(game: StrategicGame) -> list[list[int]] | None:
    """Return where each player has the first one's actions: by name, or in order if numbered."""
    first, orders = game._action_names[0], []
    for own in game._action_names:
        order = [at for at in map(Names(own).find, first) if at is not None]
        named = len(set(order)) == len(first)
        if len(own) != len(first) or not (named or is_numbered(first) or is_numbered(own)):
            return None
        orders.append(order if named else list(range(len(own))))
    return orders


def is_symmetric(game: StrategicGame) -> bool:
    """Whether all have the same actions, and are paid exactly alike whoever the others are."""
    if (orders := action_orders(game)) is None:
        return False
    (first, unit), *others = (table.integers(np.ix_(*orders)) for table in game._tables)
    return all(
        (first.swapaxes(0, i) * own_unit == own * unit).all()
        and (i == 1 or (first.swapaxes(1, i) == first).all())
        for i, (own, own_unit) in enumerate(others, start=1)
    )


def in_one_order(game: StrategicGame) -> StrategicGame:
    """Return the game with each player's actions in the order of the first one's, if it can be."""
    if (orders := action_orders(game)) is None or all(own == orders[0] for own in orders):
        return game
    actions = [[own[at] for at in order] for own, order in zip(game.actions, orders, strict=True)]
    payoffs = [table.numbers[np.ix_(*orders)] for table in game._tables]
    ordered = StrategicGame(payoffs, players=game.players, actions=actions, title=game.title)
    ordered._notes = game._notes
    return ordered


_ONE_TABLE = "For a zero-sum game given by one table, use StrategicGame.zero_sum(table)."


def _refuse_cell_pairs(arrays: list[Any]) -> None:
    """A textbook's table of pairs has the shape of two arrays, and would be misread as them."""
    rows = [row for array in arrays if isinstance(array, list) for row in array]
    if rows and all(isinstance(row, tuple) and len(row) == 2 for row in rows):
        raise InputError(
            "The payoffs look like a table with a pair in each cell, but one array per player is "
            "needed. Convert them with numpy.moveaxis(table, -1, 0). If they are such arrays "
            "already, write their rows as lists, not tuples."
        )


def _labels(given: Any, count: int, what: str) -> Labels:
    if isinstance(given, str) or not np.iterable(given):
        raise InputError(f"The {what} must be a list of {count} names, not {given!r}.")
    labels = tuple(map(str, given))
    if len(labels) != count:
        raise InputError(f"The {what} need {count} names, but {len(labels)} were given.")
    return labels


def _common_shape(numbers: Sequence[Numbers], names: Sequence[str], count: int) -> tuple[int, ...]:
    shape = numbers[0].floats.shape
    for own, name in zip(numbers, names, strict=False):
        found = own.floats.shape
        if 0 in found:
            raise InputError(f"{name} are empty (shape {found}). Every player needs an action.")
        if len(found) != count:
            hint = f" {_ONE_TABLE}" if len(found) == 1 and len(numbers) == count else ""
            raise InputError(
                f"{name} have shape {found}, but {count} players need {count} axes, "
                f"one for each player's actions.{hint}"
            )
        if found != shape:
            raise InputError(
                f"{name} have shape {found}, but the first player's have {shape}. In every "
                "array the first axis is the first player's action, the second the second's."
            )
    return shape


def _align_frames(arrays: list[Any]) -> tuple[list[Any], dict[int, Labels]]:
    """Replace DataFrames by their cells, matched by label to the order of the first."""
    found: dict[int, Labels] = {}
    aligned, frames = [], list(map(split_frame, arrays))
    for array, parts in zip(arrays, frames, strict=True):
        if parts is not None:
            array = parts[0]
            for axis in (0, 1):
                given = [frame[1:][axis] for frame in frames if frame is not None]
                labels = parts[1:][axis] or _implied_labels(array.shape[axis], given)
                if labels is None or found.setdefault(axis, labels) == labels:
                    continue
                if sorted(labels) != sorted(set(found[axis])):
                    raise InputError(
                        f"The DataFrames have different {('row', 'column')[axis]} labels: "
                        f"{list(found[axis][:8])} and {list(labels[:8])}. In each of them the "
                        "rows are the first player's actions and the columns the second's."
                    )
                array = array.take([labels.index(label) for label in found[axis]], axis=axis)
        aligned.append(array)
    return aligned, found


def _implied_labels(size: int, given: list[Labels | None]) -> Labels | None:
    """A default index counts as labels beside another frame that has it shuffled."""
    default = tuple(map(str, range(size)))
    return default if any(set(labels or ()) == set(default) for labels in given) else None
