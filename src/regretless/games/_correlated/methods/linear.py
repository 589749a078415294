"""The best equilibrium, by a linear program that grows to the outcomes and deviations it needs.

Its variables are the outcomes' probabilities, the objective's level, the prices of the costs, and
one slack by which every constraint may be broken at a fine, so that any part of it is feasible.
The whole program has a column per outcome and a row per deviation, but its optimum uses few of
either. Each round adds the outcomes that the duals favour and the deviations that gain most.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._numerics import highs
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.games._correlated.checker import Penalty, Proposal, Witness, by_player
from regretless.games._correlated.model import Coordination
from regretless.games._softening import HARMLESS

_TOLERANCE = 1e-10
_GRID = 2.0**42
_MARGIN = 1e-14
_MASS = 128.0
"""Probabilities add up to this in HiGHS, whose tolerance on each row can be set no lower."""
_DEEPEST = (1e3, 1e6, 1e9, 1e11)
_BONUS = 1e-9
"""Ten times HiGHS's tolerance on the duals, per unit of a column that was scaled down."""
_WHOLE_ENTRIES = 20_000
_FIRST_FINE, _LAST_FINE = 1e2, 1e8
_BATCH = 50
_NEGLIGIBLE = 1e-11


def thriftiest(problem: Coordination, player: int) -> tuple[Floats, float]:
    """Return the mix that keeps furthest within all of a player's limits, and by how much."""
    rows, size = problem.budgets[player].rows, problem.game.shape[player]
    if not rows.size:
        return np.full(size, 1 / size), 1.0
    matrix = np.block([[rows, np.ones((len(rows), 1))], [np.ones(size), np.zeros(1)]])
    bounds = np.append(np.zeros(size), -2.0), np.ones(size + 1)
    found = highs.minimise(np.append(np.zeros(size), -1.0), matrix, _within(rows), bounds)
    if found is None or found.primal[-1] < -_TOLERANCE:
        raise InputError(
            f"No way of playing keeps {quoted(problem.game._player_names[player])} within all "
            "of their cost limits. Raise a limit or remove one."
        )
    return np.maximum(found.primal[:-1], 0.0), float(found.primal[-1])


def shadow_prices(problem: Coordination, lottery: Floats) -> list[Floats]:
    """Price each limit by what it costs the player's best affordable deviation."""
    prices = []
    for player, budget in enumerate(problem.budgets):
        found = None
        if budget.rows.size:
            others = by_player(lottery, player).sum(axis=0) / lottery.sum()
            values = by_player(problem.game._tables[player].unit(), player) @ others
            matrix = np.vstack([budget.rows, np.ones(values.size)])
            bounds = np.zeros(values.size), np.full(values.size, np.inf)
            found = highs.minimise(-values, matrix, _within(budget.rows), bounds)
        prices.append(np.zeros(len(budget.rows)) if found is None else -found.dual[:-1])
    return prices


def _within(rows: Floats) -> highs.Bounds:
    """Bound the rows of costs by 0, and a last row of probabilities to 1."""
    return np.append(np.full(len(rows), -np.inf), 1.0), np.append(np.zeros(len(rows)), 1.0)


@dataclass(frozen=True)
class Solved:
    """A proposal, the slack that it needed, and the level of its objective less the fine."""

    proposal: Proposal
    slack: float
    level: float


def _snapped(values: Floats) -> Floats:
    """Drop the last bits, so that a change of units does not break ties another way."""
    return np.round(values * _GRID) / _GRID


def _tamed(matrix: Any, last: int, deepest: float) -> tuple[Any, Floats, Floats]:
    """Scale down the outcomes that tempt or pay hugely, and cut huge losses short at `deepest`.

    The `last` rows are not deviations. Also return what each column was divided by, and for each
    row the factor that makes its dual value fit the uncut losses.
    """
    matrix = matrix.tocoo()
    rows, columns = matrix.coords
    deviation = rows < matrix.shape[0] - last
    sizes, worst = np.ones(matrix.shape[1]), np.full(matrix.shape[0], deepest)
    np.maximum.at(sizes, columns, np.where(deviation, matrix.data, np.abs(matrix.data)))
    sizes[sizes < HARMLESS] = 1.0
    matrix.data /= sizes[columns]
    np.maximum.at(worst, rows, -matrix.data)
    matrix.data = np.maximum(matrix.data, -deepest)
    return matrix, sizes, deepest / worst


def programs(problem: Coordination, *, whole: bool) -> Iterator["Program"]:
    """Yield the program in units of the ranges, after those that huge payoffs call for."""
    shares = [table.ordinary / table.spread for table in problem.game._tables if table.spread]
    finest = 1.0 if problem.objective is None else max(problem.objective.ordinary, 1e-100)
    narrowest = min([*shares, finest])
    # In its ordinary range the objective is precise, unless its huge values must be in play.
    for unit in dict.fromkeys([finest, 1.0]) if narrowest * HARMLESS < 1 else ():
        for deepest in _DEEPEST:
            yield Program(problem, whole, deepest, unit)
            if deepest * narrowest > 1:
                break
    yield Program(problem, whole)


