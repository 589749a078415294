"""A table with a column of rewards for each arm."""

import re

import numpy as np

from regretless._io.labels import listed
from regretless._io.long import Log
from regretless._io.reading import titles
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table
from regretless.experiments._analysis.columns import USUAL, words
from regretless.experiments._analysis.comparison import Rewards
from regretless.experiments._analysis.periods import Periods
from regretless.experiments._checkers.one_look import Cells
from regretless.experiments._evidence.settings import LARGEST_AMOUNT, Range, checked_range

_ROW_NAMES = {
    *USUAL["period"].split(),
    "",
    "id",
    "index",
    "round",
    "time",
    "timestamp",
    "user",
    "row",
}
_ARM_WORDS = {*USUAL["arm"].split(), "control", "test", "baseline", "old", "new"}


def arm_columns(head: Table, *, surely: bool) -> list[int]:
    """Return the columns of numbers, if the user says or their names show that they are arms.

    Such names differ only in a number or a letter, or are words such as control and treatment.
    """
    names = titles(head)
    places = [
        place
        for place, name in enumerate(names)
        if not (words(name) or {""}) & _ROW_NAMES and any(map(looks_numeric, head.column(place)))
    ]
    stems = [{w for w in words(re.sub(r"\d", "", names[place])) if len(w) > 1} for place in places]
    marked = all(stem == stems[0] for stem in stems) or all(stem <= _ARM_WORDS for stem in stems)
    return places if len(places) > 1 and (surely or marked) else []


def read_wide(log: Log, places: list[int], limits: Range | None) -> tuple[Periods, Rewards]:
    """An empty cell is no unit. If there is none, arms are compared row by row, as pairs are."""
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
