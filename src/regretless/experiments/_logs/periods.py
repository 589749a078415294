"""Within which periods to compare the arms, and which other readings a verdict must survive."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.keys import BLANK, DAY, TEXTS
from regretless._io.labels import quoted
from regretless._io.options import flag
from regretless._io.reading import titles
from regretless._numerics.arrays import Floats
from regretless.experiments._checkers import one_look
from regretless.experiments._checkers.one_look import Cells
from regretless.experiments._logs.columns import EACH_ROW, words
from regretless.experiments._logs.groups import Grouped
from regretless.experiments._logs.roles import labels_of_grid
from regretless.experiments._logs.survey import STEPS, Breakdown, Survey, cells_of, floored, ranks
from regretless.experiments._logs.units import Rows

_LATER = {"last", "latest", "updated", "modified", "end", "ended", "closed", "churn", "cancel"}
"""Words for a time that comes after assignment, and that an arm may therefore move."""
_MOST_SEGMENTS = 1000
_ORDER = -1
"""As a column: the number of the row."""
_STRETCHES = 20
_MAY_RUN = (
    "The totals never fall, so they may be running ones. Pass --cumulative if they are, or "
    "--no-cumulative (cumulative= in Python)."
)
_SPANS = dict(zip(STEPS, ("minute", "hour", "day"), strict=True))


@dataclass(frozen=True)
class Periods:
    """The log's totals in one reading.

    Attributes
    ----------
    column, keys
        The column of the periods, if there is one, and the totals by its keys.
    doubt
        For a rival reading: why it is one, and what settles it.
    margin
        By how many half-widths of their difference it must differ from the main reading to count.
    axes, steps
        How to read any other metric likewise: the columns, each with the keys at which its periods
        begin, and what is then done to the totals.
    weighted
        Whether units weigh by their inverse probabilities, in a period for each set of open arms.
    """

    cells: Cells
    column: int | None = None
    notes: tuple[str, ...] = ()
    doubt: str = ""
    margin: float = 0.0
    keys: Grouped | None = field(default=None, repr=False)
    axes: tuple[tuple[int, Floats], ...] = field(default=(), repr=False)
    steps: tuple[Callable[[Cells], Cells], ...] = ()
    weighted: bool = False

    def then(self, step: Callable[[Cells], Cells], **changes: Any) -> "Periods":
        """Do something to the totals."""
        return replace(self, cells=step(self.cells), steps=(*self.steps, step), **changes)

    def places(self, survey: Survey, rows: Rows) -> Floats:
        """Return a number for each row's period. Row numbers need all rows at once."""
        joint = np.zeros(rows.arm.size)
        for column, known in self.axes:
            if column != _ORDER:
                keys = survey.keys_of(rows, column)
            else:
                totals = rows.counts is not None and not rows.clustered
                keys = ranks(rows.arm) if totals else np.arange(float(rows.arm.size))
            joint = joint * known.size + known.searchsorted(keys, side="right") - 1
        return joint


def _laid_out(survey: Survey, table: Grouped, place: int, *notes: str) -> Periods:
    cells, axes = cells_of(table, survey.arms), ((place, np.unique(table.keys)),)
    return Periods(cells, None if place == _ORDER else place, notes, keys=table, axes=axes)


def readings(survey: Survey, cumulative: bool | None) -> list[Periods]:
    """Return the main reading of a log without probabilities, and then its rivals."""
    main, *rivals = _running(survey, main_periods(survey), cumulative)
    if "period" in survey.reader.columns.settled:
        return [main, *rivals]
    if not rivals:
        along = _along_rows(survey) if main.column is None else None
        rivals += filter(None, [along or _along_numbers(survey, main)])
    if main.column is None:
        return [main, *rivals, *_segments(survey, main)]
    title, whole = _title(survey, main.column), main.cells.pooled()
    settles = f'If it is the time of assignment, pass --period {title}; if not, --period "".'
    if is_event_time(survey, main.column):
        doubt = f"The split changes by a unit's first {title}, which an arm can move. {settles}"
        units = whole.filled().units[0]
        if one_look.split_p_value(units, np.full(units.size, 1 / units.size)) > one_look.LEVEL:
            main, rivals = Periods(whole), [replace(main, doubt=doubt)]  # Few ramps end up even.
        else:
            rivals.append(Periods(whole, doubt=doubt))
    elif one_look.may_follow_amount(main.cells.filled()):
        rivals.append(Periods(whole, doubt=f"{title} may follow the reward. {settles}"))
    return [main, *rivals, *_segments(survey, main)]


