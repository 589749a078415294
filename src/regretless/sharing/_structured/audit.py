"""Audit anyone's split of a game with a structure, against shares that the checker has passed."""

import math
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.sharing._checkers.splits import MEASURES
from regretless.sharing._checkers.structured import MEASURE, NO_BOUND
from regretless.sharing._checkers.structured_groups import closest
from regretless.sharing._rules.enumerated import audit_tolerance
from regretless.sharing._split import Complaint
from regretless.sharing._structured.problems import Structured
from regretless.sharing._structured.solve import reference, shortcuts

_MOST_FINDINGS = 10


def audit(
    game: Structured, shares: Floats, question: str, tol: float | None, rounding: Any
) -> Audit | None:
    """Return None if the structure does not settle it. `rounding` is one amount, or one each."""
    if not shortcuts(game, question) and max(game._counts) == 1:
        return None
    if shares.shape != (len(game.players),) or not np.isfinite(shares).all():
        return Audit(NO_BOUND, False, (Finding("Each player needs one finite share."),))
    right, doubt = reference(game, question)
    if doubt is None:
        return None
    tol = audit_tolerance(right.shares * game._counts, doubt) if tol is None else tol
    slack = np.broadcast_to(np.asarray(rounding, dtype=float), shares.shape)
    if question == "least_core" and sum(game._counts) > 1:
        return _least_core(game, shares, right.closest, doubt, tol + 3 * slack @ game._counts)
    errors = abs(shares - right.shares) * (1 + 4 * ROUNDOFF) + doubt
    wrong = [player for player in np.argsort(-errors) if errors[player] > tol + slack[player]]
    findings = tuple(
        Finding(
            f"The share of {quoted(game.players[player])} is {shares[player]:.10g}, "
            f"but this rule gives {right.shares[player]:.10g}.",
            who=game.players[player],
        )
        for player in wrong[:_MOST_FINDINGS]
    )
    return Audit(Certificate(MEASURE, float(errors.max()), "numerical"), not wrong, findings)


def _least_core(
    game: Structured, shares: Floats, least: Complaint | None, doubt: float, tol: float
) -> Audit | None:
    """Many splits can be in the least core, so compare their largest excess, not their shares."""
    if least is None or (shares < 0).any() or (worst := closest(game, shares)) is None:
        return None
    total, given = float(game._total), math.fsum(shares * game._counts)
    noise = 4 * (shares.size + 6) * ROUNDOFF * max(total, given) + doubt * sum(game._counts)
    bound = max(worst.excess - least.excess, 0) + abs(given - total) + noise
    message = (
        f"The shares add up to {given:.10g} of {total:.10g}. By leaving, {listed(worst.members)} "
        f"would gain {worst.excess:.10g}. The least that any split allows is {least.excess:.10g}."
    )
    passed = bool(bound <= tol)
    found = Certificate(MEASURES["least_core"], bound, "numerical")
    return Audit(found, passed, () if passed else (Finding(message),))
