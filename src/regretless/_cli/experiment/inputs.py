"""Units and rewards from a file, and the lists and durations of the command line."""

import csv
import re
from collections.abc import Iterable

from regretless._core.errors import InputError
from regretless._io.flags import Reading, complain
from regretless._io.labels import key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table, titles
from regretless._io.source import open_source
from regretless._io.table import TRUTH, Table, read_booleans
from regretless._io.totals import without_totals
from regretless.experiments._live.view import SECONDS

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


def read_units(file: str, reading: Reading) -> list[str]:
    """Return the column of units."""
    return _units(_table(file, reading))


def read_rewards(
    file: str, title: str | None, reading: Reading
) -> tuple[list[str], list[float], list[str | None]]:
    """Return the units, their rewards from the column `title`, and the rewards' ids."""
    table = _table(file, reading)
    units, column = _units(table), _reward_column(table, title)
    if all(key(text) in TRUTH for text in set(table.column(column))):
        rewards = read_booleans(table, column).astype(float)
    else:
        rewards = read_numbers([table[:, column : column + 1]], reading.decimal)[0][0].floats
    ids = [""] * table.height if (named := table.find(*_ID)) is None else table.column(named)
    return units, rewards.ravel().tolist(), [unescaped(text) or None for text in ids]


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
