"""Tables of targets, and answers to audit."""

import json
from typing import Any

from regretless._core.errors import InputError
from regretless._io.labels import counted, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS
from regretless._io.reading import read_table
from regretless._io.source import PathName, open_source
from regretless._io.table import Table
from regretless.games._security import SecurityGame

_SIDES = {"defender": ("defender", "def", "d", "leader"), "attacker": ("attacker", "att", "a")}
_STATES = {"covered": ("covered", "cov", "protected"), "uncovered": ("uncovered", "unprotected")}
_USUAL = {
    "defender_covered": "defender reward",
    "defender_uncovered": "defender penalty",
    "attacker_covered": "attacker penalty",
    "attacker_uncovered": "attacker reward",
}
_NAMES = ("target", "targets", "name", "target name", "site", "location", "id")
_TOTALS = ("total", "totals", "grandtotal", "sum")


def _spellings(column: str) -> list[str]:
    side, state = column.split("_")
    pairs = [(a, b) for a in _SIDES[side] for b in _STATES[state]]
    forms = ("{0} {1}", "{1} {0}", "{0} {1} payoff", "{0} payoff {1}", "{0} ({1})")
    return [*(form.format(*pair) for pair in pairs for form in forms), _USUAL[column]]


def read_targets(
    path: PathName,
    *,
    resources: int,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> SecurityGame:
    """Read a security game from a table with a row per target.

    The columns are `target`, `defender_covered`, `defender_uncovered`, `attacker_covered` and
    `attacker_uncovered`, in any order, case and spacing. The other options are those of `read`.
    """
    table = read_table(open_source(path, max_cells), sheet=sheet).below_header()
    places = {column: table.find(*_spellings(column)) for column in _USUAL}
    columns = [place for place in places.values() if place is not None]
    if missing := [column for column, place in places.items() if place is None]:
        raise InputError(
            f"{table.name}: a table of targets needs the columns {', '.join(_USUAL)}. "
            f"Add or rename: {listed(missing)}."
        )
    others = [place for place in range(table.width) if place not in columns]
    if (named := table.find(*_NAMES)) is None and others:
        named = others[0]
    names = None if named is None else _names(table, named)
    if names and key(names[-1]) in _TOTALS:
        raise table.error(-1, named, "this looks like a row of totals. Remove or rename it.")
    numbers, notes = read_numbers([table[:, [place]] for place in columns], decimal)
    payoffs: dict[str, Any] = {name: own[:, 0] for name, own in zip(_USUAL, numbers, strict=True)}
    try:
        game = SecurityGame(**payoffs, resources=resources, targets=names)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
    size = f"{counted(table.height, 'target')} and {counted(game.resources, 'resource')}"
    game._notes = (f"A security game with {size}.", *table.notes, *notes)
    if unused := [table.where(None, place) for place in others if place != named]:
        game._notes += (f"Not used: {', '.join(unused[:8])}.",)
    return game


def _names(table: Table, column: int) -> list[str]:
    rows: dict[str, int] = {}
    for row, name in enumerate(map(unescaped, table.column(column))):
        if not name:
            raise table.error(row, column, "the name is missing. Fill it in.")
        if rows.setdefault(name, row) != row:
            first = table.where(rows[name], None)
            raise table.error(row, column, f"{quoted(name)} is also in {first}. List it once.")
    return list(rows)


def read_claim(path: PathName, leader: str, decimal: str | None) -> tuple[Any, int | None]:
    """Return JSON as it is, or a table's probabilities by name, with their decimal places."""
    source = open_source(path)
    if source.suffix == ".json" or source.opening.startswith(("{", "[")):
        try:
            return json.loads(source.text()), None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source.name} is not valid JSON: {error}.") from None
    table = read_table(source).below_header()
    names, values = table.find("action", *_NAMES), table.find("probability", "coverage")
    if names is None or values is None:
        raise InputError(
            f"{source.name}: an answer needs the columns action and probability, or target and "
            "coverage. Add or rename them."
        )
    if (players := table.find("player")) is not None:
        rows = [row for row, name in enumerate(table.column(players)) if key(name) == key(leader)]
        if not rows:
            raise table.error(None, players, f"the leader {quoted(leader)} has no rows. Add them.")
        table = table[rows, :]
    chances = read_numbers([table[:, [values]]], decimal)[0][0].floats[:, 0].tolist()
    places = max(len(f"{chance:.15f}".rstrip("0").partition(".")[2]) for chance in chances)
    return dict(zip(_names(table, names), chances, strict=True)), places
