"""Approximate intervals for the gaps between arms, and a test of the split, for one look."""

from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats

SPLIT_LEVEL = 0.001


class Gaps(NamedTuple):
    """Each arm's effect, and by pair the interval's half-width: infinite if never compared."""

    effects: Floats
    radii: Floats


def gaps(counts: Floats, sums: Floats, squares: Floats, span: float, alpha: float) -> Gaps:
    """Fit reward = arm + period + noise to totals by period and arm; every arm has units.

    Conversions and revenue do not have one variance, so a gap takes the larger of its classical
    and its sandwich error. The latter counts one more residual of `span` for each arm, or arms
    that have hardly varied so far would seem certain.
    """
    from scipy.special import stdtrit

    from regretless.bandits._checkers.two_way import Layout, fit

    counts, sums, squares = (part[counts.any(axis=1)] for part in (counts, sums, squares))
    cells, arms = np.nonzero(counts), counts.shape[1]
    fitted = fit(Layout.of_sums(cells[1], cells[0], counts[cells], sums[cells], squares[cells]))
    if fitted.noise is None or arms == 1:
        return Gaps(fitted.effects, np.where(np.eye(arms), 0, np.inf))
    shares = counts / counts.sum(axis=1, keepdims=True)
    means = (
        fitted.effects + (sums.sum(axis=1) / counts.sum(axis=1) - shares @ fitted.effects)[:, None]
    )
    misfit = np.maximum(squares - 2 * means * sums + counts * means**2, 0)
    misfit += span**2 * counts / counts.sum(axis=0)
    cross = misfit.T @ shares
    scores = (
        np.diag(misfit.sum(axis=0)) - cross - cross.T + (shares.T * misfit.sum(axis=1)) @ shares
    )
    variances = np.maximum(
        _of_differences(fitted.inverse @ scores @ fitted.inverse),
        _of_differences(fitted.inverse) * fitted.noise**2,
    )
    # A small arm's variance is known only from its own few units.
    units = counts.sum(axis=0)
    freedom = np.clip(np.minimum.outer(units, units) - 1, 1, fitted.freedom)
    radii = -stdtrit(freedom, alpha / (arms * (arms - 1))) * np.sqrt(variances)
    return Gaps(fitted.effects, np.where(fitted.groups == fitted.groups[:, None], radii, np.inf))


def _of_differences(covariance: Floats) -> Floats:
    own = covariance.diagonal()
    return np.asarray(np.maximum(own + own[:, None] - covariance - covariance.T, 0))


def split_p_value(counts: Floats, shares: Floats) -> float:
    """Return Pearson's p-value for units that were to be split in these shares."""
    from scipy.special import chdtrc

    due, planned = counts.sum() * shares, shares > 0
    if counts[~planned].any():
        return 0.0
    statistic = ((counts - due)[planned] ** 2 / due[planned]).sum()
    return float(chdtrc(planned.sum() - 1, statistic)) if planned.sum() > 1 else 1.0
