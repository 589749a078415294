"""From each unit's totals to the estimate of one metric: capped, adjusted, or a quantile."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._io.labels import counted, quoted
from regretless._io.spelling import approximate
from regretless._numerics.arrays import Floats, Indices
from regretless.experiments._analysis.card import Measure
from regretless.experiments._analysis.methods import QUANTILES, Estimate, Fit, Rewards, estimated
from regretless.experiments._checkers.one_look import Cells, unknown
from regretless.experiments._logs.groups import numbered
from regretless.experiments._logs.periods import Periods
from regretless.experiments._logs.rows import EMPTY

POOLED = Periods(Cells.of_units(*np.zeros((3, 0, 0))))
_MOST_GROUPS = 30
Layout = tuple[Periods, Indices | None]
"""A reading, and the number of each unit's period in it unless there is only one."""


class Labelled(NamedTuple):
    """A name for each unit."""

    codes: Indices
    names: Sequence[str]

    def grouped(self) -> "Labelled":
        """Keep the commonest names, and make one of the others."""
        codes = self.codes % len(self.names)
        counts = np.bincount(codes, minlength=len(self.names))
        if np.count_nonzero(counts) <= _MOST_GROUPS:
            return Labelled(codes, self.names)
        common = counts > np.sort(counts)[-_MOST_GROUPS]
        return Labelled(np.where(common[codes], codes, counts.size), [*self.names, "(other)"])


@dataclass(frozen=True, kw_only=True)
class Units:
    """What is known of each unit, by the names of the columns.

    Attributes
    ----------
    rows, filled
        What a bare column is divided by, if anything; and its number of values, if that differs.
    samples
        A column's single values, each with its unit.
    traits
        The covariates and the segment: numbers, with NaN for none, or names.
    counts, squares
        If each entry totals many units: their number, and the sums of their squared values.
    """

    arms: int
    arm: Indices
    layouts: Sequence[Layout]
    totals: Mapping[str, Floats]
    rows: Floats | None = None
    filled: Mapping[str, Floats] = field(default_factory=dict)
    samples: Mapping[str, tuple[Indices, Floats]] = field(default_factory=dict)
    traits: Mapping[str, Floats | Labelled] = field(default_factory=dict)
    weights: Floats | None = None
    counts: Floats | None = None
    squares: Mapping[str, Floats] = field(default_factory=dict)

    def weighed(self, chosen: Floats, choice: Floats | float) -> "Units":
        """Weigh by inverse probabilities, and compare arms among units that had the same choice."""
        places = numbered(np.where(chosen == 1, -1.0 - self.arm, choice))[1]
        return replace(self, layouts=[(replace(POOLED, weighted=True), places)], weights=1 / chosen)


def choices(every: Sequence[Floats]) -> Any:
    """Number each unit's set of arms with a chance, and its least chance to a factor of two.

    These roots add up alike for no two sets.
    """
    least = np.min([np.where(own > 0, own, 1) for own in every], axis=0)
    marks = ((own > 0) * math.sqrt(math.pi + arm) for arm, own in enumerate(every))
    return sum(marks, -np.round(np.log2(least)))


class Values(NamedTuple):
    """A metric's numerator and any denominator by unit; for a quantile, single values and units."""

    y: Floats
    per: Floats | None = None
    squares: Floats | None = None
    owners: Indices | None = None
    level: float = 0.0


def values_of(units: Units, measure: Measure, cap: float | None) -> tuple[Values, str]:
    """Return a metric's values, and a note if they were capped.

    The cap is a percentile of the totals that are not 0, or that of all might leave nothing.
    """
    y, kind = units.totals[measure.column], measure.kind
    if kind == "quantile":
        each = np.arange(y.size), y
        owners, y = each if measure.of_totals else units.samples[measure.column]
        order = y.argsort()
        return Values(y[order], owners=owners[order], level=measure.level), ""
    if kind == "any":
        return Values((y != 0).astype(float)), ""
    per = units.filled.get(measure.column, units.rows) if kind == "mean" else units.rows
    per = None if kind == "sum" else units.totals[measure.per] if measure.per else per
    if per is not None and per.min() < 0:
        raise InputError(f"{quoted(measure.name)} is divided by something negative. Correct that.")
    if cap is not None and (sizes := abs(y[y != 0])).size:
        most = float(np.quantile(sizes, cap / 100))
        if (kept := most / np.maximum(abs(y), most)).min() < 1:
            changed, taken = np.count_nonzero(kept < 1), 1 - abs(y) @ kept / sizes.sum()
            note = (
                f"Capped {quoted(measure.name)} at {most:,.6g} a unit, which changes "
                f"{counted(int(changed), 'unit')} and takes {taken:.1%} off the total."
            )
            return Values(y * kept, None if per is None else per * kept), note
    return Values(y, per, units.squares.get(measure.column)), ""


