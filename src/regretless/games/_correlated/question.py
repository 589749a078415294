"""The questions `correlated` and `coarse_correlated`."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from regretless._core.errors import non_negative
from regretless._core.question import choose
from regretless._core.result import Result
from regretless._core.run import Progress, Seed, drive
from regretless.games._checkers.lottery import Proposal, judge
from regretless.games._checkers.regret import RELATIVE_TOLERANCE, tolerance
from regretless.games._coordination import Coordination, coordination
from regretless.games._correlated.budgets import shadow_prices, thriftiest
from regretless.games._correlated.catalogue import METHODS
from regretless.games._correlated_equilibrium import CorrelatedEquilibrium, CostLimit
from regretless.games._game import Game, as_table

_LEARNING = "regret_matching"
_LEARNING_TOLERANCE = 1e-3


def correlated(
    game: Game,
    *,
    objective: Any = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[CorrelatedEquilibrium]:
    """Find the best lottery over outcomes in which no player, told their own part, would disobey.

    Parameters
    ----------
    game
        A table with any number of players. A tree stands for its reduced table.
    objective
        "welfare" (the sum of the payoffs; the default), "worst_off" (the least expected payoff),
        a weight per player, an array with a value per outcome, or "any". A solved result is
        within 1e-8 of the objective's range in play of the best, as `solution.upper_bound` shows.
    method
        "regret_matching" learns some equilibrium of a large game, and maximises nothing.
    tol
        Largest acceptable total regret, in the units of the payoffs. By default each player's
        regret is at most 1e-9 of that player's payoffs in play, or 1e-3 with "regret_matching".
    time_limit, rng, progress
        As in `nash`.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> chicken = StrategicGame([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
    >>> correlated(chicken).solution.distribution.round(6).tolist()
    [[0.5, 0.25], [0.25, 0.0]]
    """
    problem = coordination(as_table(game), False, _or_default(objective, method), None)
    return best_lottery(problem, method, tol, time_limit, rng, progress)


def coarse_correlated(
    game: Game,
    *,
    objective: Any = None,
    costs: Sequence[CostLimit] | None = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[CorrelatedEquilibrium]:
    """Find the best lottery over outcomes that every player would agree to before it is drawn.

    Parameters
    ----------
    costs
        Limits on the expected cost of players' own actions. The lottery must meet them, and so
        must a deviation if it is to count (Bernasconi et al. 2023).
    game, objective, method, tol, time_limit, rng, progress
        As in `correlated`.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> dilemma = StrategicGame([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
    >>> rarely = [CostLimit(player, [0, 1], 0.5) for player in dilemma.players]
    >>> round(coarse_correlated(dilemma, costs=rarely).solution.value, 6)
    5.2
    """
    problem = coordination(as_table(game), True, _or_default(objective, method), costs)
    return best_lottery(problem, method, tol, time_limit, rng, progress)


def _or_default(objective: Any, method: str) -> Any:
    if objective is not None:
        return objective
    return "any" if method == _LEARNING else "welfare"


def best_lottery(
    problem: Coordination,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[CorrelatedEquilibrium]:
    """Answer either question."""
    game = problem.game
    share = _LEARNING_TOLERANCE if method == _LEARNING else RELATIVE_TOLERANCE
    allowed = tolerance(game, non_negative("tol", tol), share)
    mixes = [thriftiest(problem, player)[0] for player in range(len(game.shape))]

    def start() -> Proposal:
        lottery = reduce(np.multiply.outer, mixes)
        return Proposal(lottery, shadow_prices(problem, lottery))

    return drive(
        "coarse_correlated" if problem.coarse else "correlated",
        problem,
        choose(METHODS, method, problem),
        partial(judge, problem, allowed),
        start=start,
        time_limit=time_limit,
        progress=progress,
        rng=rng,
    )
