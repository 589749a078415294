"""Judge a split of a game whose coalitions are all known."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Floats, error_scale, frozen
from regretless._numerics.exact import round_up
from regretless.sharing._checkers.excess import (
    Level,
    is_stable,
    largest_excess,
    rounding,
    unavoidable_excess,
)
from regretless.sharing._checkers.kohlberg import distance_to_kohlberg
from regretless.sharing._checkers.marginals import mean_marginals
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.masks import members
from regretless.sharing._split import Complaint, Split, WeightedGroup

LeastCore = tuple[Floats, Level] | None

MEASURES = {
    "nucleolus": "change in any value that would make these shares exactly the nucleolus",
    "prenucleolus": "change in any value that would make these shares exactly the prenucleolus",
    "least_core": "largest gain from leaving, above the least that any split allows",
    "shapley": "error of any share",
    "banzhaf": "error of any share",
}


def certify(
    gains: Floats, question: str, shares: Floats, levels: Sequence[Level], least_core: LeastCore
) -> Certificate:
    """Bound the question's measure, or say that the witnesses prove nothing."""
    if question in ("nucleolus", "prenucleolus"):
        bound = distance_to_kohlberg(gains, shares, levels, question == "nucleolus")
    elif question == "least_core":
        bound = _above_least(gains, shares, least_core)
    else:
        bound = _error(gains, question, shares)
    if bound is None:
        return Certificate(MEASURES[question], None, "none")
    return Certificate(MEASURES[question], float(bound), "numerical")


def _above_least(gains: Floats, shares: Floats, least_core: LeastCore) -> float | None:
    """Shares that miss the total are charged with what it would take to mend that."""
    excess, missed = largest_excess(gains, shares)[0], abs(math.fsum(shares) - float(gains[-1]))
    if shares.size == 1:
        return float(missed + rounding(shares, 0))
    proved = least_core and unavoidable_excess(gains, least_core[1])
    if not proved:
        return None
    return max(round_up(Fraction(excess) - proved[0]), 0) + missed + 2 * rounding(shares, excess)


def _error(gains: Floats, rule: str, shares: Floats) -> float | None:
    values, error = mean_marginals(gains, rule)
    if rule == "banzhaf" and (error or gains[-1]):
        total, doubt = math.fsum(values), values.size * error
        if abs(total) <= 2 * doubt:
            return None
        stretch = abs(gains[-1]) / (abs(total) - doubt)
        error = stretch * (error + abs(values).max() * (doubt / abs(total)))
        values = values * (gains[-1] / total)
    return float(
        (abs(shares - values).max() + error + 4 * ROUNDOFF * error_scale(abs(values).max()))
        * (1 + 1e-12)
    )


def described(
    game: CoalitionGame, shares: Floats, least_core: LeastCore, unscaled: Floats | None = None
) -> Split:
    """Put a split in the user's terms, and say who could object to it, and to every other."""
    gains, sign = game._table(), game._sign
    excess, mask = largest_excess(gains, shares)
    stable = is_stable(shares, excess)
    share = math.fsum(members(mask, shares.tolist()))
    closest = Complaint(
        members(mask, game.players), sign * float(gains[mask]) + 0, sign * share + 0, excess
    )
    core: dict[str, Any] = {"core_empty": False} if stable else _core(game, least_core)
    return Split(
        players=game.players,
        shares=frozen(sign * shares + 0),
        cost=game.cost,
        alone=frozen(sign * gains[1 << np.arange(shares.size)] + 0),
        stable=stable,
        closest=closest if mask else None,
        unscaled=None if unscaled is None else frozen(sign * unscaled + 0),
        **core,
    )


def _core(game: CoalitionGame, least_core: LeastCore) -> dict[str, Any]:
    if least_core is None:
        return {}
    gains, (shares, level) = game._table(), least_core
    missed = abs(math.fsum(shares) - gains[-1])
    if is_stable(shares, max(largest_excess(gains, shares)[0], missed)):
        return {"core_empty": False}
    proved = unavoidable_excess(gains, level)
    if proved is None or proved[0] <= 0:
        return {}
    proof = (
        WeightedGroup(
            members(mask, game.players), game._sign * float(gains[mask]) + 0, float(weight)
        )
        for mask, weight in sorted(zip([*level.coalitions, *level.floors], proved[1], strict=True))
    )
    return {"core_empty": True, "proof": tuple(proof)}
