"""What each player of a strategic game could gain by deviating alone.

Strategies are read as weights: each is divided by its exact sum, so that floats which add up to
1 only after rounding still stand for one definite mixed strategy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.result import Solution
from regretless._core.run import Verdict
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, Objects, frozen, row_blocks
from regretless._numerics.exact import Numbers, round_up
from regretless._numerics.parallel import in_threads
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

S = TypeVar("S", bound=Solution)

MEASURE = "total regret"
RELATIVE_TOLERANCE = 1e-9
STAKES_PER_RANGE = 16
"""Play that mixes has stakes of a tenth to a half of the range of the payoffs that it meets."""

_ALWAYS_EXACT_CELLS = 64
_EXACT_IF_IN_DOUBT_CELLS = 100_000
_SPARSE_SHARE = 8
_THREADED_CELLS = 2_000_000
WORTH_A_CLOSER_LOOK = 2 * RELATIVE_TOLERANCE
"""With more regret than this share of the range, neither rounding nor the stakes can matter."""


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
    stakes: float = 0.0
    """How much the player's own choice moves the payoff, in this play; 0 if not worked out.

    Unlike the range, it is blind to payoffs that are out of play or the same for every choice.
    """


def certificate(regrets: Sequence[Regret]) -> Certificate:
    """Bound the sum of the players' regrets."""
    total = round_up(sum((Fraction(regret.most) for regret in regrets), Fraction(0)))
    return Certificate(MEASURE, total, "numerical" if total else "exact")


@dataclass(frozen=True)
class Tolerance:
    """A limit on total regret if the user gave one, and otherwise on each player's.

    That is a share of the player's ordinary payoff range, or of the stakes if extreme payoffs are
    in play. It goes no lower than the rounding of the payoffs in play, and no higher than the
    same share of the whole range.
    """

    total: float | None
    tables: Sequence[Payoffs]
    relative: float

    def admits(
        self, found: Sequence[Regret], amounts: Sequence[float] = (), *, rounding: bool = True
    ) -> bool:
        """Whether these regrets, or other `amounts` at the same stakes, are small enough."""
        amounts = amounts or [regret.most for regret in found]
        if self.total is not None:
            return sum(map(Fraction, amounts)) <= self.total
        each = zip(self.tables, found, amounts, strict=True)
        return all(self.by_default(*one, rounding=rounding) for one in each)

    def by_default(
        self, table: Payoffs, regret: Regret, amount: float, *, rounding: bool = True
    ) -> bool:
        """Whether an amount is within one player's default tolerance."""
        in_play = max(self.relative * STAKES_PER_RANGE * regret.stakes, 2 * regret.noise * rounding)
        return amount <= self.relative * table.spread and (
            amount <= in_play or amount <= self.relative * table.ordinary
        )

    def in_doubt(self, found: Sequence[Regret]) -> bool:
        """Whether the regrets could pass or fail, were it not for rounding."""
        least = [regret.least for regret in found]
        return not self.admits(found, rounding=False) and self.admits(found, least)

    def verdict(self, solution: S, found: Sequence[Regret]) -> Verdict[S]:
        """Judge a solution by its players' regrets."""
        return Verdict(
            solution,
            certificate(found),
            passed=self.admits(found),
            shortfall=sum(regret.most for regret in found),
            final=all(regret.least <= regret.noise for regret in found),
        )


def tolerance(
    game: StrategicGame, tol: float | None, relative: float = RELATIVE_TOLERANCE
) -> Tolerance:
    """Return `tol` on total regret, or by default a share of each player's payoffs in play."""
    return Tolerance(tol, game._tables, relative)


def regrets(game: StrategicGame, profile: Sequence[Numbers], allowed: Tolerance) -> list[Regret]:
    """Bound every player's regret, exactly where that is cheap or floats cannot decide."""
    if game._cells <= _ALWAYS_EXACT_CELLS:
        return exact_regrets(game, profile)
    found = float_regrets(game, [strategy.floats for strategy in profile])
    used = [np.count_nonzero(strategy.floats) for strategy in profile]
    cells = math.prod(map(int, used)) * max(n / k for n, k in zip(game.shape, used, strict=True))
    # Pure play has no stakes, and is checked exactly sooner than the ordinary range is found.
    pure = max(used) == 1 and not any(regret.least for regret in found)
    exactly = cells <= _EXACT_IF_IN_DOUBT_CELLS and (pure or allowed.in_doubt(found))
    return exact_regrets(game, profile) if exactly else found