def is_event_time(survey: Survey, place: int | None) -> bool:
    """Whether a column differs within units, and nobody said that its first value is the start.

    An arm that makes units more active also makes them appear sooner.
    """
    moving = any(place in rows.moving for rows in survey.reader.held)
    return moving and "period" not in survey.reader.columns.settled


def is_ramp(survey: Survey, reading: Periods) -> bool:
    """Whether the split changes by something that the arms cannot have moved."""
    by_events = reading.column is None and survey.reader.columns.unit not in (None, EACH_ROW)
    if by_events or is_event_time(survey, reading.column):
        return False
    return one_look.split_changes(reading.cells.filled())


def _title(survey: Survey, place: int) -> str:
    return quoted(titles(survey.reader.log.head)[place])


def main_periods(survey: Survey, *, segments: bool = True) -> Periods:
    """Take the column that was named, or else the times by which the split changes most.

    In totals, the labels of `segments` can serve as well.
    """
    columns, names = survey.reader.columns, titles(survey.reader.log.head)
    pooled = Periods(survey.cells(survey.order).pooled())
    if "period" in columns.settled:
        return pooled if columns.period is None else _by(survey, columns.period)
    totals, ranked, notes = columns.count is not None and columns.unit is None, [], []
    for place in {*survey.times, *survey.values}:
        named, timed = place == columns.period, place in survey.times
        if not named and (not _may_be_period(survey, place) or pooled.cells.rows.max() == 1):
            continue
        if not (named or segments or _is_ordered(survey, place)):
            continue
        found = _by(survey, place)
        cells = found.cells.filled()
        changes = one_look.split_changes(cells)
        if one_look.follows_outcome(cells):
            moved = f"{_title(survey, place)} is not the period: it seems to follow the outcome."
            notes += [moved] * named
        elif (timed and words(names[place]) & _LATER) or (
            not changes and is_event_time(survey, place)
        ):
            continue
        elif named or changes or (_is_ordered(survey, place) and _matters(cells)):
            shared = totals and (named or not timed or _is_in_grid(survey, place))
            statistic, freedom = one_look.pearson(cells.units)
            excess = changes * round(statistic - 2 * freedom)
            ranked.append((shared, changes, excess, named, -place, found))
    ranked.sort(reverse=True)
    main = ranked[0][-1] if ranked else pooled
    if len(both := [found for shared, changes, *_, found in ranked if shared and changes][:3]) > 1:
        within = " and ".join(_title(survey, each.column or 0) for each in both)
        main = _jointly(survey, main, *both)
        notes.append(f"Arms are compared within {within} together.")
    return replace(main, notes=(*notes, *main.notes))


def _is_in_grid(survey: Survey, place: int) -> bool:
    return labels_of_grid(survey, survey.times.get(place) or survey.values[place]) > 1


def _may_be_period(survey: Survey, place: int) -> bool:
    """Times may be periods, and so may any labels under which all arms have rows of totals."""
    if place in survey.times:
        table = survey.times[place].table()
        rows = np.asarray(table.sums[0])
        per_arm = table.keys.size == np.unique(table.keys).size == survey.arms
        return bool(rows[abs(table.keys) >= TEXTS].sum() < rows.sum() / 2) and not per_arm
    totals = survey.reader.columns.count is not None and survey.reader.columns.unit is None
    return totals and _is_in_grid(survey, place)


def _is_ordered(survey: Survey, place: int) -> bool:
    """Whether a column holds times, or numbers enough to be days and not segments."""
    if place in survey.times:
        return True
    keys = np.unique(survey.values[place].table().keys)
    return bool(keys.size > 3 and keys[-1] < TEXTS)


def _matters(cells: Cells) -> bool:
    return one_look.rewards_change(cells) or one_look.swing(cells) < one_look.LEVEL


def _by(survey: Survey, place: int) -> Periods:
    """Group times by day, or more finely while the split changes within periods and arms meet."""
    if place not in survey.times:
        return _laid_out(survey, survey.values[place].table(), place)
    table = survey.times[place].table()
    found = _laid_out(survey, table, place)
    columns = survey.reader.columns
    dates = not (table.keys[abs(table.keys) < TEXTS] % DAY).any() and not survey.times[place].level
    grid = columns.count is not None and _is_in_grid(survey, place)
    if dates or grid or (columns.period == place and _is_shared(found.cells)):
        return found
    coarse = None
    for step in STEPS[::-1]:
        keys = replace(table, keys=floored(table.keys, step))
        note = f"Times were grouped by {_SPANS[step]}."
        finer = _laid_out(survey, keys, place, note)
        if coarse is None or _improves(finer.cells.filled(), coarse.cells.filled()):
            coarse = finer
    return coarse or found


