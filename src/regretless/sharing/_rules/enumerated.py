"""Answer a question about a game by going through all its coalitions."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, non_negative
from regretless._core.question import choose
from regretless._core.result import Result
from regretless._core.run import Progress, Verdict, drive
from regretless._io.display import amount
from regretless._io.options import flag
from regretless._numerics.arrays import Floats, frozen
from regretless.sharing._checkers.excess import is_stable, rounding
from regretless.sharing._checkers.splits import MEASURES, certify, described
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.rows import require_size
from regretless.sharing._rules.catalogue import METHODS
from regretless.sharing._rules.levels import even_surplus
from regretless.sharing._rules.task import Proposal, Task
from regretless.sharing._split import Split

RELATIVE_TOLERANCE = 1e-9
_DWARFED = 1e3


def default_tolerance(gains: Floats) -> float:
    """Return the bound that is good enough unless the user says otherwise."""
    return RELATIVE_TOLERANCE * float(max(gains.max(), -gains.min()))


def audit_tolerance(shares: Floats, noise: float) -> float:
    """Go by the ordinary shares: a prohibitive cost or one huge share must excuse nothing."""
    floor = 16 * max(noise, rounding(shares, 0.0))
    sizes = np.sort(abs(shares[abs(shares) > floor]))
    dwarfing = np.flatnonzero(sizes[1:] > _DWARFED * sizes[:-1])
    ordinary = sizes[: dwarfing[0] + 1] * _DWARFED if dwarfing.size else sizes
    return RELATIVE_TOLERANCE * float(min(ordinary.sum(), sizes.sum())) + floor


def enumerated(
    task: Task,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Split]:
    """Run the task's method, and have the checker judge it."""
    game, tol = task.game, non_negative("tol", tol)
    require_size(len(game.players), game._most)
    alone, total = _alone_and_together(game)
    if task.question == "nucleolus":
        require_imputations(game)
    start = Proposal(even_surplus(alone, total))

    def judge(proposal: Proposal) -> Verdict[Split]:
        if proposal is start:  # It must cost no time, so it is not checked.
            shares, own = (frozen(game._sign * part + 0) for part in (start.shares, alone))
            split = Split(
                players=game.players,
                shares=shares,
                cost=game.cost,
                alone=own,
                baseline=game._baseline,
            )
            return Verdict(
                split, Certificate(MEASURES[task.question], None, "none"), False, math.inf
            )
        shares, levels, least_core, unscaled = proposal
        found = certify(task.gains, task.question, shares, levels, least_core)
        split = replace(described(game, shares, least_core, unscaled), baseline=game._baseline)
        bound = math.inf if found.bound is None else found.bound
        close = bound <= (default_tolerance(task.gains) if tol is None else tol)
        return Verdict(split, found, close and split.core_empty is not None, bound)

    methods = choose([row for row in METHODS if row.question == task.question], method, task)
    return drive(
        task.question,
        task,
        methods,
        judge,
        start=lambda: start,
        time_limit=time_limit,
        progress=progress,
    )


def _alone_and_together(game: CoalitionGame) -> tuple[Floats, float]:
    alone = np.array([game._gain(1 << player) for player in range(len(game.players))])
    return alone, game._gain((1 << alone.size) - 1)


def require_imputations(game: CoalitionGame) -> None:
    """Refuse a game in which somebody must do worse than alone."""
    alone, total = _alone_and_together(game)
    apart = math.fsum(alone)
    if is_stable(alone, 4 * (apart - total)):
        return
    first, second = (amount(game._sign * part, apart - total) for part in (apart, total))
    fact = f"pay {first} in all, but together {second}"
    advice = "The prenucleolus drops that condition: --rule prenucleolus (sharing.prenucleolus)."
    if not game.cost:
        fact = f"gain {first} in all, but together only {second}"
        advice = f"If these are costs, pass {flag('cost')}. {advice}"
    raise InputError(
        f"On their own the players {fact}, so no split leaves each as well off as alone and "
        f"there is no nucleolus. {advice}"
    )
