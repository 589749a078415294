"""Which columns hold counts, probabilities and units, going by what the whole log holds."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, Literal, TypeVar

import numpy as np

from regretless._core.clock import seconds_left, wait_for
from regretless._core.errors import InputError
from regretless._io.keys import BLANK, TEXTS
from regretless._io.labels import listed
from regretless._io.long import Labels, Log, open_log
from regretless._io.options import flag
from regretless._io.reading import titles
from regretless._numerics.arrays import Floats
from regretless.experiments._checkers.one_look import LEVEL, Cells, swing, tail
from regretless.experiments._logs.columns import (
    EACH_ROW,
    USUAL,
    Columns,
    decoded,
    names_units,
    words,
)
from regretless.experiments._logs.groups import Grouped
from regretless.experiments._logs.rows import Reader
from regretless.experiments._logs.survey import Breakdown, Survey, cells_of
from regretless.experiments._standings import Range

T = TypeVar("T")

_CROWDS = {*USUAL["count"].split(), "people", "customers", "participants", "sessions", "visits"}
_CHANCES = {*USUAL["probability"].split(), "prob", "proba", "p"}
_OF_CHANCES = {*USUAL["arm"].split(), "score", "logged", "chosen", "assignment", "selection", "of"}
_MANY = 100
"""From this many values on, a column is taken for ids sooner than for segments."""
_ENCODINGS: dict[Literal["percent", "inverse"], set[str]] = {
    "percent": {"pct", "percent", "percentage"},
    "inverse": {"weight", "weights", "ipw", "ips", "inverse", "w"},
}
_NO_COUNTS = {"id", "year", "month", "week", "date", "index", "revenue", "cost", "price", "spend"}
UNREAD = "a limit was reached before the whole log was read, and part of a log can mislead"


def opened_in_time(log: Any, **reading: Any) -> Log:
    """Open a log. One that is held whole is parsed in a single call, which a limit abandons."""
    opening = partial(open_log, log, **reading)
    return opening() if seconds_left() is None else wait_for(opening)


def surveyed(
    log: Log, columns: Columns, reward_range: Range | None, gather: Callable[[Survey], T]
) -> tuple[Survey, T]:
    """Have `gather` read the log, and again if that shows the columns to have other roles."""
    people = [place for place, title in enumerate(titles(log.head)) if names_units(title)]
    given = columns.unit
    if columns.count is None and log.head.find(*USUAL["count"].split()) is not None:
        columns = replace(columns, unit=None)  # Whether that is a count shows only row by row.
    while True:
        survey = Survey(Reader(log, columns, reward_range), people)
        found, keys = gather(survey), survey.reader.keys.values()
        orders = [each.fitting_order() for each in keys]
        if orders != [each.day_first for each in keys]:
            for each, order in zip(keys, orders, strict=True):
                each.day_first = order
            survey.reader.held.clear()
            found = gather(survey := Survey(survey.reader, people))
        _require_one_experiment(survey)
        if survey.arms < 2:
            return survey, found
        revisions = (revise(survey) for revise in (_count, _frequency, _probability, _unit))
        revised = next(filter(None, revisions), columns)
        revised = revised if given is None else replace(revised, unit=given)
        if revised == columns:
            return survey, found
        columns = revised


def _require_one_experiment(survey: Survey) -> None:
    """Arm B of one test is not arm B of another, unless the user makes the tests periods."""
    log, columns = survey.reader.log, survey.reader.columns
    place = log.head.find(*USUAL["experiment"].split())
    if place is None or place == columns.period or place not in survey.values:
        return
    if np.unique(_filled(survey.values[place].table()).keys).size > 1:
        names = Labels(place, 3)
        with suppress(InputError):
            sum(1 for _ in log.batches([names], []))
        raise log.head.error(
            None,
            place,
            f"the log holds several experiments ({listed(filter(None, names.codes), 3)}). Keep the "
            "rows of one. If each arm is the same in all of them, name this column with "
            f"{flag('period')}.",
        )


def _filled(table: Grouped) -> Grouped:
    return table.where(np.flatnonzero(table.keys != BLANK))


def _numbers(survey: Survey) -> Iterator[tuple[int, Grouped, Cells]]:
    """Yield the spare columns that hold only numbers, with their totals by value and arm."""
    for place, breakdown in survey.values.items():
        table = breakdown.table()
        if place != survey.reader.columns.period and (abs(table.keys) < TEXTS).all():
            yield place, table, _sums(table)


def _sums(table: Grouped) -> Cells:
    return Cells(*map(np.asarray, table.sums))


def _by_arm(table: Grouped, values: Floats) -> Floats:
    """Add up values by arm, and return their sums for the arms that occur."""
    return np.asarray(np.bincount(table.arm, values)[np.unique(table.arm)])


def _count(survey: Survey) -> Columns | None:
    """Find the number of units that each row totals, under any name; or ask, if it is unclear."""
    reader, columns, head = survey.reader, survey.reader.columns, survey.reader.log.head
    if columns.count is not None or "count" in columns.settled or columns.unit is not None:
        return None
    names, named = titles(head), head.find(*USUAL["count"].split())
    binary = reader.whole and reader.reward_range == (0, 1)
    people, found = "unit" in columns.settled or _has_people(survey), {}
    if named in survey.values and not people:
        return replace(columns, count=named)
    for place, table, sums in _numbers(survey):
        c, said = table.keys, words(names[place])
        if (c < 0).any() or (c % 1).any() or not c.any() or said & _NO_COUNTS or survey.origin:
            continue
        within = reader.whole and reader.low >= 0 and not (sums.squares > c * sums.sums).any()
        if people and place == named and within and not binary:
            return replace(columns, count=place)
        hinted, fit = bool(said & _CROWDS), _proportion(table, sums, within)
        means = _by_arm(table, c * sums.rows) / _by_arm(table, sums.rows)
        large, ratio = means.mean() >= 30, means.max() / max(means.min(), 1e-9)
        if people or fit is None or (binary and not hinted):
            continue
        if (hinted and large) or (fit < 0.3 and ratio > 1.5 and sums.rows.sum() >= 6 - 2 * large):
            found[place] = (hinted, bool(np.ptp(c)), within)
        elif large and (within or ratio > 1.05) and _is_grid(survey, exactly=True):
            found[place] = (False, bool(np.ptp(c)), within and (ratio < 1.05 or fit < 0.3))
    best = [place for place, rank in found.items() if rank[:2] == max(found.values())[:2]]
    if len(best) == 1 and found[best[0]][2]:
        return replace(columns, count=best[0])
    if best:
        amounts = f", and {flag('squares')} if the rewards are amounts"
        raise InputError(
            f"{head.name}: each row seems to total many units, counted in "
            f"{listed(names[place] for place in best)}. Pass {flag('count')} with that column"
            f'{amounts}. If each row is one unit, pass --count "".'
        )
    return None


def _has_people(survey: Survey) -> bool:
    """Whether a column is named as ids of units are, and is no mere label of a few accounts."""
    names = titles(survey.reader.log.head)
    return any(
        np.unique(breakdown.table().keys).size > survey.arms
        and not 1 < labels_of_grid(survey, breakdown) < _MANY
        for place, breakdown in survey.values.items()
        if names_units(names[place])
    )


def _proportion(table: Grouped, sums: Cells, successes: bool) -> float | None:
    """Return the misfit of rewards in proportion to the keys, as a share of a constant's.

    Return None if they cannot be totals of so many units: within arms the keys explain less than
    nothing, or too many rewards are 0.
    """
    c, rows = table.keys, sums.rows.sum()
    n, size, second = (_by_arm(table, sums.rows * c**power) for power in range(3))
    total, squares, cross = (_by_arm(table, v) for v in (sums.sums, sums.squares, c * sums.sums))
    by_size, constant = squares - cross**2 / np.maximum(second, 1), squares - total**2 / n
    empty = sums.rows @ np.exp(-c * total.sum() / size.sum()) if successes else 0
    if by_size.sum() > constant.sum() * (1 + 3 / np.sqrt(rows)) + rows + 1e-9 * squares.sum():
        return None
    if rows - sums.hits.sum() > empty + 0.2 * rows or sums.rows @ (c == 0) > 0.2 * rows:
        return None
    flat = squares.sum() - total.sum() ** 2 / rows
    return float((squares.sum() - cross.sum() ** 2 / second.sum()) / max(flat, 1e-100))


def _frequency(survey: Survey) -> Columns | None:
    """Notice a table with a row for each arm's 0 and one for its 1, and a count of either."""
    columns = survey.reader.columns
    if columns.count is None or columns.frequency or columns.squares is not None:
        return None
    whole = survey.cells(survey.order)
    paired = (2 * whole.sums.sum(axis=0) == whole.rows.sum(axis=0)).all()
    if paired and (whole.sums <= whole.rows).all() and whole.counts.sum() > 10 * whole.rows.sum():
        return replace(columns, frequency=True)
    return None


