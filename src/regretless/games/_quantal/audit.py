"""Audit a logit equilibrium from anywhere."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError, number
from regretless._core.result import Result
from regretless._numerics.arrays import Floats
from regretless._io.labels import quoted
from regretless.games._check.profiles import profiles_of
from regretless.games._checkers import logit_response
from regretless.games._checkers.logit_response import MEASURE, TOLERANCE, Response
from regretless.games._either import as_table
from regretless.games._quantal.equilibrium import QuantalEquilibrium
from regretless.games._quantal.question import quantal
from regretless.games._strategic import StrategicGame

_FEWEST_DECIMALS = 2
_SAME_POINT = 1e-5
_SUM_TOLERANCE = 1e-6


def audit(
    game: Any, answer: Any, *, question: str, tol: float | None, decimals: int | None, **terms: Any
) -> Audit:
    """Check the logit responses, and say whether this is the point that `quantal` finds."""
    table, observed = as_table(game), terms.get("observed")
    mixes, stated = _unpacked(table, answer)
    rationality = stated if terms.get("rationality") is None else terms["rationality"]
    if rationality is None and observed is None:
        raise InputError("The answer states no rationality. Give one, or the observed play.")
    ours = quantal(table, rationality=rationality if observed is None else None, observed=observed)
    level = number(
        "rationality", ours.solution.rationality if rationality is None else rationality, 0
    )
    rounded = tol is None and decimals is not None and decimals >= _FEWEST_DECIMALS
    radius = 0.5 * 0.1**decimals if rounded and decimals else 0.0
    if faults := tuple(_malformed(table, mixes, radius)):
        return Audit(Certificate(MEASURE, None, "none"), False, faults)
    found = logit_response.responses(table, mixes, level)
    certificate = Certificate(MEASURE, bound := logit_response.distance(found), "numerical")
    allowed = TOLERANCE if tol is None else tol
    pairs = zip(mixes, ours.solution.strategies, strict=True)
    apart = max(float(np.abs(a - b).max()) for a, b in pairs) if ours.status != "limit" else None
    if bound > allowed:
        near = logit_response.responses(table, ours.solution.strategies, level)
        holds = logit_response.distance(near) <= allowed
        if radius and holds and apart is not None and apart <= radius + 1e-12:
            note = Finding("The answer is rounded, and a logit equilibrium rounds to it.")
            return Audit(certificate, True, (note,))
        return Audit(certificate, False, tuple(_misses(table, mixes, found, allowed)))
    if apart is not None and apart <= max(_SAME_POINT, 10 * allowed):
        return Audit(certificate, True)
    return Audit(certificate, observed is None, (_elsewhere(ours, apart),))


def _unpacked(game: StrategicGame, answer: Any) -> tuple[list[Floats], Any]:
    """Return the strategies, and the rationality if the answer states one."""
    stated = None
    if isinstance(answer, Result):
        answer = answer.solution
    if isinstance(answer, QuantalEquilibrium):
        answer, stated = answer._profile, answer.rationality
    elif isinstance(answer, Mapping) and isinstance(inner := answer.get("solution"), Mapping):
        answer, stated = inner.get("strategies"), inner.get("rationality")
    profiles = profiles_of(game, answer, False)
    if len(profiles) != 1:
        raise InputError(f"The answer holds {len(profiles)} profiles. Check one at a time.")
    return [own.floats for own in profiles[0]], stated


def _malformed(game: StrategicGame, mixes: Sequence[Floats], radius: float) -> Iterator[Finding]:
    for who, mix in zip(game._player_names, mixes, strict=True):
        if not (np.isfinite(mix) & (mix >= 0)).all():
            yield Finding(f"The probabilities of {who} must be finite and 0 or more.", who)
        elif not mix.any() or abs(mix.sum() - 1) > _SUM_TOLERANCE + radius * mix.size:
            yield Finding(f"The probabilities of {who} add up to {mix.sum():.9g}, not 1.", who)


def _misses(
    game: StrategicGame, mixes: Sequence[Floats], found: Sequence[Response], allowed: float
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
