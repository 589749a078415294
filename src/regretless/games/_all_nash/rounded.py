"""Decide in floats what can be proved in floats, about bases of `matrix @ z + w = 1`.

The matrix has entries from 0 to 1, each the nearest float to its true value. Every tableau is
computed afresh with a bound on its error, and whatever lies within that bound is left undecided.
All comparisons are written so that an overflow or NaN decides nothing.
"""

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices


@np.errstate(all="ignore")
def exchanges(matrix: Floats, basic: Flags) -> tuple[Flags, Indices, Indices]:
    """Find the variable that leaves for each one that could enter.

    The bases are feasible and hold equally many `z`. Return which of them are proved to have
    no basic variable at 0 and no tie in a ratio test, then the entering and leaving variables.
    """
    width = matrix.shape[1]
    rows, columns, size = _arrange(basic, width)
    table, error = _tableaux(matrix, rows, columns, size, width)
    values = table[:, :, -1]
    # The leaving row is the one whose value falls at the fastest relative rate. While
    # 0 < doubt < 1/4, each rate is right to within doubt * (1 + |rate|).
    rates = np.ascontiguousarray(table[:, :, :-1].transpose(1, 2, 0)) / values.T[:, None]
    doubt = 3 * error / values.min(axis=1)
    fastest = rates.max(axis=0)
    close = rates >= fastest - 4 * doubt * (1 + np.abs(fastest))
    sure = (doubt > 0) & (doubt < 0.25) & (close.sum(axis=0) == 1).all(axis=0)
    basis = np.hstack([columns[:, :size], rows[:, size:] + width])
    cobasis = np.hstack([rows[:, :size] + width, columns[:, size:]])
    return sure, cobasis, np.take_along_axis(basis, close.argmax(axis=0).T, axis=1)


@np.errstate(all="ignore")
def infeasible(matrix: Floats, basic: Flags) -> Flags:
    """Mark the sets of variables that are proved to be bases with a negative value."""
    rows, columns, size = _arrange(basic, matrix.shape[1])
    table, error = _tableaux(matrix, rows, columns, size, size)
    negative: Flags = table[:, :, -1].min(axis=1) < -error
    return negative


def _arrange(basic: Flags, width: int) -> tuple[Indices, Indices, int]:
    """Put the binding rows and the basic columns first, and count them."""
    rows = np.argsort(basic[:, width:], axis=1, kind="stable")
    columns = np.argsort(~basic[:, :width], axis=1, kind="stable")
    return rows, columns, int(basic[0, :width].sum())


def _tableaux(
    matrix: Floats, rows: Indices, columns: Indices, size: int, width: int
) -> tuple[Floats, Floats]:
    """Return `width` columns and the values of each tableau, and a bound on any entry's error."""
    table = np.ones((*rows.shape, width + 1))
    table[:, :, :width] = matrix.take(rows[:, :, None] * matrix.shape[1] + columns[:, None, :width])
    core, rest = table[:, :size, :size].copy(), table[:, size:, :size].copy()
    inverse = _approximate_inverses(core)
    table[:, :, :size] = np.eye(len(matrix), size)
    table[:, :size] = inverse @ table[:, :size]
    table[:, size:] -= rest @ table[:, :size]
    # Write Y for the inverse, C for the true core, and G for a true column. Norms are row sums.
    # A product of `size` terms errs by at most `rounding` of their sizes, the input's rounding
    # included (Higham 2002, section 3.5), so `defect` bounds |I - YC|. If that is below 1/2, C is
    # regular and X = inv(C) G has |X| <= 2 |Y|. As X - YG = (I - YC) X, the upper rows err by at
    # most |Y| (2 defect + rounding). A lower row adds up `size` of those, and rounds once more.
    # The bound below has room to spare for its own rounding and for underflow.
    rounding = (size + 3) * ROUNDOFF
    norm = _norms(inverse)
    defect = _norms(inverse @ core - np.eye(size)) + rounding * norm * size
    error = (size + 1) * (norm + 1) * (2 * defect + 4 * rounding)
    return table, np.where(defect < 0.25, error, np.inf)


def _approximate_inverses(cores: Floats) -> Floats:
    try:
        return np.asarray(np.linalg.inv(cores), dtype=np.float64)
    except np.linalg.LinAlgError:
        # One singular matrix fails the whole batch. Its stand-in shows up as a large defect.
        singular = np.linalg.slogdet(cores).sign == 0
        regular = np.where(singular[:, None, None], np.eye(cores.shape[1]), cores)
        return np.asarray(np.linalg.inv(regular), dtype=np.float64)


def _norms(matrices: Floats) -> Floats:
    norms: Floats = np.einsum("bij->ib", np.abs(matrices)).max(axis=0, initial=0.0)
    return norms
