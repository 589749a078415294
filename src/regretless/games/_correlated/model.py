"""A correlated equilibrium, and what is asked of one: its kind, objective and costs."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number
from regretless._core.labels import ByLabel, distinct
from regretless._core.result import Row
from regretless._io.labels import listed, position_of, quoted
from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats, Objects
from regretless._numerics.exact import as_numbers
from regretless.games._payoffs import LARGEST_PAYOFF, Payoffs, centre
from regretless.games._strategic import StrategicGame

_MOST_EXACT_CELLS = 100_000


@dataclass(frozen=True)
class CostLimit:
    """A limit on the expected cost of one player's own play.

    Attributes
    ----------
    player
        The player's name.
    costs
        The cost of each of that player's actions: a vector, or a mapping from action names in
        which those left out cost nothing.
    limit
        The greatest expected cost allowed.
    """

    player: str
    costs: Any
    limit: float


@dataclass(frozen=True, eq=False, repr=False)
class CorrelatedEquilibrium(ByLabel):
    """A lottery over outcomes, from which each player is told only their own action.

    `solution["wait", "go"]` is an outcome's probability, and `solution["Row"]` a player's marginal.

    Attributes
    ----------
    players, actions
        The game's labels.
    distribution
        The probability of each outcome, read-only, with one axis per player.
    payoffs
        Each player's expected payoff.
    objective
        What was maximised: "welfare", "worst_off", "given", or "any" if nothing was.
    value, upper_bound
        The objective here, and the checker's upper bound on it over all equilibria of this kind.
        Both are None if nothing was maximised.
    costs
        The limits that play and deviations had to meet.
    overspend
        A bound on how far any expected cost lies above its limit.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    distribution: Floats
    payoffs: tuple[float, ...]
    objective: str = "any"
    value: float | None = None
    upper_bound: float | None = None
    costs: tuple[CostLimit, ...] = ()
    overspend: float = 0.0

    @property
    def marginals(self) -> tuple[Floats, ...]:
        """How often each player is told each action. Played independently, they need not hold."""
        axes = set(range(self.distribution.ndim))
        return tuple(self.distribution.sum(axis=tuple(axes - {i})) for i in sorted(axes))

    def __getitem__(self, label: str | tuple[str, ...]) -> Any:
        players, actions = distinct(self.players, "Player "), list(map(distinct, self.actions))
        if not isinstance(label, tuple):
            player = position_of(label, players, "player")
            return dict(zip(actions[player], self.marginals[player].tolist(), strict=True))
        if len(label) != len(players):
            raise InputError(f"An outcome needs an action for each of {listed(players)}.")
        cell = (position_of(name, own, "action") for name, own in zip(label, actions, strict=True))
        return float(self.distribution[tuple(cell)])

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data, without the outcomes that never occur."""
        return {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "outcomes": [{"actions": names, "probability": p} for names, p in self._outcomes()],
            "marginals": [mix.tolist() for mix in self.marginals],
            "payoffs": list(self.payoffs),
            "objective": self.objective,
            "value": self.value,
            "upper_bound": self.upper_bound,
            "costs": [asdict(limit) | {"costs": list(limit.costs)} for limit in self.costs],
            "overspend": self.overspend,
        }

    def _outcomes(self, most: int | None = None) -> Iterator[tuple[list[str], float]]:
        """Yield the outcomes that occur, likeliest first."""
        names, flat = list(map(distinct, self.actions)), self.distribution.ravel()
        used = np.flatnonzero(flat)
        used = used[np.argsort(-flat[used].round(12), kind="stable")[:most]]
        cells = np.transpose(np.unravel_index(used, self.distribution.shape)).tolist()
        for cell, probability in zip(cells, flat[used].tolist(), strict=True):
            yield [own[action] for own, action in zip(names, cell, strict=True)], probability

    def _rows(self) -> Iterator[Row]:
        yield (*distinct(self.players, "Player "), "probability")
        for names, probability in self._outcomes():
            yield (*names, probability)

    def __repr__(self) -> str:
        payoffs = ", ".join(f"{payoff:.6g}" for payoff in self.payoffs)
        used = np.count_nonzero(self.distribution)
        return (
            f"CorrelatedEquilibrium(outcomes={used}, payoffs=({payoffs}), "
            f"objective={self.objective!r})"
        )


@dataclass(frozen=True)
class Objective:
    """The least of some linear functions: `offset + scale * min(parts @ distribution)`."""

    name: str
    parts: Floats
    offset: Fraction
    scale: float
    errors: Floats
    """How far each entry of `parts` can lie from its true value."""
    ordinary: float
    """The share of `scale` that is left without extreme payoffs."""


@dataclass(frozen=True)
class Budget:
    """One player's limits. A mix is affordable if `rows @ mix <= 0`."""

    exact: Objects
    """Costs less their limits, each row divided by its largest entry in size."""
    rows: Floats
    scales: Floats


