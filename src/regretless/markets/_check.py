"""`check`: judge bids, a game or a trade in goods, wherever it was made."""

import os
from collections.abc import Mapping
from typing import Any

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless.markets._agents.audit import check_clearing
from regretless.markets._agents.values import ConcaveValue
from regretless.markets._bidding.audit import check_bids
from regretless.markets._claims.checker import check_claim
from regretless.markets._claims.claim import Claim
from regretless.markets._claims.records import ClaimTranscript

_TERMS = {
    "replay_bids": ("budget", "episode", "max_bid"),
    "play_claim": (),
    "clear_goods": ("supply", "wealth"),
}
"""What each question takes besides the problem. The first is required."""


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    **terms: Any,
) -> Audit:
    """Judge bids, a finished game or a trade in goods.

    Parameters
    ----------
    problem, answer, terms
        For "replay_bids": a log; a bid per auction, or a file of them; `budget` and perhaps
        `episode` and `max_bid`.
        For "play_claim": a `Claim`, and a transcript or its file.
        For "clear_goods": valuations, a mapping with `bundles` and `prices`, `supply` and
        perhaps `wealth`. The result of the question is an answer too.
    question
        By default, the one that the problem suits.
    tol
        For bids, the most value that may be forgone; by default they need only keep to the
        budget. For a trade, the largest duality gap as a share of its value; by default 1e-6.
        A game is checked exactly.

    Examples
    --------
    >>> from regretless.markets import AuctionLog
    >>> print(check(AuctionLog([2, 4], [1, 3]), [5, 5], budget=5).findings[0])
    Episode 1 spends 1 more than its budget of 5.
    """
    suited, tol = _question_of(problem), non_negative("tol", tol)
    if question not in (None, suited):
        raise InputError(f'For this problem, question must be "{suited}", not {question!r:.60}.')
    if odd := set(terms).difference(names := _TERMS[suited]):
        raise InputError(f'A check of "{suited}" takes no {min(odd)}=. Leave it out.')
    if names and names[0] not in terms:
        raise InputError(f'A check of "{suited}" needs {names[0]}=, as that function does.')
    answer = answer.solution if isinstance(answer, Result) else answer
    if suited == "replay_bids":
        return check_bids(problem, answer, tol=tol, **terms)
    if suited == "clear_goods":
        return check_clearing(problem, answer, tol=tol, **terms)
    saved = isinstance(answer, str | os.PathLike)
    return check_claim(problem, ClaimTranscript.load(answer) if saved else answer)


def _question_of(problem: Any) -> str:
    if isinstance(problem, Claim):
        return "play_claim"
    items = list(problem.values()) if isinstance(problem, Mapping) else problem
    valued = isinstance(items, list | tuple) and any(isinstance(v, ConcaveValue) for v in items)
    return "clear_goods" if valued else "replay_bids"