def _probability(survey: Survey) -> Columns | None:
    """Find the chosen arm's probability: by its inverse, every arm's units add up to all.

    Of two arms, one may have been given the other's probability, as a propensity score does.
    """
    columns, names = survey.reader.columns, titles(survey.reader.log.head)
    if columns.any_time or "probability" in columns.settled:
        return None
    units = survey.cells(survey.order).units.sum(axis=0)
    for place, table, sums in _numbers(survey):
        said = words(names[place]) - words(" ".join(survey.reader.arms)) - _OF_CHANCES
        encoding = next((name for name, hints in _ENCODINGS.items() if said & hints), None)
        encoding = encoding or ("percent" if said & _CHANCES else None)
        p = decoded(table.keys, encoding := encoding if table.keys.max() > 1 else None)
        if np.unique(table.arm).size < survey.arms or not (p.min() > 0 and p.max() <= 1):
            continue
        hinted, loosest = bool(said) and said <= _CHANCES, 0.2 if columns.count is None else 0.02
        for opposite in [None, *range(2 * (survey.arms == 2))]:
            chosen = np.where(table.arm == opposite, 1 - p, p)
            if chosen.min() <= 0 or (
                np.ptp(p) == 0 and not names[place].lower().startswith("prop")
            ):
                continue
            n, first, second = (_by_arm(table, sums.units / chosen**power) for power in range(3))
            spread = second / n * (n / first) ** 2 - 1
            error = np.sqrt((spread + 1 - units / units.sum()) / n)
            off = abs(first / n * units / units.sum() - 1)
            if (off < 4 * error + 0.05 * hinted).all() and (
                hinted or (error.max() < loosest and _tells(table, sums, chosen))
            ):
                other = None if opposite is None else survey.reader.arms[opposite]
                return replace(columns, probability=place, opposite=other, encoding=encoding)
    return None


