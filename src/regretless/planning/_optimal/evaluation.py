"""A fixed policy's values, by linear algebra."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless._numerics.arrays import Floats

NEARLY_ONE = (1 - 1e-8, 1 - 1e-13)
"""Discounts that stand in for the average. Unlike 1, they give every chain a solution."""

_DIRECT_STATES = 1000
_KRYLOV_STEPS = 150


def relative_values(chain: Any, gains: Floats, discount: float) -> Floats:
    """Return the discounted values less a constant, which keeps their differences precise."""
    from scipy.sparse import csr_array, eye_array

    count = len(gains)
    first = csr_array((np.ones(count), np.zeros(count, int), np.arange(count + 1)), chain.shape)
    return solve(eye_array(count) - discount * chain + first, gains)


def total_values(chain: Any, gains: Floats) -> Floats:
    """Return the totals of a chain that is sure to stop."""
    from scipy.sparse import eye_array

    return solve(eye_array(len(gains)) - chain, gains)


def solve(matrix: Any, right: Floats) -> Floats:
    """Solve and refine. If that fails, return zeros, which the checker will find wanting.

    Factors fill in on chains that mix fast, and that is where a Krylov method is quick.
    """
    from scipy.sparse.linalg import bicgstab, splu

    def iterate(residual: Floats) -> Floats:
        size = np.abs(residual).max() or 1.0
        found, failed = bicgstab(
            matrix,
            residual / size,
            rtol=1e-8,
            maxiter=_KRYLOV_STEPS,
            callback=lambda _: checkpoint(),
        )
        if failed > 0 or not np.abs(matrix @ found - residual / size).max() < 1e-4:
            raise RuntimeError
        return np.asarray(found * size)

    def factored() -> Any:
        return splu(matrix.tocsc()).solve

    ways: list[Callable[[], Any]] = [lambda: iterate, lambda: wait_for(factored)]
    for way in ways if len(right) > _DIRECT_STATES else [factored]:
        try:
            with np.errstate(all="ignore"):
                inverse, values = way(), np.zeros(len(right))
                for _ in range(3):
                    values += inverse(right - matrix @ values)
        except RuntimeError:
            continue
        if np.abs(values).max() < 1e150:
            return values
    return np.zeros(len(right))