def _is_shared(cells: Cells) -> bool:
    """Whether a few moments each stand for many units, and so are labels of periods already."""
    return len(cells.units) <= 50 and bool(cells.units.min() >= 10)


def _improves(finer: Cells, coarse: Cells) -> bool:
    more = np.subtract(one_look.pearson(finer.units), one_look.pearson(coarse.units))
    kept = one_look.overlap(finer) > one_look.overlap(coarse) / 3
    return kept and one_look.tail(max(more[0], 0), more[1]) < one_look.LEVEL


def require_own_totals(survey: Survey, cumulative: bool | None) -> None:
    """Refuse running totals in a log with probabilities, which belong to a period's own units."""
    if survey.reader.columns.count is not None or cumulative:
        main = main_periods(survey)
        if _running(survey, main, cumulative)[-1] is not main:
            raise InputError(
                f"{survey.reader.log.head.name}: the totals seem to be running ones, which "
                'probabilities cannot weigh. Pass --probability "", or --no-cumulative if each '
                "period has its own."
            )


def _running(survey: Survey, main: Periods, cumulative: bool | None) -> list[Periods]:
    """Take differences if totals are running ones. If that is unclear, return both readings."""
    columns, name = survey.reader.columns, survey.reader.log.head.name
    if columns.count is None or columns.unit is not None or cumulative is False:
        if cumulative:
            raise InputError(f"{flag('cumulative')} is for totals. Pass {flag('count')} as well.")
        return [main]
    places = [
        c for c in {*survey.times, *survey.values} if c == main.column or _may_be_period(survey, c)
    ]
    options = [_by(survey, place) for place in places]
    if not options and not survey.order.level:
        options = [replace(_laid_out(survey, survey.order.table(), _ORDER), keys=None)]
    best, odds = main, -math.inf
    for option in options:
        ordered = _in_order(option)
        own = one_look.running_odds(ordered.cells)
        # Any few segments, once sorted by size, look like running totals.
        plausible = ordered is option or cumulative or (own > 5 and len(option.cells.rows) > 4)
        if own > odds and plausible:
            best, odds = ordered, own
        if ordered is option and one_look.is_cohort(option.cells):
            last = option.then(
                lambda own: Cells(*(part[-1:] for part in own)), column=None, notes=()
            )
            return [last] if cumulative else [main, replace(last, doubt=_MAY_RUN)]
    if odds == -math.inf and cumulative and any(len(each.cells.rows) > 1 for each in options):
        raise InputError(
            f"{name}: these cannot be running totals, since some fall, or gain more rewards than "
            f"units. Correct them, or leave out {flag('cumulative')}."
        )
    if odds == -math.inf or (odds < -3 and not cumulative):
        return [main]
    steps = best.then(one_look.increments)
    units = steps.cells.units.sum(axis=1)
    from_start = units[0] < 10 * units[1:].mean()
    named = words(titles(survey.reader.log.head)[columns.count]) & {"cum", "cumulative", "running"}
    if cumulative or named or (odds > 5 and from_start):
        note = "The totals are running ones, so each period counts for what it added."
        return [replace(steps, notes=(*steps.notes, note))]
    return [main, steps.then(Cells.pooled, column=None, doubt=_MAY_RUN)]


def _in_order(periods: Periods) -> Periods:
    """Labels and rows have no order of their own, but running totals do: that of their size."""
    if periods.keys is not None and periods.keys.keys.max() < TEXTS:
        return periods
    return periods.then(_by_size)


def _by_size(cells: Cells) -> Cells:
    order = cells.units.sum(axis=1).argsort(kind="stable")
    return Cells(*(part[order] for part in cells))


def _alike(cells: Cells) -> Cells:
    return Cells.of_units(np.sign(cells.counts), cells.means, cells.means**2).pooled()


