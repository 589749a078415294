"""How much more a leader could get by another commitment, and whether the replies are best.

In tables, fix the replies of the first few types. Wherever these are best, each one's advantage
over any other action is at least the margin, so adding non-negative multiples of the excess to the
leader's payoff cannot lower it. The sum is linear in the commitment, hence at most its largest row.

In a security game, if target t is attacked, all others must be held down to some level. Adding up
what that costs for the most tempting few, which is a dual solution, shows how low the level can
be. That limits the cover on t, which must stay the margin above the level. This takes linear time.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats, Indices
from regretless._numerics.exact import round_up
from regretless.games._checkers.regret import STAKES_PER_RANGE
from regretless.games._payoffs import Payoffs
from regretless.games._stackelberg.model import Leading, Scaled, SecurityGame, unit_margin

MEASURE = "the leader's shortfall plus the follower's regret"
RELATIVE_TOLERANCE = 1e-9
TIE = 1e-12
"""The share of a follower's payoffs in play that counts as a tie, which floats cannot hit."""
ON_TRUST = "the upper bound that the mixed-integer solver HiGHS reports"

_LEAST_TRUSTED_SHARE = 1e-2
_MOST_EXACT_CELLS = 100_000
_LARGEST_WEIGHT = 10**100

Replies = tuple[int, ...]
Witness = tuple[tuple[Indices, Any], ...]
"""For each type whose reply is fixed: some of its actions, and a multiplier for each."""
_COARSEST = 1e-5


@dataclass(frozen=True)
class Proposal:
    """A commitment, each type's reply, and the evidence that none is better."""

    mix: Floats
    replies: Replies
    witnesses: Mapping[Replies, Witness] = field(default_factory=dict)
    trusted: float | None = None
    """A solver's own upper bound, in the unit of `Scaled.gains`."""


@dataclass(frozen=True)
class Assessment:
    """What a checker found. Amounts are in the user's units, with rounding included."""

    payoffs: tuple[float, ...]
    ceiling: float
    shortfall: float
    regret: float
    """The most by which any type's reply falls short of best, or of winning by the margin."""
    obeyed: bool
    possible: bool
    """False if it is shown that no commitment achieves the margin."""
    scale: float
    """The size of the leader's payoffs in play, of which the default tolerance is a share."""
    assumes: str | None = None

    def certificate(self) -> Certificate:
        """Bound the shortfall and the regret together."""
        if not self.possible:
            return Certificate(MEASURE, None, "none", assumes=self.assumes)
        bound = round_up(Fraction(self.shortfall) + Fraction(self.regret))
        return Certificate(MEASURE, bound, "numerical", assumes=self.assumes)

    def passes(self, tol: float | None) -> bool:
        """A reply must be best whatever the tolerance: the leader's payoff jumps with it."""
        if not (self.obeyed and self.possible):
            return False
        if tol is None:
            return self.shortfall <= RELATIVE_TOLERANCE * self.scale
        return self.shortfall + self.regret <= tol


def shortfalls(values: Any, margin: Any) -> Any:
    """Return how far each action is from beating all others by the margin; 0 or less if it does."""
    if values.size == 1:
        return values * 0
    best = int(values.argmax())
    missing = values[best] + margin - values
    missing[best] = np.delete(values, best).max() + margin - values[best]
    return missing


def assess_commitment(problem: Leading, proposal: Proposal, tie: float = TIE) -> Assessment:
    """Judge a commitment, whose weights are divided by their sum."""
    scaled, used = problem.precise, np.flatnonzero(proposal.mix)
    mix = proposal.mix[used] / math.fsum(proposal.mix[used])
    relative = 1.02 * (used.size + 2 * len(scaled.gains) + 12) * ROUNDOFF
    regret, obeyed, payoffs = 0.0, bool(mix.min() > 0), []
    for kind, reply in enumerate(proposal.replies):
        table, rows = problem.followers[kind], scaled.payoffs[kind][used]
        values, sizes = mix @ rows, mix @ np.abs(rows)
        rivals = np.arange(values.size) != reply
        missing = (values - values[reply] + scaled.margins[kind])[rivals]
        doubt = relative * (sizes + sizes[reply] + scaled.margins[kind] + UNDERFLOW)[rivals]
        doubt += 2 * _common_error(table)
        stakes = STAKES_PER_RANGE * (mix @ np.abs(rows - rows[:, [reply]]))[rivals]
        in_play = stakes.clip(table.ordinary / (table.spread or 1.0), 1.0)
        obeyed &= bool((missing <= tie * in_play + doubt).all())
        beyond = problem.margin if scaled.margins[kind] >= 2 and values.size > 1 else 0.0
        regret = max(regret, float((missing + doubt).max(initial=0.0)) * table.spread + beyond)
        payoffs.append(float(table.sign * table.offset + Fraction(values[reply] * table.spread)))
    gains = np.array([scaled.gains[kind][used, j] for kind, j in enumerate(proposal.replies)])
    gain = float(mix @ gains.sum(axis=0))
    doubt = relative * float(mix @ np.abs(gains).sum(axis=0) + UNDERFLOW) + _leader_error(problem)
    stakes = STAKES_PER_RANGE * float(mix @ np.abs(gains.sum(axis=0) - gain))
    share = min(max(ordinary_share(problem), stakes, 8 * doubt / RELATIVE_TOLERANCE), 1.0)
    allowed, base = RELATIVE_TOLERANCE * share, float(problem.base)
    top, assumes = ceiling(problem, proposal.witnesses, allowed / 2), None
    # A solver's bound is plainly wrong if a checked commitment beats it, and it cannot see
    # differences that are tiny beside the range.
    trusted = math.inf if proposal.trusted is None else proposal.trusted + base
    if share >= _LEAST_TRUSTED_SHARE and gain - allowed <= trusted < top:
        top, assumes = max(trusted, gain), ON_TRUST
    spread = Fraction(problem.spread)
    return Assessment(
        (float(problem.offset + Fraction(gain) * spread), *payoffs),
        round_up(problem.offset + Fraction(top) * spread),
        round_up(Fraction(max(top - gain + 2 * doubt, 0.0)) * spread),
        regret,
        obeyed and gain <= top + allowed,
        top >= base - 1e-9,
        problem.spread * share,
        assumes,
    )


