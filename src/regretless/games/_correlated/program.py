"""The linear program of correlated equilibria, over some of the outcomes and deviations.

Its variables are the outcomes' probabilities, the objective's level, the prices of the costs, and
one slack by which every constraint may be broken at a fine, so that any part of it is feasible.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._numerics import highs
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.games._checkers.ceiling import Penalty, Witness
from regretless.games._checkers.lottery import Proposal
from regretless.games._checkers.obedience import by_player
from regretless.games._coordination import Coordination
from regretless.games._correlated.budgets import thriftiest
from regretless.games._softening import HARMLESS

_GRID = 2.0**42
_MARGIN = 1e-14
_MASS = 128.0
"""Probabilities add up to this in HiGHS, whose tolerance on each row can be set no lower."""
_DEEPEST = (1e3, 1e6, 1e9, 1e11)
_BONUS = 1e-9
"""Ten times HiGHS's tolerance on the duals, per unit of a column that was scaled down."""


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
