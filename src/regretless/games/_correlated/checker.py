"""What players could gain by disobeying a lottery, and how much better an equilibrium could be.

The lottery is read as weights, divided by their exact sum. In a correlated equilibrium a player
may replace each recommendation by another; in a coarse one, only ignore them all.

The objective is bounded by weak duality. No deviation gains at an equilibrium, so taking any
non-negative mix of deviations' gains from the objective cannot lower it there. What remains is
linear, so its best single outcome bounds it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.run import Verdict
from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats, Indices, row_blocks
from regretless._numerics.exact import Numbers, round_up
from regretless.games._checkers.regret import (
    RELATIVE_TOLERANCE,
    STAKES_PER_RANGE,
    Regret,
    Tolerance,
    as_mix,
    certificate,
)
from regretless.games._correlated.model import (
    Budget,
    Coordination,
    CorrelatedEquilibrium,
    Objective,
)
from regretless.games._payoffs import Payoffs

EXACT_CELLS = 256
_TOLERANCE = 1e-8
_SIMPLE_DENOMINATOR = 10**6


@dataclass(frozen=True)
class Temptation:
    """One player's regret, and the recommendation that is most worth disobeying, if told any."""

    regret: Regret
    told: int | None


def by_player(table: NDArray[Any], player: int) -> NDArray[Any]:
    """Give a table a row for each of one player's actions."""
    return np.moveaxis(table, player, 0).reshape(table.shape[player], -1)


def temptations(
    problem: Coordination, lottery: Numbers, prices: Sequence[Floats] = ()
) -> list[Temptation]:
    """Bound each player's gain. Any `prices` on costs, in payoff ranges, give a true bound."""
    game = problem.game
    if game._cells <= EXACT_CELLS and not problem.costs:
        weights = lottery.integers()[0].reshape(game.shape)
        found = [_exactly(problem, weights, player) for player in range(len(game.shape))]
    else:
        prices = prices or [np.zeros(len(budget.rows)) for budget in problem.budgets]
        found = [_in_floats(problem, lottery.floats, i, own) for i, own in enumerate(prices)]
    return [
        replace(one, regret=_with_stakes(one.regret, table, lottery.floats, player))
        for player, (one, table) in enumerate(zip(found, game._tables, strict=True))
    ]


def _with_stakes(regret: Regret, table: Payoffs, lottery: Floats, player: int) -> Regret:
    """Add what is in play, where extreme payoffs make that matter."""
    if table.ordinary == table.spread:
        return regret
    payoffs, weights = table.sign * table.centred, lottery / lottery.sum()
    # The first is blind to payoffs that no choice changes, and the second to those out of play.
    hindsight = np.vdot(weights, payoffs.max(axis=player, keepdims=True) - payoffs)
    stakes = float(min(hindsight, np.vdot(weights, np.abs(payoffs - np.vdot(weights, payoffs)))))
    rounding = 2 * ROUNDOFF * float(np.vdot(weights, np.abs(payoffs)))
    return replace(regret, stakes=stakes, noise=max(regret.noise, rounding))


def _best_swaps(
    weights: NDArray[Any], instead: NDArray[Any], obeying: NDArray[Any]
) -> tuple[Any, int, int]:
    """Return the gain from the best swap for every recommendation, and the largest swap.

    The payoffs of a swap are read from `instead`, and those given up from `obeying`.
    """
    used = np.flatnonzero(weights.sum(axis=1))
    gains, replies = [], []
    for block in row_blocks(used.size, len(instead), 1 << 20):
        own = weights[used[block]]
        values = own @ instead.T
        gains += (values.max(axis=1) - (own * obeying[used[block]]).sum(axis=1)).tolist()
        replies += values.argmax(axis=1).tolist()
    worst = gains.index(max(gains))
    return sum(gains), int(used[worst]), replies[worst]


def _exactly(problem: Coordination, weights: NDArray[Any], player: int) -> Temptation:
    table = problem.game._tables[player]
    payoffs, denominator = table.integers()
    weights, payoffs = by_player(weights, player), by_player(payoffs, player)
    earned, told = (weights * payoffs).sum(), None
    if problem.coarse:
        values = payoffs @ weights.sum(axis=0)
        gained, reply = max(values.max() - earned, 0), int(values.argmax())
    else:
        gained, told, reply = _best_swaps(weights, payoffs, payoffs)
    gain, payoff = (Fraction(top, denominator * weights.sum()) for top in (gained, earned))
    noise = 16 * ROUNDOFF * table.ordinary
    return Temptation(Regret(-round_up(-gain), round_up(gain), reply, float(payoff), noise), told)


