"""Sample until the intervals are narrow enough."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, non_negative, number, whole
from regretless._core.result import Result
from regretless._core.run import Progress, Seed, Verdict, drive
from regretless._numerics.arrays import frozen
from regretless.sharing._checkers.intervals import MEASURE, Tally, certify
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._sampling.catalogue import METHODS
from regretless.sharing._sampling.orders import Sampling
from regretless.sharing._split import Split, around

MAX_CALLS = 1_000_000
_RELATIVE_TOLERANCE = 0.05


def sampled(
    game: CoalitionGame,
    *,
    tol: float | None,
    confidence: float,
    marginal_range: Any,
    max_calls: int | None,
    time_limit: float | None,
    rng: Seed,
    executor: Executor | None,
    progress: Callable[[Progress], None] | None,
) -> Result[Split]:
    """Estimate the Shapley value."""
    players, tol, limits = len(game.players), non_negative("tol", tol), _limits(marginal_range)
    confidence = number("confidence", confidence, 0, 1, above=True, below=True)
    calls = max(MAX_CALLS, players) if max_calls is None else whole("max_calls", max_calls, players)
    span = None if limits is None else limits[1] - limits[0]

    def judge(proposal: tuple[Tally, int] | None) -> Verdict[Split]:
        if proposal is None:
            nothing = frozen(np.zeros(players))
            split = Split(players=game.players, shares=nothing, cost=game.cost, n_samples=0)
            return Verdict(split, Certificate(MEASURE, None, "none"), False, math.inf)
        tally, look = proposal
        errors, found = certify(tally, look, confidence, span)
        shares = frozen(game._sign * tally.means + 0)
        split = Split(
            players=game.players,
            shares=shares,
            cost=game.cost,
            intervals=None if errors is None else around(shares, errors),
            n_samples=tally.orders,
            baseline=game._baseline,
        )
        enough = _RELATIVE_TOLERANCE * float(abs(tally.means).max()) if tol is None else tol
        # The largest sample is the best answer, even if it revealed a wider spread.
        return Verdict(split, found, found.bound is not None and found.bound <= enough, -look)

    # The intervals need sample sizes fixed in advance, so the cap counts cached coalitions too.
    task = Sampling(game, max((calls - 1) // max(players - 1, 1), 1), limits, executor)
    return drive(
        "shapley",
        task,
        METHODS,
        judge,
        start=lambda: None,
        time_limit=time_limit,
        progress=progress,
        rng=rng,
    )


def _limits(given: Any) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        low, high = given
    except (TypeError, ValueError):
        raise InputError(f"marginal_range must be (lowest, highest), not {given!r:.60}.") from None
    low = number("The start of marginal_range", low)
    return low, number("The end of marginal_range", high, low)
