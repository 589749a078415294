"""A stochastic game, and stationary strategies with their values.

A cell is a state with an action for each player. Cells run state by state, with the last player's
action changing fastest. A profile is one vector of mixes, state by state and then player by player.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel, distinct
from regretless._core.result import Row
from regretless._io.labels import counted, position_of, quoted
from regretless._io.options import MAX_CELLS, require_cells
from regretless._io.transitions import RawModel, validated
from regretless._numerics.arrays import Flags, Floats, Indices, frozen
from regretless._numerics.chains import is_narrow
from regretless._numerics.scales import ordinary

_FEW_STATES = 200


class StochasticGame:
    """A game in each state, whose outcome gives payoffs and decides the chances of the next state.

    Parameters
    ----------
    payoffs
        For each state, an array of shape (players, actions of the first, ..., of the last), or
        a matrix of the first player's winnings in a zero-sum game. Shapes may differ by state.
    transitions
        For each state, an array of shape (actions of the first, ..., of the last, states). Or one
        sparse matrix with a row for each combination, state by state and in that order.
    players, states, actions
        Names. `actions` has a list for each player in each state. By default they count from 1.

    Examples
    --------
    >>> again, over = [1, 0], [0, 1]
    >>> StochasticGame([[[3, 0], [0, 1]], [[0]]], [[[again, over], [over, over]], [[over]]])
    <StochasticGame: 2 players, 2 states, zero-sum>
    """

    players: tuple[str, ...]
    states: tuple[str, ...]
    _marked: tuple[str, ...] = ()
    """The states that are terminal by an option, and not by the table itself."""

    def __init__(
        self,
        payoffs: Any,
        transitions: Any,
        *,
        players: Sequence[str] | None = None,
        states: Sequence[str] | None = None,
        actions: Sequence[Sequence[Sequence[str]]] | None = None,
    ) -> None:
        tables = [np.stack([t, -t]) if t.ndim == 2 else t for t in _arrays(payoffs, "payoffs")]
        count = max(tables[0].ndim - 1, 2)
        for state, table in enumerate(tables):
            if table.ndim != count + 1 or len(table) != count or not table.size:
                raise InputError(
                    f"payoffs[{state}] has shape {table.shape}. Give every state a matrix, or an "
                    "array of shape (N, n1, ..., nN) for N players with n1 to nN actions."
                )
        sizes = np.array([table.shape[1:] for table in tables])
        names = _names(states, len(tables), "states")
        given = _names_each(actions, sizes)
        cells = sizes.prod(axis=1)
        owners = np.repeat(np.arange(len(tables), dtype=np.int32), cells)
        places = (np.arange(cells.sum()) - (cells.cumsum() - cells)[owners]).astype(np.int32)
        raw = RawModel(
            matrix=_matrix(transitions, sizes),
            rewards=np.concatenate([table.reshape(count, -1).T for table in tables]),
            pair_states=owners,
            pair_actions=places,
            states=names,
            actions=tuple(f"combination {place + 1}" for place in range(cells.max())),
        )
        raw, terminal = validated(raw, None)
        self._fill(raw, terminal, sizes, _names(players, count, "players", "Player "), given)

    def _fill(
        self,
        raw: RawModel,
        terminal: Flags,
        sizes: Indices,
        players: Sequence[str],
        labels: Sequence[str],
    ) -> None:
        """Take a model whose pairs are the cells. A terminal state has one, which pays nothing."""
        self.players, self.states = tuple(players), raw.states or ()
        self._labels, self._sizes, self._terminal, self._notes = labels, sizes, terminal, raw.notes
        self._payoffs, self._moves = frozen(np.ascontiguousarray(raw.rewards.T)), raw.matrix
        self._zero_sum = len(players) == 2 and not self._payoffs.sum(axis=0).any()
        self._cell_states = raw.pair_states.astype(np.int64)
        self._starts = np.r_[0, sizes.prod(axis=1).cumsum()]
        self._edges = np.r_[0, sizes.cumsum()]
        self._mixes = np.repeat(np.arange(sizes.size), sizes.ravel())
        # `_slots[player, cell]` is the place in a profile of the player's action in that cell.
        self._slots = np.empty(self._payoffs.shape, np.int64)
        rest = np.arange(len(self._cell_states)) - self._starts[self._cell_states]
        for player in reversed(range(len(players))):
            rest, action = np.divmod(rest, sizes[self._cell_states, player])
            self._slots[player] = self._edges[self._cell_states * len(players) + player] + action

    @cached_property
    def _units(self) -> Floats:
        """Each player's range of payoffs, without any huge penalties."""
        return np.array([ordinary(own)[1] or abs(own[0]) or 1.0 for own in self._payoffs])

    @cached_property
    def _narrow(self) -> bool:
        """Whether sparse factors stay sparse under any play. Terminal states add no fill."""
        from scipy.sparse import coo_array

        if len(self.states) <= _FEW_STATES:
            return True
        moves = self._moves.tocoo()
        kept = ~self._terminal[moves.col]
        places = self._cell_states[moves.row[kept]], moves.col[kept]
        return is_narrow(coo_array((moves.data[kept], places), (len(self.states),) * 2))

    def _totals(self, profile: Floats) -> Floats:
        """Sum over each mix."""
        return np.add.reduceat(profile, self._edges[:-1])

    def _normalised(self, weights: Floats) -> Floats:
        """Repair weights into a profile. A mix with no weight becomes even."""
        kept = np.where((weights > 0) & (weights < np.inf), weights, 0.0)
        kept += (self._totals(kept) == 0)[self._mixes]
        return np.asarray(kept / self._totals(kept)[self._mixes])

    def _chances(self, profile: Floats, *without: int) -> Floats:
        """Return each cell's probability in its state, given the actions of players `without`."""
        chances = np.ones(len(self._cell_states))
        for player, slots in enumerate(self._slots):
            if player not in without:
                chances *= profile[slots]
        return chances

    def _by_action(self, player: int, amounts: Floats) -> Floats:
        """Add up amounts on cells by the player's action, laid out as a profile."""
        return np.asarray(np.bincount(self._slots[player], amounts, len(self._mixes)), float)

    def _parts(self, state: int) -> list[slice]:
        """Return where each player's mix lies in a profile."""
        count = 0 if self._terminal[state] else 1
        edges = self._edges[state * len(self.players) :][: len(self.players) + 1].tolist()
        return [slice(a, a + count * (b - a)) for a, b in pairwise(edges)]

    def _whose(self, mix: int) -> str:
        state, player = divmod(int(mix), len(self.players))
        return f"{self.players[player]} in state {quoted(self.states[state])}"

    def _about(self) -> str:
        size = f"{len(self.players)} players, {counted(len(self.states), 'state')}"
        return size + ", zero-sum" * self._zero_sum

    def __repr__(self) -> str:
        return f"<StochasticGame: {self._about()}>"


