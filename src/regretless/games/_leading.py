"""A leader facing a follower of one or more types, with payoffs in a common unit."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._core.labels import distinct
from regretless._io.labels import Names, counted, listed, quoted
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import as_numbers
from regretless.games._game import as_table
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

_PRIOR_SLACK = 1e-3


@dataclass(frozen=True, eq=False)
class Scaled:
    """Per type, tables with a row per action of the leader. They hold floats or Fractions.

    `gains` are the leader's, weighted by the prior, and their sum over types lies in [0, 1].
    Each follower's `payoffs` lie in [0, 1], and its margin is in the same unit.
    """

    gains: tuple[Any, ...]
    payoffs: tuple[Any, ...]
    margins: tuple[Any, ...]

    @cached_property
    def hopes(self) -> list[Any]:
        """For each depth, the most that each row can gain from the types from there on."""
        hopes = [self.gains[0][:, 0] * 0]
        for gains in reversed(self.gains):
            hopes.insert(0, hopes[0] + gains.max(axis=1))
        return hopes


def least_payoff(table: Payoffs) -> Fraction:
    """Return the payoff that `Payoffs.unit` maps to 0."""
    return table.sign * (table.offset + Fraction(table.unit_map[0]))


def unit_margin(margin: float, table: Payoffs) -> float:
    """Rescale a margin. All above 1 are equally out of reach, so they are cut to stay finite."""
    return min(margin / table.spread, 2.0) if table.spread else 2.0 * bool(margin)


class Leading:
    """The question that `stackelberg` is asked about tables. Each type has a game of its own."""

    def __init__(self, game: Any, leader: int | str | None, prior: Any, margin: float) -> None:
        given = game if isinstance(game, Mapping | list | tuple) else [game]
        self.games = tuple(map(as_table, given.values() if isinstance(given, Mapping) else given))
        if not self.games:
            raise InputError("There are no games. Give one for each type of follower.")
        if odd := [len(own.shape) for own in self.games if len(own.shape) != 2]:
            raise InputError(
                f"A leader needs one follower, but the game has {counted(odd[0], 'player')}. "
                "For several types of follower, give a two-player game for each."
            )
        first, count = self.games[0], len(self.games)
        self.leader = _position(first, leader)
        names = list(map(str, given)) if isinstance(given, Mapping) else [""] * count
        if count == 1 and not names[0]:
            names = [first._player_names[1 - self.leader]]
        self.players = (first._player_names[self.leader], *distinct(names, "Type "))
        self.actions = (
            first._action_names[self.leader],
            *(own._action_names[1 - self.leader] for own in self.games),
        )
        self.prior = _prior(prior, self.players[1:])
        self.margin = number("margin", margin, 0)
        self._rows = list(map(self._rows_of, self.games, self.players[1:]))
        self.cells = sum(own._cells for own in self.games)
        self._pay(
            [own._tables[side] for side in (self.leader, 1 - self.leader) for own in self.games]
        )

    def paying(self, tables: Sequence[Payoffs]) -> "Leading":
        """Return the question with other payoffs: the leader's against each type, then theirs."""
        other = copy(self)
        for cached in ("floats", "precise", "exact"):
            vars(other).pop(cached, None)
        other._pay(tables)
        return other

    def _pay(self, tables: Sequence[Payoffs]) -> None:
        self.leaders, self.followers = tables[: len(self.games)], tables[len(self.games) :]
        self.spread = math.fsum(self.prior * [table.spread for table in self.leaders])
        self.least = sum(
            Fraction(chance) * least_payoff(table)
            for chance, table in zip(self.prior, self.leaders, strict=True)
        )
        self.offset = sum(
            Fraction(chance) * table.sign * table.offset
            for chance, table in zip(self.prior, self.leaders, strict=True)
        )
        self.base = (self.least - self.offset) / Fraction(self.spread or 1)
        """The gain in `precise` that is 0 in `floats` and `exact`."""
        self.margins = np.where(self.prior > 0, self.margin, 0.0).tolist()
        """A type that never comes need not be held to the margin."""

    def _rows_of(self, game: StrategicGame, name: str) -> Any:
        ours, theirs = self.actions[0], game._action_names[self.leader]
        if ours == theirs:
            return slice(None)
        rows = list(map(Names(theirs).find, ours))
        if None in rows or not len(set(rows)) == len(ours) == len(theirs):
            raise InputError(
                f"Against {quoted(name)} the leader's actions are {listed(theirs)}, but in the "
                f"first game they are {listed(ours)}. Give the leader the same actions in all."
            )
        return rows

    def _facing(self, table: Any, kind: int) -> Any:
        return np.ascontiguousarray((table.T if self.leader else table)[self._rows[kind]])

    def _scaled(self, values: Callable[[Payoffs], Floats]) -> Scaled:
        shares = self.prior * [table.spread for table in self.leaders] / (self.spread or 1.0)
        return Scaled(
            tuple(shares[k] * self._facing(values(own), k) for k, own in enumerate(self.leaders)),
            tuple(self._facing(values(own), k) for k, own in enumerate(self.followers)),
            tuple(map(unit_margin, self.margins, self.followers)),
        )

    @cached_property
    def floats(self) -> Scaled:
        """The payoffs in floating point."""
        return self._scaled(Payoffs.unit)

    @cached_property
    def precise(self) -> Scaled:
        """The same without the shift to 0, so that each entry errs in proportion to its own size.

        The leader's payoff is `offset + spread * gain`.
        """
        return self._scaled(lambda table: table.centred / (table.sign * table.spread or 1.0))

    @cached_property
    def exact(self) -> Scaled:
        """The same payoffs in Fractions."""

        def unit(table: Payoffs, kind: int, spread: float) -> Any:
            values = table.sign * table.numbers.fractions() - least_payoff(table)
            return self._facing(values / Fraction(spread or 1), kind)

        margins = [
            Fraction(self.margin) / Fraction(table.spread)
            if rough < 2 and rough
            else Fraction(rough)
            for table, rough in zip(self.followers, self.floats.margins, strict=True)
        ]
        return Scaled(
            tuple(
                unit(own, k, self.spread) * Fraction(self.prior[k])
                for k, own in enumerate(self.leaders)
            ),
            tuple(unit(own, k, own.spread) for k, own in enumerate(self.followers)),
            tuple(margins),
        )


