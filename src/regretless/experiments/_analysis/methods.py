"""Standings from a log without probabilities. They hold for one look."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError
from regretless._core.question import Method, always, choose
from regretless._io.labels import listed, quoted
from regretless._io.long import Log
from regretless._io.reading import titles
from regretless._numerics.arrays import Floats
from regretless.experiments._analysis.model import Criteria
from regretless.experiments._checkers import one_look
from regretless.experiments._checkers.one_look import Cells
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

_ONE_LOOK = (
    "one look, at a time fixed in advance; units are independent, and many enough for their "
    "means to be about normal"
)
_WITHIN = "within a period, units were assigned at random in a fixed split"
ASSUMES = {
    "shift_adjusted": f"{_WITHIN}; a period shifts all arms alike; {_ONE_LOOK}",
    "pooled_means": f"units were assigned at random, in a split that never changed; {_ONE_LOOK}",
    "swinging": f"{_WITHIN}; the periods are a fair sample of those to come; {_ONE_LOOK}",
}
_MAY_SWING, _SWINGS, _SURELY_SWINGS = 0.2, 0.05, 0.01
"""Below these p-values of Cochran's Q, in turn: the intervals cover the periods' own spread, an
alarm says so, and that spread is itself uncertain. The first is lax, since Q has little power."""


class Rewards(NamedTuple):
    """The range to show, the width of those seen, and what was taken off each before summing."""

    span: tuple[float, float]
    width: float
    origin: float = 0.0


class _Fit(NamedTuple):
    """Effects, by pair the half-widths about their gaps, and the p-value of their being steady."""

    effects: Floats
    radii: Floats
    steady: float

    @property
    def gaps(self) -> Floats:
        return self.effects[:, None] - self.effects


def compared(
    names: Sequence[str], readings: Sequence[Periods], rewards: Rewards, criteria: Criteria
) -> Comparison:
    """Compare the arms within the first reading's periods. The intervals hold in all readings."""
    main, whole = readings[0], readings[0].cells.pooled()
    units, control, sign = whole.units[0], criteria.control_among(names), criteria.sign
    if not units.any():
        raise InputError("The log counts no units. Check the column of counts.")
    method = next(choose(METHODS, "auto", main))
    fit = method.run(main.cells, rewards.width, criteria)
    merits = np.where(units > 0, sign * fit.effects, -np.inf)
    leader, means = int(merits.argmax()), rewards.origin + whole.means[0]
    upper, alarms = fit.gaps + fit.radii, list(_disagreement(names, means, fit, leader, sign))
    if fit.steady < _SWINGS:
        message = (
            f"The gaps swing between periods by more than chance (p = {fit.steady:.2g}), so the "
            "intervals take the periods as the observations."
        )
        alarms.append(Alarm("drift", message))
    for rival in readings[1:]:
        other = method.run(rival.cells, rewards.width, criteria)
        if not rival.margin or _differ(fit, other, leader, rival.margin):
            upper = np.maximum(upper, other.gaps + other.radii)
            alarms.append(Alarm("reading", _both(names, fit, other, leader, rival.doubt)))
    losses = (upper if sign > 0 else upper.T).max(axis=0)
    loss = float(losses[leader])
    decided = loss <= criteria.tol and len(names) > 1
    if math.isfinite(loss) and len(names) > 1:
        assumes = ASSUMES["swinging" if fit.steady < _SWINGS else method.name]
        certificate = Certificate(MEASURE, loss, "statistical", criteria.confidence, assumes)
        promise = promised(loss, rewards.span, "any other arm", criteria.confidence)
        name = names[leader]
        sentence = f"Ship {name}: it " if decided else f"No verdict: {name} leads, and "
        sentence += promise[:-1] + " for one look."
    else:
        certificate = Certificate(MEASURE, None, "none")
        sentence = "No verdict: " + (
            "some arms have too few units, or never ran in the same period as the others."
            if len(names) > 1
            else "the log has only one arm."
        )
    reference = leader if control is None else names.index(control)
    arms = _arms(names, units, means, fit.gaps[:, reference], upper, reference, criteria)
    solution = Standings(
        arms=tuple(arms),
        leader=names[leader],
        decided=decided,
        alarms=tuple(alarms),
        sentence=sentence,
        reference=names[reference],
        control=control,
        reward_range=rewards.span,
    )
    return Comparison(solution, certificate, method.name)


