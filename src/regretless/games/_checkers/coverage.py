"""How much more a defender could get by another coverage, in time linear in the targets.

If target t is attacked, all others must be held down to some level. Adding up what that costs
for the most tempting few, which is a dual solution, shows how low the level can be. That limits
the cover on t, which must stay the margin above the level.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats, Indices
from regretless._numerics.exact import round_up
from regretless.games._checkers.commitment import RELATIVE_TOLERANCE, TIE, Standing, shortfalls
from regretless.games._checkers.regret import STAKES_PER_RANGE
from regretless.games._leading import unit_margin
from regretless.games._payoffs import Payoffs
from regretless.games._security import SecurityGame

_COARSEST = 1e-5


@dataclass(frozen=True)
class Plan:
    """A coverage, the target then attacked, and the evidence that none is better."""

    coverage: Floats
    attacked: int
    order: Indices
    """Targets that cover makes less tempting, the most tempting first."""
    last: Indices
    """For each target, the place in `order` up to which the costs are added."""


def standing(game: SecurityGame, margin: float, plan: Plan, tie: float = TIE) -> Standing:
    """Judge a coverage. One that exceeds the resources is first scaled down to fit them."""
    (prize, drop), defender, attacker = game._temptation, game._defender, game._attacker
    coverage, target = plan.coverage.clip(0, 1), plan.attacked
    if over := math.fsum([*coverage.tolist(), -game._budget]) > 0:
        coverage *= game._budget / math.fsum(coverage.tolist())
    theirs = game._blur
    step, values = unit_margin(margin, attacker), prize - coverage * drop
    missing = float(shortfalls(values, step)[target])
    gain = float(game._protected(coverage)[target])
    # Whatever meets the margin in the true game meets this smaller one in the rounded game.
    most = _most_cover(game, step - 3 * theirs, plan)
    tops = game._protected(most) + _rounding(game, most)
    top = float(np.where(most >= 0, tops, defender.low - (defender.spread or 1.0)).max())
    doubt = float(_rounding(game, coverage)[target])
    scale = _in_play(defender, coverage, target, 8 * doubt / RELATIVE_TOLERANCE)
    doubt += over * 4 * ROUNDOFF * abs(float(defender.centred[1, target]))
    share = _in_play(attacker, coverage, target) / attacker.spread if attacker.spread else 1.0
    # Ties cannot be told if an extreme payoff's rounding is as large as the others' differences.
    tied = missing <= tie * share + 4 * theirs and theirs <= _COARSEST * share
    taken = attacker.offset + Fraction(game._median) + Fraction(values[target] * attacker.spread)
    beyond = margin if step >= 2 and values.size > 1 else 0.0
    return Standing(
        (float(defender.offset + Fraction(gain)), float(taken)),
        round_up(defender.offset + Fraction(top)),
        max(top - gain + 2 * doubt, 0.0),
        max(missing + 16 * ROUNDOFF * abs(missing) + 3 * theirs, 0.0) * attacker.spread + beyond,
        tied and gain <= top + RELATIVE_TOLERANCE * scale + doubt,
        bool((most >= 0).any()),
        scale,
    )


def _rounding(game: SecurityGame, coverage: Floats) -> Floats:
    """Bound the error in `_protected`. Cover below 1 may have been scaled, and so be off a bit."""
    covered, uncovered = np.abs(game._defender.centred)
    sizes = (
        coverage * covered
        + (coverage < 1) * uncovered
        + game._defender.underflow * bool(game._defender.spread)
    )
    return np.asarray(8 * ROUNDOFF * sizes + game._defender.common_error)


def _in_play(side: Payoffs, coverage: Floats, target: int, least: float = 0.0) -> float:
    """Return the ordinary range, or the stakes of the attack if extreme payoffs are among them."""
    cover = float(coverage[target])
    stakes = STAKES_PER_RANGE * cover * (1 - cover) * float(np.ptp(side.centred[:, target]))
    return min(max(side.ordinary, stakes, least), side.spread)


def _most_cover(game: SecurityGame, margin: float, plan: Plan) -> Floats:
    """Bound the cover that each target can have while attacked; negative if it never is."""
    prize, drop = game._temptation
    budget, size = game._budget, prize.size
    if size == 1:
        return np.full(1, float(budget))
    floors = prize - drop
    level = np.full(size, floors.max())
    level[floors.argmax()] = np.delete(floors, floors.argmax()).max()
    most, divisor = np.full(size, float(min(budget, 1))), np.where(drop > 0, drop, np.inf)
    if _is_ordered(game, plan.order):
        anchor, cost, slope = (own[plan.last] for own in _costs(game, plan.order))
        slack = 8 * ROUNDOFF + 2 * size * float(np.finfo(np.longdouble).eps)
        allowance = budget + max(margin, 0.0) / divisor
        room = allowance - cost + slack * (allowance + cost)
        level = np.maximum(level, anchor - room / slope)
        # Cover that does not deter is limited only by what the other targets leave over.
        rest = slope * (anchor - prize + margin - game._blur)
        most = np.where(drop > 0, most, (room - rest + slack * np.abs(rest)).clip(0, most))
    height = prize - margin - level + game._blur
    return np.where(height < 0, -1.0, np.where(drop > 0, np.minimum(most, height / divisor), most))


def _is_ordered(game: SecurityGame, order: Indices) -> bool:
    prize, drop = game._temptation
    return bool(
        order.size
        and np.bincount(order).max() == 1
        and drop[order].min() > 0
        and (np.diff(prize[order]) <= 0).all()
    )


def _costs(game: SecurityGame, order: Indices) -> tuple[Floats, Floats, Floats]:
    """Return each prize, the cost of holding earlier targets to it, and the rate from there on."""
    prize, drop = (own[order] for own in game._temptation)
    slope = np.cumsum(1 / drop, dtype=np.longdouble).astype(np.float64)
    steps = np.append(0.0, -np.diff(prize) * slope[:-1])
    return prize, np.cumsum(steps, dtype=np.longdouble).astype(np.float64), slope
