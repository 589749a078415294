"""Follow a curve given by n equations in n + 1 unknowns (Allgower and Georg 1990, chapter 6)."""

from collections.abc import Callable, Iterator

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.linear import solve

System = Callable[[Floats], tuple[Floats, Floats]]
"""Maps a point to the equations' residuals and their Jacobian."""

_CORRECTIONS = 6
_ON_CURVE = 1e-7
_NOMINAL_DRIFT = 0.15
_LEAST_COSINE = 0.9
_SHORTEST_STEP = 1e-9


def follow(system: System, point: Floats, steps: int) -> Iterator[Floats]:
    """Yield points along the curve, setting out in the direction in which the last unknown grows.

    It ends after `steps` attempts, or where no step is short enough, as at a singular point.
    """
    ahead = np.zeros(point.size)
    ahead[-1] = 1.0
    if (start := corrected(system, point, ahead)) is None:
        return
    point, tangent, _ = start
    length = 0.3
    for _ in range(steps):
        found = corrected(system, point + length * tangent, tangent)
        if found is None or found[1] @ tangent < _LEAST_COSINE:
            if (length := length / 2) < _SHORTEST_STEP:
                return
            continue
        point, tangent, drift = found
        length *= min(2.0, max(0.5, (_NOMINAL_DRIFT / (drift + 1e-12)) ** 0.5))
        yield point


def corrected(
    system: System, point: Floats, tangent: Floats
) -> tuple[Floats, Floats, float] | None:
    """Return to the curve across the tangent. Give the point, its tangent and the first move."""
    right = np.zeros((point.size, 2))
    right[-1, 1] = 1.0
    drift, allowed = 0.0, 4 * _NOMINAL_DRIFT
    for _ in range(_CORRECTIONS):
        right[:-1, 0], jacobian = system(point)
        if (solved := solve(np.vstack([jacobian, tangent]), right)) is None:
            return None
        move = float(np.abs(solved[:, 0]).max())
        close = _ON_CURVE + 1e-13 * abs(point[-1])
        if move > max(allowed, close):
            return None
        point, drift, allowed = point - solved[:, 0], drift or move, move / 2
        if move <= close:
            return point, solved[:, 1] / np.linalg.norm(solved[:, 1]), drift
    return None
