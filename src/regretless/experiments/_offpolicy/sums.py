"""One pass over a log, giving all that the estimators need."""

from dataclasses import dataclass

import numpy as np

from regretless._numerics.arrays import Flags, Floats
from regretless.experiments._analysis.survey import Survey
from regretless.experiments._offpolicy.tally import Tally

PRIOR_ROWS = 100
"""The reward model counts its prior mean as this many rows of each arm."""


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


def gather(survey: Survey) -> Sums | None:
    """Read the log. With a column for the target, r is already the whole weight.

    Return None for a log that has shown no probabilities so far.
    """
    reader = survey.reader
    halves, squared, largest, seen = Tally(4), Tally(3), Tally(2), 0
    for rows in survey:
        if rows.chosen is None:
            continue
        r = (1 if rows.target is None else rows.target) / rows.chosen
        context = np.zeros_like(rows.arm) if rows.context is None else rows.context
        half = np.arange(seen, seen + r.size) & 1
        units = r if rows.counts is None else r * rows.counts
        halves.add(2 * context + half, rows.arm, rows.counts, rows.sums, units, r * rows.sums)
        square = r * r
        squared.add(context, rows.arm, r * units, square * rows.sums, square * rows.squares)
        most, barred = largest.widen(len(reader.contexts), len(reader.arms))
        np.maximum.at(most.ravel(), context * most.shape[1] + rows.arm, r * (units > 0))
        for arm, logged in enumerate(rows.every):
            barred[context[logged == 0], arm] = 1
        seen += r.size
    if not seen:
        return None
    height, width = len(reader.contexts), len(reader.arms)
    most, barred = largest.widen(height, width)
    split = halves.widen(2 * height, width).reshape(4, height, 2, width).swapaxes(1, 2)
    if reader.columns.count is not None:  # Totals often alternate by arm, so each is halved.
        split[:] = split.mean(axis=1, keepdims=True)
    return Sums(split, squared.widen(height, width), most, barred > 0)


def modelled(sums: Sums, target: Floats, prior: float | None, low: float) -> tuple[float, float]:
    """Return the direct and doubly robust estimates. Each half is predicted from the other."""
    counts, rewards, weights, weighted = sums.halves
    units, earned = counts.sum(axis=1)[::-1], rewards.sum(axis=1)[::-1]
    overall = low + (earned - low * units).sum(axis=1) / np.maximum(units.sum(axis=1), 1)
    centre = overall[:, None] if prior is None else prior
    model = ((earned + PRIOR_ROWS * centre) / (units + PRIOR_ROWS))[:, None, :]
    direct = float((counts.sum(axis=2) * (target * model).sum(axis=2)).sum())
    correction = float((target * (weighted - weights * model)).sum())
    return direct / float(counts.sum()), (direct + correction) / float(counts.sum())