class Program:
    """`watched[i][a, b]` says whether it has the row for player i's swap of a for b.

    With `deepest`, payoffs are in ordinary ranges, and a deviation loses no more than so many.
    That only tightens the constraints, so what meets them is still an equilibrium.
    """

    def __init__(
        self, problem: Coordination, whole: bool, deepest: float | None = None, unit: float = 1.0
    ) -> None:
        game, objective = problem.game, problem.objective
        self.problem, self._deepest = problem, deepest
        self._units, self._unit = [1.0] * len(game.shape), unit
        """The unit of each player's payoffs, and of the objective, as a share of its range."""
        tables = [table.unit() for table in game._tables]
        if deepest:
            self._units = [max(t.ordinary / (t.spread or 1), 1e-100) for t in game._tables]
            tables = [
                table.below_best(i) / (table.spread or 1) / self._units[i]
                for i, table in enumerate(game._tables)
            ]
        self.payoffs = [by_player(_snapped(table), i) for i, table in enumerate(tables)]
        self.parts = np.zeros((1, game._cells))
        if objective is not None:
            self.parts = _snapped(objective.parts / self._unit)
        self.watched: list[Flags] = [
            np.full((1 if problem.coarse else size, size), whole) for size in game.shape
        ]
        self._thrifty = [thriftiest(problem, player) for player in range(len(game.shape))]

    def solve(
        self, cells: Indices, fine: float | None, within: highs.Bounds | None = None
    ) -> Solved | None:
        """Maximise over these outcomes, with probabilities `within` bounds. No fine, no slack."""
        matrix = self._matrix(cells)
        height, width = matrix.shape
        cost, low, high = np.zeros(width), np.zeros(width), np.full(width, np.inf)
        cost[-2:], low[-2], high[-1] = (-1.0, fine or 0.0), -np.inf, np.inf if fine else 0.0
        if within is not None:
            low[: cells.size], high[: cells.size] = within
        sizes, eased = np.ones(width), np.ones(height)
        if self._deepest:
            matrix, sizes, eased = _tamed(matrix, len(self.parts) + 1, self._deepest)
            cost -= _BONUS * (sizes > 1)
            low, high = low * sizes, high * sizes
        rows = np.append(np.full(height - 1, -np.inf), 1.0), np.append(np.zeros(height - 1), 1.0)
        rows, bounds = (_MASS * rows[0], _MASS * rows[1]), (_MASS * low, _MASS * high)
        found = highs.minimise(cost, matrix, rows, bounds, interior_point=height > 400)
        if found is None:
            return None
        level, used = -float(cost @ found.primal) / _MASS, found.primal > _MARGIN * _MASS
        found = highs.Optimum(found.primal / _MASS / sizes, found.dual * eased)
        weights = np.zeros(self.problem.game.shape)
        weights.flat[cells] = np.where(used, found.primal, 0.0)[: cells.size]
        edges = np.cumsum([len(budget.rows) for budget in self.problem.budgets])
        prices = np.split(found.primal[cells.size : -2], edges[:-1])
        proposal = Proposal(weights, prices, self._witness(np.maximum(-found.dual, 0.0)))
        return Solved(proposal, float(found.primal[-1]), level)

    def in_ranges(self, proposal: Proposal) -> Proposal:
        """Convert the multipliers from the program's units to the checker's."""
        if not self._deepest or (witness := proposal.witness) is None:
            return proposal
        prices = [own * unit for own, unit in zip(proposal.prices, self._units, strict=True)]
        penalties = [
            replace(own, swaps=own.swaps * (self._unit / unit), costs=own.costs * self._unit)
            for own, unit in zip(witness.penalties, self._units, strict=True)
        ]
        return Proposal(proposal.weights, prices, replace(witness, penalties=penalties))

    def _matrix(self, cells: Indices) -> Any:
        """Rows: each player's deviations and then costs, the objective's parts, the total."""
        from scipy import sparse

        budgets, blocks, priced = self.problem.budgets, [], []
        for player, budget in enumerate(budgets):
            own, others = self._located(cells, player)
            told, instead = np.nonzero(self.watched[player])
            groups = np.zeros_like(own) if self.problem.coarse else own
            columns, replies = np.nonzero(self.watched[player][groups])
            payoffs, numbers = self.payoffs[player], self.watched[player].cumsum() - 1
            gains = payoffs[replies, others[columns]] - payoffs[own, others][columns]
            places = numbers[groups[columns] * len(payoffs) + replies], columns
            blocks.append(sparse.coo_array((gains, places), shape=(told.size, cells.size)))
            blocks.append(sparse.coo_array(budget.rows[:, own]))
            padding = np.zeros((len(budget.rows),) * 2)
            priced.append(np.vstack([-budget.rows[:, instead].T, padding]))
        count = sum(map(len, priced))
        last = np.zeros((len(self.parts) + 1, 2))
        last[:-1, 0] = 1.0
        prices = sparse.block_diag([sparse.coo_array(block) for block in priced])
        totals = np.vstack([-self.parts[:, cells], np.ones(cells.size)])
        slack = sparse.coo_array(np.tile([0.0, -1.0], (count, 1)))
        below = [sparse.coo_array(totals), None, sparse.coo_array(last)]
        return sparse.block_array([[sparse.vstack(blocks), prices, slack], below], format="csc")

    def _located(self, cells: Indices, player: int) -> tuple[Indices, Indices]:
        """Return the outcomes' rows and columns in a player's table."""
        shape = self.problem.game.shape
        stride = int(np.prod(shape[player + 1 :]))
        before, rest = np.divmod(cells, stride * shape[player])
        return rest // stride, before * stride + rest % stride

    def _witness(self, duals: Floats) -> Witness:
        penalties = []
        players = zip(self.watched, self.problem.budgets, self._thrifty, strict=True)
        for watched, budget, (thrifty, room) in players:
            own, costs, duals = np.split(duals, np.cumsum([watched.sum(), len(budget.rows)]))
            swaps = np.zeros(watched.shape)
            swaps[watched] = own
            if budget.rows.size and room > 1e-6:  # Rounding must not leave it over the budget.
                excess = max(float((budget.rows @ swaps[0]).max()), 0.0)
                swaps += thrifty * (excess + _MARGIN * swaps.sum()) / room
            told = np.flatnonzero(swaps.any(axis=1) | self.problem.coarse)
            penalties.append(Penalty(told, swaps[told], costs))
        return Witness(duals[:-1], penalties)


