"""Approximate intervals for one look, and tests of what they assume, from totals by period and arm.

A "period" is any grouping of the units. Every period and arm in the cells has units.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Flags, Floats

LEVEL = 0.001
"""A split or an assumption is refuted below this p-value."""
_SWEEPS = 50
_PLENTY = 30
"""From so many of the rarer outcome on, an arm's rewards show their own variance."""
_UNEVEN = 1.2
_FAR = 8.0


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


class Errors(NamedTuple):
    """For a less b: the standard error upwards, infinite if they were never compared; its degrees
    of freedom; and a bias to allow for."""

    sizes: Floats
    freedom: Floats
    bias: Floats

    def radii(self, z: float) -> Floats:
        """Return the distances that Student's t passes as seldom as a normal variable does `z`."""
        from scipy.special import ndtr, stdtrit

        near = min(z, _FAR)  # Beyond this the tail would be lost to rounding.
        return np.asarray(self.bias - stdtrit(self.freedom, ndtr(-near)) * z / near * self.sizes)

    def scores(self, gaps: Floats, reference: int) -> Floats:
        """Return the `z` at which each arm's interval against the reference would reach 0."""
        from scipy.special import ndtri, stdtr

        sizes = np.where(gaps > 0, self.sizes[reference], self.sizes[:, reference])
        t = np.maximum(abs(gaps) - self.bias[reference], 0) / np.maximum(sizes, 1e-150)
        return np.asarray(np.minimum(-ndtri(stdtr(self.freedom[reference], -t)), t))


def within_periods(cells: Cells, span: float) -> tuple[Floats, Errors]:
    """Fit reward = arm + period + noise, and return the effects. Every arm and period has units.

    A gap has its sandwich error, which in one period is Welch's. Under an uneven split it has at
    least its classical one, as a small arm that has missed the rare large rewards shows too little
    variance. An arm that has not varied, or has few rare rewards, gets one more residual of `span`.
    """
    from regretless.bandits._checkers.two_way import Layout, fit

    counts, filled, arms = cells.counts, np.nonzero(cells.counts), cells.counts.shape[1]
    layout = Layout.of_cells(filled[1], filled[0], counts[filled], cells.means[filled], np.zeros(1))
    fitted, units = fit(layout), cells.units.sum(axis=0)
    spare = fitted.freedom - counts.sum() + units.sum()
    if spare < 0.5 or arms == 1:
        return fitted.effects, unknown(arms)
    shares = counts / counts.sum(axis=1, keepdims=True)
    shifts = cells.sums.sum(axis=1) / counts.sum(axis=1) - shares @ fitted.effects
    misfit = cells.misfit(fitted.effects + shifts[:, None])
    own, squares = misfit.sum(axis=0), cells.squares.sum(axis=0)
    own_units = own * units / cells.sizes.sum(axis=0)  # What it would be if all sizes were 1.
    # A large period shows its own noise, which may be greatest just where an arm is rare.
    large = cells.units.sum(axis=1)
    noise = (misfit * cells.units / np.maximum(cells.sizes, 1e-200)).sum(axis=1)
    noise = np.where(large > 500, noise / np.maximum(large - arms, 1), own_units.sum() / spare)
    hits = cells.hits.sum(axis=0)
    extra = np.maximum(own <= 1e-13 * squares, (10 * hits < units) * (1 - hits / _PLENTY))
    if np.allclose(squares, cells.cross.sum(axis=0), rtol=1e-12, atol=0):  # Only 0 and 1.
        extra = np.maximum(1 - own_units / _PLENTY, 0)
    misfit *= units / np.maximum(units - 1, 1) * max((units.sum() - arms) / spare, 1)
    misfit += extra * span**2 * cells.sizes / units

    def sandwich(spread: Floats) -> Floats:
        cross, both = spread.T @ shares, (shares.T * spread.sum(axis=1)) @ shares
        scores = np.diag(spread.sum(axis=0)) - cross - cross.T + both
        return _of_differences(fitted.inverse @ scores @ fitted.inverse)

    variances = sandwich(misfit)
    if (cells.units.max(axis=1) > _UNEVEN * cells.units.min(axis=1)).any():
        variances = np.maximum(variances, sandwich(noise[:, None] * cells.sizes))
    parts = misfit.sum(axis=0) / counts.sum(axis=0) ** 2
    parts = np.maximum(parts / max(parts.max(), 1e-300), 1e-100)
    doubts = parts**2 / np.maximum(units - 1, 1)  # As by Welch and Satterthwaite.
    freedom = np.clip((parts + parts[:, None]) ** 2 / (doubts + doubts[:, None]), 1, max(spare, 1))
    sizes = np.where(fitted.groups == fitted.groups[:, None], np.sqrt(variances), np.inf)
    return fitted.effects, Errors(sizes, freedom, np.zeros((arms, arms)))