def regressors(trait: Floats | Labelled) -> list[Floats]:
    """Return a covariate as numbers: one column for each name, or one more for its gaps."""
    if isinstance(trait, Labelled):
        codes = trait.grouped().codes
        return [(codes == level).astype(float) for level in np.unique(codes)[1:]]
    if not (gaps := np.isnan(trait)).any():
        return [trait]
    return [] if gaps.all() else [np.where(gaps, trait[~gaps].mean(), trait), gaps.astype(float)]


def segments(trait: Floats | Labelled) -> Labelled:
    """Return a few groups of units: by name, or by fifths if there are many numbers."""
    if isinstance(trait, Labelled):
        if len(trait.names) <= _MOST_GROUPS + 2:
            return trait.grouped()
        numbers = np.array([approximate(name, "point") for name in trait.names])[trait.codes]
        named = np.isnan(numbers) & (trait.codes > 0)
        if named.mean() > 0.01:
            return trait.grouped()
        trait = numbers
    known = trait[~np.isnan(trait)]
    if (tops := np.unique(known)).size > _MOST_GROUPS:
        tops = np.unique(np.quantile(known, [0.2, 0.4, 0.6, 0.8, 1], method="lower"))
    codes = tops.searchsorted(trait)  # NaN comes last.
    ends = ((trait[codes == at].min(), top) for at, top in enumerate(tops))
    names = [" to ".join(dict.fromkeys(f"{end:.15g}" for end in own)) for own in ends]
    return Labelled(codes, [*names, EMPTY])


def estimate(
    units: Units,
    values: Values,
    z: float,
    covariates: Sequence[Floats] = (),
    among: Indices | slice = slice(None),
) -> tuple[Estimate, Floats]:
    """Estimate a metric `among` some units, and return also the arms' plain means.

    Quantiles find their errors at `z`, and take no covariates.
    """
    checkpoint()
    if values.owners is not None:
        found = _quantiles(units, values, z, among)
        return found, found.means
    arm, y = units.arm[among], values.y[among]
    per, squares, weights, counts = (
        None if own is None else own[among]
        for own in (values.per, values.squares, units.weights, units.counts)
    )
    if counts is not None and squares is None:
        squares = y
    size = counts if per is None else per
    sizes = np.bincount(arm, size, units.arms)
    plain = np.bincount(arm, y, units.arms) / np.where(sizes > 0, sizes, np.nan)
    each = y if size is None else y[size > 0] / size[size > 0]
    low, high = (float(each.min()), float(each.max())) if each.size else (0.0, 0.0)
    span, origin = (min(low, 0.0), max(high, 1.0)), 0.0
    if counts is None and abs(low) > 1000 * max(high - low, 1):  # Squares would lose their digits.
        origin, y = low, y - low * (1 if per is None else per)
    rewards = Rewards(span, (counts is None and high - low) or span[1] - span[0], origin)
    inflation, shared = 1.0, 0.0
    layout = [arm if own is None else own[among] * units.arms + arm for _, own in units.layouts]
    if covariates and per is not None:  # A period with no denominator could hold no adjustment.
        filled = ((np.bincount(cell, per) > 0) == (np.bincount(cell) > 0) for cell in layout)
        covariates = covariates if all(own.all() for own in filled) else ()
    if covariates:
        misfit = y - np.nan_to_num(plain - origin)[arm] * (1 if per is None else per)
        foreseen, inflation = _foreseen(np.array([x[among] for x in covariates]), arm, misfit)
        y, shared = y - foreseen, float(foreseen @ foreseen) / max(sizes.sum(), 1e-100) ** 2
    readings = []
    for (reading, _), cell in zip(units.layouts, layout, strict=True):
        cells = _cells(cell, units.arms, y, per, squares, weights, counts)
        if counts is None:
            hits = np.bincount(cell[values.y[among] != 0], minlength=cells.rows.size)
            cells = cells._replace(hits=hits.reshape(cells.rows.shape).astype(float))
        for step in reading.steps:
            cells = step(cells)
        readings.append(replace(reading, cells=cells))
    found = estimated(readings, rewards)
    fits = [
        fit._replace(errors=[own._replace(sizes=own.sizes * inflation) for own in fit.errors])
        for fit in found.fits
    ]
    if counts is not None:  # Running totals have only now become each period's own.
        plain = plain if weights is not None else found.means
    else:
        found = found._replace(units=np.bincount(arm, minlength=units.arms).astype(float))
    return found._replace(fits=fits, shared=shared), plain


