"""An upper bound on an objective over all correlated equilibria, by weak duality.

No deviation gains at an equilibrium, so taking any non-negative mix of deviations' gains from the
objective cannot lower it there. What remains is linear, so its best single outcome bounds it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats, Indices
from regretless.games._checkers.obedience import by_player
from regretless.games._checkers.regret import STAKES_PER_RANGE
from regretless.games._coordination import Budget, Coordination, Objective

_TOLERANCE = 1e-8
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


def negligible(objective: Objective, lottery: Floats) -> float:
    """Return the shortfall that passes, on the scale of the parts: a share of what is in play."""
    used = np.flatnonzero(lottery)
    weights = lottery.ravel()[used] / lottery.sum()
    lowest = int((objective.parts[:, used] @ weights).argmin())
    values, errors = objective.parts[lowest, used], objective.errors[lowest, used]
    stakes = STAKES_PER_RANGE * float(weights @ np.abs(values - weights @ values))
    rounding = 8 * sum(lottery.shape) * float(weights @ errors)
    return min(_TOLERANCE, max(_TOLERANCE * max(objective.ordinary, stakes), rounding))


def ceiling(problem: Coordination, objective: Objective, witness: Witness | None) -> float:
    """Bound the objective over all exact equilibria, on the scale of its parts."""
    parts = np.nextafter(objective.parts + objective.errors, np.inf)
    plain = float(parts.max(axis=1).min())
    if witness is None or not (shares := np.maximum(witness.shares, 0.0)).sum() > 0:
        return plain
    game, shares = problem.game, shares / shares.sum()
    relative = (max(game.shape) + 3 * len(game.shape) + len(problem.costs) + 12) * ROUNDOFF * 1.02
    # Each term is moved up by its own share of the rounding, so a huge one spoils only its outcome.
    values = (shares @ (parts + relative * np.abs(parts))).reshape(game.shape)
    for player, penalty in enumerate(witness.penalties):
        table, budget = game._tables[player], problem.budgets[player]
        swaps = _affordable(budget, np.maximum(penalty.swaps, 0.0))
        prices = np.maximum(penalty.costs, 0.0)
        payoffs = by_player(table.centred, player) / (table.sign * table.spread or 1.0)
        moved = relative * (np.abs(payoffs) + UNDERFLOW) + table.common_error / (table.spread or 1)
        told = slice(None) if problem.coarse else np.unique(penalty.told)
        priced = prices @ budget.rows - relative * prices.sum()
        charged = np.zeros_like(payoffs) + priced[:, None]
        obeying = swaps.sum(axis=1)[:, None] * (payoffs + moved)[told]
        charged[told] += swaps @ (payoffs - moved) - obeying
        view = np.moveaxis(values, player, 0)
        view -= charged.reshape(view.shape)
    bound = math.nextafter(float(values.max()), math.inf)
    return bound if bound < plain else plain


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