def _position(game: StrategicGame, leader: int | str | None) -> int:
    if not isinstance(leader, str):
        return 0 if leader is None else whole("leader", leader, 0, 1)
    found = Names(game._player_names).find(leader)
    if found is None:
        raise InputError(
            f"The leader {quoted(leader)} is not a player. Choose: {listed(game._player_names)}."
        )
    return found


def _prior(prior: Any, types: Sequence[str]) -> Floats:
    if prior is None and len(types) == 1:
        return np.ones(1)
    wanted = f"Give a probability for each type of follower: {listed(types)}."
    if prior is None:
        raise InputError(f"Several types need a prior (--prior, or prior= in Python). {wanted}")
    if isinstance(prior, Mapping):
        named = {str(name): chance for name, chance in prior.items()}
        if set(named) != set(types):
            raise InputError(f"The prior names {listed(named)}. {wanted}")
        prior = [named[name] for name in types]
    chances = as_numbers(prior, "The prior").floats
    if chances.shape != (len(types),):
        raise InputError(f"The prior has {counted(chances.size, 'number')}. {wanted}")
    if not (chances.min() >= 0 and abs(chances.sum() - 1) <= _PRIOR_SLACK * (1 + 1e-9)):
        raise InputError(
            f"The prior must be 0 or more and add up to 1, but it adds up to {chances.sum():g} "
            f"and its least is {chances.min():g}. {wanted}"
        )
    return chances / math.fsum(chances)
