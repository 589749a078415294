"""Approximate standings, from each arm's totals in some periods."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.question import Method, always, choose
from regretless._io.labels import listed, quoted
from regretless._io.long import Log
from regretless._io.reading import titles
from regretless._numerics.arrays import Floats
from regretless.experiments._analysis.model import Criteria
from regretless.experiments._checkers import one_look
from regretless.experiments._checkers.one_look import Cells, Errors
from regretless.experiments._checkers.quantiles import quantile
from regretless.experiments._logs.periods import Periods
from regretless.experiments._standings import (
    LARGEST_AMOUNT,
    MEASURE,
    Alarm,
    ArmStanding,
    Comparison,
    Range,
    Standings,
    checked_range,
    promised,
)

_WITHIN = "within a period, units were assigned at random in a fixed split"
_SPLITS = {
    "shift_adjusted": f"{_WITHIN}; a period shifts all arms alike",
    "pooled_means": "units were assigned at random, in a split that never changed",
    "weighted_means": "the logged probabilities are right; gaps stay what they were, on average",
    "quantiles": "within any periods, units were assigned at random",
    "swinging": f"{_WITHIN}; the periods are a fair sample of those to come",
}
_LOOKS = {
    "one_look": ("one look, at a time fixed in advance; ", " for one look."),
    "normal_sequence": ("", " however often you look."),
    "planned_end": (
        "no look follows the first one at the planned end; ",
        " up to the planned end.",
    ),
}
_NORMAL = "units are independent, and many enough for their means to be about normal"
_MAY_SWING, _SWINGS, _SURELY_SWINGS = 0.2, 0.05, 0.01
"""Below these p-values of Cochran's Q, in turn: the intervals cover the periods' own spread, an
alarm says so, and that spread is itself uncertain. The first is lax, since Q has little power."""


class Rewards(NamedTuple):
    """The range to show, the width of those seen, and what was taken off each before summing."""

    span: tuple[float, float]
    width: float
    origin: float = 0.0


class Fit(NamedTuple):
    """Effects; their errors, of which the widest counts; and the p-value of their being steady."""

    effects: Floats
    errors: Sequence[Errors]
    steady: float = 1.0

    @property
    def gaps(self) -> Floats:
        """For arms a and b, a's effect less b's."""
        return self.effects[:, None] - self.effects

    def radii(self, z: float) -> Floats:
        """Return how far above each gap its interval reaches."""
        return np.asarray(np.max([own.radii(z) for own in self.errors], axis=0))


class Estimate(NamedTuple):
    """One metric, with a fit for each reading of the log. The first is the main one.

    `variances` are those of the arms' `means`, and `shared` is a further one that is common to all.
    `cells` are the main reading's totals less `origin`, unless all means are of one mix of periods.
    """

    units: Floats
    means: Floats
    variances: Floats
    fits: Sequence[Fit]
    readings: Sequence[Periods]
    span: Range
    method: str
    shared: float = 0.0
    cells: Cells | None = None
    origin: float = 0.0

    def base(self, arm: int, reference: int) -> tuple[float, float, float]:
        """Return what `lifted` needs. The reference's mean weighs the periods as their gap does."""
        mean = float(self.means[reference])
        if self.cells is not None:
            ours, theirs = self.cells.counts[:, [arm, reference]].T
            if (weights := ours / np.maximum(ours + theirs, 1e-300)) @ theirs > 0:
                mean = self.origin + weights @ self.cells.sums[:, reference] / (weights @ theirs)
        own, both = self.variances[reference], self.variances[[arm, reference]].sum()
        return (float(mean), own / both, self.shared / both) if own else (float(mean), 0.0, 0.0)

    @property
    def error(self) -> float:
        """The typical standard error of a gap."""
        sizes = self.fits[0].errors[0].sizes
        known = sizes[np.isfinite(sizes) & ~np.eye(len(sizes), dtype=bool)]
        return float(np.median(known)) if known.size else math.inf


def estimated(readings: Sequence[Periods], rewards: Rewards) -> Estimate:
    """Fit the arms' means under each reading."""
    whole = readings[0].cells.pooled()
    method = next(choose(METHODS, "auto", readings[0]))
    fits = [method.run(own.cells, rewards.width) for own in readings]
    variances = (whole.misfit(whole.means) / np.maximum(whole.counts, 1e-100) ** 2)[0]
    means = np.where(whole.counts[0] > 0, rewards.origin + whole.means[0], np.nan)
    found = Estimate(whole.units[0], means, variances, fits, readings, rewards.span, method.name)
    return found._replace(cells=readings[0].cells, origin=rewards.origin)


