"""The best offer to a follower whose weights are known."""

from typing import Any

import numpy as np

from regretless._core.errors import InputError, non_negative, number
from regretless._core.result import Result
from regretless._core.run import Verdict, drive
from regretless._numerics.scales import ordinary
from regretless.games._checkers.offers import known_regret
from regretless.games._incentive_game import IncentiveGame, Move, Offer
from regretless.games._manipulation.catalogue import KNAPSACK
from regretless.games._manipulation.knapsack import Known, best_unpaid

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
    known = posed(game, weights, margin)
    tol = non_negative("tol", tol)

    def judge(move: Move) -> Verdict[Offer]:
        certificate = known_regret(game, move, known.weights, known.margin)
        bound = certificate.bound or 0.0
        passed = bound <= tolerance(known, move, tol)
        return Verdict(game._offer(move, 1.0, certificate), certificate, passed, bound)

    return drive("optimal_offer", known, [KNAPSACK], judge, start=lambda: best_unpaid(known))


def posed(game: IncentiveGame, weights: Any, margin: float) -> Known:
    """Check the terms of the question."""
    require_incentive_game(game)
    return Known(game, game._shares(weights), number("margin", margin, 0))


def tolerance(known: Known, move: Move, tol: float | None) -> float:
    """Return `tol`, or a share of the leader's ordinary payoffs or of the move's own."""
    if tol is not None:
        return tol
    game = known.game
    sizes = np.abs(game.leader) @ game.leader_weights
    in_play = float(sizes[move.action, game._respond(move, known.weights)])
    return _RELATIVE_TOL * max(ordinary(np.append(sizes, 0.0))[1], in_play)


def require_incentive_game(game: object) -> None:
    """Refuse any other kind of game."""
    if not isinstance(game, IncentiveGame):
        raise InputError(f"Expected a games.IncentiveGame, not {game!r:.60}.")
