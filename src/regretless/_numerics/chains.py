"""The values of a Markov chain with rewards, by sparse linear algebra."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless._numerics.arrays import Floats

_DIRECT_STATES = 1000
_KRYLOV_STEPS = 150
_NARROW = 50


def is_narrow(moves: Any) -> bool:
    """Whether the states can be lined up so that the moves of this square matrix are short."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    places, moves = reverse_cuthill_mckee(moves.tocsr()).argsort(), moves.tocoo()
    return bool(np.abs(places[moves.row] - places[moves.col]).max(initial=0) <= _NARROW)


def relative_values(
    chain: Any, gains: Floats, discount: float, direct: bool | None = None
) -> Floats:
    """Return the discounted values less a constant, which keeps their differences precise.

    The constant is the first entry of the result over `1 - discount`.
    """
    from scipy.sparse import csr_array, eye_array

    count = len(gains)
    first = csr_array((np.ones(count), np.zeros(count, int), np.arange(count + 1)), chain.shape)
    return solve_sparse(eye_array(count) - discount * chain + first, gains, direct)


def solve_sparse(matrix: Any, right: Floats, direct: bool | None = None) -> Floats:
    """Solve and refine. If that fails, return zeros, which the checker will find wanting.

    Factors fill in on chains that mix fast, and that is where a Krylov method is quick. That is
    tried first unless `direct`, which by default goes by size.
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
    small = len(right) <= _DIRECT_STATES and direct is not False
    for way in [factored] if small else ways[bool(direct) :]:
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
