"""The question `quantal`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regretless._core.catalogue import choose
from regretless._core.certificate import Certificate
from regretless._core.driver import Progress, Seed, Verdict, drive
from regretless._core.errors import InputError, non_negative, number
from regretless._core.result import Result
from regretless._numerics.arrays import Floats, frozen
from regretless._io.labels import quoted
from regretless.games._check.profiles import per_player, strategy_of
from regretless.games._checkers import logit_response
from regretless.games._checkers.verdict import as_mix
from regretless.games._either import Game, as_table
from regretless.games._nash.derivatives import MOST_ACTIONS
from regretless.games._quantal.catalogue import METHODS
from regretless.games._quantal.equilibrium import QuantalEquilibrium
from regretless.games._quantal.tracing import Proposal, Task
from regretless.games._softening import levelled, softer_first
from regretless.games._strategic import StrategicGame

_ON_BRANCH = "the path follower kept to the principal branch"
_LIKELIEST = f"{_ON_BRANCH}, and stepped over no higher peak of the likelihood"


def quantal(
    game: Game,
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
    result = drive(
        "quantal",
        task,
        softer_first(task, softer, partial(choose, METHODS, method), lambda *_: None),
        partial(_judge, task, logit_response.TOLERANCE if tol is None else tol),
        start=lambda: Proposal(tuple(map(np.ones, table.shape)), given or 0.0),
        time_limit=time_limit,
        progress=progress,
        rng=rng,
    )
    unbounded = result.status == "solved" and result.solution._unbounded
    return replace(result, status="unbounded") if unbounded else result


def counts_of(game: StrategicGame, observed: Any) -> tuple[Floats, ...]:
    """Validate observed play."""
    players = game._player_names
    try:
        counts = tuple(
            np.zeros(len(actions)) if own is None else strategy_of(own, quoted(who), actions).floats
            for own, who, actions in zip(
                per_player(observed, players), players, game._action_names, strict=True
            )
        )
    except InputError as error:
        raise InputError(f"observed needs counts in the form of an answer. {error}") from None
    joined = np.concatenate(counts)
    if not (((joined >= 0) & (joined < 1e100)).all() and joined.any()):
        raise InputError("The observed counts must be finite, 0 or more, and not all 0.")
    return tuple(frozen(own.copy()) for own in counts)


def _judge(task: Task, tol: float, proposal: Proposal) -> Verdict[QuantalEquilibrium]:
    game, mixes = task.game, tuple(map(as_mix, proposal.profile))
    found = logit_response.responses(game, mixes, proposal.rationality)
    bound = logit_response.distance(found)
    fit = logit_response.log_likelihood(mixes, task.observed) if task.observed else None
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
    certificate = Certificate(logit_response.MEASURE, bound, "numerical", assumes=assumes)
    passed = proposal.complete and bound <= tol
    return Verdict(solution, certificate, passed, bound if fit is None else -fit)