def _tells(table: Grouped, sums: Cells, chosen: Floats) -> bool:
    """Whether the arms differ in these values, or in what weighing by them does to their means."""
    n, mean = _by_arm(table, sums.units), np.average(table.keys, weights=sums.units)
    spread = np.average((table.keys - mean) ** 2, weights=sums.units)
    apart = (_by_arm(table, sums.units * (table.keys - mean)) ** 2 / n).sum()
    if tail(apart / spread, n.size - 1) < 1e-4:
        return True
    extra = 1 / chosen / (_by_arm(table, sums.units / chosen) / n)[table.arm] - 1
    shifts, rates = _by_arm(table, extra * sums.sums) / n, _by_arm(table, sums.sums) / n
    weights = n**2 / np.maximum(_by_arm(table, extra**2 * sums.misfit(rates[table.arm])), 1e-100)
    moved = weights @ (shifts - np.average(shifts, weights=weights)) ** 2
    return tail(float(moved), n.size - 1) < 0.01


def _unit(survey: Survey) -> Columns | None:
    """Find the ids of units with several rows: the coarsest values that keep their arm."""
    columns, names = survey.reader.columns, titles(survey.reader.log.head)
    if columns.unit is not None or "unit" in columns.settled or columns.baseline is not None:
        return None
    whole = survey.cells(survey.order).pooled()
    grid, found = columns.count is not None and _is_grid(survey), {}
    for place, breakdown in survey.values.items():
        table, hinted = _filled(breakdown.table()), names_units(names[place])
        if place == columns.period or table.keys.size < (2 if hinted else 3) * survey.arms:
            continue
        nobody = _nobody(table)
        table = table.where(np.flatnonzero(table.keys != nobody))
        sums, distinct = _sums(table), table.keys.size * 2**breakdown.level
        loyalty, repeated = _loyalty(survey, table, whole)
        if not repeated:
            likely = place in survey.repeating and nobody == BLANK
        elif loyalty < (0.3 if hinted or distinct >= 2 * _MANY else 0.75):
            # Ids may start again in each arm. Then one id's rows differ by arm more than by chance.
            numbered = hinted or "id" in words(names[place]) or _is_numbering(table)
            likely = numbered and not grid and swing(cells_of(table, survey.arms).filled()) < LEVEL
        else:
            rows = sums.rows.sum()
            enough = (
                2 * rows * 2**breakdown.level > whole.rows.sum() and rows >= sums.rows.size + 10
            )
            # Among totals, rows vary too much for other reasons than a shared unit.
            rivals = columns.count is not None and (2 * repeated < rows or grid)
            likely = hinted or (enough and not rivals and _clusters(table, sums, whole))
        if likely:
            # What describes a user, such as past spending, keeps its arm too, and is about as fine.
            found[distinct if hinted else 2 * distinct, place] = nobody
    if found and not columns.frequency:
        return replace(columns, unit=min(found)[1], nobody=found[min(found)])
    return replace(columns, unit=EACH_ROW) if _rows_are_units(survey, whole) else None