def ordinary_share(problem: Leading) -> float:
    """Return the share of the leader's range that is left without extreme payoffs."""
    ordinary = math.fsum(problem.prior * [table.ordinary for table in problem.leaders])
    return ordinary / problem.spread if problem.spread else 1.0


def _common_error(table: Payoffs) -> float:
    return table.common_error / (table.spread or 1.0)


def _leader_error(problem: Leading) -> float:
    errors = problem.prior * [table.common_error for table in problem.leaders]
    return 1.01 * math.fsum(errors) / (problem.spread or 1.0)


def ceiling(problem: Leading, witnesses: Mapping[Replies, Witness], harmless: float) -> float:
    """Bound the `precise` gain of every commitment. Replies with no witness get the plain bound.

    A bound whose rounding is more than `harmless` is worked out exactly, if it counts.
    """
    scaled, types = problem.precise, len(problem.games)
    relative = 1.02 * (3 * types + 12) * ROUNDOFF
    raised = [own + relative * (np.abs(own) + UNDERFLOW) for own in scaled.gains]
    raised[0] += _leader_error(problem)
    scaled = replace(scaled, gains=tuple(raised))
    opened = {path[:depth] for path in witnesses for depth in range(len(path))} | {()}
    below: dict[Replies, float] = {}
    floor = float(problem.base) - 1
    for path in sorted(opened, key=len, reverse=True):
        checkpoint()
        rest = sum((scaled.gains[k][:, j] for k, j in enumerate(path)), scaled.hopes[len(path) + 1])
        bounds = (scaled.gains[len(path)] + rest[:, None]).max(axis=0)
        for reply in range(bounds.size):
            child = (*path, reply)
            bounds[reply] = min(bounds[reply], below.pop(child, math.inf))
            if child in witnesses:
                dual = _dual_bound(problem, scaled, child, witnesses[child], harmless)
                bounds[reply] = min(bounds[reply], dual)
        below[path] = float(bounds.max())
    return max(float(below[()]), floor)


def _dual_bound(
    problem: Leading, scaled: Scaled, path: Replies, witness: Witness, harmless: float
) -> float:
    weights = [weight for _, own in witness for weight in own.tolist()]
    if not all(0 <= weight < _LARGEST_WEIGHT for weight in weights):
        return math.inf
    rough = tuple((actions, own.astype(np.float64)) for actions, own in witness)
    rows, errors = _rows(scaled, path, rough), np.zeros(len(scaled.gains[0]))
    relative = 1.02 * (len(weights) + 3 * len(problem.games) + 14) * ROUNDOFF
    for kind, (reply, (actions, own)) in enumerate(zip(path, rough, strict=True)):
        table, rivals = scaled.payoffs[kind], actions != reply
        sizes = np.abs(table[:, [reply]]) + np.abs(table[:, actions[rivals]]) + scaled.margins[kind]
        each = relative * (sizes + UNDERFLOW) + 2 * _common_error(problem.followers[kind])
        errors += each @ own[rivals]
    bound, base = float((rows + errors).max()), problem.base
    sharp = bound - (rows - errors).max() <= harmless or bound < float(base) - 0.5
    if sharp or problem.cells > _MOST_EXACT_CELLS:
        return bound
    exact = tuple((a, np.array(list(map(Fraction, own)), dtype=object)) for a, own in witness)
    return round_up(base + _rows(problem.exact, path, exact).max())


def _rows(scaled: Scaled, path: Replies, witness: Witness) -> Any:
    rows = scaled.hopes[len(path)]
    for kind, (reply, (actions, weights)) in enumerate(zip(path, witness, strict=True)):
        rows = rows + scaled.gains[kind][:, reply]
        if (rivals := actions != reply).any():
            table = scaled.payoffs[kind]
            excess = table[:, [reply]] - table[:, actions[rivals]] - scaled.margins[kind]
            rows = rows + excess @ weights[rivals]
    return rows


@dataclass(frozen=True)
class Plan:
    """A coverage, the target then attacked, and the evidence that none is better."""

    coverage: Floats
    attacked: int
    order: Indices
    """Targets that cover makes less tempting, the most tempting first."""
    last: Indices
    """For each target, the place in `order` up to which the costs are added."""


def assess_coverage(game: SecurityGame, margin: float, plan: Plan, tie: float = TIE) -> Assessment:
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
    return Assessment(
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
