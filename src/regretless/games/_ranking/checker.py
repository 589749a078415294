"""Bound how much any player beats a mixture, and how much entropy an unbeaten one could add.

For any prices y >= 0 and any mixture q with A q <= 0, Gibbs' inequality gives
H(q) <= log sum exp(A y) - q'A y, and q'A y = -y'A q >= 0 because A is antisymmetric.
"""

import math
from dataclasses import dataclass

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, row_blocks

MEASURE = "any player's edge over the mixture, and its shortfall in entropy"

_EDGE_TOLERANCE = 1e-9
_ENTROPY_TOLERANCE = 1e-6
_LONG_ROUNDOFF = float(np.finfo(np.longdouble).eps)


@dataclass(frozen=True)
class Judgement:
    """Each player's result against a mixture, and the two bounds."""

    ratings: Floats
    edge: float
    entropy_gap: float
    edge_allowed: float
    gap_allowed: float

    @property
    def passed(self) -> bool:
        """Whether both bounds are within their tolerances."""
        return self.edge <= self.edge_allowed and self.entropy_gap <= self.gap_allowed

    @property
    def certificate(self) -> Certificate:
        """One number that bounds both."""
        return Certificate(MEASURE, max(self.edge, self.entropy_gap), "numerical")


def clone_classes(margins: Floats) -> Indices:
    """Number the players so that those with the same results against everyone share a number."""
    seen: dict[bytes, int] = {}
    return np.array([seen.setdefault((row + 0.0).tobytes(), len(seen)) for row in margins])


def judge(margins: Floats, weights: Floats, prices: Floats, tol: float | None) -> Judgement:
    """Judge weights, as scaled to sum to 1. Any prices give a true bound; good ones a tight one."""
    weights = weights / math.fsum(weights)
    ratings, errors = _product(margins, weights)
    edge = max(0.0, float((ratings + errors).max()))
    classes = clone_classes(margins)
    merged = np.bincount(classes, weights)
    held = merged[merged > 0]
    entropy = -math.fsum(held * np.log(held))
    exponents, errors = _product(margins, np.where(np.isfinite(prices) & (prices > 0), prices, 0))
    exponents = (exponents + errors)[np.unique(classes, return_index=True)[1]]
    top = float(exponents.max())
    most = top + math.log(math.fsum(np.exp(exponents - top)))
    most = most if most < math.log(len(merged)) else math.log(len(merged))
    rounding = 4 * (len(weights) + 8) * ROUNDOFF * (1 + math.log(len(weights)))
    return Judgement(
        ratings,
        edge,
        max(0.0, most - entropy + rounding),
        _EDGE_TOLERANCE * float(np.abs(margins).max()) if tol is None else tol,
        _ENTROPY_TOLERANCE if tol is None else tol,
    )


def _product(matrix: Floats, vector: Floats) -> tuple[Floats, Floats]:
    """Return a product and its error, which includes the rounding of both factors.

    Prices can be in the millions, so the sums are long where the machine has such numbers.
    """
    used = np.flatnonzero(vector)
    values, sizes = np.empty(len(matrix)), np.empty(len(matrix))
    for rows in row_blocks(len(matrix), len(used)):
        block = matrix[rows][:, used]
        values[rows] = block.astype(np.longdouble) @ vector[used].astype(np.longdouble)
        sizes[rows] = np.abs(block) @ vector[used]
    return values, sizes * (8 * ROUNDOFF + (len(used) + 1) * _LONG_ROUNDOFF)
