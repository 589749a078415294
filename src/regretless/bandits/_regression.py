"""Least squares on rows kept as the triangle R of their QR factorisation, whose size does not grow.

With the rewards as the last column, `|y - X w|` equals `|R[:, -1] - R[:, :-1] w|` for every w.
Rotations keep that accurate where updating an inverse would not: over millions of rows, and with
collinear or badly scaled features.

LAPACK works on a square `factor`. Compiled steps cannot call it, so they have a flat `model`: the
upper triangle R of `ridge I + X'X = R'R`, row by row, each row followed by its entry of `R theta`.
"""

import math

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.jit import subroutine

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


# Unsigned, so that compiled code need not test for negative indices.
_ONE, _FOUR = np.uint64(1), np.uint64(4)


def first_model(features: int, ridge: float) -> Floats:
    """Return the model that has seen nothing."""
    rows, columns = np.triu_indices(features, m=features + 1)
    return np.where(rows == columns, math.sqrt(ridge), 0.0)


def unpacked(model: Floats, features: int) -> tuple[Floats, Floats]:
    """Return R and c."""
    both = np.zeros((features, features + 1))
    both[np.triu_indices(features, m=features + 1)] = model
    return both[:, :-1], both[:, -1]


@subroutine
def predict(model: Floats, x: Floats, work: Floats) -> tuple[float, float]:
    """Return `theta . x` and `|z|`, where `R'z = x`. `work`, longer than x, gets z."""
    size = np.uint64(x.size)
    for n in range(size):
        work[n] = x[n]
    work[size], squares, row = 0.0, 0.0, np.uint64(0)
    fours = size - size % _FOUR
    for i in range(np.uint64(0), fours, _FOUR):  # Short loops are costly, so take four rows a pass.
        j, k, m = i + _ONE, i + _ONE + _ONE, i + _FOUR - _ONE
        row_j = row + size - i
        row_k = row_j + size - j
        row_m = row_k + size - k
        a = work[i] * (1 / model[row + i])
        b = (work[j] - a * model[row + j]) * (1 / model[row_j + j])
        c = (work[k] - a * model[row + k] - b * model[row_j + k]) * (1 / model[row_k + k])
        d = work[m] - a * model[row + m] - b * model[row_j + m] - c * model[row_k + m]
        d *= 1 / model[row_m + m]
        work[i], work[j], work[k], work[m] = a, b, c, d
        squares += (a * a + b * b) + (c * c + d * d)
        for n in range(i + _FOUR, size + _ONE):
            first = a * model[row + n] + b * model[row_j + n]
            work[n] -= first + (c * model[row_k + n] + d * model[row_m + n])
        row = row_m + size - m
    for i in range(fours, size):
        z = work[i] = work[i] * (1 / model[row + i])
        squares += z * z
        for n in range(i + _ONE, size + _ONE):
            work[n] -= z * model[row + n]
        row += size - i
    return -work[size], math.sqrt(squares)


@subroutine
def add_row(model: Floats, x: Floats, y: float, work: Floats) -> None:
    """Rotate one observation into the model (Givens 1958)."""
    size = np.uint64(x.size)
    for j in range(size):
        work[j] = x[j]
    work[size], row = y, np.uint64(0)
    for i in range(size):
        old, new = model[row + i], work[i]
        if new != 0:
            length = model[row + i] = math.sqrt(old * old + new * new)
            cos, sin = old / length, new / length
            for j in range(i + _ONE, size + _ONE):
                above, below = model[row + j], work[j]
                model[row + j], work[j] = cos * above + sin * below, cos * below - sin * above
        row += size - i
