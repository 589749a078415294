"""One pass over a log, and the estimators of a policy's value that follow from its sums."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._core.question import Method
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.experiments._logs.groups import Grouped, few_values
from regretless.experiments._logs.survey import Survey
from regretless.experiments._logs.units import Rows
from regretless.experiments._offpolicy.checker import Moments

PRIOR_ROWS = 100
"""The reward model counts its prior mean as this many rows of each arm."""
_MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class Sums:
    """Arrays by context and arm, with r the reciprocal of the logged probability and y the reward.

    Attributes
    ----------
    halves
        The sums of 1, y, r and r y, each over the even rows and over the odd ones.
    squared
        The sums of r^2, r^2 y and r^2 y^2.
    largest, barred
        The largest r; and whether the arm's probability was ever logged as 0.
    """

    halves: Floats
    squared: Floats
    largest: Floats
    barred: Flags


class _RunningSums:
    """`sums[quantity, context, arm]`. It grows as new contexts and arms appear."""

    def __init__(self, quantities: int) -> None:
        self.sums = np.zeros((quantities, 1, 1))

    def add(self, context: Indices, arm: Indices, *values: Floats | None) -> None:
        """Add one value of each quantity for each row. None counts the rows."""
        self.widen(int(context.max()) + 1, int(arm.max()) + 1)
        _, height, width = self.sums.shape
        cell = context * width + arm
        for total, value in zip(self.sums, values, strict=True):
            total += np.bincount(cell, value, height * width).reshape(height, width)

    def widen(self, contexts: int, arms: int) -> Floats:
        """Make room for so many contexts and arms, and return the sums."""
        _, height, width = self.sums.shape
        if contexts > height or arms > width:
            if contexts * arms > _MOST_CELLS // len(self.sums):
                raise InputError(
                    f"There are over {contexts:,} contexts for {arms:,} arms, too many "
                    "to compare. Name a coarser column."
                )
            more = (0, 0), (0, max(contexts - height, 0)), (0, max(arms - width, 0))
            self.sums = np.pad(self.sums, more)
        return self.sums


def gather(survey: Survey) -> Sums | None:
    """Read the log. With a column for the target, r is already the whole weight.

    Return None for a log that has shown no probabilities so far.
    """
    reader = survey.reader
    halves, squared, largest, seen = _RunningSums(4), _RunningSums(3), _RunningSums(2), 0
    for rows in survey:
        if rows.chosen is None:
            continue
        half, seen = np.arange(seen, seen + rows.arm.size) & 1, seen + rows.arm.size
        rows, half = _condensed(rows, half)
        r = (1 if rows.target is None else rows.target) / np.asarray(rows.chosen)
        context = np.zeros_like(rows.arm) if rows.context is None else rows.context
        units = r if rows.counts is None else r * rows.counts
        halves.add(2 * context + half, rows.arm, rows.counts, rows.sums, units, r * rows.sums)
        square = r * r
        squared.add(context, rows.arm, r * units, square * rows.sums, square * rows.squares)
        most, barred = largest.widen(len(reader.contexts), len(reader.arms))
        np.maximum.at(most.ravel(), context * most.shape[1] + rows.arm, r * (units > 0))
        for arm, logged in enumerate(rows.every):
            barred[context[logged == 0], arm] = 1
    if not seen:
        return None
    height, width = len(reader.contexts), len(reader.arms)
    most, barred = largest.widen(height, width)
    split = halves.widen(2 * height, width).reshape(4, height, 2, width).swapaxes(1, 2)
    if reader.columns.count is not None:  # Totals often alternate by arm, so each is halved.
        split[:] = split.mean(axis=1, keepdims=True)
    return Sums(split, squared.widen(height, width), most, barred > 0)


def _condensed(rows: Rows, half: Indices) -> tuple[Rows, Indices]:
    """Total the rows of each arm, half and probability, if nothing else tells them apart."""
    plain = rows.target is None and rows.context is None and not rows.every
    if rows.chosen is None or not (numbered := plain and few_values(rows.chosen)):
        return rows, half
    alike = Grouped(rows.chosen, 2 * rows.arm + half, [rows.counts, rows.sums, rows.squares])
    alike = alike.summed(*numbered)
    (arm, half), (counts, sums, squares) = np.divmod(alike.arm, 2), map(np.asarray, alike.sums)
    return Rows(arm=arm, counts=counts, sums=sums, squares=squares, chosen=alike.keys), half


class Weighed(NamedTuple):
    """What the estimators need of a log and a target.

    `largest` is the largest weight. Over all units, `modelled` adds up what the reward model
    expects of the target, and `errors` its weighted errors.
    """

    moments: Moments
    largest: float
    modelled: float
    errors: float


def weigh(sums: Sums, shares: Floats, prior: float | None, low: float) -> Weighed:
    """Apply a target's `shares`, by context and arm.

    The reward model expects `prior` of an arm with few rows. `low` is the least reward.
    """
    first = (sums.halves[2:] * shares).sum(axis=(1, 2, 3)).tolist()
    second = (sums.squared * shares**2).sum(axis=(1, 2)).tolist()
    (units, _, weights, weighted), model = sums.halves, _model(sums, prior, low)
    return Weighed(
        Moments(float(units.sum()), *first, *second),
        float((sums.largest * shares).max()),
        float((units.sum(axis=2) * (shares * model).sum(axis=2)).sum()),
        float((shares * (weighted - weights * model)).sum()),
    )


def ips(log: Weighed) -> float:
    """Average the rewards times their weights."""
    return log.moments.wy / log.moments.n


def snips(log: Weighed) -> float | None:
    """Take the weighted mean of the rewards, if any unit has weight."""
    return log.moments.wy / log.moments.w if log.moments.w else None


def direct(log: Weighed) -> float:
    """Trust the reward model alone."""
    return log.modelled / log.moments.n


def doubly_robust(log: Weighed) -> float:
    """Correct the reward model by its weighted errors."""
    return direct(log) + log.errors / log.moments.n


def _model(sums: Sums, prior: float | None, low: float) -> Floats:
    """Predict each arm's reward in each half of the rows from the other half."""
    units, earned = sums.halves[:2].sum(axis=2)[:, ::-1]
    overall = low + (earned - low * units).sum(axis=1) / np.maximum(units.sum(axis=1), 1)
    centre = overall[:, None] if prior is None else prior
    return np.asarray((earned + PRIOR_ROWS * centre) / (units + PRIOR_ROWS))[:, None, :]


METHODS = tuple(
    Method(
        name=run.__name__,
        question="evaluate_policy",
        source=source,
        accepts=accepts,
        certifies="an interval for the policy's mean reward, at any time",
        run=run,
    )
    for run, source, accepts in (
        (snips, "Swaminathan and Joachims 2015", "logs with the chosen arm's probability"),
        (ips, "Horvitz and Thompson 1952", "logs with the chosen arm's probability"),
        (doubly_robust, "Dudik, Langford and Li 2011", "such logs, and a target for every arm"),
    )
)