def entries(problem: Coordination) -> int:
    """Count the coefficients of the whole program."""
    return problem.game._cells * sum(problem.game.shape)


def linear_program(problem: Coordination, rng: np.random.Generator) -> Iterator[Proposal]:
    """Yield the optimum of each round's program."""
    whole = entries(problem) <= _WHOLE_ENTRIES
    for program in programs(problem, whole=whole):
        yield from map(program.in_ranges, _rounds(program, whole))


def _rounds(program: Program, whole: bool) -> Iterator[Proposal]:
    problem = program.problem
    if whole and (solved := program.solve(np.arange(problem.game._cells), None)):
        yield solved.proposal
    worth = program.parts.min(axis=0)
    if problem.objective is None:  # Outcomes that tempt least are a good place to start.
        for player, payoffs in enumerate(program.payoffs):
            worth = worth - _flat(problem, payoffs.max(axis=0) - payoffs, player)
    cells, fine = _greatest(worth, _BATCH), _FIRST_FINE
    while fine <= _LAST_FINE and (solved := program.solve(cells, fine)):
        proposal = solved.proposal
        yield proposal
        assert proposal.witness is not None
        surplus = _charged(program, proposal.witness) - solved.level
        surplus[cells] = 0.0
        fresh = _greatest(surplus, max(_BATCH, cells.size // 4))
        fresh = fresh[surplus[fresh] > _NEGLIGIBLE]
        if _watch_more(program, proposal, solved.slack) or fresh.size:
            cells = np.union1d(cells, fresh)
        elif solved.slack > 0:
            fine *= 100
        else:
            return


def _greatest(values: Floats, count: int) -> Indices:
    if values.size <= count:
        return np.arange(values.size)
    return np.sort(np.argpartition(-values, count)[:count])


def _flat(problem: Coordination, table: Floats, player: int) -> Floats:
    """Undo `by_player`."""
    shape = problem.game.shape
    moved = table.reshape(shape[player], *shape[:player], *shape[player + 1 :])
    return np.moveaxis(moved, 0, player).ravel()


def _charged(program: Program, witness: Witness) -> Floats:
    """Return each outcome's objective less what the duals charge for it."""
    problem = program.problem
    values: Floats = witness.shares @ program.parts
    for player, penalty in enumerate(witness.penalties):
        payoffs, swaps = program.payoffs[player], penalty.swaps
        told = slice(None) if problem.coarse else penalty.told
        charged = np.zeros_like(payoffs) + (penalty.costs @ problem.budgets[player].rows)[:, None]
        charged[told] += swaps @ payoffs - swaps.sum(axis=1)[:, None] * payoffs[told]
        values -= _flat(problem, charged, player)
    return values


def _watch_more(program: Program, proposal: Proposal, slack: float) -> bool:
    """Add the rows that the proposal breaks most, and say whether there were any."""
    problem, added = program.problem, False
    for player, (payoffs, watched) in enumerate(zip(program.payoffs, program.watched, strict=True)):
        weights = by_player(proposal.weights, player)
        earned = (weights * payoffs).sum(axis=1)
        if problem.coarse:
            charges = proposal.prices[player] @ problem.budgets[player].rows
            told, most = np.zeros(1, np.int64), _BATCH
            gains = (payoffs @ weights.sum(axis=0) - earned.sum() - charges)[None]
        else:
            told, most = np.flatnonzero(weights.any(axis=1)), 5
            gains = weights[told] @ payoffs.T - earned[told, None]
        gains[watched[told]] = 0.0
        for row, own in zip(told, gains, strict=True):
            worst = _greatest(own, most)
            worst = worst[own[worst] > slack + _NEGLIGIBLE / len(told)]
            watched[row, worst] = True
            added |= bool(worst.size)
    return added