@dataclass(frozen=True)
class Coordination:
    """The problem that solvers and the checker both read."""

    game: StrategicGame
    coarse: bool
    objective: Objective | None
    costs: tuple[CostLimit, ...]
    budgets: tuple[Budget, ...]


def coordination(game: StrategicGame, coarse: bool, objective: Any, costs: Any) -> Coordination:
    """Validate the user's terms."""
    if isinstance(costs, CostLimit):
        costs = [costs]
    if costs is not None and not (
        isinstance(costs, list | tuple) and all(isinstance(one, CostLimit) for one in costs)
    ):
        raise InputError("costs must be a list of CostLimit(player, costs, limit).")
    if costs and not coarse:
        raise InputError(
            "Costs apply only to coarse correlated equilibria: with them, the correlated ones "
            "form no convex set. Ask for the coarse form, or leave the costs out."
        )
    limits = tuple(_limit(game, one) for one in costs or ())
    budgets = tuple(
        _budget([one for one in limits if one.player == name], size)
        for name, size in zip(game._player_names, game.shape, strict=True)
    )
    return Coordination(game, coarse, _objective(game, objective), limits, budgets)


def _vector(given: Any, names: tuple[str, ...], what: str) -> Floats:
    """Read a number for each name, from a list or a mapping."""
    if hasattr(given, "items") and list(given.keys()) != list(range(len(names))):
        values = {str(name): value for name, value in given.items()}
        if unknown := sorted(set(values) - set(names)):
            raise InputError(f"{what}: {quoted(unknown[0])} is not one of {listed(names)}.")
        given = [values.get(name, 0) for name in names]
    found = as_numbers(given, what).floats
    if found.shape != (len(names),) or not (np.abs(found) <= LARGEST_PAYOFF).all():
        raise InputError(f"{what}: give one finite number for each of {listed(names)}.")
    return found


def _limit(game: StrategicGame, given: CostLimit) -> CostLimit:
    name, players = str(given.player), game._player_names
    if name not in players:
        raise InputError(f"The costs name {quoted(name)}, but the players are {listed(players)}.")
    actions = game._action_names[players.index(name)]
    costs = _vector(given.costs, actions, f"The costs of {quoted(name)}")
    limit = number(f"The limit of {quoted(name)}", given.limit, -LARGEST_PAYOFF, LARGEST_PAYOFF)
    return CostLimit(name, tuple(costs.tolist()), limit)


def _budget(limits: list[CostLimit], size: int) -> Budget:
    """Costs stand for the decimals that they print as, so that limits of 0.3 and 0.7 add to 1."""
    exact, scales = np.zeros((len(limits), size), dtype=object), np.ones(len(limits))
    for row, one in enumerate(limits):
        excess = [Fraction(repr(cost)) - Fraction(repr(one.limit)) for cost in one.costs]
        scales[row] = scale = max(map(abs, excess)) or Fraction(1)
        exact[row] = [entry / scale for entry in excess]
    return Budget(exact, exact.astype(np.float64), scales)