def _in_floats(problem: Coordination, lottery: Floats, player: int, prices: Floats) -> Temptation:
    table, prices = problem.game._tables[player], np.maximum(prices, 0.0)
    weights = by_player(lottery, player)
    weights = weights / weights.sum(axis=1).sum()
    payoffs = table.sign * by_player(table.centred, player)
    charges = table.spread * (prices @ problem.budgets[player].rows)

    def earned(payoffs: Floats) -> float:
        return float(np.einsum("ab,ab->a", weights, payoffs).sum())

    def gained(instead: Floats, obeying: Floats) -> tuple[float, int | None, int]:
        if not problem.coarse:
            return _best_swaps(weights, instead, obeying)
        values = instead @ weights.sum(axis=0) - charges
        return float(values.max()) - earned(obeying), None, int(values.argmax())

    # Each sum runs along the rows and then down them, once to normalise and once to average.
    terms = min(sum(weights.shape), 2 * int(np.count_nonzero(weights)))
    relative = (2 * terms + prices.size + 8) * ROUNDOFF * 1.02
    priced = table.spread * float(prices.sum())
    gain, told, reply = gained(payoffs, payoffs)
    doubt = 2 * (relative * (max(-table.low, table.high) + priced) + table.error)
    least, most = gain - doubt, gain + doubt
    if table.ordinary < table.spread:
        # Moving each payoff by its own share of the rounding spares those in play the others'.
        moved = (relative + 4 * ROUNDOFF) * (np.abs(payoffs) + priced + table.underflow)
        moved += table.common_error
        least, most = (gained(payoffs + by, payoffs - by)[0] for by in (-moved, moved))
        doubt = (most - least) / 2
    payoff = earned(payoffs) + table.sign * float(table.offset)
    least = 0.0 if prices.size else max(least, 0.0)
    return Temptation(Regret(least, max(most, 0.0), reply, payoff, doubt), told)


def overspending(problem: Coordination, lottery: Floats) -> list[Floats]:
    """Bound how far each player's costs pass their limits, as shares of the budget's scales."""
    found = []
    for player, budget in enumerate(problem.budgets):
        if not budget.rows.size:
            found.append(np.zeros(0))
            continue
        weights = by_player(lottery, player)
        mix = weights.sum(axis=1)
        doubt = (2 * sum(weights.shape) + 8) * ROUNDOFF * 1.02
        found.append(np.maximum(budget.rows @ (mix / mix.sum()) + doubt, 0.0))
    return found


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


@dataclass(frozen=True)
class Proposal:
    """Weights on outcomes, with whatever a solver knows that may help to bound them."""

    weights: Floats
    prices: Sequence[Floats] = ()
    witness: Witness | None = None


def judge(
    problem: Coordination, allowed: Tolerance, proposal: Proposal
) -> Verdict[CorrelatedEquilibrium]:
    """Pass a lottery that tempts nobody, keeps within the costs, and is as good as any."""
    game, objective = problem.game, problem.objective
    lottery = as_mix(proposal.weights.ravel()).reshape(game.shape)
    found = [one.regret for one in temptations(problem, Numbers(lottery), proposal.prices)]
    excess = overspending(problem, lottery)
    over = max(float(own.max(initial=0.0)) for own in excess)
    spent = (own * budget.scales for own, budget in zip(excess, problem.budgets, strict=True))
    value, top, gap, close = None, None, 0.0, True
    if objective is not None:
        here, best = attained(objective, lottery), ceiling(problem, objective, proposal.witness)
        gap, scale = max(best - here, 0.0), Fraction(objective.scale)
        close = gap <= negligible(objective, lottery)
        value = float(objective.offset + scale * Fraction(here))
        if objective.name != "given":  # The same number, without the rounding of rescaling.
            payoffs = [regret.payoff for regret in found]
            value = sum(payoffs) if objective.name == "welfare" else min(payoffs)
        top = round_up(objective.offset + scale * Fraction(best))
    solution = CorrelatedEquilibrium(
        game.players,
        game.actions,
        lottery,
        tuple(regret.payoff for regret in found),
        objective.name if objective else "any",
        value,
        top,
        problem.costs,
        max(float(own.max(initial=0.0)) for own in spent),
    )
    holds = allowed.admits(found) and over <= RELATIVE_TOLERANCE
    pairs = zip(found, game._tables, strict=True)
    unrest = over + sum(regret.most / (table.ordinary or 1) for regret, table in pairs)
    # An equilibrium of any worth ranks before a lottery that is none.
    shortfall = -1 / (gap + 1e-300) if holds else unrest + 1e-8 * gap
    return Verdict(solution, certificate(found), holds and close, shortfall)
