"""Tables with a row per player."""

from fractions import Fraction
from typing import Any

from regretless._core.errors import InputError
from regretless._io.labels import key, listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.reading import table_of
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless.sharing._splits.model import exact

_PLAYER = "player", "players", "name", "voter", "party", "member", "creditor", "claimant", "type"
_TITLES = {
    "weight": ("weight", "weights", "votes", "seats", "shares"),
    "claim": ("claim", "claims", "debt", "amount", "owed"),
    "cost": ("cost", "costs", "runway cost"),
    "count": ("count", "counts", "movements", "users", "number", "landings"),
}


def read_players(
    path: Any, noun: str, *, keep_all: bool = False, decimal: str | None = None, **reading: Any
) -> tuple[dict[str, Fraction], list[Fraction] | None, tuple[str, ...]]:
    """Read `player,NOUN`. Return the amounts, the counts that costs may have, and notes."""
    table = without_totals(_columns(table_of(path, **reading), noun), keep=keep_all)
    cells = [table[:, at : at + 1] for at in range(1, table.width)]
    parts, notes = read_numbers(cells, decimal, counts=range(1, len(cells)))
    columns: list[list[Fraction]] = [[] for _ in parts]
    for at, (column, part) in enumerate(zip(columns, parts, strict=True), start=1):
        for row, value in enumerate(part.floats.ravel().tolist()):
            if at == 2 and (value < 1 or value % 1):
                raise table.error(row, at, "a count must be a whole number that is 1 or more.")
            try:
                column.append(exact(f"a {noun}", _as_written(value, table.cells[row, at])))
            except InputError as error:
                raise table.error(row, at, str(error)) from None
    amounts = dict(zip(_names(table), columns[0], strict=True))
    return amounts, columns[1] if len(columns) > 1 else None, (*table.notes, *notes)


def _as_written(value: float, text: str) -> float | Fraction:
    """Three weights of 1/3 must reach a quota of 1."""
    simple = Fraction(value).limit_denominator(10**7)
    return simple if "/" in text and float(simple) == value else value


def _names(table: Table) -> list[str]:
    seen: dict[str, int] = {}
    for row, name in enumerate(table.column(0)):
        if not name:
            raise table.error(row, 0, "the name is missing.")
        if (first := seen.setdefault(key(name), row)) != row:
            place = table.where(first, None)
            raise table.error(row, 0, f"{quoted(name)} is also in {place}. Give each one row.")
    return table.column(0)


def _columns(table: Table, noun: str) -> Table:
    """Return the names, the amounts and any counts, in this order and without a header."""
    counted = noun == "cost"
    found = [table.find(*_PLAYER), table.find(*_TITLES[noun])]
    if counted and ((count := table.find(*_TITLES["count"])) is not None or table.width == 3):
        found.append(count)
    free = [column for column in range(table.width) if column not in found]
    if found[0] is None and len(free) > 1:  # Names are words, if any column has words.
        free.sort(key=lambda column: looks_numeric(table.cells[-1, column]))
    guessable = table.width == len(found) or (found[0] is None and None not in found[1:] and free)
    if None in found and not guessable:
        raise InputError(
            f'{table.name} needs the columns "player" and "{noun}"'
            f"{', and may have a column named count' * counted}, with rows such as Ann,120. "
            f"Its first row has {listed(table.row(0))}."
        )
    columns = [free.pop(0) if column is None else column for column in found]
    if table.named or not looks_numeric(table.cells[0, columns[1]]):
        titles = table.row(0) if table.header is None else table.header.tolist()
        table = table.below_header()
        if len(found) == 3 and found[2] is None:
            raise InputError(
                f"{table.name}: if {quoted(titles[columns[2]])} is the number of users of each "
                'type, name that column "count". If not, remove it.'
            )
    unused = [table.where(None, at) for at in range(table.width) if at not in columns]
    return table[:, columns].noting(*[f"Not used: {', '.join(unused)}."] * bool(unused))
