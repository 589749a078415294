"""Turn a proposed lottery into a judged `CorrelatedEquilibrium`."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from regretless._core.run import Verdict
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers, round_up
from regretless.games._checkers.ceiling import Witness, attained, ceiling, negligible
from regretless.games._checkers.obedience import overspending, temptations
from regretless.games._checkers.regret import RELATIVE_TOLERANCE, Tolerance, as_mix, certificate
from regretless.games._coordination import Coordination
from regretless.games._correlated_equilibrium import CorrelatedEquilibrium


@dataclass(frozen=True)
class Proposal:
    """Weights on outcomes, with whatever a solver knows that may help to bound them."""

    weights: Floats
    prices: Sequence[Floats] = ()
    witness: Witness | None = None


def judge(
    problem: Coordination, allowed: Tolerance, proposal: Proposal
) -> Verdict[CorrelatedEquilibrium]:
    """Pass a lottery that tempts nobody, keeps within the costs, and is as good as any."""
    game, objective = problem.game, problem.objective
    lottery = as_mix(proposal.weights.ravel()).reshape(game.shape)
    found = [one.regret for one in temptations(problem, Numbers(lottery), proposal.prices)]
    excess = overspending(problem, lottery)
    over = max(float(own.max(initial=0.0)) for own in excess)
    spent = (own * budget.scales for own, budget in zip(excess, problem.budgets, strict=True))
    value, top, gap, close = None, None, 0.0, True
    if objective is not None:
        here, best = attained(objective, lottery), ceiling(problem, objective, proposal.witness)
        gap, scale = max(best - here, 0.0), Fraction(objective.scale)
        close = gap <= negligible(objective, lottery)
        value = float(objective.offset + scale * Fraction(here))
        if objective.name != "given":  # The same number, without the rounding of rescaling.
            payoffs = [regret.payoff for regret in found]
            value = sum(payoffs) if objective.name == "welfare" else min(payoffs)
        top = round_up(objective.offset + scale * Fraction(best))
    solution = CorrelatedEquilibrium(
        game.players,
        game.actions,
        lottery,
        tuple(regret.payoff for regret in found),
        objective.name if objective else "any",
        value,
        top,
        problem.costs,
        max(float(own.max(initial=0.0)) for own in spent),
    )
    holds = allowed.admits(found) and over <= RELATIVE_TOLERANCE
    pairs = zip(found, game._tables, strict=True)
    unrest = over + sum(regret.most / (table.ordinary or 1) for regret, table in pairs)
    # An equilibrium of any worth ranks before a lottery that is none.
    shortfall = -1 / (gap + 1e-300) if holds else unrest + 1e-8 * gap
    return Verdict(solution, certificate(found), holds and close, shortfall)