def _arrays(given: Any, name: str) -> list[Floats]:
    try:
        if found := [np.asarray(own, float) for own in given]:
            return found
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must hold an array of numbers for each state.")


def _matrix(transitions: Any, sizes: Indices) -> Any:
    from scipy.sparse import csr_array, issparse

    shape = int(sizes.prod(axis=1).sum()), len(sizes)
    if bool(issparse(transitions)):
        if transitions.shape != shape:
            raise InputError(f"transitions has shape {transitions.shape}, but needs {shape}.")
        return csr_array(transitions, dtype=float, copy=True)
    require_cells("Dense transitions", math.prod(shape), MAX_CELLS)
    if len(blocks := _arrays(transitions, "transitions")) != len(sizes):
        raise InputError(f"transitions has {len(blocks)} states, but payoffs has {len(sizes)}.")
    for state, (block, own) in enumerate(zip(blocks, sizes.tolist(), strict=True)):
        if block.shape != (wanted := (*own, len(sizes))):
            raise InputError(f"transitions[{state}] has shape {block.shape}, but needs {wanted}.")
    return csr_array(np.concatenate([block.reshape(-1, len(sizes)) for block in blocks]))


def _names(given: Any, count: int, what: str, prefix: str = "") -> tuple[str, ...]:
    if given is None:
        return tuple(f"{prefix}{place + 1}" for place in range(count))
    return distinct(list(map(str, _counted(given, count, what))), prefix)


