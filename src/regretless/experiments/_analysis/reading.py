"""Which columns a scorecard needs, and its units as a log has them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import key, quoted
from regretless._io.options import flag
from regretless._io.reading import column, titles
from regretless._io.spelling import looks_numeric
from regretless._io.table import TRUTH, Table
from regretless._numerics.arrays import Floats
from regretless.experiments._analysis.card import Card, Several, several
from regretless.experiments._analysis.metrics import Labelled, Layout, Units, choices
from regretless.experiments._logs.columns import EACH_ROW, Columns, find_columns, names_units
from regretless.experiments._logs.groups import Grouped, numbered
from regretless.experiments._logs.periods import Periods
from regretless.experiments._logs.rows import Reader
from regretless.experiments._logs.survey import Survey, cells_of, ranks
from regretless.experiments._logs.units import Rows, joined

SEVERAL = "(several)"


def asked(
    head: Table,
    named: dict[str, str | None],
    *,
    reward: Several,
    per: str | None = None,
    covariate: Several = None,
    guardrail: Several = None,
    segment: str | None = None,
    cap: float | None = None,
    held: bool = False,
) -> tuple[Card, Columns]:
    """Find what was asked for among the columns. Unless it is bare, all units are `held`."""
    names = titles(head)

    def find(name: str) -> str | None:
        return None if (place := head.find(name)) is None else names[place]

    def title(option: str, name: str) -> str:
        return names[column(head, option, name)]

    covariates = [title("covariate", name) for name in several(covariate)]
    if not (rewards := several(reward)):
        found = find_columns(head, list(map(names.index, covariates)), **named, reward=None)
        rewards = [names[found.reward]]
    segment = title("segment", segment) if segment else None
    card = Card.parsed(rewards, guardrail, covariates, segment, cap, find)
    for own in card.measures:
        title("guardrail" if own.sign else "reward", own.column)
    if per:
        per, unit = title("per", per), named.get("unit")
        if totals := title("unit", unit) == per if unit else names_units(per):
            named = named | {"unit": per}
        card = card.over(None if totals else per)
    if both := {*card.columns} & {*card.covariates, card.segment}:
        raise InputError(
            f"{quoted(str(both.pop()))} is a metric, so the arm may have moved it. A covariate or "
            "a segment is something from before the experiment."
        )
    first, measures = card.metrics[0], tuple(map(names.index, card.columns))
    if first.per and named.get("count") is None:
        named = named | {"count": ""}
    described = [names.index(name) for name in (*card.covariates, card.segment) if name is not None]
    # Our own export has more to say about its column of rewards, unless that alone is named.
    guessed = not several(reward) or (first.column == "reward" and not card.is_bare)
    taken = {*measures[1:], *described}
    columns = find_columns(head, taken, **named, reward=None if guessed else first.column)
    if card.is_bare and not held:
        return card, columns
    if clash := {columns.arm, columns.unit} & {*measures, *described} - {None}:
        raise InputError(
            f"{head.name}: {quoted(names[clash.pop() or 0])} was named for two purposes."
        )
    traits = [c for c in described if names[c] in card.covariates and _is_numeric(head, c)]
    quantiles = (own for own in card.measures if own.level and not own.of_totals)
    return card, replace(
        columns,
        measures=measures,
        samples=tuple({names.index(own.column) for own in quantiles}),
        traits=tuple(dict.fromkeys(traits)),
        labels=tuple({*described} - {*traits}),
    )


def _is_numeric(head: Table, place: int) -> bool:
    """One number makes a column numeric, so that a stray word is an error and not a category."""
    texts = set(head.column(place)) - {""}
    return any(map(looks_numeric, texts)) or all(key(text) in TRUTH for text in texts)


def units_in(survey: Survey, card: Card, readings: Sequence[Periods]) -> Units:
    """Return the units of a log that has been read, with their periods under each reading."""
    reader, layouts = survey.reader, list[Layout]()
    rows = joined(reader.held)
    for reading in readings:
        places = reading.places(survey, replace(rows, clustered=reader.columns.unit is not None))
        layouts.append((reading, numbered(places)[1] if reading.axes else None))
    found = units_of(reader, rows, card, layouts)
    if (chosen := rows.chosen) is None:
        return found
    every = rows.every or [chosen, 1 - chosen] * (survey.arms == 2)
    return found.weighed(chosen, choices(every) if every else 0.0)


def require_own_rows(survey: Survey, card: Card) -> None:
    """Refuse a ratio whose rows, which count as independent units, may be running totals."""
    reader, first, names = survey.reader, card.metrics[0], titles(survey.reader.log.head)
    if not first.per or reader.columns.unit not in (None, EACH_ROW) or reader.rows > 100_000:
        return
    rows = joined(reader.held)
    parts = [None, *(rows.values[names.index(name)] for name in (first.column, first.per))]
    for keys in (*rows.keys.values(), ranks(rows.arm)):
        table = cells_of(Grouped(keys, rows.arm, [*parts, *[None] * 5]).merged(), survey.arms)
        sizes, *steps = np.diff(table[:3], axis=1)
        rising = np.min(steps, initial=0) >= 0 or np.max(steps, initial=0) <= 0
        if len(sizes) > 2 and not sizes.any() and rising and (steps[1] != 0).mean() > 0.5:
            raise InputError(
                f"{reader.log.head.name}: {quoted(first.column)} and {quoted(first.per)} never "
                f"fall, so they may be running totals. If so, pass {flag('count')} in place of the "
                "ratio. If not, pass --no-cumulative."
            )


def units_of(reader: Reader, rows: Rows, card: Card, layouts: Sequence[Layout]) -> Units:
    """Name the values of all rows, and refuse the metrics that they cannot give."""
    columns, names = reader.columns, titles(reader.log.head)
    for own in card.measures:
        place = names.index(own.column)
        if own.kind == "plain" and place in reader.empty:
            raise reader.unfilled(reader.empty[place], place)
        if own.sign and place == columns.reward and reader.capped:
            raise InputError(
                f"{flag('reward-range')} caps {quoted(own.column)}, which could hide harm from the "
                "guardrail. Widen the range, or guard a copy of the column."
            )
        if columns.count is not None and (own.level or own.kind == "mean"):
            raise _totalled(reader, quoted(own.name))
    traits: dict[str, Floats | Labelled] = {names[c]: rows.values[c] for c in columns.traits}
    for c in columns.labels:
        traits[names[c]] = Labelled(rows.values[c].astype(np.int64), [*reader.names(c), SEVERAL])
    totals = {names[c]: rows.values[c] for c in columns.measures}
    found = Units(
        arms=max(len(reader.arms), 1), arm=rows.arm, layouts=layouts, totals=totals, traits=traits
    )
    if columns.count is not None and columns.unit is None:
        return _of_totals(reader, rows, card, found)
    samples = {names[c]: own for c, own in rows.samples.items()}
    for c in columns.samples if columns.unit in (None, EACH_ROW) else ():
        kept = np.flatnonzero(1 - rows.blanks.get(c, 0 * rows.sums))
        samples[names[c]] = kept, rows.values[c][kept]
    size = 1 if rows.counts is None else rows.counts
    filled = {names[c]: size - own for c, own in rows.blanks.items()}
    return replace(found, rows=rows.counts, filled=filled, samples=samples)


def _of_totals(reader: Reader, rows: Rows, card: Card, found: Units) -> Units:
    columns, names, counts = reader.columns, titles(reader.log.head), rows.counts
    assert counts is not None
    if card.covariates or card.cap is not None:
        raise _totalled(reader, flag("covariate" if card.covariates else "cap"))
    if odd := [own.name for own in card.measures if own.per or own.kind == "any"]:
        raise _totalled(reader, quoted(odd[0]))
    if columns.frequency:
        squares = {name: counts * own**2 for name, own in found.totals.items()}
        totals = {name: counts * own for name, own in found.totals.items()}
        return replace(found, counts=counts, totals=totals, squares=squares)
    for c in set(columns.measures) - {columns.reward}:
        if ((own := rows.values[c]) < 0).any() or (own > counts).any() or (own % 1).any():
            raise _totalled(reader, f"{quoted(names[c])}, which counts no conversions,")
    return replace(found, counts=counts, squares={names[columns.reward]: rows.squares})


def _totalled(reader: Reader, what: str) -> InputError:
    head = reader.log.head
    return InputError(
        f"{head.name}: {what} needs a row for each unit or event, but each row totals many, "
        f'counted in {head.where(None, reader.columns.count)}. If it does not, pass --count "".'
    )
