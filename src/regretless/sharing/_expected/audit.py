"""Audit anyone's split against a table of noisy samples."""

import math
from dataclasses import replace

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._numerics.arrays import Floats
from regretless.sharing._checkers import noisy
from regretless.sharing._coalitions.rows import Rows
from regretless.sharing._expected import methods, sources, verdicts
from regretless.sharing._expected.question import declare
from regretless.sharing._rules.enumerated import RELATIVE_TOLERANCE

UNDECIDED = Finding("The samples show neither that this split is stable nor that it is not.")


def audit(
    rows: Rows,
    given: Floats,
    tol: float | None,
    printed: float,
    *,
    reward_range: tuple[float, float],
    total: float | None = None,
    cost: bool = False,
    confidence: float = 0.95,
) -> Audit:
    """The limits hold for all splits at once, so this one may come from the same samples."""
    declared = declare((), reward_range, total, cost or rows.cost, confidence)
    known = sources.listed_total(rows) if total is None else declared.total
    declared = replace(declared, names=rows.players, total=known)
    evidence = sources.tally(rows, declared, methods.coalitions(len(rows.players), None))
    shares, tol = declared.sign * given, tol or 0.0
    assumes = verdicts.assumptions(declared, convex=False, listed_total=total is None)
    bound = noisy.gain_from_leaving(evidence, shares)
    found = Certificate(verdicts.MEASURE, bound, "statistical", evidence.confidence, assumes)

    findings = []
    paid, whole = math.fsum(given), declared.sign * float(evidence.means[-1])
    slack = shares.size * printed + RELATIVE_TOLERANCE * float(abs(shares).sum())
    if abs(paid - whole) > tol + slack + evidence.radii()[-1]:
        findings.append(Finding(f"The shares add up to {paid:.10g}, not {whole:.10g}."))
    if (gain := noisy.sure_gain(evidence, shares)) > tol:
        message = f"Some group expects to gain at least {gain:.6g} by leaving."
        findings.append(Finding(message, None, "leave", gain))
    if bound > tol and not findings:
        findings.append(UNDECIDED)
    return Audit(found, not findings, tuple(findings))
