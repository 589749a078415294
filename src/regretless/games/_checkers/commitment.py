"""How much more a leader could get by another commitment, and whether the replies are best.

Fix the replies of the first few types. Wherever these are best, each one's advantage over any
other action is at least the margin, so adding non-negative multiples of the excess to the leader's
payoff cannot lower it. The sum is linear in the commitment, hence at most its largest row.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices
from regretless._numerics.exact import round_up
from regretless.games._leading import Leading, Scaled, least_payoff

MEASURE = "the leader's shortfall plus the follower's regret"
RELATIVE_TOLERANCE = 1e-9
TIE = 1e-12
"""The share of a follower's range that counts as a tie, since floats cannot hit one exactly."""
ON_TRUST = "the upper bound that the mixed-integer solver HiGHS reports"

_HARMLESS_DOUBT = 5e-10
_MOST_EXACT_CELLS = 100_000
_LARGEST_WEIGHT = 10**100

Replies = tuple[int, ...]
Witness = tuple[tuple[Indices, Any], ...]
"""For each type whose reply is fixed: some of its actions, and a multiplier for each."""


@dataclass(frozen=True)
class Proposal:
    """A commitment, each type's reply, and the evidence that none is better."""

    mix: Floats
    replies: Replies
    witnesses: Mapping[Replies, Witness] = field(default_factory=dict)
    trusted: float | None = None
    """A solver's own upper bound, in the unit of `Scaled.gains`."""


@dataclass(frozen=True)
class Standing:
    """What a checker found. Amounts are in the user's units, with rounding included."""

    payoffs: tuple[float, ...]
    ceiling: float
    shortfall: float
    regret: float
    """The most by which any type's reply falls short of best, or of winning by the margin."""
    obeyed: bool
    possible: bool
    """False if it is shown that no commitment achieves the margin."""
    spread: float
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
            return self.shortfall <= RELATIVE_TOLERANCE * self.spread
        return self.shortfall + self.regret <= tol


def shortfalls(values: Any, margin: Any) -> Any:
    """Return how far each action is from beating all others by the margin; 0 or less if it does."""
    if values.size == 1:
        return values * 0
    best = int(values.argmax())
    missing = values[best] + margin - values
    missing[best] = np.delete(values, best).max() + margin - values[best]
    return missing


def standing(problem: Leading, proposal: Proposal, tie: float = TIE) -> Standing:
    """Judge a commitment, whose weights are divided by their sum."""
    scaled, used = problem.floats, np.flatnonzero(proposal.mix)
    mix = proposal.mix[used] / math.fsum(proposal.mix[used])
    doubt = problem.error + 1.02 * (used.size + len(scaled.gains) + 6) * ROUNDOFF
    gain, regret, obeyed, payoffs = 0.0, 0.0, bool(mix.min() > 0), []
    for kind, reply in enumerate(proposal.replies):
        table, values = problem.followers[kind], mix @ scaled.payoffs[kind][used]
        gain += float(mix @ scaled.gains[kind][used, reply])
        missing = float(shortfalls(values, scaled.margins[kind])[reply])
        obeyed &= missing <= tie + 2 * doubt
        beyond = problem.margin if scaled.margins[kind] >= 2 and values.size > 1 else 0.0
        regret = max(regret, (missing + 3 * doubt) * table.spread + beyond)
        payoffs.append(float(least_payoff(table) + Fraction(values[reply] * table.spread)))
    top, assumes = ceiling(problem, proposal.witnesses), None
    # A solver's bound that a checked commitment beats is plainly wrong.
    if proposal.trusted is not None and gain - RELATIVE_TOLERANCE <= proposal.trusted < top:
        top, assumes = max(proposal.trusted, gain), ON_TRUST
    spread = Fraction(problem.spread)
    return Standing(
        (float(problem.least + Fraction(gain) * spread), *payoffs),
        round_up(problem.least + Fraction(top) * spread),
        round_up(Fraction(max(top - gain + 2 * doubt, 0.0)) * spread),
        regret,
        obeyed and gain <= top + RELATIVE_TOLERANCE,
        top >= -problem.error,
        problem.spread,
        assumes,
    )


def ceiling(problem: Leading, witnesses: Mapping[Replies, Witness]) -> float:
    """Bound the scaled gain of every commitment. Replies with no witness get the plain bound."""
    scaled = problem.floats
    opened = {path[:depth] for path in witnesses for depth in range(len(path))} | {()}
    plain = problem.error + 2 * (len(scaled.gains) + 1) * ROUNDOFF
    below: dict[Replies, float] = {}
    for path in sorted(opened, key=len, reverse=True):
        checkpoint()
        rest = sum((scaled.gains[k][:, j] for k, j in enumerate(path)), scaled.hopes[len(path) + 1])
        bounds = (scaled.gains[len(path)] + rest[:, None]).max(axis=0) + plain
        for reply in range(bounds.size):
            child = (*path, reply)
            bounds[reply] = min(bounds[reply], below.pop(child, math.inf))
            if child in witnesses:
                bounds[reply] = min(bounds[reply], _dual_bound(problem, child, witnesses[child]))
        below[path] = float(bounds.max())
    return max(float(below[()]), -1.0)


def _dual_bound(problem: Leading, path: Replies, witness: Witness) -> float:
    weights = [weight for _, own in witness for weight in own.tolist()]
    if not all(0 <= weight < _LARGEST_WEIGHT for weight in weights):
        return math.inf
    rough = tuple((actions, own.astype(np.float64)) for actions, own in witness)
    bound = float(_largest_row(problem.floats, path, rough))
    terms = len(weights) + 3 * len(problem.games) + 8
    size: float = 1 + float(sum(weights)) * (1 + max(problem.floats.margins))
    doubt = 1.02 * size * (2 * problem.error + terms * ROUNDOFF)
    if doubt <= _HARMLESS_DOUBT or bound + doubt < -0.5 or problem.cells > _MOST_EXACT_CELLS:
        return bound + doubt
    exact = tuple((a, np.array(list(map(Fraction, own)), dtype=object)) for a, own in witness)
    return round_up(_largest_row(problem.exact, path, exact))


def _largest_row(scaled: Scaled, path: Replies, witness: Witness) -> Any:
    rows = scaled.hopes[len(path)]
    for kind, (reply, (actions, weights)) in enumerate(zip(path, witness, strict=True)):
        rows = rows + scaled.gains[kind][:, reply]
        if (rivals := actions != reply).any():
            table = scaled.payoffs[kind]
            excess = table[:, [reply]] - table[:, actions[rivals]] - scaled.margins[kind]
            rows = rows + excess @ weights[rivals]
    return rows.max()
