"""`quantal`: logit equilibria, and their fit to observed play."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.clock import seconds_left
from regretless._core.errors import InputError, non_negative, number
from regretless._core.question import Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Seed, Verdict
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats
from regretless.games._checkers.regret import as_mix
from regretless.games._game import Game, GameLike, as_table
from regretless.games._nash.methods.newton import MOST_ACTIONS
from regretless.games._quantal import checker
from regretless.games._quantal.methods import METHODS, Proposal, Task
from regretless.games._quantal.model import QuantalEquilibrium, counts_of, profile_of
from regretless.games._quantal.view import MEANING, view, within
from regretless.games._softening import levelled, softer_first
from regretless.games._strategic import StrategicGame

__all__ = ["QuantalEquilibrium", "quantal"]

_ON_BRANCH = "the path follower kept to the principal branch"
_LIKELIEST = f"{_ON_BRANCH}, and stepped over no higher peak of the likelihood"
_SAME_POINT = 1e-5
_SUM_TOLERANCE = 1e-6


def quantal(
    game: GameLike,
    *,
    rationality: float | None = None,
    observed: Any = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[QuantalEquilibrium]:
    """Predict players who err, choosing each action in proportion to `exp(rationality * payoff)`.

    The answer lies on the principal branch: the curve of such equilibria that starts from even
    mixes at rationality 0. Where it bends back, the first point at the rationality is returned.

    Parameters
    ----------
    game
        A table with any number of players. A tree stands for its reduced table.
    rationality
        Per unit of payoff: 0 is random play, and large values near a Nash equilibrium.
    observed
        Instead of `rationality`: how often each player chose each action, as vectors or mappings
        by name, with None for a player who was not seen. The likeliest point of the branch is
        returned. The status is "unbounded" if the likelihood is highest in the limit.
    tol
        Largest acceptable difference of any probability from its logit response; 1e-8 by default.
    method, time_limit, rng, progress
        As in `nash`. Nothing here is random.

    Examples
    --------
    >>> dilemma = StrategicGame([[[3, 0], [4, 1]], [[3, 4], [0, 1]]])
    >>> quantal(dilemma, rationality=1).solution.strategies[0].round(4).tolist()
    [0.2689, 0.7311]
    >>> round(quantal(dilemma, observed=[[10, 30], [10, 30]]).solution.rationality, 4)
    1.0986
    """
    table = as_table(game)
    run = Run(
        "quantal", time_limit=time_limit, progress=progress, problem=table, notes=table._notes
    )
    if (rationality is None) == (observed is None):
        raise InputError("Give either a rationality, or observed play to fit one to.")
    if sum(table.shape) > MOST_ACTIONS:
        raise InputError(
            f"The players have {sum(table.shape):,} actions in all, and a logit equilibrium can "
            f"be found for at most {MOST_ACTIONS:,}. Merge or remove some."
        )
    given = None if rationality is None else number("rationality", rationality, 0)
    task = Task(table, given, None if observed is None else counts_of(table, observed))
    tol = non_negative("tol", tol)
    # Only the deepest, as the principal branch passes where a shallow penalty is still played.
    softer = (replace(task, game=table._paying(own)) for own in levelled(table._tables))
    best = run.search(
        task,
        softer_first(task, softer, partial(choose, METHODS, method), lambda *_: None),
        partial(_judge, task, checker.TOLERANCE if tol is None else tol),
        start=lambda: Proposal(tuple(map(np.ones, table.shape)), given or 0.0),
        rng=rng,
    )
    return run.conclude(best, "unbounded" if best.solution._unbounded else "solved")


def _judge(task: Task, tol: float, proposal: Proposal) -> Verdict[QuantalEquilibrium]:
    game, mixes = task.game, tuple(map(as_mix, proposal.profile))
    found = checker.responses(game, mixes, proposal.rationality)
    bound = checker.distance(found)
    fit = checker.log_likelihood(mixes, task.observed) if task.observed else None
    solution = QuantalEquilibrium(
        game.players,
        game.actions,
        mixes,
        tuple(one.payoff for one in found),
        proposal.rationality,
        proposal.forks,
        task.observed,
        fit,
        proposal.path,
        proposal.unbounded,
    )
    assumes = _ON_BRANCH if fit is None else _LIKELIEST
    certificate = Certificate(checker.MEASURE, bound, "numerical", assumes=assumes)
    passed = proposal.complete and bound <= tol
    return Verdict(solution, certificate, passed, bound if fit is None else -fit)


def check(
    game: Game,
    answer: Answer,
    *,
    tol: float | None,
    rationality: float | None = None,
    observed: Any = None,
    decimals: int | None = None,
    decimal: str | None = None,
) -> Audit:
    """Check the logit responses, and say whether this is the point that `quantal` finds."""
    table = as_table(game)
    with answer.reading():
        mixes, printed, stated = profile_of(table, answer, decimal)
    level = stated if rationality is None else rationality
    found = _audited(table, mixes, level, observed, tol, printed if decimals is None else decimals)
    conclusion = "Failed: these are not probabilities, so there is no distance to bound."
    if (bound := found.certificate.bound) is not None:
        conclusion = f"{'Passed' if found else 'Failed'}: as written, {within(bound)}."
    return replace(found, _conclusion=conclusion, _problem=table)


def _audited(
    table: StrategicGame,
    mixes: Sequence[Floats],
    rationality: float | None,
    observed: Any,
    tol: float | None,
    decimals: int | None,
) -> Audit:
    if rationality is None and observed is None:
        raise InputError("The answer states no rationality. Give one, or the observed play.")
    given = rationality if observed is None else None
    ours = quantal(table, rationality=given, observed=observed, time_limit=seconds_left())
    level = number(
        "rationality", ours.solution.rationality if rationality is None else rationality, 0
    )
    radius = rounding_radius(decimals, tol)
    if faults := tuple(_malformed(table, mixes, radius)):
        return Audit(Certificate(checker.MEASURE, None, "none"), False, faults)
    found = checker.responses(table, mixes, level)
    certificate = Certificate(checker.MEASURE, bound := checker.distance(found), "numerical")
    allowed = checker.TOLERANCE if tol is None else tol
    pairs = zip(mixes, ours.solution.strategies, strict=True)
    apart = max(float(np.abs(a - b).max()) for a, b in pairs) if ours.status != "limit" else None
    if bound > allowed:
        near = checker.responses(table, ours.solution.strategies, level)
        holds = checker.distance(near) <= allowed
        if radius and holds and apart is not None and apart <= radius + 1e-12:
            note = Finding("The answer is rounded, and a logit equilibrium rounds to it.")
            return Audit(certificate, True, (note,))
        return Audit(certificate, False, tuple(_misses(table, mixes, found, allowed)))
    if apart is not None and apart <= max(_SAME_POINT, 10 * allowed):
        return Audit(certificate, True)
    return Audit(certificate, observed is None, (_elsewhere(ours, apart),))


def _malformed(game: StrategicGame, mixes: Sequence[Floats], radius: float) -> Iterator[Finding]:
    for who, mix in zip(game._player_names, mixes, strict=True):
        if not (np.isfinite(mix) & (mix >= 0)).all():
            yield Finding(f"The probabilities of {who} must be finite and 0 or more.", who)
        elif not mix.any() or abs(mix.sum() - 1) > _SUM_TOLERANCE + radius * mix.size:
            yield Finding(f"The probabilities of {who} add up to {mix.sum():.9g}, not 1.", who)


def _misses(
    game: StrategicGame, mixes: Sequence[Floats], found: Sequence[checker.Response], allowed: float
) -> Iterator[Finding]:
    for player, (mix, one) in enumerate(zip(mixes, found, strict=True)):
        if one.distances[worst := int(one.distances.argmax())] > allowed:
            who, action = game._player_names[player], game._action_names[player][worst]
            message = (
                f"{who} plays {quoted(action)} with probability {mix[worst]:.9g}, "
                f"but the logit response is {one.mix[worst]:.9g}."
            )
            yield Finding(message, who, action)


def _elsewhere(ours: Result[QuantalEquilibrium], apart: float | None) -> Finding:
    if apart is None:
        return Finding("The principal branch could not be followed far enough to compare.")
    which = "the first on the principal branch"
    if ours.solution.observed:
        which = f"the likeliest, at rationality {ours.solution.rationality:.6g}"
    return Finding(f"This logit equilibrium differs by {apart:.3g} in a probability from {which}.")


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
