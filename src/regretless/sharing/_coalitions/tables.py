"""Tables of `coalition,value`, from a file or a DataFrame."""

from collections.abc import Iterable
from typing import Any

from regretless._core.errors import InputError
from regretless._io.labels import key, quoted
from regretless._io.numbers import read_numbers
from regretless._io.reading import table_of
from regretless._io.spelling import looks_numeric
from regretless._io.summaries import may_be_summary
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless.sharing._coalitions.rows import MAX_PLAYERS, Rows, match_players, split_members

LARGEST = 1e100

_COALITION = "coalition", "coalitions", "members", "group", "players", "subset", "s"
_VALUE = (
    "value",
    "values",
    "worth",
    "cost",
    "costs",
    "gain",
    "payoff",
    "reward",
    "v",
    "v(s)",
    "c(s)",
)


def read_rows(
    given: Any,
    players: Iterable[str] | None = None,
    *,
    max_players: int = MAX_PLAYERS,
    decimal: str | None = None,
    **reading: Any,
) -> Rows:
    """Read the rows of a path or a DataFrame. `reading` goes to the table reader."""
    table, coalition, value = _columns(table_of(given, **reading))
    (numbers,), number_notes = read_numbers([table[:, value : value + 1]], decimal)
    values = numbers.floats.ravel()
    if (huge := abs(values) > LARGEST).any():
        raise table.error(int(huge.argmax()), value, f"values must be at most {LARGEST:g} in size.")

    def where(row: int) -> str:
        return table.where(row, None)

    coalitions, notes = split_members(table.column(coalition))
    names, masks = match_players(coalitions, players, table.name, where, max_players)
    title = "" if table.header is None else key(table.header[value])
    cost = title.partition("(")[0] in ("cost", "costs") or title == "c(s)"
    return Rows(
        names, masks, values, table.name, where, (*table.notes, *number_notes, *notes), cost
    )


def _columns(table: Table) -> tuple[Table, int, int]:
    coalition, value = table.find(*_COALITION), table.find(*_VALUE)
    if table.width == 2 and (coalition is None or value is None):
        coalition = 1 - value if value is not None else coalition or 0
        value = 1 - coalition
    if coalition is None or value is None:
        found = ", ".join(map(quoted, table.row(0)[:5]))
        raise InputError(
            f'{table.name} needs the columns "coalition" and "value", with rows such as '
            f"Ann+Bob,120. Its first row has {found}."
        )
    if table.named or not looks_numeric(table.cells[0, value]):
        table = table.below_header()
    # A player's name recurs in larger coalitions, and a total's does not.
    labels = table.column(coalition)
    joined = "\n".join(labels)
    alone = [label for label in {labels[0], labels[-1]} if label and joined.count(label) == 1]
    if any(map(may_be_summary, alone)) or not labels[-1]:
        return without_totals(table[:, [coalition, value]], unnamed=False), 0, 1
    return table, coalition, value
