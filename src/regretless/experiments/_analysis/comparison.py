"""Standings from a log without probabilities. They hold for one look."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._numerics.arrays import Floats
from regretless._tables.labels import quoted
from regretless.experiments._analysis.asked import Asked
from regretless.experiments._analysis.rows import Reader
from regretless.experiments._analysis.tally import Tally
from regretless.experiments._checkers import one_look
from regretless.experiments._evidence import Alarm, ArmStanding, Standings
from regretless.experiments._evidence.question import MEASURE, promised

_ONE_LOOK = (
    "one look, at a time fixed in advance; units are independent, and many enough for their "
    "means to be about normal"
)
ASSUMES = {
    "shift_adjusted": "within a period, units were assigned at random in a fixed split; a period "
    f"shifts all arms alike; {_ONE_LOOK}",
    "pooled_means": f"units were assigned at random, in a split that never changed; {_ONE_LOOK}",
}


def compared(reader: Reader, asked: Asked) -> Result[Standings]:
    """Compare the arms within periods; without any, the whole log is one."""
    totals, origin = _totals(reader)
    names, units = reader.arms, totals[0].sum(axis=0)
    control, span = asked.control_among(names), reader.reward_range
    if not units.any():
        raise InputError(f"{reader.log.head.name} counts no units. Check the column of counts.")
    played, width = np.flatnonzero(units), max(reader.high - reader.low, 0.0)
    if reader.columns.squares is None:
        width = width or span[1] - span[0]
    effects, radii = np.full(len(names), -np.inf), np.where(np.eye(len(names)), 0, np.inf)
    counts, sums, squares = totals[:, :, played]
    found = one_look.gaps(counts, sums, squares, width, 1 - asked.confidence)
    effects[played], radii[np.ix_(played, played)] = found
    means = origin + totals[1].sum(axis=0) / np.maximum(units, 1)
    leader = int(effects.argmax())
    reference = leader if control is None else names.index(control)
    method = "pooled_means" if reader.columns.period is None else "shift_adjusted"
    effects[units == 0] = 0.0
    loss = float((effects - effects[leader] + radii[leader]).max())
    decided = loss <= asked.tol and len(names) > 1
    if math.isfinite(loss) and len(names) > 1:
        certificate = Certificate(MEASURE, loss, "statistical", asked.confidence, ASSUMES[method])
        promise = promised(loss, span, "any other arm", asked.confidence)[:-1] + " for one look."
        name = names[leader]
        sentence = f"Ship {name}: it " if decided else f"No verdict: {name} leads, and "
        sentence += promise
    else:
        certificate = Certificate(MEASURE, None, "none")
        sentence = "No verdict: " + (
            "some arms have too few units, or never ran in the same period as the others."
            if len(names) > 1
            else "the log has only one arm."
        )
    arms = tuple(_arms(names, units, means, effects, radii, reference, control is not None))
    alarms = tuple(_disagreement(names, means, effects, radii, leader))
    solution = Standings(
        arms=arms,
        leader=names[leader],
        decided=decided,
        alarms=alarms,
        sentence=sentence,
        reference=names[reference],
        control=control,
        reward_range=span,
    )
    return Result("analyze", solution, certificate, "undecided", method, 0.0)


def _totals(reader: Reader) -> tuple[Floats, float]:
    """Sum rewards less an origin, since squares lose their digits when means dwarf the noise."""
    tally, origin = Tally(3), None
    for rows in reader:
        if origin is None:
            far = rows.counts is None and abs(rows.sums[0]) > 1000
            origin = float(rows.sums[0]) * far
        sums = rows.sums - origin if origin else rows.sums
        tally.add(rows.period, rows.arm, rows.counts, sums, sums**2 if origin else rows.squares)
    return tally.sums, origin or 0.0


def _arms(
    names: Sequence[str],
    units: Floats,
    means: Floats,
    effects: Floats,
    radii: Floats,
    reference: int,
    lifted: bool,
) -> Iterator[ArmStanding]:
    for arm, name in enumerate(names):
        effect = interval = lift = None
        if math.isfinite(radius := float(radii[arm, reference])):
            effect = float(effects[arm] - effects[reference])
            interval = effect - radius, effect + radius
            if lifted and arm != reference and means[reference] > 0:
                lift = effect / float(means[reference])
        loss = float((effects - effects[arm] + radii[arm]).max())
        yield ArmStanding(
            name=name,
            n=round(units[arm]),
            mean=float(means[arm]) if units[arm] else None,
            effect=effect,
            interval=interval,
            lift=lift,
            loss_bound=loss if math.isfinite(loss) and len(names) > 1 else None,
            eliminated=bool((effects - effects[arm] > radii[arm]).any()),
            live=True,
        )


def _disagreement(
    names: Sequence[str], means: Floats, effects: Floats, radii: Floats, leader: int
) -> Iterator[Alarm]:
    """A reversal by a hair is noise, so it must be a tenth of the interval's half-width."""
    pooled, adjusted = means[leader] - means, effects[leader] - effects
    off = abs(pooled - adjusted) / np.maximum(radii[leader], 1e-9 * abs(means).max() + 1e-300)
    off = np.where((off > 1) | ((pooled < 0) & (off > 0.1)), off, 0)
    if off.any():
        arm = int(off.argmax())
        yield Alarm(
            "drift",
            f"Pooled means disagree: they put {quoted(names[leader])} at {pooled[arm]:+.3g} "
            f"against {quoted(names[arm])}, but within periods the gap is {adjusted[arm]:+.3g}. "
            "The split changed while rewards drifted, so go by the effects, not the means.",
        )
