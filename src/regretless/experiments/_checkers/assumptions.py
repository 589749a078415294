"""Tests of what a one-look comparison assumes, from totals by period and arm.

A "period" is any grouping of the units. Every period and arm in the cells has units.
"""

import math

import numpy as np

from regretless._numerics.arrays import Flags, Floats
from regretless.experiments._checkers.one_look import Cells

LEVEL = 0.001
_SWEEPS = 50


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
    ran, means = cells.units > 0, cells.means
    spare = np.maximum(cells.units - 1, 0)
    spread = cells.misfit(means) * (cells.units / np.maximum(cells.counts, 1e-300)) ** 2
    freedom = np.count_nonzero(ran) - sum(ran.shape) + 1
    if freedom <= 0 or not spare.any():
        return 1.0
    # A cell's variance is its period's times its arm's, each shrunk by two units to the whole's.
    usual = max(spread.sum() / spare.sum(), 1e-18 * abs(means).max() ** 2, 1e-100)
    by_arm, by_period = ((spread.sum(i) + 2 * usual) / (spare.sum(i) + 2) for i in (0, 1))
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
    n, rewarded = cells.units, (cells.hits, cells.units - cells.hits)
    found = [_correlations(n, cells.sums, cells.squares), _correlations(n, cells.hits, cells.hits)]
    for z, given_outcome, _ in found:
        if z > 2.5 and given_outcome < min(z / 2, 3):
            return True
    _, given_outcome, explained = found[1]
    steady = given_outcome < 3 and tail(*np.sum([pearson(part) for part in rewarded], 0)) > LEVEL
    return steady and (explained > 0.5 or settles_outcome(cells))


def _correlations(n: Floats, sums: Floats, squares: Floats) -> tuple[float, float, float]:
    """Relate the levels of a unit's arm and of its period, and its outcome.

    Return the z-scores of the first two's correlation and of their partial correlation given the
    outcome, and the correlation of the last two.
    """
    total, mean = n.sum(), sums.sum() / n.sum()
    arm = sums.sum(axis=0) / n.sum(axis=0) - mean
    period = sums.sum(axis=1) / n.sum(axis=1) - mean
    spreads = n.sum(axis=0) @ arm**2, n.sum(axis=1) @ period**2, squares.sum() - total * mean**2
    if min(spreads[1:]) <= 1e-12 * squares.sum():
        return 0.0, 0.0, 0.0
    a, p, y = (math.sqrt(max(spread, 1e-300)) for spread in spreads)
    both, acts, explained = period @ n @ arm / (a * p), a / y, period @ sums.sum(axis=1) / (p * y)
    left = (1 - acts**2) * (1 - explained**2)
    partial = (both - acts * explained) / math.sqrt(left) if left > 1e-4 else 0.0
    return abs(both) * math.sqrt(total), abs(partial) * math.sqrt(total), float(explained)


def running_odds(cells: Cells) -> float:
    """Return the log odds that totals, in this order, are running ones; minus infinity if not.

    Running totals vary too little to be each period's own, and the differences of a period's own
    totals too much. Either reading may have more spread than its units explain.
    """
    steps = increments(cells)
    both = (cells.units > 0).sum(axis=0) > 1
    valid = (steps.units >= 0) & (steps.squares >= 0)
    valid &= steps.sums**2 <= steps.squares * steps.units * (1 + 1e-9)
    if not (valid.all() and both.all() and ((steps.units > 0).sum(axis=0) > 1).all()):
        return -math.inf
    counted = steps.units > 0
    return _likelihood(steps, counted) - _likelihood(cells, counted)


def increments(cells: Cells) -> Cells:
    """Return what each period added to running totals. One without a row added nothing."""
    periods, arms = np.indices(cells.rows.shape)
    last = np.maximum.accumulate(periods * (cells.rows > 0))
    steps = Cells(*(np.diff(part[last, arms], axis=0, prepend=0) for part in cells))
    return steps._replace(rows=cells.rows)


def _likelihood(cells: Cells, counted: Flags) -> float:
    whole = cells.pooled()
    variances = (cells.units * np.maximum(whole.misfit(whole.means) / whole.units, 1e-100))[counted]
    errors = (cells.sums - whole.means * cells.units)[counted] ** 2 / variances
    excess = max(errors.mean(), 1.0)
    return -float(np.log(excess * variances).sum() + errors.sum() / excess) / 2
