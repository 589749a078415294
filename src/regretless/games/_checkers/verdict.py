"""Turn a proposed profile into a judged `Equilibrium`."""

from collections.abc import Sequence

import numpy as np

from regretless._core.run import Verdict
from regretless._numerics.arrays import Floats, frozen
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import certificate, exact_regrets, regrets, tolerance
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium
from regretless.games._strategic import StrategicGame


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
