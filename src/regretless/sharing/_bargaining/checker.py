"""Judge a deal by both sides' true values, exactly and over every split."""

from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError
from regretless._io.answers import Answer
from regretless._io.labels import quoted
from regretless._io.source import is_readable
from regretless._numerics.exact import round_up
from regretless.sharing._bargaining.model import counts_of, per_item, splits
from regretless.sharing._goods.checker import envies
from regretless.sharing._goods.model import Points
from regretless.sharing._goods.tables import read_points

MEASURE = "gap to the best envy-free total"


def check(problem: Any, answer: Answer, *, tol: float | None, counts: Any = None) -> Audit:
    """The answer is what the first person keeps. It passes without envy and with no gap."""
    if not isinstance(problem, Points):
        problem = read_points(problem) if is_readable(problem) else Points(problem)
    if len(problem.people) != 2:
        raise InputError(f"A bargain is between two people, not {len(problem.people)}.")
    (whole, unit), stock = problem._whole(False), counts_of(counts, problem.items)
    with answer.reading():
        kept = per_item(answer.data, problem.items, "The number kept", stock.tolist(), 0)
    values, every, names = np.array(whole, dtype=object), splits(stock), problem.people
    worth = np.column_stack([every @ values[0], (stock - every) @ values[1]])
    held = np.array([kept @ values[0], (stock - kept) @ values[1]], dtype=object)

    def described(rows: Any) -> str:
        best = rows[worth[rows].sum(axis=1).argmax()]
        pairs = zip(every[best], problem.items, strict=True)
        bundle = ", ".join(f"{count} {quoted(item)}" for count, item in pairs if count) or "nothing"
        first, second = (own / unit for own in worth[best])
        return f"{quoted(names[0])} keeps {bundle}, for {first:g} and {second:g} points."

    lots = np.hstack([values * kept, values * (stock - kept)]).tolist()
    envious = envies(lots, [range(stock.size), range(stock.size, 2 * stock.size)])
    findings = [
        Finding(f"{quoted(names[i])} envies {quoted(names[k])}.", names[i]) for i, k, _ in envious
    ]
    if (better := np.flatnonzero((worth >= held).all(axis=1) & (worth > held).any(axis=1))).size:
        findings.append(Finding(f"The deal is Pareto dominated: {described(better)}"))
    if not (fair := np.flatnonzero((2 * worth >= values @ stock).all(axis=1))).size:
        findings.append(Finding("No split is free of envy."))
        return Audit(Certificate(MEASURE, None, "none"), False, tuple(findings))
    gap = round_up(Fraction(max(worth[fair].sum(axis=1).max() - held.sum(), 0), unit))
    if gap:
        findings.append(Finding(f"In the best envy-free split, {described(fair)}", gain=gap))
    passed = not envious and gap <= (tol or 0)
    said = "Failed: the deal leaves envy." if envious else ""
    return Audit(Certificate(MEASURE, gap, "exact"), passed, tuple(findings), _conclusion=said)