def _names_each(actions: Any, sizes: Indices) -> list[str]:
    """Return the name of every action, laid out as a profile."""
    if actions is None:
        actions = [[None] * sizes.shape[1]] * len(sizes)
    return [
        name
        for state, own in enumerate(_counted(actions, len(sizes), "actions"))
        for player, names in enumerate(_counted(own, sizes.shape[1], f"actions[{state}]"))
        for name in _names(names, sizes[state, player], f"actions[{state}][{player}]")
    ]


def _counted(given: Any, count: int, what: str) -> list[Any]:
    if isinstance(given, str) or not np.iterable(given) or len(found := list(given)) != count:
        raise InputError(f"{what} must be a list of {count}, to match the payoffs.")
    return found


@dataclass(frozen=True)
class Task:
    """A game, and what a unit is worth one step later."""

    game: StochasticGame
    discount: float

    @classmethod
    def of(cls, game: StochasticGame, discount: object) -> "Task":
        """Validate the discount."""
        return cls(game, number("The discount", discount, 0, 1, below=True))


@dataclass(frozen=True, eq=False, repr=False)
class StationaryEquilibrium(ByLabel):
    """A mix for each player that depends only on the state, and what play is worth from there.

    `solution[state][player]` maps actions to probabilities. A terminal state has no actions.

    Attributes
    ----------
    discount
        What a unit is worth one step later.
    value_error
        A bound on the error of every value. In a zero-sum game it also bounds the distance from
        the value of the game.
    """

    discount: float
    value_error: float
    _game: StochasticGame
    _profile: Floats
    _values: Floats
    """A row for each player."""

    @property
    def players(self) -> tuple[str, ...]:
        """The players' names."""
        return self._game.players

    @property
    def states(self) -> tuple[str, ...]:
        """The states' names."""
        return self._game.states

    @cached_property
    def values(self) -> dict[str, tuple[float, ...]]:
        """By state, each player's expected sum of discounted payoffs. The first counts in full."""
        return dict(zip(self.states, map(tuple, self._values.T.tolist()), strict=True))

    @cached_property
    def strategies(self) -> dict[str, tuple[Floats, ...]]:
        """By state, each player's probabilities, in the order of `actions`."""
        return self._by_state(self._profile)

    @cached_property
    def actions(self) -> dict[str, tuple[tuple[str, ...], ...]]:
        """By state, the names of each player's actions."""
        return self._by_state(tuple(self._game._labels))

    def _by_state(self, flat: Any) -> dict[str, Any]:
        parts = map(self._game._parts, range(len(self.states)))
        return {s: tuple(flat[p] for p in own) for s, own in zip(self.states, parts, strict=True)}

    def __getitem__(self, state: object) -> dict[str, dict[str, float]]:
        known = isinstance(state, str) and state in self.actions
        name = str(state) if known else self.states[position_of(state, self.states, "state")]
        own = zip(self.players, self.actions[name], self.strategies[name], strict=True)
        return {who: dict(zip(names, mix.tolist(), strict=True)) for who, names, mix in own}

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data."""
        return {
            "players": list(self.players),
            "discount": self.discount,
            **({"terminal": list(self._game._marked)} if self._game._marked else {}),
            "values": {state: list(own) for state, own in self.values.items()},
            "value_error": self.value_error,
            "actions": {state: list(map(list, own)) for state, own in self.actions.items()},
            "strategies": {s: [mix.tolist() for mix in own] for s, own in self.strategies.items()},
        }

    def _rows(self) -> Iterator[Row]:
        yield ("state", "player", "action", "probability", "value")
        for state, values in self.values.items():
            for (player, mix), value in zip(self[state].items(), values, strict=True):
                yield from ((state, player, *entry, value) for entry in mix.items())

    def __repr__(self) -> str:
        first = ", ".join(f"{value:.6g}" for value in self._values[:, 0])
        about = f"{self._game._about()}, discount {self.discount:.15g}"
        return f"StationaryEquilibrium({about}; from {quoted(self.states[0])}: {first})"
