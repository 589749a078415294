"""A leader facing types of follower, and a defender facing an attacker, in common units."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._core.labels import distinct
from regretless._core.view import Shown, Table, View
from regretless._io.labels import Names, counted, listed, quoted
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless._numerics.exact import Numbers, as_numbers
from regretless.games._game import as_table
from regretless.games._payoffs import LARGEST_PAYOFF, Payoffs, centre
from regretless.games._strategic import StrategicGame

_PRIOR_SLACK = 1e-3
_NO_EFFECT = 1e-30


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


def _least_payoff(table: Payoffs) -> Fraction:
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
            Fraction(chance) * _least_payoff(table)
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
            values = table.sign * table.numbers.fractions() - _least_payoff(table)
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


class SecurityGame(Shown):
    """Targets, of which a defender can cover some at a time. It is immutable.

    Parameters
    ----------
    defender_covered, defender_uncovered, attacker_covered, attacker_uncovered
        For each target, what that side gets if it is attacked while covered or uncovered.
        Cover may not hurt the defender or help the attacker.
    resources
        The most targets that can be covered at once. Resources may stay idle.
    targets
        The targets' names.

    Examples
    --------
    >>> SecurityGame(
    ...     defender_covered=[0, 0], defender_uncovered=[-4, -1],
    ...     attacker_covered=[0, 0], attacker_uncovered=[3, 1], resources=1,
    ... )
    <SecurityGame: 2 targets, 1 resource>
    """

    _notes: tuple[str, ...] = ()

    def __init__(
        self,
        *,
        defender_covered: Any,
        defender_uncovered: Any,
        attacker_covered: Any,
        attacker_uncovered: Any,
        resources: int,
        targets: Iterable[str] | None = None,
    ) -> None:
        given = {
            "defender_covered": defender_covered,
            "defender_uncovered": defender_uncovered,
            "attacker_covered": attacker_covered,
            "attacker_uncovered": attacker_uncovered,
        }
        columns = [as_numbers(values, name) for name, values in given.items()]
        self._size = columns[0].floats.size
        self._resources = whole("resources", resources)
        self._names = None if targets is None else tuple(map(str, targets))
        if self._names is not None and (isinstance(targets, str) or len(self._names) != self._size):
            raise InputError(f"targets must be a list of {counted(self._size, 'name')}.")
        for name, column in zip(given, columns, strict=True):
            if column.floats.shape != (self._size,) or not self._size:
                raise InputError(
                    f"{name} has shape {column.floats.shape}. Give four equally long lists, "
                    "each with one payoff per target."
                )
            self._refuse(
                ~(np.abs(column.floats) <= LARGEST_PAYOFF),
                f"{name} must be a number between -1e290 and 1e290.",
            )
        self._defender = _side(columns[0], columns[1], "The defender's payoffs")
        self._attacker = _side(columns[2], columns[3], "The attacker's payoffs")
        advice = "when it is covered than when it is not. Are columns swapped, or losses positive?"
        self._refuse(np.less(*self._defender.centred), f"the defender gets less {advice}")
        self._refuse(np.greater(*self._attacker.centred), f"the attacker gets more {advice}")

    def _refuse(self, faulty: Any, problem: str) -> None:
        if faulty.any():
            raise InputError(f"Target {quoted(self.targets[faulty.argmax()])}: {problem}")

    @cached_property
    def targets(self) -> tuple[str, ...]:
        """The targets' names, made distinct. By default they are numbered from 1."""
        if self._names is None:
            return tuple(map(str, range(1, self._size + 1)))
        return distinct(self._names)

    @property
    def resources(self) -> int:
        """The most targets that can be covered at once."""
        return self._resources

    @property
    def _budget(self) -> int:
        return min(self._resources, self._size)

    @cached_property
    def _temptation(self) -> tuple[Floats, Floats]:
        """What each uncovered target pays above the median, and what cover takes off, in ranges."""
        (covered, uncovered), unit = self._attacker.centred, self._attacker.spread or 1.0
        drop = (uncovered - covered) / unit
        return (uncovered - self._median) / unit, np.where(drop > _NO_EFFECT, drop, 0.0)

    @cached_property
    def _median(self) -> float:
        return float(np.median(self._attacker.centred[1]))

    @cached_property
    def _blur(self) -> float:
        """Bound the rounding in any temptation that can tie with the greatest.

        Whichever target is attacked, another pays at least the second greatest covered payoff. So
        a huge penalty below that adds nothing.
        """
        table = self._attacker
        if not table.spread:
            return 0.0
        reach = float(np.ptp(np.append(table.centred[1], np.sort(table.centred[0])[-2:])))
        given = min(table.error, table.common_error + 3 * ROUNDOFF * (abs(self._median) + reach))
        # Five roundings make a prize and a drop, and eight cover the arithmetic on them.
        return (given + 13 * ROUNDOFF * reach) / table.spread + _NO_EFFECT

    def _protected(self, coverage: Floats) -> Floats:
        """Return what an attack on each target leaves the defender, less the offset."""
        covered, uncovered = self._defender.centred
        return np.asarray(coverage * covered + (1 - coverage) * uncovered)

    def _view(self) -> View:
        sides = {"Defender": self._defender, "Attacker": self._attacker}
        header = [f"{side}, {state}" for side in sides for state in ("covered", "uncovered")]
        columns = [map("{:.6g}".format, own) for side in sides.values() for own in side.floats()]
        rows = zip(self.targets, *columns, strict=True)
        table = Table(["Target", *header], rows, title="Payoffs of an attack", total=self._size)
        return View(headline=self._described, body=[table], notes=self._notes[1:])

    @property
    def _described(self) -> str:
        size = f"{counted(self._size, 'target')} and {counted(self._resources, 'resource')}"
        return f"A security game with {size}"

    def __repr__(self) -> str:
        sizes = counted(self._size, "target"), counted(self._resources, "resource")
        return f"<SecurityGame: {', '.join(sizes)}>"


def _side(covered: Numbers, uncovered: Numbers, name: str) -> Payoffs:
    floats, source = np.stack([covered.floats, uncovered.floats]), None
    if covered.source is not None or uncovered.source is not None:
        source = np.empty(floats.shape, dtype=object)
        for row, own in enumerate((covered, uncovered)):
            source[row] = own.floats if own.source is None else own.source
    return centre(Numbers(floats, source), float(floats.min()), float(floats.max()), name)


@dataclass(frozen=True)
class Defence:
    """A security game, and the margin by which the attacked target must be the most tempting."""

    game: SecurityGame
    margin: float


Problem = Leading | Defence
