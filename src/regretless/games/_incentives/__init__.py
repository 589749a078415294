"""A leader pays a follower to change its response: the best offer for known weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding, format_bound
from regretless._core.errors import InputError, non_negative, number
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Run, Verdict
from regretless._io.answers import Answer
from regretless._io.labels import quoted
from regretless._numerics.scales import ordinary
from regretless.games._incentives.checker import known_regret, leads
from regretless.games._incentives.leader import ContradictionError, IncentiveLeader
from regretless.games._incentives.methods import KNAPSACK, POLICIES, best_unpaid
from regretless.games._incentives.model import (
    NOBODY,
    IncentiveGame,
    Known,
    Move,
    Offer,
    require_incentive_game,
)
from regretless.games._incentives.view import MEANING, view

__all__ = ["ContradictionError", "IncentiveGame", "IncentiveLeader", "Offer", "optimal_offer"]

_RELATIVE_TOL = 1e-6


def optimal_offer(
    game: IncentiveGame, weights: Any, *, margin: float = 0.0, tol: float | None = None
) -> Result[Offer]:
    """Find the action and payment that earn the leader most, to within `tol`.

    Parameters
    ----------
    weights
        The follower's weight on each objective. They are scaled to add up to 1.
    margin
        How far the target must beat every other response, in the follower's weighted payoff.
        The certificate then compares the offer with others that do so.
    tol
        Largest acceptable regret. The default is a millionth of the leader's payoffs in play.

    Examples
    --------
    >>> from regretless import games
    >>> leader, follower = [[[0.2, 0.2], [1, 1]]], [[[0.8, 0.2], [0.2, 0.2]]]
    >>> game = games.IncentiveGame(leader, follower, leader_weights=[0.5, 0.5])
    >>> round(games.optimal_offer(game, [0.25, 0.75]).solution.payoff, 9)
    0.9
    """
    known = _posed(game, weights, margin)
    run = Run("optimal_offer", problem=known)
    tol = non_negative("tol", tol)

    def judge(move: Move) -> Verdict[Offer]:
        certificate = known_regret(game, move, known.weights, known.margin)
        bound = certificate.bound or 0.0
        passed = bound <= _tolerance(known, move, tol)
        return Verdict(game._offer(move, 1.0, certificate), certificate, passed, bound)

    return run.conclude(run.search(known, [KNAPSACK], judge, start=lambda: best_unpaid(known)))


def check(
    game: IncentiveGame,
    answer: Answer,
    *,
    tol: float | None,
    weights: Any = None,
    margin: float = 0.0,
) -> Audit:
    """Judge an offer, given the follower's `weights`."""
    if weights is None:
        raise InputError("To check an offer, give the follower's weights: weights=[...].")
    known = _posed(game, weights, margin)
    with answer.reading():
        if isinstance(offer := answer.solution, Mapping):
            offer = Offer(offer.get("action", ""), offer.get("target"), offer.get("payment", ()))
        move = game._move(offer)
    certificate = known_regret(game, move, known.weights, known.margin)
    faults = []
    if move.target != NOBODY:
        ahead = (leads(game, move) @ known.weights).tolist()
        ahead[move.target] = float("inf")
        if (least := min(ahead)) < known.margin:
            rival, short = quoted(game.responses[ahead.index(least)]), known.margin - least
            faults.append(f"Against {rival}, the offer falls short by {short:.3g} to the follower.")
    if (bound := certificate.bound or 0.0) > _tolerance(known, move, tol):
        faults.append(f"The best offer earns up to {format_bound(bound)} more.")
    return Audit(certificate, not faults, tuple(map(Finding, faults)), _problem=game)


def _posed(game: IncentiveGame, weights: Any, margin: float) -> Known:
    """Check the terms of the question."""
    require_incentive_game(game)
    return Known(game, game._shares(weights), number("margin", margin, 0))


def _tolerance(known: Known, move: Move, tol: float | None) -> float:
    """Return `tol`, or a share of the leader's ordinary payoffs or of the move's own."""
    if tol is not None:
        return tol
    game = known.game
    sizes = np.abs(game.leader) @ game.leader_weights
    in_play = float(sizes[move.action, game._respond(move, known.weights)])
    return _RELATIVE_TOL * max(ordinary(np.append(sizes, 0.0))[1], in_play)


QUESTION = Question(methods=[KNAPSACK, *POLICIES.values()], view=view, check=check, meaning=MEANING)
