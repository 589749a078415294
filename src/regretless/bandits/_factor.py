"""Rows of data kept as the triangle R of their QR factorisation, whose size does not grow.

With the rewards as the last column, `|y - X w|` equals `|R[:, -1] - R[:, :-1] w|` for every w.
LAPACK does the work here. Compiled steps cannot call it, so they have `_earning.ridge`.
"""

import math

import numpy as np

from regretless._numerics.arrays import Floats

_DEPENDENT = 1e-9
_FLOOR = 1e-6
_PANEL = 8


def with_rows(factor: Floats, rows: Floats) -> Floats:
    """Return the triangle after some more rows."""
    from scipy.linalg import lapack

    return np.asarray(lapack.dtpqrt(0, min(_PANEL, len(factor)), factor, rows)[0])


def with_ridge(factor: Floats, ridge: float) -> Floats:
    """Penalise the squared weights, also by a trace where the data leave some undetermined."""
    lengths = np.linalg.norm(factor[:, :-1], axis=0)
    roots = np.full(lengths.size, math.sqrt(ridge))
    if undetermined(factor):
        roots = np.maximum(roots, _FLOOR * np.where(lengths > 0, lengths, lengths.max() or 1.0))
    return with_rows(factor, np.eye(lengths.size, len(factor)) * roots[:, None])


def undetermined(factor: Floats) -> bool:
    """Say whether some feature is all but a combination of those before it."""
    lengths = np.linalg.norm(factor[:, :-1], axis=0)
    return bool((abs(factor.diagonal()[:-1]) <= _DEPENDENT * lengths).any())


def solved(factor: Floats, right: Floats, *, transposed: bool = False) -> Floats:
    """Solve `R x = right`, or `R' x = right`."""
    from scipy.linalg import lapack

    return np.asarray(lapack.dtrtrs(factor, right, trans=int(transposed))[0])


def least_squares(factor: Floats) -> Floats:
    """Return the weights with the least residual."""
    return solved(factor[:-1, :-1], factor[:-1, -1])


def residual(factor: Floats, weights: Floats) -> float:
    """Return the residual sum of squares."""
    return float(np.square(factor[:, -1] - factor[:, :-1] @ weights).sum())
