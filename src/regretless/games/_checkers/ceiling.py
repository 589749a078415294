"""An upper bound on an objective over all correlated equilibria, by weak duality.

No deviation gains at an equilibrium, so taking any non-negative mix of deviations' gains from the
objective cannot lower it there. What remains is linear, so its best single outcome bounds it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats, Indices
from regretless.games._checkers.obedience import by_player
from regretless.games._coordination import Budget, Coordination, Objective

_SIMPLE_DENOMINATOR = 10**6


@dataclass(frozen=True)
class Penalty:
    """Multipliers on one player's deviations, per payoff range, and on that player's costs."""

    told: Indices
    """The recommendations that have a row in `swaps`. A coarse problem has one row for all."""
    swaps: Floats
    costs: Floats


@dataclass(frozen=True)
class Witness:
    """Weights on the objective's parts, and a penalty per player."""

    shares: Floats
    penalties: Sequence[Penalty]


def attained(objective: Objective, lottery: Floats) -> float:
    """Return the objective of a lottery, on the scale of its parts."""
    used = np.flatnonzero(lottery)
    weights = lottery.ravel()[used]
    return float((objective.parts[:, used] @ weights).min() / weights.sum())


def ceiling(problem: Coordination, objective: Objective, witness: Witness | None) -> float:
    """Bound the objective over all exact equilibria, on the scale of its parts."""
    plain = float(objective.parts.max(axis=1).min()) + objective.error
    if witness is None or not (shares := np.maximum(witness.shares, 0.0)).sum() > 0:
        return math.nextafter(plain, math.inf)
    game = problem.game
    values = ((shares / shares.sum()) @ objective.parts).reshape(game.shape)
    size, error = float(np.abs(objective.parts).max()), objective.error
    for player, penalty in enumerate(witness.penalties):
        table, budget = game._tables[player], problem.budgets[player]
        swaps = _affordable(budget, np.maximum(penalty.swaps, 0.0))
        prices = np.maximum(penalty.costs, 0.0)
        payoffs = by_player(table.unit(), player)
        told = slice(None) if problem.coarse else np.unique(penalty.told)
        charged = np.zeros_like(payoffs) + (prices @ budget.rows)[:, None]
        charged[told] += swaps @ payoffs - swaps.sum(axis=1)[:, None] * payoffs[told]
        view = np.moveaxis(values, player, 0)
        view -= charged.reshape(view.shape)
        weight = float(swaps.sum(axis=1).max(initial=0.0))
        size += 2 * weight + float(prices.sum())
        error += 2 * weight * table.error / (table.spread or 1.0)
    terms = max(game.shape) + 3 * len(game.shape) + len(problem.costs) + 12
    bound = float(values.max()) + error + terms * ROUNDOFF * 1.02 * size
    return math.nextafter(bound if bound < plain else plain, math.inf)


def _affordable(budget: Budget, swaps: Floats) -> Floats:
    """Only a deviation that keeps exactly within the budget may be charged for."""
    if not budget.rows.size or not swaps.any():
        return swaps
    total = float(swaps.sum())
    given = np.array([Fraction(weight) for weight in swaps[0].tolist()], dtype=object)
    if (budget.exact @ given <= 0).all():
        return swaps
    simple = np.array([Fraction(w / total).limit_denominator(_SIMPLE_DENOMINATOR) for w in given])
    if (budget.exact @ simple <= 0).all():
        return total * simple.astype(np.float64)[None]
    return np.zeros_like(swaps)
