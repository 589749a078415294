"""Points and rankings from files, DataFrames and plain Python."""

import os
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from regretless._core.errors import InputError
from regretless._tables.frames import table_of, titles
from regretless._tables.labels import Names, key, listed, quoted, unescaped
from regretless._tables.numbers import read_numbers
from regretless._tables.spelling import looks_numeric
from regretless._tables.table import Table
from regretless._tables.totals import without_totals
from regretless.sharing._goods.points import Points, exact_points, names_of

PERSON = ("person", "people", "name", "agent", "player", "heir", "owner", "who")
ITEM = ("item", "items", "good", "goods", "chore", "chores", "task", "object")
_REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments")
MAX_POINTS = 1_000_000


def as_points(given: Any) -> Points:
    """Accept a file, a DataFrame, a mapping or an array where points are expected."""
    if isinstance(given, Points):
        return given
    return read_points(given) if is_table(given) else Points(given)


def is_table(given: Any) -> bool:
    """Whether this is a file's name or a DataFrame."""
    return isinstance(given, str | os.PathLike | Table) or hasattr(given, "columns")


def read_points(
    path: Any,
    *,
    rankings: bool = False,
    chores: bool = False,
    transpose: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_POINTS,
) -> Points:
    """Read a table of people by items, or rows of `person,item,points`.

    Parameters
    ----------
    path
        A file's name or a DataFrame; or a mapping from each person to their points or ranking.
    rankings
        The cells are ranks, 1 for the most welcome item, or the items' names in that order.
        Of m goods, rank r scores m + 1 - r points. Tied items share the mean of their places.
    chores
        With `rankings`: the chore of rank r costs r points.
    transpose
        The rows are items. This is assumed if the first column is headed "item".
    """
    if not is_table(path):
        ordered = rankings and isinstance(path, Mapping)
        if ordered and all(isinstance(item, str) for row in path.values() for item in row):
            ordered = not any(isinstance(row, Mapping) for row in path.values())
        else:
            ordered = False
        points = _from_orders(path) if ordered else Points(path)
    else:
        if type(getattr(path, "index", None)).__name__ in ("Index", "CategoricalIndex") and (
            path.index.dtype.kind not in "iu"
        ):
            path = path.reset_index()  # pandas keeps the rows' names apart from the columns.
        points = _from_table(table_of(path, sheet, max_cells), rankings, transpose, decimal)
    return _scored(points, chores) if rankings else points


def _from_table(table: Table, rankings: bool, transpose: bool, decimal: str | None) -> Points:
    for row, extent in enumerate(table.extents().tolist()):
        if table.width > 1 and not table.cells[0, -1] and extent == table.width:
            raise table.ragged(row, 0)
    body = _names_first(table.below_header())
    heads = list(map(key, titles(body)))
    if body.width == 3 and set(heads) & set(PERSON) and set(heads) & set(ITEM):
        return _from_rows(body, decimal)
    labelled = heads[0] in ("", *PERSON, *ITEM) or not all(map(looks_numeric, body.column(0)))
    if not labelled or body.width < 2:
        raise body.error(
            None, 0, 'expected names, then a column per item. Head the names\' column "person".'
        )
    if rankings and not any(map(looks_numeric, body.row(0)[1:])):
        names = _named(body, body.column(0), "person")
        return _from_orders({name: body.row(i)[1:] for i, name in enumerate(names)})
    body = without_totals(body)
    cells = without_totals(body[:, 1:], columns=True)
    flipped = transpose or heads[0] in ITEM
    kinds = ("item", "person") if flipped else ("person", "item")
    down, across = _named(body, body.column(0), kinds[0]), _named(body, titles(cells), kinds[1])
    values, notes = _numbers(cells, decimal)
    if flipped:
        notes = (*notes, "Each row was read as an item, and each column as a person.")
        return Points(zip(*values, strict=True), people=across, items=down)._noting(*notes)
    return Points(values, people=down, items=across)._noting(*notes)


