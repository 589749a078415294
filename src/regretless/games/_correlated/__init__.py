"""`correlated` and `coarse_correlated`: lotteries over outcomes that every player follows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.clock import checkpoint, seconds_left
from regretless._core.errors import non_negative
from regretless._core.question import Question, choose, spelled
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Seed
from regretless._io.answers import Answer, rounding_radius
from regretless._io.display import amount
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import MEASURE, RELATIVE_TOLERANCE, certificate, tolerance
from regretless.games._correlated.checker import (
    Proposal,
    Temptation,
    judge,
    negligible,
    overspending,
    temptations,
)
from regretless.games._correlated.methods import METHODS
from regretless.games._correlated.methods.linear import entries, programs, shadow_prices, thriftiest
from regretless.games._correlated.model import (
    Coordination,
    CorrelatedEquilibrium,
    CostLimit,
    coordination,
)
from regretless.games._correlated.reading import claims, read_lottery
from regretless.games._correlated.view import MEANING, gains_in_words, view
from regretless.games._game import Game, GameLike, as_table

__all__ = ["CorrelatedEquilibrium", "CostLimit", "coarse_correlated", "correlated"]

_MOST_ENTRIES = 500_000
_SUM_TOLERANCE = 1e-6
_UNCHECKED = Finding("Its own objective was not given here, so only its incentives were checked.")
_LEARNING = "regret_matching"
_LEARNING_TOLERANCE = 1e-3


def correlated(
    game: GameLike,
    *,
    objective: Any = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[CorrelatedEquilibrium]:
    """Find the best lottery over outcomes in which no player, told their own part, would disobey.

    Parameters
    ----------
    game
        A table with any number of players. A tree stands for its reduced table.
    objective
        "welfare" (the sum of the payoffs; the default), "worst_off" (the least expected payoff),
        a weight per player, an array with a value per outcome, or "any". A solved result is
        within 1e-8 of the objective's range in play of the best, as `solution.upper_bound` shows.
    method
        "regret_matching" learns some equilibrium of a large game, and maximises nothing.
    tol
        Largest acceptable total regret, in the units of the payoffs. By default each player's
        regret is at most 1e-9 of that player's payoffs in play, or 1e-3 with "regret_matching".
    time_limit, rng, progress
        As in `nash`.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> chicken = StrategicGame([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
    >>> correlated(chicken).solution.distribution.round(6).tolist()
    [[0.5, 0.25], [0.25, 0.0]]
    """
    problem = coordination(as_table(game), False, _or_default(objective, method), None)
    return _best_lottery(problem, method, tol, time_limit, rng, progress)


def coarse_correlated(
    game: GameLike,
    *,
    objective: Any = None,
    costs: Sequence[CostLimit] | None = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[CorrelatedEquilibrium]:
    """Find the best lottery over outcomes that every player would agree to before it is drawn.

    Parameters
    ----------
    costs
        Limits on the expected cost of players' own actions. The lottery must meet them, and so
        must a deviation if it is to count (Bernasconi et al. 2023).
    game, objective, method, tol, time_limit, rng, progress
        As in `correlated`.

    Examples
    --------
    >>> from regretless.games import StrategicGame
    >>> dilemma = StrategicGame([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
    >>> rarely = [CostLimit(player, [0, 1], 0.5) for player in dilemma.players]
    >>> round(coarse_correlated(dilemma, costs=rarely).solution.value, 6)
    5.2
    """
    problem = coordination(as_table(game), True, _or_default(objective, method), costs)
    return _best_lottery(problem, method, tol, time_limit, rng, progress)


def _or_default(objective: Any, method: str) -> Any:
    if objective is not None:
        return objective
    return "any" if spelled(method) == _LEARNING else "welfare"


def _best_lottery(
    problem: Coordination,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[CorrelatedEquilibrium]:
    """Answer either question."""
    game, name = problem.game, "coarse_correlated" if problem.coarse else "correlated"
    run = Run(name, time_limit=time_limit, progress=progress, problem=game, notes=game._notes)
    share = _LEARNING_TOLERANCE if spelled(method) == _LEARNING else RELATIVE_TOLERANCE
    allowed = tolerance(game, non_negative("tol", tol), share)
    mixes = [thriftiest(problem, player)[0] for player in range(len(game.shape))]

    def start() -> Proposal:
        lottery = reduce(np.multiply.outer, mixes)
        return Proposal(lottery, shadow_prices(problem, lottery))

    methods, judged = choose(METHODS, method, problem), partial(judge, problem, allowed)
    return run.conclude(run.search(problem, methods, judged, start=start, rng=rng))


def check(
    game: Game,
    answer: Answer,
    *,
    question: str,
    tol: float | None,
    objective: Any = None,
    costs: Sequence[CostLimit] | None = None,
    decimals: int | None = None,
    decimal: str | None = None,
) -> Audit:
    """Check incentives and costs, and that nothing is better if there is an objective."""
    table, coarse = as_table(game), question == "coarse_correlated"
    problem = coordination(table, coarse, "any" if objective is None else objective, costs)
    with answer.reading():
        lottery, printed = read_lottery(table, answer, decimal)
        stated = claims(answer, question)
        unchecked = objective is None and stated.get("objective") == "given"
        if objective is None:
            objective = "any" if unchecked else stated.get("objective", "any")
        if stated:
            limits = stated["costs"] if costs is None else costs
            problem = coordination(table, coarse, objective, limits)
    for player in range(len(table.shape)):
        thriftiest(problem, player)
    radius = rounding_radius(printed if decimals is None else decimals, tol)
    found = _audit(problem, lottery, tol, radius)
    said = "Failed: these are not probabilities, so there is no regret to bound."
    if (bound := found.certificate.bound) is not None:
        said = f"{'Passed' if found else 'Failed'}: as written, {gains_in_words(question, bound)}."
    if tol is None and any(finding.who and finding.gain for finding in found.findings):
        said += " To accept an approximate answer, give --tol."
    findings = (*found.findings, *[_UNCHECKED] * unchecked)
    return replace(found, findings=findings, _conclusion=said, _problem=table)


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
    best = _best_lottery(problem, time_limit=seconds_left()).solution if problem.objective else None
    short = _bettered(problem, judge(problem, allowed, Proposal(weights)).solution, best)
    if short and not faults:
        checkpoint()  # If the search was cut short, its loose bound proves nothing.
    faults += short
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


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
