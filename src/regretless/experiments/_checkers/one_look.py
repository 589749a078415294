"""Approximate intervals for the gaps between arms, and a test of the split, for one look."""

from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats

SPLIT_LEVEL = 0.001


class Cells(NamedTuple):
    """Totals by period and arm. A unit has a size c, which is 1 unless it has several rows.

    With y for a unit's total reward, `counts`, `sums`, `squares`, `cross` and `sizes` are the sums
    of c, y, y^2, c y and c^2. `hits` counts the units whose y is not 0.
    """

    rows: Floats
    units: Floats
    counts: Floats
    sums: Floats
    squares: Floats
    cross: Floats
    sizes: Floats
    hits: Floats

    @classmethod
    def of_units(cls, counts: Floats, sums: Floats, squares: Floats) -> "Cells":
        """Take the totals of units of size 1."""
        return cls(counts, counts, counts, sums, squares, sums, counts, counts)

    @property
    def means(self) -> Floats:
        """Each cell's reward for a size of 1; 0 if it is empty."""
        return np.asarray(self.sums / np.maximum(self.counts, 1e-300))

    def misfit(self, means: Floats) -> Floats:
        """Return each cell's sum of (y - mean c)^2, on which the delta method rests."""
        return np.asarray(
            np.maximum(self.squares - means * (2 * self.cross - means * self.sizes), 0)
        )

    def pooled(self) -> "Cells":
        """Add up the periods."""
        return Cells(*(part.sum(axis=0, keepdims=True) for part in self))

    def filled(self) -> "Cells":
        """Leave out the periods and the arms that have no units."""
        kept = np.ix_(self.counts.any(axis=1), self.counts.any(axis=0))
        return Cells(*(part[kept] for part in self))


class Gaps(NamedTuple):
    """Each arm's effect, and by pair the interval's half-width: infinite if never compared."""

    effects: Floats
    radii: Floats


def gaps(counts: Floats, sums: Floats, squares: Floats, span: float, alpha: float) -> Gaps:
    """Return `within_periods` for units of size 1."""
    return within_periods(Cells.of_units(counts, sums, squares).filled(), span, alpha)


def within_periods(cells: Cells, span: float, alpha: float) -> Gaps:
    """Fit reward = arm + period + noise; every arm and period has units.

    Conversions and revenue do not have one variance, so a gap takes the larger of its classical
    and its sandwich error. The latter counts one more residual of `span` for each arm, or arms
    that have hardly varied so far would seem certain.
    """
    from scipy.special import stdtrit

    from regretless.bandits._checkers.two_way import Layout, fit

    counts, filled, arms = cells.counts, np.nonzero(cells.counts), cells.counts.shape[1]
    layout = Layout.of_cells(filled[1], filled[0], counts[filled], cells.means[filled], np.zeros(1))
    fitted, units = fit(layout), cells.units.sum(axis=0)
    spare = fitted.freedom - counts.sum() + units.sum()
    if spare < 0.5 or arms == 1:
        return Gaps(fitted.effects, np.where(np.eye(arms), 0, np.inf))
    shares = counts / counts.sum(axis=1, keepdims=True)
    shifts = cells.sums.sum(axis=1) / counts.sum(axis=1) - shares @ fitted.effects
    misfit = cells.misfit(fitted.effects + shifts[:, None])
    noise = misfit.sum() / counts.sum() * units.sum() / spare
    misfit += span**2 * cells.sizes / units
    cross = misfit.T @ shares
    scores = (
        np.diag(misfit.sum(axis=0)) - cross - cross.T + (shares.T * misfit.sum(axis=1)) @ shares
    )
    variances = np.maximum(
        _of_differences(fitted.inverse @ scores @ fitted.inverse),
        _of_differences(fitted.inverse) * noise,
    )
    # A small arm's variance is known only from its own few units.
    freedom = np.clip(np.minimum.outer(units, units) - 1, 1, spare)
    radii = -stdtrit(freedom, alpha / (arms * (arms - 1))) * np.sqrt(variances)
    return Gaps(fitted.effects, np.where(fitted.groups == fitted.groups[:, None], radii, np.inf))


def across_periods(cells: Cells, effects: Floats | None, alpha: float, *, few: bool) -> Floats:
    """Return half-widths about the gaps in `effects`, taking the periods as the observations.

    They hold the mean of the periods' own gaps, each weighted by all its units, as shipping to
    everyone would weigh it. Without `effects` they lie about that mean. If the periods are `few`,
    their spread is taken to be uncertain too.
    """
    from scipy.special import stdtrit

    ran, means = (cells.counts > 0).astype(float), cells.means - (0 if effects is None else effects)
    means = (means - means.mean(axis=1, where=ran > 0, keepdims=True)) * ran
    weights, arms = cells.counts.sum(axis=1, keepdims=True), ran.shape[1]

    def moments(w: Floats) -> tuple[Floats, Floats, Floats]:
        """By pair, over the periods with both: the weighted sums of 1, the gap and its square."""
        first, second = (w * means).T @ ran, (w * means**2).T @ ran
        return (w * ran).T @ ran, first - first.T, second + second.T - 2 * (w * means).T @ means

    total, lead, _ = moments(weights)
    total, periods = np.maximum(total, 1e-100), ran.T @ ran
    offset, (count, first, second) = lead / total, moments(weights**2)
    spread = np.maximum(second - 2 * offset * first + offset**2 * count, 0)
    freedom = np.maximum(periods - 1, 1)
    quantile = -stdtrit(freedom if few else np.inf, alpha / (arms * (arms - 1)))
    radii = quantile * np.sqrt(spread * periods / freedom) / total
    radii += 0 if effects is None else abs(offset)
    return np.where(np.eye(arms), 0, np.where(periods > 1, radii, np.inf))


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
