"""Units and rewards from a file, and the lists and durations of the command line."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.flags import Reading, complain
from regretless._io.labels import key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.reading import column, read_table, titles
from regretless._io.source import Source, open_source
from regretless._io.table import TRUTH, Table, assemble, read_booleans
from regretless._io.totals import without_totals
from regretless.experiments._live.view import SECONDS
from regretless.experiments._policy import Context, Kinds, feature_values, is_numeric

_UNIT = ("unit", "unit_id", "user", "user_id", "visitor", "visitor_id")
_REWARD = ("reward", "value", "amount", "revenue", "converted", "conversion")
_ID = ("reward_id", "order_id", "event_id")
_DURATION = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", re.ASCII)


def arm_names(texts: Iterable[str]) -> list[str]:
    """Split lists such as A,B. A name that holds a comma goes in double quotes."""
    try:
        return [name.strip() for row in csv.reader(texts, skipinitialspace=True) for name in row]
    except csv.Error:
        raise InputError("Write the arms on one line, with commas between them.") from None


def window_seconds(text: str) -> float:
    """Read a duration such as 90s, 30m, 12h or 7d. A bare number is seconds."""
    if found := _DURATION.fullmatch(text.strip().lower()):
        for unit, length in SECONDS.items():
            if unit.startswith(found[2]):
                return float(found[1]) * length
    raise InputError(f"--window must be like 90s, 30m, 12h or 7d, not {quoted(text)}.")


def read_units(
    units: Sequence[str], file: str | None, flags: Sequence[str], reading: Reading, kinds: Kinds
) -> tuple[Sequence[str], list[Context] | None]:
    """Return the units, from any file, and their contexts.

    A flag is a value for all, such as age=31, or names a column. Double quotes keep a value text,
    as do the `kinds` of earlier units.
    """
    table, columns = None if file is None else _table(file, reading), dict[str, list[Any]]()
    units = units if table is None else _units(table)
    for flag in flags:
        name, equals, text = map(str.strip, flag.partition("="))
        if not name or name in columns or (table is None and not equals):
            raise InputError(f"--context {quoted(flag)}: name each feature once, as in age=31.")
        if table is not None and not equals:
            cells = table[:, [column(table, "context", name)]]
            columns[name] = _feature(name, cells, kinds, reading.decimal)
        elif len(text) > 1 and text[0] == text[-1] == '"':
            columns[name] = [text[1:-1]] * len(units)
        elif text:
            cells = assemble(Source(f"--context {quoted(flag)}", b""), [(1, [text])])
            columns[name] = _feature(name, cells, kinds, "point") * len(units)
    rows = zip(*columns.values(), strict=True)
    return units, [dict(zip(columns, row, strict=True)) for row in rows] or None


def _feature(name: str, cells: Table, kinds: Kinds, decimal: str | None) -> list[Any]:
    if is_numeric(texts := cells.column(0), kinds.get(name)):
        return feature_values(cells, decimal)
    if is_numeric(texts, None):
        complain(
            f"{quoted(name)} has been text, so its digits are a category, not a number.", "note"
        )
    return list(map(unescaped, texts))


def read_rewards(
    file: str, title: str | None, metric: str | None, declared: Sequence[str], reading: Reading
) -> tuple[list[str], list[float], list[str | None], list[str | None]]:
    """Return the units, their values from the column `title`, and those values' ids and metrics.

    Unless a column or a metric is named, the filled cells of the `declared` metrics count too.
    """
    table = _table(file, reading)
    metrics = [metric] * table.height
    if declared and (own := table.find("metric")) is not None:
        if metric is not None:
            raise table.error(None, own, "this names each row's metric. Leave out --metric.")
        metrics = [unescaped(text) or None for text in table.column(own)]
    if title is None and metric is not None:
        title = (
            "value" if table.find(metric) is None and table.find("value") is not None else metric
        )
    units, place = _units(table), _reward_column(table, title)
    if title is None and key(titles(table)[place]) in map(key, declared):
        advice = "Pass --metric, or --column if it is the reward as well."
        raise table.error(None, place, f"this is the name of a metric. {advice}")
    ids = [""] * table.height if (named := table.find(*_ID)) is None else table.column(named)
    columns = [(place, np.arange(table.height), metrics)]
    for name in declared if (title, metric) == (None, None) else ():
        if (own := table.find(name)) is not None:
            columns.append((own, np.flatnonzero(table.cells[:, own] != ""), [name] * table.height))
    found = [
        (units[row], value, unescaped(ids[row]) or None, names[row])
        for own, rows, names in columns
        for row, value in zip(rows, _values(table[rows, :][:, [own]], reading), strict=True)
    ]
    return tuple([row[part] for row in found] for part in range(4))  # type: ignore[return-value]


def _values(cells: Table, reading: Reading) -> list[float]:
    if all(key(text) in TRUTH for text in set(cells.column(0))):
        return list(read_booleans(cells, 0).astype(float).tolist()) if cells.height else []
    return list(read_numbers([cells], reading.decimal)[0][0].floats.ravel().tolist())


def _table(file: str, reading: Reading) -> Table:
    source = open_source(file, reading.max_cells) if reading.max_cells else open_source(file)
    table = read_table(source, sheet=reading.sheet).below_header()
    units = without_totals(table, unnamed=False)
    for note in units.notes[len(table.notes) :]:
        complain(note, "note")
    return units


def _reward_column(table: Table, title: str | None) -> int:
    """A recorded reward cannot be changed, so two likely columns are not guessed between."""
    names = titles(table)
    likely = [names[own] for name in _REWARD if (own := table.find(name)) is not None]
    if title is None and len(likely) > 1 and table.find("reward") is None:
        raise InputError(
            f"{table.name}: the rewards could be in any of {listed(likely)}. "
            "Choose one with --column."
        )
    if (place := table.find(*_REWARD) if title is None else table.find(title)) is None:
        raise InputError(
            f"{table.name} has no column {quoted(title or 'reward')}. "
            f"Pass --column with one of: {listed(names, 20)}."
        )
    return place


def _units(table: Table) -> list[str]:
    if (place := table.find(*_UNIT)) is None:
        raise InputError(
            f'{table.name} has no column "unit"; its first row is {listed(titles(table))}. '
            f"Give a column one of these names: {', '.join(_UNIT)}."
        )
    units = table.column(place)
    if "" in units:
        raise table.error(units.index(""), place, "the unit is missing. Fill it in.")
    return list(map(unescaped, units))