def _names_first(body: Table) -> Table:
    """Move the column of names to the front, and drop remarks and a saved row index."""
    heads = list(map(key, titles(body)))
    wordy = [not any(map(looks_numeric, body.column(k))) for k in range(body.width)]
    kept = list(range(body.width))
    if body.width > 2 and not heads[0] and not wordy[0] and heads[1] in PERSON + ITEM:
        kept.remove(0)
    for k in range(1, body.width):
        if heads[k] in _REMARKS and wordy[k]:
            kept.remove(k)
            body = body.noting(f"Skipped {body.where(None, k)}, which holds no points.")
    if heads[kept[0]] not in PERSON + ITEM:
        kept.sort(key=lambda k: not (wordy[k] and heads[k] in PERSON + ITEM))
    return body[:, kept]


def _named(table: Table, labels: list[str], kind: str) -> tuple[str, ...]:
    try:
        return names_of(map(unescaped, labels), len(labels), kind)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def _numbers(part: Table, decimal: str | None) -> tuple[list[list[Fraction]], tuple[str, ...]]:
    (numbers,), notes = read_numbers([part], decimal)
    values = [
        [exact_points(value, f"{part.name}, {part.where(i, j)}") for j, value in enumerate(row)]
        for i, row in enumerate(numbers.fractions().tolist())
    ]
    return values, (*part.notes, *notes)


def _from_rows(body: Table, decimal: str | None) -> Points:
    who, what = body.find(*PERSON) or 0, body.find(*ITEM) or 0
    values, notes = _numbers(body[:, [3 - who - what]], decimal)
    people, items = (list(dict.fromkeys(body.column(column))) for column in (who, what))
    names = _named(body, people, "person"), _named(body, items, "item")
    found: dict[tuple[str, str], Fraction] = {}
    for row, pair in enumerate(zip(body.column(who), body.column(what), strict=True)):
        if found.setdefault(pair, values[row][0]) != values[row][0]:
            raise body.error(row, None, f"{listed(pair)} had other points above. Keep one row.")
    for pair in ((person, item) for person in people for item in items):
        if pair not in found:
            raise InputError(f"{body.name}: no row has {listed(pair)}. Add it, with 0 if need be.")
    rows = [[found[person, item] for item in items] for person in people]
    return Points(rows, people=names[0], items=names[1])._noting(*notes)


def _from_orders(orders: Mapping[Any, Any]) -> Points:
    first = list(next(iter(orders.values()), ()))
    items = names_of(first, len(first), "item")
    index, rows = Names(items), []
    for person, order in orders.items():
        places = [index.find(item) for item in order]
        if len(places) != len(items) or set(places) != set(range(len(items))):
            raise InputError(
                f"{quoted(str(person))} ranks {listed(order, 20)}, but must rank each of "
                f"{listed(items, 20)} once."
            )
        rows.append([places.index(j) + 1 for j in range(len(items))])
    return Points(rows, people=orders, items=items)


def _scored(ranks: Points, chores: bool) -> Points:
    count, rows = len(ranks.items), []
    for person, row in zip(ranks.people, ranks.values, strict=True):
        for item, rank in zip(ranks.items, row, strict=True):
            if not 1 <= rank <= count:
                raise InputError(
                    f"{listed([person, item])}: a rank must be from 1 to {count}, not "
                    f"{float(rank):g}. If these are points, leave out --rankings."
                )
        ordered = sorted(row)
        first = {rank: place for place, rank in reversed(list(enumerate(ordered, start=1)))}
        last = {rank: place for place, rank in enumerate(ordered, start=1)}
        places = [Fraction(first[rank] + last[rank], 2) for rank in row]
        rows.append(places if chores else [count + 1 - place for place in places])
    best, worst = (1, count) if chores else (count, 1)
    note = (
        f"Rankings were scored in equal steps (Borda), from {best} for the first choice to {worst} "
        "for the last; ties share the mean. The guarantee is about these points."
    )
    return Points(rows, people=ranks.people, items=ranks.items)._noting(*ranks._notes, note)