def compared(names: Sequence[str], estimate: Estimate, criteria: Criteria) -> Comparison:
    """Compare the arms under the main reading. The intervals hold under all."""
    (fit, *others), means, sign = estimate.fits, estimate.means, criteria.sign
    control, looks = criteria.control_among(names), criteria.looks
    z = looks.critical(criteria.level(len(names)))
    racing = np.array([name not in criteria.paused for name in names])
    racing |= racing.sum() < 2
    merits = np.where(np.isnan(means) | ~racing, -np.inf, sign * fit.effects)
    leader, radii, counted = int(merits.argmax()), fit.radii(z), [fit]
    alarms = list(_disagreement(names, means, fit.gaps[leader], radii[leader], leader, sign))
    if fit.steady < _SWINGS:
        message = (
            f"The gaps swing between periods by more than chance (p = {fit.steady:.2g}), so the "
            "intervals take the periods as the observations."
        )
        alarms.append(Alarm("drift", message))
    for rival, other in zip(estimate.readings[1:], others, strict=True):
        if not rival.margin or _differ(fit, other, leader, rival.margin):
            counted.append(other)
            alarms.append(Alarm("reading", _both(names, fit, other, leader, rival.doubt)))
    upper = np.max([fit.gaps + radii, *(own.gaps + own.radii(z) for own in counted[1:])], axis=0)
    ahead = upper if sign > 0 else upper.T
    losses = np.maximum(ahead[racing].max(axis=0), 0)
    loss = float(losses[leader])
    tied = not criteria.tol and (ahead[racing, leader] == 0).sum() > 1  # As quantiles can be.
    decided = loss <= criteria.tol and len(names) > 1 and not tied
    if math.isfinite(loss) and len(names) > 1:
        rule, ending = _LOOKS[looks.design]
        split = _SPLITS["swinging" if fit.steady < _SWINGS else estimate.method]
        assumes = f"{split}; {rule}{_NORMAL}"
        certificate = Certificate(MEASURE, loss, "statistical", criteria.confidence, assumes)
        rivals = "any other arm" if racing.all() else "any other live arm"
        promise = promised(loss, estimate.span, rivals, criteria.confidence)
        ended = bool(looks.end) and looks.progress >= 1
        when = " at the planned end" if ended else " yet" * looks.any_time
        name = names[leader]
        sentence = f"Ship {name}: it " if decided else f"No verdict{when}: {name} leads, and "
        sentence += promise[:-1] + ("." if ended else ending)
    else:
        certificate = Certificate(MEASURE, None, "none")
        sentence = "No verdict: " + (
            "some arms have too few units, or never ran in the same period as the others."
            if len(names) > 1
            else "the log has only one arm."
        )
    against = control or criteria.reference
    reference = leader if against is None else names.index(against)
    gaps = fit.gaps[:, reference]
    scores = [
        errors.scores(own.gaps[:, reference], reference) * (own.gaps[:, reference] * gaps > 0)
        for own in counted
        for errors in own.errors
    ]
    tails = looks.tail(np.min(scores, axis=0))

    def standing(arm: int) -> ArmStanding:
        bounded = math.isfinite(losses[arm]) and len(names) > 1
        row = ArmStanding(
            name=names[arm],
            n=round(estimate.units[arm]),
            mean=None if np.isnan(means[arm]) else float(means[arm]),
            loss_bound=float(losses[arm]) if bounded else None,
            eliminated=bool(racing[arm] and (ahead[arm, racing] < 0).any()),
            live=names[arm] not in criteria.paused,
        )
        interval = 0.0 - float(upper[reference, arm]), float(upper[arm, reference])
        if not np.isfinite(interval).all():
            return row
        row = replace(row, effect=float(gaps[arm]), interval=interval)
        if arm == reference:
            return row
        row = row.tested(float(tails[arm]), (1 - criteria.confidence) / criteria.level(len(names)))
        base = estimate.base(arm, reference)
        return row.lifted(*base) if control is not None and base[0] > 0 else row

    solution = Standings(
        arms=tuple(map(standing, range(len(names)))),
        leader=names[leader],
        decided=decided,
        alarms=tuple(alarms),
        sentence=sentence,
        reference=names[reference],
        control=control,
        reward_range=estimate.span,
        design=looks.design,
    )
    return Comparison(solution, certificate, estimate.method)


def _fitted(cells: Cells, width: float, *, timed: bool = True) -> Fit:
    """Fit the arms that have units. The others are infinitely uncertain."""
    played, arms = np.flatnonzero(cells.counts.sum(axis=0)), cells.counts.shape[1]
    effects, cells, steady = np.zeros(arms), cells.filled(), 1.0
    if played.size < 2:
        return Fit(effects, [one_look.unknown(arms)])
    effects[played], *errors = one_look.within_periods(cells, width)
    if timed and (steady := one_look.swing(cells)) < _MAY_SWING:
        errors.append(one_look.across_periods(cells, effects[played], few=steady < _SURELY_SWINGS))
    padded = [one_look.unknown(arms) for _ in errors]
    for whole, own in zip(padded, errors, strict=True):
        for matrix, part in zip(whole, own, strict=True):
            matrix[np.ix_(played, played)] = part
    return Fit(effects, padded, steady)


