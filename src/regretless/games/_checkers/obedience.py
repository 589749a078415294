"""What each player could gain by disobeying a lottery over outcomes.

The lottery is read as weights, divided by their exact sum. In a correlated equilibrium a player
may replace each recommendation by another; in a coarse one, only ignore them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import ROUNDOFF, Floats, row_blocks
from regretless._numerics.exact import Numbers, round_up
from regretless.games._checkers.regret import Regret
from regretless.games._coordination import Coordination
from regretless.games._payoffs import Payoffs

EXACT_CELLS = 256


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
