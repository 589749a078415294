"""What samples along n orders of joining show about a split of a convex game.

In a convex game each order's marginal vector is in the core (Shapley 1971), as is their simplex.
"""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.sharing._checkers.excess import rounding
from regretless.sharing._checkers.noisy import Evidence

_FLAT = 1e-8
_SOLVE_ERROR = 1e-6
"""Covers the relative error of an inverse whose condition number is below 1 / _FLAT."""


def prefixes(orders: Indices) -> Iterator[int]:
    """Yield the mask of each prefix of each order."""
    for order in orders.tolist():
        yield from accumulate(1 << player for player in order)


def _places(evidence: Evidence, orders: Indices) -> Indices:
    place = {mask: index for index, mask in enumerate(evidence.masks)}
    return np.array([place[mask] for mask in prefixes(orders)]).reshape(orders.shape)


def vertices(evidence: Evidence, orders: Indices) -> Floats:
    """Return a row per order: what each player adds, by the means, to those before it."""
    added = np.diff(evidence.means[_places(evidence, orders)], prepend=0.0)
    return np.take_along_axis(added, orders.argsort(axis=1), axis=1)


def gradients(corners: Floats) -> Floats | None:
    """Return a row per vertex: the normal of the opposite face, divided by the altitude over it.

    A flat simplex has none.
    """
    left, sizes, right = np.linalg.svd(corners - corners.mean(axis=0))
    if sizes[-2] <= _FLAT * len(corners) * abs(corners).max():
        return None
    return np.asarray(left[:, :-1] / sizes[:-1] @ right[:-1])


def gain_if_convex(evidence: Evidence, orders: Indices, shares: Floats) -> float:
    """Bound any coalition's expected gain from leaving, if the game is convex.

    The centre stays in the simplex while no vertex moves by over 1/n of an altitude along any
    normal. If that holds for a part t of the possible errors, the centre is a point of the core
    plus 1 - t of a mixture of the vertices' errors.
    """
    corners, radii = vertices(evidence, orders), evidence.radii()[_places(evidence, orders)]
    normals, covered = gradients(corners), 0.0
    if normals is not None:
        moves = (
            abs(np.diff(normals[:, order], append=0.0)) @ errors
            for order, errors in zip(orders, radii, strict=True)
        )
        covered = 1 / (len(orders) * max(move.max() for move in moves) * (1 + _SOLVE_ERROR))
    away = float(abs(shares - corners.mean(axis=0)).sum())
    if covered >= 1 and not away:
        return 0.0
    doubt = max(1 - covered, 0) * float(radii.sum(axis=1).max())
    poorest = min(shares.min(), shares[shares < 0].sum() or np.inf)
    by_range = max(evidence.high - poorest + radii[0, -1], 0) + away
    most = min(doubt + away, by_range)
    return float(most + len(orders) * rounding(abs(corners).max(axis=0), most))