def _is_numbering(table: Grouped) -> bool:
    """Whether the keys count up from 0 or 1 in each arm, with about as many rows for each."""
    keys, rows = np.unique(table.keys), _sums(table).rows
    counting = keys.size >= 10 and keys[0] in (0, 1) and (np.diff(keys) == 1).all()
    return bool(counting and rows.min() * 2 > rows.max())


def _nobody(table: Grouped) -> float:
    """Return an id such as 0 or "guest" that has far more rows than any other, in two arms."""
    rows = _sums(table).rows
    third, second, first = rows.argsort()[-3:]
    shared = table.keys[first] == table.keys[second] and rows[second] > 3 * rows[third]
    return float(table.keys[first]) if shared else BLANK


def _loyalty(survey: Survey, table: Grouped, whole: Cells) -> tuple[float, float]:
    """Return how far rows with one key share their arm, from 0 for chance to 1; and how many do.

    Where probabilities were logged, a policy that favours one arm for a unit is chance too.
    """
    rows, ids = _sums(table).rows, np.unique(table.keys, return_inverse=True)[1]
    sizes, total = np.bincount(ids, rows)[ids], whole.rows.sum()
    repeated = float(rows @ (sizes > 1))
    same = (rows * (rows - 1) / np.maximum(sizes - 1, 1)).sum() / max(repeated, 1)
    chance = min(max((whole.rows**2).sum() / total**2, survey.chosen / total), 1 - 1e-9)
    return float((same - chance) / (1 - chance)), repeated


def _clusters(table: Grouped, sums: Cells, whole: Cells, level: float = 0.05) -> bool:
    """Whether rows with one key vary together, by more than independent units could."""
    rates = whole.means[0]
    variances = (whole.misfit(whole.means) / np.maximum(whole.sizes, 1))[0]
    errors = (sums.sums - rates[table.arm] * sums.counts) ** 2
    due = sums.counts * variances[table.arm]
    ratio = errors.sum() / max(due.sum(), 1e-300)
    freedom = due.sum() ** 2 / max((due**2).sum(), 1e-300)
    # Values that lie apart by arm are more often measurements that the arm has shifted.
    apart = np.count_nonzero(np.diff(table.arm)) < table.arm.size / 4
    return bool(ratio > (1.5 if apart else 1.1) and tail(ratio * freedom, freedom) < level)


def _rows_are_units(survey: Survey, whole: Cells) -> bool:
    """Whether rows of totals are people, say, and not the cells of a grid of days and segments."""
    columns = survey.reader.columns
    if columns.count is None or columns.frequency or columns.squares is not None:
        return False
    if _has_people(survey):
        return True
    if _is_grid(survey):
        return False
    if not survey.order.level:  # Few rows are units only if they differ as cities or shops do.
        table = survey.order.table()
        return not columns.any_time and _clusters(table, _sums(table), whole, LEVEL)
    small = bool(whole.counts.sum() < 100 * whole.rows.sum())
    return small or not (columns.any_time or any(each.level for each in survey.times.values()))


def _is_grid(survey: Survey, *, exactly: bool = False) -> bool:
    """Whether an arm has at most one row for each combination of labels; `exactly`, about one."""
    rows = survey.cells(survey.order).rows.sum(axis=0).max()
    sizes = [labels_of_grid(survey, b) for b in (*survey.values.values(), *survey.times.values())]
    if not exactly:
        return bool(math.prod(sizes) >= rows)
    products = (math.prod(part) for k in range(4) for part in combinations(set(sizes), k))
    return any(rows <= product <= 1.2 * rows for product in products)


def labels_of_grid(survey: Survey, breakdown: Breakdown) -> int:
    """Return a column's number of values if most have as many rows in two arms; otherwise 1."""
    if survey.arms < 2 or (breakdown.kind == "ids" and breakdown.level):
        return 1
    rows = np.sort(survey.cells(breakdown).rows, axis=1)
    return len(rows) if (rows[:, -1] == rows[:, -2]).mean() >= 0.7 else 1
