"""Audit an offer from anywhere."""

from collections.abc import Mapping
from typing import Any

from regretless._core.certificate import Audit, Finding, format_bound
from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless.games._checkers.offers import known_regret, leads
from regretless.games._incentive_game import NOBODY, IncentiveGame, Offer
from regretless.games._manipulation.question import posed, tolerance


def audit(
    game: IncentiveGame,
    answer: Any,
    *,
    question: str,
    tol: float | None,
    decimals: int | None,
    weights: Any = None,
    margin: float = 0.0,
) -> Audit:
    """Judge an offer, a result or its JSON, given the follower's `weights`."""
    if weights is None:
        raise InputError("To check an offer, give the follower's weights: weights=[...].")
    if decimals is not None:
        raise InputError("decimals does not apply to an offer: a payment is made as it is written.")
    known = posed(game, weights, margin)
    if isinstance(answer, Mapping) and isinstance(terms := answer.get("solution", answer), Mapping):
        answer = Offer(terms.get("action", ""), terms.get("target"), terms.get("payment", ()))
    move = game._move(getattr(answer, "solution", answer))
    certificate = known_regret(game, move, known.weights, known.margin)
    faults = []
    if move.target != NOBODY:
        ahead = (leads(game, move) @ known.weights).tolist()
        ahead[move.target] = float("inf")
        if (least := min(ahead)) < known.margin:
            rival, short = quoted(game.responses[ahead.index(least)]), known.margin - least
            faults.append(f"Against {rival}, the offer falls short by {short:.3g} to the follower.")
    if (bound := certificate.bound or 0.0) > tolerance(known, move, tol):
        faults.append(f"The best offer earns up to {format_bound(bound)} more.")
    return Audit(certificate, not faults, tuple(map(Finding, faults)))
