"""Where to explore among finitely many vectors, and where optimism points on a ball."""

import numpy as np

from regretless._numerics.arrays import Floats

_SLACK = 1.05
_MOST_STEPS = 200


def even_design(rows: Floats) -> Floats:
    """Weigh the rows so that no row's prediction is much noisier than it must be.

    The least possible worst variance is the rank (Kiefer and Wolfowitz 1960). These are the
    multiplicative steps of Titterington (1976), stopped within 5% of it.
    """
    weights = np.full(len(rows), 1 / len(rows))
    lengths = np.linalg.norm(rows, axis=0)
    basis, sizes, _ = np.linalg.svd(rows / np.where(lengths > 0, lengths, 1), full_matrices=False)
    basis = basis[:, sizes > 1e-9 * sizes[0]]
    for _ in range(_MOST_STEPS if basis.size else 0):
        variances = (basis @ np.linalg.inv(basis.T * weights @ basis) * basis).sum(axis=1)
        if variances.max() <= _SLACK * basis.shape[1]:
            break
        weights *= variances / (weights @ variances)
    return weights


def farthest(centre: Floats, axes: Floats) -> Floats:
    """Return the point farthest from 0 of an ellipsoid whose half-axes lie along the coordinates.

    It is `centre + axes * u` for the unit vector `u = axes * centre / (m - axes^2)` with
    `m >= max axes^2`. Newton's steps on `1 / |u|` rise to that m (Moré and Sorensen 1983).
    """
    longest = axes.argmax()
    if not axes[longest] > 1e-30 * abs(centre).max():
        return centre
    shape = axes / axes[longest]
    pulls, gaps = shape * centre / axes[longest], 1 - shape**2
    pulls[longest] = np.copysign(max(abs(pulls[longest]), 1e-12), pulls[longest])
    shift = (abs(pulls) - gaps).max()
    for _ in range(_MOST_STEPS):
        u = pulls / (gaps + shift)
        squares = u @ u
        if squares <= 1 + 1e-9:
            break
        shift += (squares**0.5 - 1) * squares / (u @ (u / (gaps + shift)))
    return np.asarray(centre + axes * u)
