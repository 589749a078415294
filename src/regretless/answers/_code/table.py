"""A pass matrix saved as a table, with or without names for its programs and tests."""

import re
from typing import NamedTuple

from regretless._io.labels import key, quoted
from regretless._io.table import TRUTH, Table
from regretless.answers._code.matrix import Rows, checked_rows

_OUTCOMES = (
    TRUTH
    | dict.fromkeys(("pass", "passed", "ok"), True)
    | dict.fromkeys(("fail", "failed", "error", "timeout"), False)
)
_CORNERS = {"", "program", "programs", "solution", "candidate", "sample", "id", "name", "index"}
_WITH_EXPONENT = re.compile(r"([01])(?:[.,]0*)?[eE][-+]?0+")
_VERDICT = re.compile("(?:is)?(?:correct|right)|label|gold|(?:ground)?truth|allpassed|passedall")
_DIGITS = re.compile("[01]{2,}")


class Labelled(NamedTuple):
    """The matrix, the programs' names if they have any, and notes on how it was read."""

    rows: Rows
    names: list[str] | None
    notes: tuple[str, ...]


def read_matrix(table: Table) -> Labelled:
    """Read a row for each program. A line of outcomes with a slip in it is no line of names."""
    top = table.row(0)
    corner = table.width > 1 and key(top[0]) in _CORNERS
    if table.named or _are_names(top) or _counts(top) or (corner and _counts(top[1:], 1)):
        table = table.below_header().noting(f"Row {table.rows[0]} names the tests.")
        table = _without_verdicts(table, top)
    else:
        corner = False
    first = table.column(0)
    texts = [0] if corner or _are_names(first) or _counts(first) else []
    if table.header is not None:
        others = (i for i in range(1, table.width) if _outcome(table.cells[0, i]) is None)
        texts += [i for i in others if _are_names(table.column(i))]
    if len(texts) in (0, table.width):
        return Labelled(_outcomes(table), None, table.notes)
    notes = [f"The programs' names are in {table.where(None, texts[0])}."]
    notes += [f"Skipped {table.where(None, i)}, which holds text." for i in texts[1:]]
    tests = [i for i in range(table.width) if i not in texts]
    return Labelled(_outcomes(table[:, tests]), table.column(texts[0]), (*table.notes, *notes))


def _without_verdicts(table: Table, titles: list[str]) -> Table:
    """A column that says which programs are right looks like a test in all but its title."""
    tests = [i for i, title in enumerate(titles) if not _VERDICT.fullmatch(key(title))]
    notes = [
        f"Skipped {table.where(None, i)}: no test." for i in range(table.width) if i not in tests
    ]
    return table[:, tests].noting(*notes) if notes and tests else table


def _outcome(text: str) -> bool | None:
    exponent = _WITH_EXPONENT.fullmatch(text)
    return _OUTCOMES.get(exponent[1] if exponent else key(text))


def _are_names(cells: list[str]) -> bool:
    """One name may look like an outcome, as "f" does in a to f, but most must not."""
    filled = [cell for cell in cells if cell]
    outcomes = sum(_outcome(cell) is not None for cell in filled)
    return 2 * outcomes < len(filled) and all(any(map(str.isalpha, cell)) for cell in filled)


def _counts(cells: list[str], fewest: int = 3) -> bool:
    """Whether these run 0, 1, 2 ... or 1, 2, 3 ..., as a data frame's default labels do."""
    runs = ([str(first + i) for i in range(len(cells))] for first in (0, 1))
    return len(cells) >= fewest and list(map(key, cells)) in runs


def _outcomes(table: Table) -> Rows:
    if table.width == 1 and all(map(_DIGITS.fullmatch, table.column(0))):
        return checked_rows(table.column(0))
    cells = bytearray()
    for first, texts in table.blocks():
        meanings = {text: _outcome(text) for text in set(texts)}
        if None in meanings.values():
            place, text = next((i, t) for i, t in enumerate(texts, first) if meanings[t] is None)
            found = f"found {quoted(text)}" if text else "the cell is empty"
            advice = "Write 1 for a pass and 0 for anything else."
            raise table.error(*divmod(place, table.width), f"{found}. {advice}")
        cells.extend(map({text: int(bool(m)) for text, m in meanings.items()}.__getitem__, texts))
    return [bytes(cells[i : i + table.width]) for i in range(0, len(cells), table.width)]
