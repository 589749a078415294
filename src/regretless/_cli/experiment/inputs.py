"""Units and rewards from a file, and the lists and durations of the command line."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from regretless._core.errors import InputError
from regretless._io.flags import Reading, complain
from regretless._io.labels import key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table, titles
from regretless._io.source import Source, open_source
from regretless._io.table import TRUTH, Table, assemble, read_booleans
from regretless._io.totals import without_totals
from regretless.experiments import Experiment
from regretless.experiments._live.view import SECONDS
from regretless.experiments._policy import Context, feature_values, is_numeric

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


def read_context(pairs: Iterable[str], experiment: Experiment) -> Context:
    """Read flags such as age=31. Double quotes keep a value text, as does an earlier unit."""
    context: Context = {}
    for pair in pairs:
        name, equals, text = map(str.strip, pair.partition("="))
        if not (name and equals) or name in context:
            raise InputError(f"--context {quoted(pair)}: name each feature once, as in age=31.")
        if len(text) > 1 and text[0] == text[-1] == '"':
            context[name] = text[1:-1]
        elif _is_number(name, [text], experiment.features):
            cell = assemble(Source(f"--context {quoted(pair)}", b""), [(1, [text])])
            context[name] = feature_values(cell, "point")[0]
        else:
            context[name] = text
    return context


def _is_number(name: str, texts: Sequence[str], kinds: Mapping[str, str]) -> bool:
    if kinds.get(name) == "text" and is_numeric(texts, None):
        complain(
            f"{quoted(name)} has been text, so its digits are a category, not a number.", "note"
        )
    return is_numeric(texts, kinds.get(name))


def read_units(
    file: str, reading: Reading, experiment: Experiment, shared: Context, *, further: bool
) -> tuple[list[str], list[Context]]:
    """Return the units, each with the `shared` context and perhaps the `further` columns."""
    table = _table(file, reading)
    units, kinds, columns = _units(table), experiment.features, dict[str, list[Any]]()
    outcomes = {*map(key, (*_REWARD, *_ID, "arm", "probability", *experiment.settings.measured))}
    for place, title in enumerate(map(unescaped, titles(table)) if further else ()):
        if place == table.find(*_UNIT) or not title:
            continue
        if key(title) in outcomes:
            complain(f"{quoted(title)} is not known before the draw, so it is no context.", "note")
        elif title in columns or title in shared:
            raise table.error(None, place, "this feature is given twice. Leave one out.")
        elif _is_number(title, texts := table.column(place), kinds):
            columns[title] = feature_values(table[:, [place]], reading.decimal)
        else:
            columns[title] = list(map(unescaped, texts))
    if columns:
        found = (
            f"{quoted(n)} ({'text' if type(v[0]) is str else 'number'})" for n, v in columns.items()
        )
        complain(f"The context is {', '.join(found)}. --no-context leaves it out.", "note")
    return units, [shared | {n: v[row] for n, v in columns.items()} for row in range(len(units))]


def read_rewards(
    file: str, title: str | None, metric: str | None, declared: Sequence[str], reading: Reading
) -> tuple[list[str], list[float], list[str | None], list[str | None]]:
    """Return the units, their values from the column `title`, and those values' ids and metrics."""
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
    units, column = _units(table), _reward_column(table, title)
    if title is None and key(titles(table)[column]) in map(key, declared):
        advice = "Pass --metric, or --column if it is the reward as well."
        raise table.error(None, column, f"this is the name of a metric. {advice}")
    if all(key(text) in TRUTH for text in set(table.column(column))):
        rewards = read_booleans(table, column).astype(float)
    else:
        rewards = read_numbers([table[:, column : column + 1]], reading.decimal)[0][0].floats
    ids = [""] * table.height if (named := table.find(*_ID)) is None else table.column(named)
    return units, rewards.ravel().tolist(), [unescaped(text) or None for text in ids], metrics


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
    if (column := table.find(*_REWARD) if title is None else table.find(title)) is None:
        raise InputError(
            f"{table.name} has no column {quoted(title or 'reward')}. "
            f"Pass --column with one of: {listed(names, 20)}."
        )
    return column


def _units(table: Table) -> list[str]:
    if (column := table.find(*_UNIT)) is None:
        raise InputError(
            f'{table.name} has no column "unit"; its first row is {listed(titles(table))}. '
            f"Give a column one of these names: {', '.join(_UNIT)}."
        )
    units = table.column(column)
    if "" in units:
        raise table.error(units.index(""), column, "the unit is missing. Fill it in.")
    return list(map(unescaped, units))