def unknown(arms: int) -> Errors:
    """Return the errors of arms that were never compared."""
    return Errors(np.where(np.eye(arms), 0, np.inf), np.ones((arms, arms)), np.zeros((arms, arms)))


def across_periods(cells: Cells, effects: Floats | None, *, few: bool) -> Errors:
    """Return errors about the gaps in `effects`, taking the periods as the observations.

    They hold the mean of the periods' own gaps, each weighted by all its units, as shipping to
    everyone would weigh it. Without `effects` they lie about that mean. If the periods are `few`,
    their spread is taken to be uncertain too.
    """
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
    sizes = np.where(periods > 1, np.sqrt(spread * periods / freedom) / total, np.inf)
    bias = abs(offset) * (effects is not None)
    return Errors(np.where(np.eye(arms), 0, sizes), np.where(few, freedom, np.inf), bias)


def _of_differences(covariance: Floats) -> Floats:
    own = covariance.diagonal()
    return np.asarray(np.maximum(own + own[:, None] - covariance - covariance.T, 0))


def split_p_value(counts: Floats, shares: Floats) -> float:
    """Return Pearson's p-value for units that were to be split in these shares."""
    due, planned = counts.sum() * shares, shares > 0
    if counts[~planned].any():
        return 0.0
    statistic = ((counts - due)[planned] ** 2 / due[planned]).sum()
    return tail(statistic, planned.sum() - 1)


def tail(statistic: float, freedom: float) -> float:
    """Return the chi-square p-value, which is 1 if there is nothing to test."""
    from scipy.special import chdtrc

    return float(chdtrc(freedom, statistic)) if freedom > 0 else 1.0


def pearson(counts: Floats) -> tuple[float, int]:
    """Return the statistic for independence of rows and columns, and its degrees of freedom."""
    rows, columns = counts.sum(axis=1), counts.sum(axis=0)
    due = np.outer(rows, columns) / max(rows.sum(), 1e-300)
    freedom = math.prod(max(int(np.count_nonzero(part)) - 1, 0) for part in (rows, columns))
    return float(((counts - due) ** 2 / np.maximum(due, 1e-300)).sum()), freedom


def split_changes(cells: Cells) -> bool:
    """Whether the arms' shares of the units differ between periods."""
    return tail(*pearson(cells.units)) < LEVEL


def rewards_change(cells: Cells) -> bool:
    """Whether rewards differ between periods by more than their mix of arms explains."""
    whole = cells.pooled()
    surplus = (cells.sums - whole.means * cells.counts).sum(axis=1)
    variances = cells.sizes @ (whole.misfit(whole.means) / whole.sizes)[0]
    return tail((surplus**2 / np.maximum(variances, 1e-300)).sum(), len(surplus) - 1) < LEVEL


def overlap(cells: Cells) -> float:
    """Return how much the periods say about gaps between arms: the less, the purer they are."""
    return float(cells.units.sum() - ((cells.units**2).sum(axis=1) / cells.units.sum(axis=1)).sum())


def swing(cells: Cells) -> float:
    """Return the p-value of Cochran's Q, that the gaps or else the lifts never change."""
    cells = Cells(*(part * (cells.counts > 0) for part in cells))
    ran, means = cells.units > 0, cells.means
    spare = np.maximum(cells.units - 1, 0)
    spread = cells.misfit(means) * (cells.units / np.maximum(cells.counts, 1e-300)) ** 2
    freedom = np.count_nonzero(ran) - sum(ran.shape) + 1
    if freedom <= 0 or not spare.any():
        return 1.0
    # A cell's variance is its period's times its arm's, each shrunk by 20 units to the whole's.
    usual = max(spread.sum() / spare.sum(), 1e-18 * abs(means).max() ** 2, 1e-100)
    by_arm, by_period = ((spread.sum(i) + 20 * usual) / (spare.sum(i) + 20) for i in (0, 1))
    weights = cells.units * usual / np.outer(by_period, by_arm)
    effects, lifts = np.zeros(ran.shape[1]), np.ones(ran.shape[1])
    for _ in range(_SWEEPS):
        shifts = np.average(means - effects, axis=1, weights=weights)[:, None]
        effects = np.average(means - shifts, axis=0, weights=weights)
        scales = _slope(means, lifts, weights, axis=1)[:, None]
        lifts = _slope(means, scales, weights, axis=0)
    fits = [shifts + effects] + [scales * lifts] * bool((means >= 0).all())
    return tail(min((weights * (means - fit) ** 2).sum() for fit in fits), int(freedom))


