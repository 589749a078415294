"""Dense linear algebra that a time limit can interrupt."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless._numerics.arrays import Floats

T = TypeVar("T")

_BRIEF_ORDER = 400


def cubic(order: int, call: Callable[[], T]) -> T:
    """Run a call whose cost is cubic in `order`: directly if it is brief, else in a thread."""
    checkpoint()
    return call() if order <= _BRIEF_ORDER else wait_for(call)


def solve(matrix: Floats, right: Floats) -> Floats | None:
    """Solve square systems as `numpy.linalg.solve` does; None if one is singular."""
    try:
        solution = cubic(matrix.shape[-1], lambda: np.linalg.solve(matrix, right))
    except np.linalg.LinAlgError:
        return None
    return np.asarray(solution, np.float64) if np.isfinite(solution).all() else None