def _fitted(cells: Cells, width: float, criteria: Criteria) -> _Fit:
    """Fit the arms that have units. The others are infinitely uncertain."""
    played, arms = np.flatnonzero(cells.counts.sum(axis=0)), cells.counts.shape[1]
    effects, radii = np.zeros(arms), np.where(np.eye(arms), 0, np.inf)
    cells, alpha = cells.filled(), 1 - criteria.confidence
    own, halves = one_look.within_periods(cells, width, alpha)
    if (steady := one_look.swing(cells)) < _MAY_SWING:
        few = steady < _SURELY_SWINGS
        halves = np.maximum(halves, one_look.across_periods(cells, own, alpha, few=few))
    effects[played], radii[np.ix_(played, played)] = own, halves
    return _Fit(effects, radii, steady)


def _differ(fit: _Fit, other: _Fit, leader: int, margin: float) -> bool:
    """Hausman's test: if both are right, their difference has the difference of their variances."""
    known = np.isfinite(fit.radii[leader] + other.radii[leader])
    ours, theirs = fit.radii[leader, known], other.radii[leader, known]
    shift = (fit.gaps - other.gaps)[leader, known] / margin
    return bool((shift**2 > np.maximum(theirs**2 - ours**2, 0.01 * ours**2)).any())


def _both(names: Sequence[str], fit: _Fit, other: _Fit, leader: int, doubt: str) -> str:
    shifts = abs(fit.gaps - other.gaps)[leader]
    arm = int(np.where(np.arange(len(names)) == leader, -1, shifts).argmax())
    return (
        f"{doubt} Read one way, {quoted(names[leader])} is at {fit.gaps[leader, arm]:+.3g} against "
        f"{quoted(names[arm])}; read the other, at {other.gaps[leader, arm]:+.3g}. The intervals "
        "and the verdict hold either way."
    )


def _arms(
    names: Sequence[str],
    units: Floats,
    means: Floats,
    effects: Floats,
    upper: Floats,
    reference: int,
    criteria: Criteria,
) -> Iterator[ArmStanding]:
    """`upper[a, b]` bounds the mean of a less that of b."""
    ahead = upper if criteria.sign > 0 else upper.T
    for arm, name in enumerate(names):
        effect = interval = lift = None
        if math.isfinite(upper[arm, reference]):
            effect = float(effects[arm])
            interval = 0.0 - float(upper[reference, arm]), float(upper[arm, reference])
            if criteria.control is not None and arm != reference and means[reference] > 0:
                lift = effect / float(means[reference])
        loss = float(ahead[:, arm].max())
        yield ArmStanding(
            name=name,
            n=round(units[arm]),
            mean=float(means[arm]) if units[arm] else None,
            effect=effect,
            interval=interval,
            lift=lift,
            loss_bound=loss if math.isfinite(loss) and len(names) > 1 else None,
            eliminated=bool((ahead[arm] < 0).any()),
            live=True,
        )


def _disagreement(
    names: Sequence[str], means: Floats, fit: _Fit, leader: int, sign: int
) -> Iterator[Alarm]:
    """A reversal by a hair is noise, so it must be a tenth of the interval's half-width."""
    pooled, adjusted = means[leader] - means, fit.gaps[leader]
    off = abs(pooled - adjusted) / np.maximum(fit.radii[leader], 1e-9 * abs(means).max() + 1e-300)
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
    cells, names = Cells.of_units(counts, sums, sums**2), titles(log.head)
    notes = [f"Each column is an arm: {listed((names[place] for place in places), 20)}."]
    if unused := [name for place, name in enumerate(names) if place not in places]:
        notes.append(f"Not used: {listed(unused, len(unused))}.")
    span = limits or (min(low, 0.0), max(high, 1.0))
    periods = Periods(cells if counts.all() else cells.pooled(), notes=(*notes, *log.notes))
    return periods, Rewards(span, high - low, origin)


def _has_periods(reading: Periods) -> bool:
    return reading.column is not None


# Pooled means are the same fit, with the whole log as its one period.
METHODS = tuple(
    Method(
        name=name,
        question="analyze",
        source=source,
        accepts=accepts,
        certifies="the loss from shipping the leader, approximately and for one look",
        run=_fitted,
        applies=applies,
    )
    for name, source, accepts, applies in (
        ("shift_adjusted", "Yates 1934 and White 1980", "logs with periods", _has_periods),
        ("pooled_means", "Welch 1947", "any log", always),
    )
)