def _along_rows(survey: Survey) -> Periods | None:
    """Take stretches of rows as periods, if the split changes along unsorted rows."""
    reader, found = survey.reader, _laid_out(survey, survey.order.table(), _ORDER)
    cells, whole = found.cells.filled(), found.cells.pooled()
    if reader.columns.unit == EACH_ROW and not survey.order.level:
        doubt = (
            "The rows of an arm differ, and could as well be weighed alike. Label their periods."
        )
        return found.then(_alike, doubt=doubt, margin=1)
    spread = whole.squares.sum() - whole.sums.sum() ** 2 / whole.units.sum()
    by_reward = survey.jumps < (0.5 if reader.whole else 0.02) * spread
    totals = reader.columns.count is not None and reader.columns.unit is None
    if totals or by_reward or survey.switches < survey.arms:
        return None
    if not one_look.split_changes(cells) or one_look.follows_outcome(cells):
        return None
    doubt = (
        "The log changes along its rows, as it does in a ramp, and has no column of times. Add "
        'one; or if the order of the rows means nothing, pass --period "".'
    )
    mixed = one_look.overlap(whole)
    dear = one_look.overlap(cells) < mixed / 2 or reader.columns.unit is not None
    in_runs = survey.switches < mixed / 10  # As in a log that was sorted by arm within labels.
    return replace(found, doubt=doubt, margin=1.7 if in_runs else float(dear))


def _along_numbers(survey: Survey, main: Periods) -> Periods | None:
    """Take stretches of a column that may count time, as seconds since the start or serial ids do.

    Its values are many and evenly spread, which those of an outcome seldom are. Beside other
    periods, only times of day can add to them.
    """
    for place, breakdown in survey.values.items():
        table, clock = breakdown.table(), ":" in "".join(survey.reader.log.head.column(place))
        if main.column is not None and not clock:
            continue
        if np.unique(table.keys).size < 5 * _STRETCHES or (abs(table.keys) >= TEXTS).any():
            continue
        edges = np.linspace(table.keys[0], table.keys[-1], _STRETCHES, endpoint=False)
        keys = replace(table, keys=edges[edges.searchsorted(table.keys, side="right") - 1])
        cells = cells_of(keys, survey.arms).filled()
        sizes, mixed = cells.units.sum(axis=1), one_look.overlap(cells)
        even = 4 * sizes.min() > sizes.max() and 3 * mixed > one_look.overlap(cells.pooled())
        if even and one_look.split_changes(cells) and not _is_outcome(cells):
            doubt = (
                f"The split changes along {_title(survey, place)}. If that counts time, add a "
                f"column of timestamps. If the arms can move it, pass {flag('period')}."
            )
            own = _laid_out(survey, keys, place)
            return _jointly(survey, replace(own, doubt=doubt, margin=1), main, own)
    return None


def _is_outcome(cells: Cells) -> bool:
    return one_look.settles_outcome(cells) or one_look.follows_outcome(cells)


def segmenting(survey: Survey) -> Iterator[int]:
    """Yield the spare columns by which the split differs, and which seem to be no outcomes."""
    names = titles(survey.reader.log.head)
    for place in sorted({*survey.values, *survey.times} - {survey.reader.columns.period}):
        if place in survey.times and not words(names[place]) & _LATER:
            continue
        breakdown = survey.times.get(place) or survey.values[place]
        keys = np.unique(breakdown.table().keys)
        if breakdown.kind == "ids" and (breakdown.level or keys.size > _MOST_SEGMENTS):
            continue
        cells = _by(survey, place).cells.filled()
        sizes = cells.units.sum(axis=1)
        # Numbers are mostly other outcomes. Numbered waves and cohorts are about equal in size.
        numbered = 4 * sizes.min() > sizes.max() and keys[-1] > 1 and not (keys[1:] % 1).any()
        if not (place in survey.times or numbered or (keys[keys != BLANK] >= TEXTS).any()):
            continue
        if one_look.split_changes(cells) and not _is_outcome(cells):
            yield place


def _segments(survey: Survey, main: Periods) -> Iterator[Periods]:
    """An arm may have moved such a column, or the split may differ by it: only the user knows."""
    for place in set(segmenting(survey)) - {main.column}:
        own, title = _by(survey, place), _title(survey, place)
        own = own if main.column is None else _jointly(survey, own, main, own)
        period = "" if main.column is None else titles(survey.reader.log.head)[main.column]
        doubt = (
            f"The split differs by {title}. If that was fixed before assignment, compare within "
            f"it: pass --period {title}. If the arms can move it, pass --period {quoted(period)}."
        )
        if one_look.overlap(own.cells.filled()) > 0:
            yield replace(own, doubt=doubt, margin=1)


def _jointly(survey: Survey, named: Periods, *parts: Periods) -> Periods:
    """Read the log again, for its totals by some columns at once. They go by `named`'s words."""
    axes = tuple(axis for part in parts for axis in part.axes if axis[0] != _ORDER)
    both, named = Breakdown("labels"), replace(named, axes=axes, steps=())
    for rows in survey:
        both.add(Grouped(named.places(survey, rows), rows.arm, survey.sums(rows)))
    return replace(named, cells=survey.cells(both))
