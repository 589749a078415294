"""What fairness owes each person on a line, and the exact worth of an unwanted facility.

Arrays hold floats, or Python integers where the answer must be exact.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Objects

AXIOMS = {
    "individual": "individual fair share",
    "unanimous": "unanimous fair share",
    "proportional": "proportional fairness",
}
"""Each implies those before it."""


def claims(line: NDArray[Any], share: float, axiom: str) -> NDArray[Any]:
    """Return each person's largest `share` * size - spread over the groups that the axiom counts.

    Those are single people, people at one spot, or any group. The line is sorted. A wanted
    facility must be within the range's length less the claim; an unwanted one, beyond the claim.
    """
    if axiom == "individual":
        return np.full(len(line), share, dtype=line.dtype)
    if axiom == "unanimous":
        starts = np.flatnonzero(np.r_[True, line[1:] != line[:-1], True])
        sizes = np.diff(starts)
        return np.asarray(np.repeat(sizes, sizes).astype(line.dtype) * share)
    # A group gains by taking in everyone between its ends, so only runs matter.
    lead = np.arange(len(line)).astype(line.dtype) * share - line
    best_end = np.maximum.accumulate(lead[::-1])[::-1]
    return np.asarray(best_end - np.minimum.accumulate(lead) + share)


def remoteness(line: Objects, sites: Sequence[int], chances: Sequence[Fraction]) -> Fraction:
    """Return the expected total distance. It is convex, so no site beats both ends of a range."""
    totals = (int(np.abs(line - site).sum()) for site in sites)
    return sum((c * total for c, total in zip(chances, totals, strict=True)), Fraction())
