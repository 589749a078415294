"""What each player of a strategic game could gain by deviating alone.

Strategies are read as weights: each is divided by its exact sum, so that floats which add up to
1 only after rounding still stand for one definite mixed strategy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.driver import Verdict
from regretless._core.result import Solution
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, Objects, row_blocks
from regretless._numerics.exact import Numbers, round_up
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

S = TypeVar("S", bound=Solution)

MEASURE = "total regret"
RELATIVE_TOLERANCE = 1e-9

_ALWAYS_EXACT_CELLS = 64
_EXACT_IF_IN_DOUBT_CELLS = 100_000
_SPARSE_SHARE = 8


@dataclass(frozen=True)
class Regret:
    """One player's position. The true regret lies between `least` and `most`."""

    least: float
    most: float
    best_reply: int
    payoff: float
    noise: float
    """Regret that rounding the probabilities to floats can cause on its own."""
    exact_payoff: Fraction | None = None


def certificate(regrets: Sequence[Regret]) -> Certificate:
    """Bound the sum of the players' regrets."""
    total = round_up(sum((Fraction(regret.most) for regret in regrets), Fraction(0)))
    return Certificate(MEASURE, total, "numerical" if total else "exact")


@dataclass(frozen=True)
class Tolerance:
    """A limit on total regret if the user gave one, and otherwise on each player's."""

    total: float | None
    each: tuple[float, ...]

    def admits(self, amounts: Sequence[float]) -> bool:
        """Whether these regrets, one per player, are small enough."""
        if self.total is not None:
            return sum(map(Fraction, amounts)) <= self.total
        return all(amount <= limit for amount, limit in zip(amounts, self.each, strict=True))

    def verdict(self, solution: S, found: Sequence[Regret]) -> Verdict[S]:
        """Judge a solution by its players' regrets."""
        return Verdict(
            solution,
            certificate(found),
            passed=self.admits([regret.most for regret in found]),
            shortfall=sum(regret.most for regret in found),
            final=all(regret.least <= regret.noise for regret in found),
        )


def tolerance(game: StrategicGame, tol: float | None) -> Tolerance:
    """Return `tol` on total regret, or by default a share of each player's range."""
    return Tolerance(tol, tuple(RELATIVE_TOLERANCE * table.spread for table in game._tables))


def regrets(game: StrategicGame, profile: Sequence[Numbers], allowed: Tolerance) -> list[Regret]:
    """Bound every player's regret, exactly where that is cheap or floats cannot decide."""
    if game._cells <= _ALWAYS_EXACT_CELLS:
        return exact_regrets(game, profile)
    found = float_regrets(game, [strategy.floats for strategy in profile])
    if allowed.admits([r.most for r in found]) or not allowed.admits([r.least for r in found]):
        return found
    used = [np.count_nonzero(strategy.floats) for strategy in profile]
    cells = math.prod(map(int, used)) * max(n / k for n, k in zip(game.shape, used, strict=True))
    return exact_regrets(game, profile) if cells <= _EXACT_IF_IN_DOUBT_CELLS else found


def float_regrets(game: StrategicGame, profile: Sequence[Floats]) -> list[Regret]:
    """Bound the regrets in floating point, with rounding included."""
    supports = [np.flatnonzero(strategy) for strategy in profile]
    mixes = [p / math.fsum(p[used].tolist()) for p, used in zip(profile, supports, strict=True)]
    # A sum of k non-zero products errs by at most k roundoffs of its largest term, in any order
    # (Higham 2002, section 3.1). Four more per player cover converting and normalising weights.
    # The last factor covers second-order terms and underflow, as ranges are at least 1e-290.
    relative = sum(len(used) + 4 for used in supports) * ROUNDOFF * 1.02
    found = []
    for player, table in enumerate(game._tables):
        values = table.sign * action_values(table.centred, mixes, supports, player)
        best = int(values.argmax())
        gain = float(mixes[player] @ (values[best] - values))
        doubt = 2 * (relative * max(-table.low, table.high) + table.error) + relative * gain
        payoff = float(mixes[player] @ values) + table.sign * float(table.offset)
        found.append(Regret(max(gain - doubt, 0.0), gain + doubt, best, payoff, doubt))
    return found


def action_values(
    table: Floats, mixes: Sequence[Floats], supports: Sequence[Indices], player: int
) -> Floats:
    """Average over the other players' actions, from the outer axes inward."""
    values = table
    for other in range(len(mixes) - 1, player, -1):
        mix, used = mixes[other], supports[other]
        values = values.reshape(-1, mix.size)
        sparse = used.size * _SPARSE_SHARE < mix.size
        values = values[:, used] @ mix[used] if sparse else values @ mix
    for other in range(player):
        mix, used = mixes[other], supports[other]
        values = values.reshape(mix.size, -1)
        sparse = used.size * _SPARSE_SHARE < mix.size
        values = mix[used] @ values[used] if sparse else mix @ values
    return values.ravel()


def exact_regrets(game: StrategicGame, profile: Sequence[Numbers]) -> list[Regret]:
    """Compute the regrets in rational arithmetic."""
    weights = [strategy.integers()[0] for strategy in profile]
    supports = [np.flatnonzero(own) for own in weights]
    weights = [own[used] for own, used in zip(weights, supports, strict=True)]
    total = math.prod(own.sum() for own in weights)
    found = []
    for player, table in enumerate(game._tables):
        values, denominator = _exact_action_values(table, weights, supports, player)
        best = int(values.argmax())
        earned = values[supports[player]].dot(weights[player])
        gain = Fraction(values[best] * weights[player].sum() - earned, denominator * total)
        payoff = Fraction(earned, denominator * total)
        noise = 8 * len(profile) * ROUNDOFF * table.spread
        found.append(Regret(-round_up(-gain), round_up(gain), best, float(payoff), noise, payoff))
    return found


def _exact_action_values(
    table: Payoffs, weights: Sequence[Objects], supports: Sequence[Indices], player: int
) -> tuple[Objects, int]:
    """Return each action's weighted payoff as integers over one denominator."""
    count = table.centred.shape[player]
    others = [own for other, own in enumerate(weights) if other != player]
    row_cost = math.prod(own.size + sum(map(int.bit_length, own)) // 1000 for own in others)
    parts = []
    for block in row_blocks(count, row_cost, 1 << 14):
        checkpoint()
        index: list[Any] = list(supports)
        index[player] = np.arange(block.start, block.stop)
        values, denominator = table.integers(np.ix_(*index))
        values = np.moveaxis(values, player, 0)
        for own in reversed(others):
            values = values.dot(own)
        parts.append((values, denominator))
    common = math.lcm(*(denominator for _, denominator in parts))
    return np.concatenate([values * (common // own) for values, own in parts]), common
