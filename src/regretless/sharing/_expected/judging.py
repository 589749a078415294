"""The checker's findings in the user's terms: on a method's proposal, or on anyone's split."""

import math
from bisect import bisect_left
from dataclasses import replace
from typing import Any

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError
from regretless._core.run import Verdict
from regretless._io.answers import Answer
from regretless._numerics.arrays import Floats, frozen
from regretless.sharing._checkers.excess import RELATIVE_TOLERANCE
from regretless.sharing._coalitions.masks import members
from regretless.sharing._coalitions.rows import MAX_PLAYERS
from regretless.sharing._coalitions.split import (
    Complaint,
    Split,
    WeightedGroup,
    around,
    read_shares,
)
from regretless.sharing._expected import checker
from regretless.sharing._expected.methods import Proposal, Task, bound, coalitions
from regretless.sharing._expected.model import Declared, declare, rows_of, tally

MEANING = "The bound allows for the noise in the samples."
MEASURE = "any group's expected gain from leaving"


def judge(task: Task, declared: Declared, assumes: str, proposal: Proposal) -> Verdict[Split]:
    """Pass a split whose bound meets the tolerance, and end a search shown to be in vain."""
    evidence, shares = task.evidence, proposal.shares
    most, least = bound(task, evidence, shares), checker.sure_gain(evidence, shares)
    split = _estimated(evidence, declared, shares)
    newest = -float(evidence.counts.sum())
    if least > most:  # Only a bound that rests on convexity can be contradicted.
        found = Certificate(MEASURE, None, "none")
        return Verdict(replace(split, stable=False), found, False, newest, final=True)
    hopeless = False
    if not most:
        split = replace(split, stable=True, core_empty=False)
    elif proposal.level and (proved := checker.emptiness(evidence, proposal.level)):
        values = declared.sign * checker.easiest_game(evidence) + 0
        proof = tuple(
            WeightedGroup(members(mask, declared.names), float(values[mask]), float(weight))
            for mask, weight in sorted(zip(proposal.level.coalitions, proved[1], strict=True))
        )
        split = replace(split, stable=False, core_empty=True, proof=proof)
        hopeless = proved[0] > task.tol
    elif least > 0:
        split = replace(split, stable=False)
    found = Certificate(MEASURE, most, "statistical", evidence.confidence, assumes)
    return Verdict(split, found, proposal.ready and most <= task.tol, newest, final=hopeless)


def assumptions(declared: Declared, *, convex: bool, listed_total: bool) -> str:
    """Name what the samples cannot show."""
    parts = [f"independent samples from {declared.low:.15g} to {declared.high:.15g}"]
    if convex:
        change = "no more to the cost of" if declared.cost else "no less to"
        parts.append(f"a convex game, in which a player adds {change} a group as it grows")
    if declared.total is None:
        parts.append("any error in the sampled total is shared equally")
    elif listed_total:
        parts.append(f"the one value for everyone, {declared.total:.15g}, is exact")
    return "; ".join(parts)


def _estimated(evidence: checker.SampleMeans, declared: Declared, shares: Floats) -> Split:
    sign, players, masks = declared.sign, evidence.players, evidence.masks
    received = checker.received(evidence, shares)
    excess = evidence.means - received
    worst = int(excess[:-1].argmax())
    closest = Complaint(
        members(masks[worst], declared.names),
        float(sign * evidence.means[worst] + 0),
        float(sign * received[worst] + 0),
        float(excess[worst]),
    )
    singles = [bisect_left(masks, 1 << player) for player in range(players)]
    seen = all(masks[at] == 1 << bit and evidence.counts[at] for bit, at in enumerate(singles))
    paid, doubt = frozen(sign * shares + 0), evidence.radii()[-1] / players
    return Split(
        players=declared.names,
        shares=paid,
        cost=declared.cost,
        alone=frozen(sign * evidence.means[singles] + 0) if seen else None,
        closest=closest if evidence.counts[worst] else None,
        intervals=None if evidence.known else around(paid, doubt),
        n_samples=int(evidence.counts.sum()),
    )


def check(
    samples: Any,
    answer: Answer,
    *,
    tol: float | None,
    reward_range: tuple[float, float] | None = None,
    total: float | None = None,
    cost: bool = False,
    confidence: float = 0.95,
    decimal: str | None = None,
) -> Audit:
    """The limits hold for all splits at once, so this one may come from the same samples."""
    if callable(samples):
        raise InputError("An audit draws no samples. Give a table of them, not a function.")
    rows = rows_of(samples, None, MAX_PLAYERS)
    declared = declare((), reward_range, total, cost, confidence).completed_by(rows)
    evidence = tally(rows, declared, coalitions(len(rows.players), None))
    given, printed = read_shares(answer, rows.players, decimal)
    shares, tol = declared.sign * given, tol or 0.0
    assumes = assumptions(declared, convex=False, listed_total=total is None)
    most = checker.gain_from_leaving(evidence, shares)
    found = Certificate(MEASURE, most, "statistical", evidence.confidence, assumes)

    findings = []
    paid, whole = math.fsum(given), declared.sign * float(evidence.means[-1])
    slack = shares.size * printed + RELATIVE_TOLERANCE * float(abs(shares).sum())
    if abs(paid - whole) > tol + slack + evidence.radii()[-1]:
        findings.append(Finding(f"The shares add up to {paid:.10g}, not {whole:.10g}."))
    if (gain := checker.sure_gain(evidence, shares)) > tol:
        message = f"Some group expects to gain at least {gain:.6g} by leaving."
        findings.append(Finding(message, None, "leave", gain))
    if undecided := most > tol and not findings:
        findings = [
            Finding("The samples show neither that this split is stable nor that it is not.")
        ]
    return Audit(found, not findings, tuple(findings), bool(undecided))