def _differ(fit: Fit, other: Fit, leader: int, margin: float) -> bool:
    """Hausman's test: if both are right, their difference has the difference of their variances."""
    ours, theirs = (own.radii(2.0)[leader] for own in (fit, other))
    ours, theirs = ours[known := np.isfinite(ours + theirs)], theirs[known]
    shift = (fit.gaps - other.gaps)[leader, known] / margin
    return bool((shift**2 > np.maximum(theirs**2 - ours**2, 0.01 * ours**2)).any())


def _both(names: Sequence[str], fit: Fit, other: Fit, leader: int, doubt: str) -> str:
    shifts = abs(fit.gaps - other.gaps)[leader]
    arm = int(np.where(np.arange(len(names)) == leader, -1, shifts).argmax())
    return (
        f"{doubt} Read one way, {quoted(names[leader])} is at {fit.gaps[leader, arm]:+.3g} against "
        f"{quoted(names[arm])}; read the other, at {other.gaps[leader, arm]:+.3g}. The intervals "
        "and the verdict hold either way."
    )


def _disagreement(
    names: Sequence[str], means: Floats, adjusted: Floats, radii: Floats, leader: int, sign: int
) -> Iterator[Alarm]:
    """A reversal by a hair is noise, so it must be a tenth of the interval's half-width."""
    pooled, least = means[leader] - means, 1e-9 * np.nan_to_num(abs(means)).max() + 1e-300
    off = abs(pooled - adjusted) / np.maximum(radii, least)
    off = np.where((off > 1) | ((sign * pooled < 0) & (off > 0.1)), off, 0)
    if off.any():
        arm = int(off.argmax())
        yield Alarm(
            "drift",
            f"Pooled means disagree: they put {quoted(names[leader])} at {pooled[arm]:+.3g} "
            f"against {quoted(names[arm])}, but within periods the gap is {adjusted[arm]:+.3g}. "
            "The split changed while rewards drifted, so go by the effects, not the means.",
        )


def read_wide(log: Log, places: list[int], limits: Range | None) -> tuple[Periods, Rewards]:
    """Read a column per arm. An empty cell is no unit; if there is none, the rows are pairs."""
    batches = list(log.batches([], places, places))
    rewards = np.column_stack([np.concatenate([b.numbers[c] for b in batches]) for c in places])
    if (huge := abs(rewards) > LARGEST_AMOUNT).any():
        row, column = np.argwhere(huge)[0]
        rows = np.concatenate([batch.rows for batch in batches])
        raise log.error(rows[row], places[column], "that is too large. Rescale.")
    if limits is not None:
        rewards = rewards.clip(*(limits := checked_range(limits)))
    low, high = float(np.nanmin(rewards)), float(np.nanmax(rewards))
    origin = low * (abs(low) > 1000 * max(high - low, 1))
    counts, sums = np.isfinite(rewards).astype(float), np.nan_to_num(rewards - origin)
    cells = Cells.of_units(counts, sums, sums**2)._replace(hits=counts * (rewards != 0))
    names = titles(log.head)
    notes = [f"Each column is an arm: {listed((names[place] for place in places), 20)}."]
    if unused := [name for place, name in enumerate(names) if place not in places]:
        notes.append(f"Not used: {listed(unused, len(unused))}.")
    span = limits or (min(low, 0.0), max(high, 1.0))
    periods = Periods(cells if counts.all() else cells.pooled(), notes=(*notes, *log.notes))
    return periods, Rewards(span, high - low, origin)


def _method(name: str, source: str, accepts: str, run: Any, applies: Any = always) -> Method[Any]:
    certifies = "the loss from shipping the leader, approximately"
    return Method(
        name=name,
        question="analyze",
        source=source,
        accepts=accepts,
        certifies=certifies,
        run=run,
        applies=applies,
    )


QUANTILES = _method("quantiles", "Woodruff 1952", "quantile metrics", quantile, lambda _: False)
# Pooled means are the same fit, with the whole log as its one period.
METHODS = (
    _method(
        "weighted_means",
        "Hájek 1971",
        "logs with probabilities",
        partial(_fitted, timed=False),
        lambda reading: reading.weighted,
    ),
    _method(
        "shift_adjusted",
        "Yates 1934 and White 1980",
        "logs with periods",
        _fitted,
        lambda reading: reading.column is not None,
    ),
    _method("pooled_means", "Welch 1947", "any log", _fitted),
    QUANTILES,
)
