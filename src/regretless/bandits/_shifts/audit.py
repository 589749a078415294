"""`check`: audit anyone's choice of an arm against a table of pulls."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless._io.labels import Names, listed
from regretless._io.options import MAX_CELLS
from regretless._numerics.arrays import Floats
from regretless.bandits._arms import shown
from regretless.bandits._best_arm.search import UNIT, declared
from regretless.bandits._checkers import shortfall, two_way
from regretless.bandits._rewards import RewardRange, Rewards
from regretless.bandits._shifts.comparison import doubts, unlinked
from regretless.bandits._shifts.pulls import Pulls, read_pulls
from regretless.bandits._shifts.question import fitted_pulls

_QUESTIONS = "best_arm", "compare_arms"
_USUAL_CONFIDENCE = 0.95
_Judgement = tuple[Certificate, Floats, list[str]]
"""The certificate, each arm's estimated gain over the chosen one, and any doubts."""


def check(
    problem: Any,
    answer: Any,
    *,
    question: str | None = None,
    tol: float | None = None,
    arm: str | None = None,
    environment: str | None = None,
    reward: str | None = None,
    noise: float | None = None,
    reward_range: RewardRange | None = UNIT,
    confidence: float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Audit:
    """Bound how far an arm, chosen by anyone, can lie below the best arm in a table of pulls.

    Parameters
    ----------
    problem
        The pulls, as `compare_arms` takes them, with or without environments.
    answer
        An arm's name, or a result, or the dictionary of one.
    question
        "compare_arms" takes out the environments' shifts, and is the default if there are any.
        "best_arm" ignores them. Its bound holds however the pulls were allocated and stopped, and
        rests on `reward_range` or `noise`.
    tol
        The largest bound that passes. The default is the bound that a result claims, and for a
        bare name 0: the pulls must show that the arm is the best.
    noise, reward_range
        What you assume of rewards. These are never taken from a result.
    confidence
        The level of the bound: by default the one that a result claims, or else 0.95.
    arm, environment, reward, decimal, sheet, max_cells
        As for `compare_arms`.

    Examples
    --------
    >>> from regretless import bandits
    >>> rows = [("A", 1, 2), ("A", 1, 3), ("B", 1, 1), ("A", 2, 12), ("B", 2, 10), ("B", 2, 11)]
    >>> print(bandits.check(rows, "B").findings[0])
    Arm "A" is estimated to be 1.5 better than "B".
    """
    if question not in (None, *_QUESTIONS):
        raise InputError(f"question must be one of {', '.join(_QUESTIONS)}, not {question!r:.60}.")
    name, claimed, level = _claim(answer)
    model = declared(level if confidence is None else confidence, reward_range, noise)
    tol = non_negative("tol", tol)
    names = {"arm": arm, "environment": environment, "reward": reward}
    given = Rewards(None if reward_range is UNIT else reward_range)
    pulls = read_pulls(problem, names, given, decimal, sheet, max_cells)
    place = Names(list(map(str, pulls.arms))).find(str(name))
    if place is None:
        problem = f"The table has no arm {shown(name)}. It has {listed(map(str, pulls.arms))}."
        return Audit(Certificate(two_way.MEASURE, None, "none"), False, (Finding(problem),))
    shifted = question == "compare_arms" or (question is None and pulls.environment is not None)
    certificate, gains, notes = (_shifted if shifted else _stationary)(pulls, place, model)
    if pulls.environment is None and pulls.unused:
        notes.append(f"If any of {listed(pulls.unused)} shifts rewards, pass it as environment=.")
    tol, bound = claimed * (1 + 1e-6) if tol is None else tol, certificate.bound
    if bound is not None and bound > tol:
        notes.insert(
            0, f"The pulls leave room for a shortfall of {format_bound(bound)}, above {tol:.3g}."
        )
    findings = [Finding(note) for note in (*notes, *pulls.remarks())]
    if (gain := float(gains.max())) > 0:
        own, rival = pulls.arms[place], pulls.arms[gains.argmax()]
        message = f"Arm {shown(rival)} is estimated to be {gain:.3g} better than {shown(own)}."
        findings.insert(0, Finding(message, str(own), str(rival), gain))
    return Audit(certificate, bound is not None and bound <= tol, tuple(findings))


def _claim(answer: Any) -> tuple[object, float, float]:
    """Return the arm, the bound that is claimed for it, and with what confidence."""
    answer = answer.to_dict() if isinstance(answer, Result) else answer
    if not isinstance(answer, Mapping):
        return getattr(answer, "arm", answer), 0.0, _USUAL_CONFIDENCE
    try:
        claims = answer.get("certificate", {})
        bound = non_negative("The bound", claims.get("bound")) or 0.0
        level = claims.get("confidence") or _USUAL_CONFIDENCE
        return answer.get("solution", answer)["arm"], bound, level
    except (KeyError, TypeError, AttributeError):
        raise InputError('The answer must be an arm\'s name, or hold one under "arm".') from None


def _shifted(pulls: Pulls, place: int, model: shortfall.Model) -> _Judgement:
    fitted, columns = fitted_pulls(pulls), np.arange(len(pulls.arms))
    certificate = two_way.certify(fitted, place, columns, model.confidence, model.noise)
    gains = (fitted.effects - fitted.effects[place]) * (fitted.groups == fitted.groups[place])
    apart = unlinked(fitted, pulls.arms, columns, place)
    return certificate, gains, [apart] if apart else doubts(fitted, model.noise)


def _stationary(pulls: Pulls, place: int, model: shortfall.Model) -> _Judgement:
    rewards = Rewards(model.reward_range)
    rewards.checked(pulls.reward.min())
    rewards.checked(pulls.reward.max())
    _, _, counts, means, spreads = pulls.cells(pooled=True)
    certificate = shortfall.certify(shortfall.Evidence(counts, means, spreads), place, model)
    notes = ["A bound needs a reward_range or noise."] if certificate.bound is None else []
    return certificate, means - means[place], notes
