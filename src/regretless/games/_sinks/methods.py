"""The solvers of `v = b + Q v` that count visits to profiles, in the order of `auto`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless._core.question import Method
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.games._sinks.checker import MEASURE, Graph, Witness

# The factors of these graphs fill in almost completely.
_QUICK_TO_FACTOR = 1000
_MOST_TO_FACTOR = 10_000
_PATIENCE = 5


def krylov(matrix: Any, given: Floats) -> Floats:
    """Restart LGMRES until only rounding is left or the residual stops falling."""
    from scipy.sparse.linalg import LinearOperator, lgmres

    def apply(vector: Floats) -> Any:
        checkpoint()
        return vector - matrix @ vector

    system = LinearOperator(matrix.shape, apply, dtype=float)
    values, best, stalls = given, np.inf, 0
    kept: list[Any] = []
    while stalls < _PATIENCE:
        missed = float(np.linalg.norm(given - apply(values)))
        if missed <= (floor := 16 * ROUNDOFF * np.linalg.norm(values)):
            break
        best, stalls = (missed, 0) if missed < 0.9 * best else (best, stalls + 1)
        values, _ = lgmres(system, given, values, rtol=0, atol=floor, maxiter=1, outer_v=kept)
    return values


def sparse_lu(matrix: Any, given: Floats) -> Floats:
    """Factor the system. One that rounding has made singular gets a guess for an answer."""
    from scipy.sparse import identity
    from scipy.sparse.linalg import splu

    system = (identity(given.size) - matrix).tocsc()
    try:
        values: Floats = wait_for(lambda: splu(system)).solve(given)
    except RuntimeError:
        return given
    return values


def _row(solve: Witness, source: str, auto: Callable[[Graph], bool]) -> Method[Witness]:
    return Method(
        name=solve.__name__,
        question="sink",
        run=solve,
        source=f"Hakim et al. 2024; {source}",
        accepts="tables with any number of players",
        certifies=MEASURE,
        auto=auto,
    )


METHODS = (
    _row(krylov, "Baker, Jessup and Manteuffel 2005", lambda graph: graph.size > _QUICK_TO_FACTOR),
    _row(sparse_lu, "Demmel et al. 1999", lambda graph: graph.size <= _MOST_TO_FACTOR),
)