def _slope(y: Floats, x: Floats, weights: Floats, axis: int) -> Floats:
    return np.asarray((weights * x * y).sum(axis) / np.maximum((weights * x * x).sum(axis), 1e-300))


def settles_outcome(cells: Cells) -> bool:
    """Whether sizeable periods hold no rewarded unit, or no other, where many were due."""
    units, hits = cells.units.sum(axis=1), cells.hits.sum(axis=1)
    rate = hits.sum() / units.sum()
    due = np.where(hits == 0, rate, (1 - rate) * (hits == units)) * units
    return bool(due[due > 8].sum() > max(15, 0.03 * units.sum() * min(rate, 1 - rate)))


def follows_outcome(cells: Cells) -> bool:
    """Whether a unit's period depends on its outcome, as a date of last activity does.

    Then the better arm is more common in the periods with high rewards, but not among units with
    the same outcome. A split that really changed shows among those too.
    """
    n, hits = cells.units, cells.hits
    follows, unrelated, explained = _given_outcome(n, hits, hits)
    steady = unrelated and tail(*np.add(pearson(hits), pearson(n - hits))) > LEVEL
    return follows or (steady and (explained > 0.5 or settles_outcome(cells)))


def may_follow_amount(cells: Cells) -> bool:
    """Whether the same holds for the size of the reward. A strong trend looks no different."""
    return _given_outcome(cells.units, cells.sums, cells.squares)[0]


def _given_outcome(n: Floats, sums: Floats, squares: Floats) -> tuple[bool, bool, float]:
    """Correlate the mean of a unit's arm with that of its period, also given its own outcome.

    Return whether the outcome explains a clear correlation away, whether it leaves none, and its
    own correlation with the period's mean.
    """
    total, mean = n.sum(), sums.sum() / n.sum()
    arm, period = (sums.sum(axis) / n.sum(axis) - mean for axis in (0, 1))
    spreads = n.sum(axis=0) @ arm**2, n.sum(axis=1) @ period**2, squares.sum() - total * mean**2
    if min(spreads[1:]) <= 1e-12 * squares.sum():
        return False, False, 0.0
    a, p, y = (math.sqrt(max(spread, 1e-300)) for spread in spreads)
    both, acts, explained = period @ n @ arm / (a * p), a / y, p / y
    left = (1 - acts**2) * (1 - explained**2)
    partial = (both - acts * explained) / math.sqrt(left) if left > 1e-4 else 0.0
    z, given = abs(both) * math.sqrt(total), abs(partial) * math.sqrt(total)
    return bool(z > 2.5 and given < min(z / 2, 3)), bool(given < 3), explained


def running_odds(cells: Cells) -> float:
    """Return the log odds that totals, in this order, are running ones; minus infinity if not.

    Running totals vary too little to be each period's own, and the differences of a period's own
    totals too much. Either reading may have more spread than its units explain.
    """
    steps = increments(cells)
    counted = steps.units > 0
    valid = (steps.squares >= 0) & (steps.sums**2 <= steps.squares * steps.units * (1 + 1e-9))
    # A correction may take back a reward now and then.
    if (steps.units < 0).any() or valid.mean() < 0.9 or (counted.sum(axis=0) < 2).any():
        return -math.inf
    return _likelihood(steps, counted) - _likelihood(cells, counted)


def increments(cells: Cells) -> Cells:
    """Return what each period added to running totals. One without a row added nothing.

    Totals that fall by over two thirds, at most every fifth period, have started afresh.
    """
    periods, arms = np.indices(cells.rows.shape)
    last = np.maximum.accumulate(periods * (cells.rows > 0))
    totals = np.array(cells)[:, last, arms]
    before = np.pad(totals[:, :-1], ((0, 0), (1, 0), (0, 0)))
    afresh = 3 * totals[1] < before[1]
    return Cells(cells.rows, *(totals - before * ~(afresh & (afresh.mean() <= 0.2)))[1:])


def is_cohort(cells: Cells) -> bool:
    """Whether each period may count the same units again, with their rewards so far."""
    rising = (np.diff(cells.sums, axis=0) >= 0).all() and (cells.sums[-1] > cells.sums[0]).all()
    return len(cells.units) > 3 and bool(rising and (cells.units == cells.units[0]).all())


def _likelihood(cells: Cells, counted: Flags) -> float:
    whole = cells.pooled()
    variances = (cells.units * np.maximum(whole.misfit(whole.means) / whole.units, 1e-100))[counted]
    errors = (cells.sums - whole.means * cells.units)[counted] ** 2 / variances
    excess = max(errors.mean(), 1.0)
    fit = np.log(excess * variances).sum() + errors.sum() / excess
    return -float(fit / 2 + 2 * np.log(excess))  # The more excess, the less likely beforehand.