def _objective(game: StrategicGame, given: Any) -> Objective | None:
    if isinstance(given, str):
        name = given.replace("-", "_")
        if name == "welfare":
            return _weighted(name, game._tables, [1.0] * len(game.shape))
        if name == "worst_off":
            return _worst_off(game._tables)
        if name == "any":
            return None
        raise InputError(
            f'The objective must be "welfare", "worst_off", "any" or numbers, not {quoted(given)}.'
        )
    if not isinstance(given, Mapping):
        numbers = as_numbers(given, "The objective")
        if numbers.floats.shape == game.shape and (np.abs(numbers.floats) <= LARGEST_PAYOFF).all():
            low, high = float(numbers.floats.min()), float(numbers.floats.max())
            return _weighted("given", (centre(numbers, low, high, "The objective"),), [1.0])
    what = f"The objective, unless it is a finite array of shape {game.shape}"
    return _weighted("given", game._tables, _vector(given, game._player_names, what).tolist())


def _weighted(name: str, tables: tuple[Payoffs, ...], weights: list[float]) -> Objective:
    pairs = [(weight * table.sign, table) for weight, table in zip(weights, tables, strict=True)]
    size = sum(abs(weight) * max(-table.low, table.high) for weight, table in pairs)
    offset = sum((Fraction(weight) * table.offset for weight, table in pairs), Fraction(0))
    if not math.isfinite(size) or abs(offset) > 10**300:
        raise InputError("The objective is too large for floats. Divide its weights by a constant.")
    scale = sum(abs(weight) * table.spread for weight, table in pairs) or 1.0
    total, errors = np.zeros((2, 1, tables[0].centred.size))
    for weight, table in pairs:
        term = weight * table.centred.ravel() / scale
        total += term
        errors += (len(pairs) + 4) * ROUNDOFF * (np.abs(term) + UNDERFLOW)
    ordinary = sum(abs(weight) * table.ordinary for weight, table in pairs) / scale
    # Where one player's huge loss is another's gain, rounding would be all that is left.
    cancelled = np.flatnonzero(errors[0] > 1e-10 * (ordinary + np.abs(total[0])))
    errors += sum(abs(weight) * table.common_error for weight, table in pairs) / scale
    if 0 < cancelled.size <= _MOST_EXACT_CELLS:
        cells = np.unravel_index(cancelled, tables[0].centred.shape)
        exact = sum(Fraction(weight) * table.numbers[cells].fractions() for weight, table in pairs)
        total[0, cancelled] = (exact - offset) / Fraction(scale)
        errors[0, cancelled] = ROUNDOFF * (np.abs(total[0, cancelled]) + UNDERFLOW)
    return Objective(name, total, offset, scale, errors, ordinary or 1.0)


def _worst_off(tables: tuple[Payoffs, ...]) -> Objective:
    """Players who are always better off than another are left out, as is their scale."""
    ends = [sorted(t.sign * (Fraction(end) + t.offset) for end in (t.low, t.high)) for t in tables]
    top = min(high for _, high in ends)
    slack = 2 * Fraction(max(table.error for table in tables))
    kept = [table for table, (low, _) in zip(tables, ends, strict=True) if low <= top + slack]
    scale = max(table.spread for table in kept) or 1.0
    offset = kept[0].sign * kept[0].offset
    values = np.array([table.sign * table.centred.ravel() for table in kept])
    shifts = np.array([[float(table.sign * table.offset - offset)] for table in kept])
    errors = 5 * ROUNDOFF * (np.abs(values) + np.abs(shifts))
    errors += max(table.common_error for table in kept)
    ordinary = max(table.ordinary for table in kept) / scale
    parts, errors = (values + shifts) / scale, errors / scale + UNDERFLOW
    return Objective("worst_off", parts, offset, scale, errors, ordinary or 1.0)