def _foreseen(x: Floats, arm: Indices, misfit: Floats) -> tuple[Floats, float]:
    """Return what covariates foretell of each unit's total (CUPED), and a factor for the errors.

    The slopes are those within arms, so the effect does not leak into them. By custom the first
    costs no degree of freedom. Each further one makes the misfit look smaller, and the gap noisier.
    """
    x -= x.mean(axis=1, keepdims=True)
    x /= np.maximum(abs(x).max(axis=1, keepdims=True), 1e-300)
    n = np.bincount(arm)
    sums = np.array([np.bincount(arm, own) for own in x])
    within = x @ x.T - (sums / np.maximum(n, 1)) @ sums.T
    slopes, _, rank, _ = np.linalg.lstsq(within, x @ misfit, rcond=1e-10)
    spare = arm.size - np.count_nonzero(n) - max(int(rank), 1)
    return slopes @ x, (spare + max(int(rank), 1) - 1) / spare if spare > 0 else 1e50


def _cells(
    cell: Indices,
    arms: int,
    y: Floats,
    per: Floats | None,
    squares: Floats | None,
    weights: Floats | None,
    counts: Floats | None,
) -> Cells:
    """Total by period and arm. A weight multiplies both a unit's reward and its size."""
    size = arms * (int(cell.max()) // arms + 1)

    def total(values: Floats | None) -> Floats:
        return np.bincount(cell, values, size).reshape(-1, arms).astype(float)

    rows, squares = total(None), y * y if squares is None else squares
    units = rows if counts is None else total(counts)
    if per is None and weights is None:
        return Cells.of_units(units, total(y), total(squares))._replace(rows=rows)
    if per is not None:
        units = total(((per != 0) | (y != 0)).astype(float))
    c = weights if per is None else per if weights is None else per * weights
    assert c is not None
    if weights is not None:
        y, squares = y * weights, squares * weights**2
    whole = c if counts is None else c * counts
    return Cells._make([rows, units, *map(total, (whole, y, squares, c * y, c * whole)), units])


def _quantiles(units: Units, values: Values, z: float, among: Indices | slice) -> Estimate:
    """Weigh each arm's units so that all arms have the same mix of periods."""
    assert values.owners is not None
    given = np.zeros(units.arm.size)
    given[among] = 1 if units.weights is None else units.weights[among]
    arm, fits, found = units.arm[values.owners], [], []
    counts = np.bincount(units.arm[among], minlength=units.arms).astype(float)
    for _, places in units.layouts:
        places = 0 * units.arm if places is None else places
        cell = places * units.arms + units.arm
        sizes = np.bincount(cell, given, units.arms * (places.max() + 1)).reshape(-1, units.arms)
        shared = sizes.sum(axis=1) * sizes[:, counts > 0].all(axis=1)
        weights = (given * shared[places] / np.maximum(sizes.ravel()[cell], 1e-300))[values.owners]
        means, down, up = ends = np.tile([[np.nan], [np.inf], [np.inf]], units.arms)
        for own in range(units.arms):
            if (kept := np.flatnonzero((arm == own) & (weights > 0))).size > 1:
                parts = values.y[kept], values.owners[kept], weights[kept]
                ends[:, own] = QUANTILES.run(*parts, values.level, z)
        errors = unknown(units.arms)
        spread = np.where(errors.sizes > 0, np.hypot(up[:, None], down), 0.0)
        errors = errors._replace(sizes=spread, freedom=np.inf * errors.freedom)
        fits.append(Fit(np.nan_to_num(means), [errors]))
        found.append((means, (down + up) ** 2))
    span = float(values.y.min(initial=0)), float(values.y.max(initial=1))
    readings = [reading for reading, _ in units.layouts]
    return Estimate(counts, *found[0], fits, readings, span, QUANTILES.name)
