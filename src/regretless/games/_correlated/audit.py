"""Audit a lottery from anywhere."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._io.display import amount
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._checkers.ceiling import negligible
from regretless.games._checkers.lottery import Proposal, judge
from regretless.games._checkers.obedience import Temptation, overspending, temptations
from regretless.games._checkers.regret import MEASURE, RELATIVE_TOLERANCE, certificate, tolerance
from regretless.games._coordination import Coordination, coordination
from regretless.games._correlated.answers import claims, lottery_of
from regretless.games._correlated.budgets import shadow_prices, thriftiest
from regretless.games._correlated.linear import entries
from regretless.games._correlated.program import programs
from regretless.games._correlated.question import best_lottery
from regretless.games._correlated_equilibrium import CorrelatedEquilibrium
from regretless.games._game import as_table

_FEWEST_DECIMALS = 2
_MOST_ENTRIES = 500_000
_SUM_TOLERANCE = 1e-6
_UNCHECKED = Finding("Its own objective was not given here, so only its incentives were checked.")


def audit(
    game: Any, answer: Any, *, question: str, tol: float | None, decimals: int | None, **terms: Any
) -> Audit:
    """Check incentives and costs, and that nothing is better if there is an objective."""
    table = as_table(game)
    terms = claims(answer, question) | {k: v for k, v in terms.items() if v is not None}
    objective = terms.get("objective", "any")
    unchecked = isinstance(objective, str) and objective == "given"
    coarse = question == "coarse_correlated"
    problem = coordination(table, coarse, "any" if unchecked else objective, terms.get("costs"))
    for player in range(len(table.shape)):
        thriftiest(problem, player)
    rounded = tol is None and decimals is not None and decimals >= _FEWEST_DECIMALS
    radius = 0.5 * 0.1**decimals if rounded and decimals else 0.0
    found = _audit(problem, lottery_of(table, answer), tol, radius)
    return replace(found, findings=(*found.findings, _UNCHECKED)) if unchecked else found


def _audit(problem: Coordination, lottery: Numbers, tol: float | None, radius: float) -> Audit:
    weights = lottery.floats
    if fault := _malformed(weights, radius):
        return Audit(Certificate(MEASURE, None, "none"), False, (Finding(fault),))
    allowed, prices = tolerance(problem.game, tol), shadow_prices(problem, weights)
    tempted = temptations(problem, lottery, prices)
    regrets = [one.regret for one in tempted]
    faults = list(_overspent(problem, weights))
    if not allowed.admits(regrets):
        faults += _gains(problem, tempted) or [Finding("Rounding alone exceeds the tolerance.")]
    best = best_lottery(problem).solution if problem.objective else None
    faults += _bettered(problem, judge(problem, allowed, Proposal(weights)).solution, best)
    if faults and radius and _rounds_from_one(problem, weights, radius, best):
        note = Finding("The answer is rounded, and an equilibrium that passes rounds to it.")
        return Audit(certificate(regrets), True, (note,))
    return Audit(certificate(regrets), not faults, tuple(faults))


def _malformed(weights: Floats, radius: float) -> str | None:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        return "Every probability must be a finite number that is 0 or more."
    total = float(weights.sum())
    if not total or abs(total - 1) > _SUM_TOLERANCE + radius * np.count_nonzero(weights):
        return f"The probabilities add up to {total:.9g}, not 1."
    return None


def _gains(problem: Coordination, tempted: list[Temptation]) -> list[Finding]:
    game, found = problem.game, []
    for player, one in enumerate(tempted):
        if (gain := one.regret.most) <= one.regret.noise * 2:
            continue
        who, actions = game._player_names[player], game._action_names[player]
        reply: str | None = actions[one.regret.best_reply]
        how = f"always playing {quoted(actions[one.regret.best_reply])}"
        if problem.budgets[player].rows.size:
            reply, how = None, "ignoring the lottery for a mix within their cost limits"
        elif one.told is not None:
            swap = f"{quoted(actions[one.regret.best_reply])} when told {quoted(actions[one.told])}"
            how = f"disobeying, above all by playing {swap}"
        found.append(Finding(f"{who} could gain {gain:.6g} by {how}.", who, reply, gain))
    return found


def _overspent(problem: Coordination, weights: Floats) -> Iterator[Finding]:
    excesses = overspending(problem, weights)
    for who, own, budget in zip(problem.game._player_names, excesses, problem.budgets, strict=True):
        for row in np.flatnonzero(own > RELATIVE_TOLERANCE):
            over = own[row] * budget.scales[row]
            yield Finding(f"{who} is over their cost limit number {row + 1} by {over:.6g}.", who)


def _bettered(
    problem: Coordination, given: CorrelatedEquilibrium, best: CorrelatedEquilibrium | None
) -> list[Finding]:
    if problem.objective is None or best is None or best.upper_bound is None or given.value is None:
        return []
    scale, gap = problem.objective.scale, best.upper_bound - given.value
    if gap <= 2 * (
        negligible(problem.objective, given.distribution) * scale + np.spacing(abs(given.value))
    ):
        return []
    scale *= problem.objective.ordinary
    here, top = amount(given.value, scale), amount(best.upper_bound, scale)
    message = f"The objective is {here}, up to {gap:.3g} short: an equilibrium may reach {top}."
    return [Finding(message, gain=gap)]


def _rounds_from_one(
    problem: Coordination, weights: Floats, radius: float, best: CorrelatedEquilibrium | None
) -> bool:
    """Look for an equilibrium within the rounding, and have it checked."""
    flat = weights.ravel()
    cells = np.arange(flat.size) if entries(problem) <= _MOST_ENTRIES else np.flatnonzero(flat)
    if cells.size * sum(weights.shape) > _MOST_ENTRIES:
        return False
    within = np.maximum(flat[cells] - radius, 0.0), flat[cells] + radius
    allowed = tolerance(problem.game, None)
    for program in programs(problem, whole=True):
        if (solved := program.solve(cells, None, within)) is None:
            continue
        proposal = program.in_ranges(solved.proposal)
        near = judge(problem, allowed, proposal).solution
        holds = judge(replace(problem, objective=None), allowed, proposal).passed
        close = np.abs(near.distribution - weights).max() <= radius + RELATIVE_TOLERANCE
        if holds and close and not _bettered(problem, near, best):
            return True
    return False