def float_regrets(game: StrategicGame, profile: Sequence[Floats]) -> list[Regret]:
    """Bound the regrets in floating point, with rounding included."""
    mixes, supports = _normalised(profile)
    # A sum of k non-zero products errs by at most k roundoffs of their sizes, in any order
    # (Higham 2002, section 3.1). Four more per player cover converting and normalising weights.
    # The last factor covers second-order terms.
    relative = sum(len(used) + 4 for used in supports) * ROUNDOFF * 1.02
    found = []
    for player, (table, mix) in enumerate(zip(game._tables, mixes, strict=True)):
        values = table.sign * action_values(table.centred, mixes, supports, player)
        best, stakes = int(values.argmax()), 0.0
        errors = np.full(mix.size, relative * max(-table.low, table.high) + table.error)
        if mix @ (values[best] - values) <= WORTH_A_CLOSER_LOOK * table.spread:
            sizes, stakes = _in_play(table, mixes, supports, player)
            own = (relative + 2 * ROUNDOFF) * (sizes + table.underflow) + table.common_error
            errors = np.minimum(errors, own)
        most = float(mix @ ((values + errors).max() - (values - errors))) * (1 + relative)
        least = float(mix @ ((values - errors).max() - (values + errors))) * (1 - relative)
        payoff = float(mix @ values) + table.sign * float(table.offset)
        noise = float(mix @ errors + errors[best])
        found.append(Regret(max(least, 0.0), most, best, payoff, noise, None, stakes))
    return found


def _normalised(profile: Sequence[Floats]) -> tuple[list[Floats], list[Indices]]:
    supports = [np.flatnonzero(strategy) for strategy in profile]
    pairs = zip(profile, supports, strict=True)
    return [weights / math.fsum(weights[used].tolist()) for weights, used in pairs], supports


def _in_play(
    table: Payoffs, mixes: Sequence[Floats], supports: Sequence[Indices], player: int
) -> tuple[Floats, float]:
    """Return the mean size of each action's payoffs, and the stakes.

    Those are the mean distance of a payoff from what the player's mix earns against the same moves.
    """
    payoffs = table.centred
    for other, used in enumerate(supports):
        if other != player and used.size * _SPARSE_SHARE < mixes[other].size:
            payoffs = payoffs.take(used, axis=other)
            mixes = [*mixes[:other], mixes[other][used], *mixes[other + 1 :]]
    supports = [np.arange(mix.size) for mix in mixes]
    earned = np.expand_dims(np.moveaxis(payoffs, player, -1) @ mixes[player], player)

    def of_rows(rows: slice) -> list[Floats]:
        own, used = (
            [mixes[0][rows], *mixes[1:]],
            [supports[0][: rows.stop - rows.start], *supports[1:]],
        )
        part = np.abs(payoffs[rows])
        sizes = action_values(part, own, used, player)
        np.subtract(payoffs[rows], earned[rows] if player else earned, out=part)
        return [sizes, action_values(np.abs(part, out=part), own, used, player)]

    blocks = row_blocks(len(payoffs), payoffs.size // len(payoffs), 1 << 16)
    parts = in_threads(of_rows, blocks, payoffs.size >= _THREADED_CELLS)
    sizes, swings = np.sum(parts, axis=0) if player else np.hstack(parts)
    return sizes, float(mixes[player] @ swings)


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
    mixes = [strategy.floats / strategy.floats.sum() for strategy in profile]
    found = []
    for player, table in enumerate(game._tables):
        values, denominator = _exact_action_values(table, weights, supports, player)
        best = int(values.argmax())
        earned = values[supports[player]].dot(weights[player])
        gain = Fraction(values[best] * weights[player].sum() - earned, denominator * total)
        payoff = Fraction(earned, denominator * total)
        regret = Regret(-round_up(-gain), round_up(gain), best, float(payoff), 0.0, payoff)
        if gain:
            sizes, stakes = _in_play(table, mixes, supports, player)
            size = float(mixes[player] @ sizes + sizes[best])
            noise = ROUNDOFF * (8 * len(profile) * stakes + size)
            regret = replace(regret, noise=noise, stakes=stakes)
        found.append(regret)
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


def as_mix(weights: Floats) -> Floats:
    """Repair a solver's weights into probabilities. Whatever results is what gets judged."""
    mix = np.where((weights > 0) & (weights < np.inf), weights, 0.0)
    total = mix.sum()
    return frozen(mix / total if 0 < total < np.inf else np.full(mix.size, 1 / mix.size))


def judge(
    game: StrategicGame, profile: Sequence[Floats], tol: float | None
) -> Verdict[Equilibrium]:
    """Judge a profile of floats against the tolerance."""
    strategies = tuple(map(as_mix, profile))
    allowed = tolerance(game, tol)
    found = regrets(game, [Numbers(strategy) for strategy in strategies], allowed)
    payoffs = tuple(regret.payoff for regret in found)
    return allowed.verdict(Equilibrium(game.players, game.actions, strategies, payoffs), found)


def judge_exactly(game: StrategicGame, profile: Sequence[Numbers]) -> Verdict[Equilibrium] | None:
    """Pass a profile of fractions if it is an equilibrium; return None if it is not."""
    strategies = tuple(tuple(strategy.fractions()) for strategy in profile)
    for strategy in profile:
        weights, denominator = strategy.integers()
        if weights.min() < 0 or weights.sum() != denominator:
            return None
    found = exact_regrets(game, profile)
    if any(regret.most for regret in found):
        return None
    payoffs = tuple(r.exact_payoff for r in found if r.exact_payoff is not None)
    solution = Equilibrium(
        game.players,
        game.actions,
        tuple(frozen(strategy.floats.copy()) for strategy in profile),
        tuple(regret.payoff for regret in found),
        ExactEquilibrium(strategies, payoffs),
    )
    return Verdict(solution, certificate(found), passed=True, shortfall=0.0)
