"""Points and rankings from files, PrefLib's orders, DataFrames and plain Python."""

import os
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from regretless._core.errors import InputError, naming
from regretless._io.labels import Names, is_id, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import flag, require_cells
from regretless._io.reading import PREFLIB, read_table, table_of, titles
from regretless._io.records import is_json, json_document
from regretless._io.source import Source, is_readable, open_source, unzipped
from regretless._io.spelling import approximate, fitting_marks, is_placeholder, looks_numeric
from regretless._io.summaries import may_be_summary
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless.sharing._goods.model import LARGEST, SMALLEST, Points, exact_points, names_of

PERSON = ("person", "people", "name", "agent", "player", "heir", "owner", "who")
ITEM = ("item", "items", "good", "goods", "chore", "chores", "task", "object")
_REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments")
_MISTYPED = re.compile(r"\W?[\d.,]+\D*")
_SERIAL = 5
"""So many people's points do not count up by chance."""
_SAMPLE = 20
MAX_POINTS = 1_000_000
_NAME = re.compile(r"# *ALTERNATIVE NAME (\d+) *:(.*)")
_TYPE = re.compile(r"# *DATA TYPE *: *(\w+)")
_PLACE = r"(?:\d{1,9}|\{\d{1,9}(?:,\d{1,9})*\})"
_ORDER = re.compile(rf"(\d{{1,9}}):({_PLACE}(?:,{_PLACE})*)")


def as_points(given: Any) -> Points:
    """Accept a file, a DataFrame, a mapping or an array where points are expected."""
    if isinstance(given, Points):
        return given
    return read_points(given) if is_readable(given) else Points(given)


def read_points(
    path: Any,
    *,
    rankings: bool = False,
    chores: bool = False,
    transpose: bool = False,
    keep_all: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_POINTS,
) -> Points:
    """Read a table of people by items, or rows of `person,item,points`.

    Parameters
    ----------
    path
        A file's name or a DataFrame; or a mapping from each person to their points or ranking,
        which a file may hold as JSON. A PrefLib file of complete orders is read as rankings.
    rankings
        The cells are ranks, 1 for the most welcome item, or the items' names in that order.
        Of m goods, rank r scores m + 1 - r points. Tied items share the mean of their places.
    chores
        With `rankings`: the chore of rank r costs r points.
    transpose
        The rows are items. This is assumed if the first column is headed "item".
    keep_all
        Take a row or column that may be a total or an id as a person or an item.
    """
    if isinstance(path, str | os.PathLike):
        source = unzipped(open_source(path, max_cells))
        if holds_orders(source):
            return scored(read_orders(source), chores)
        if (mapping := _mapping_in(source)) is not None:
            try:
                points = read_points(mapping, rankings=rankings and not transpose, chores=chores)
            except InputError as error:
                raise InputError(f"{source.name} (JSON): {error}") from None
            if not transpose:
                return points
            points = Points(
                zip(*points.values, strict=True), people=points.items, items=points.people
            )
            return scored(points, chores) if rankings else points
        path = read_table(source, sheet=sheet)
    if not is_readable(path):
        ordered = rankings and isinstance(path, Mapping) and all(map(_is_order, path.values()))
        points = _from_orders(path) if ordered else Points(path)
    else:
        if type(getattr(path, "index", None)).__name__ in ("Index", "CategoricalIndex") and (
            path.index.dtype.kind not in "iu"
        ):
            path = path.reset_index()  # pandas keeps the rows' names apart from the columns.
        table = table_of(path, sheet, max_cells)
        points = _from_table(table, rankings, transpose, keep_all, decimal)
    return scored(points, chores) if rankings else points


def _is_order(row: Any) -> bool:
    return not isinstance(row, Mapping) and all(isinstance(item, str) for item in row)


def _mapping_in(source: Source) -> Any:
    """Return JSON that has the shape of points in Python, or None if it may be a table."""
    value = json_document(source) if is_json(source) else None
    if isinstance(value, list):
        cells = [cell for row in value if isinstance(row, list) for cell in row]
        return value if cells and not any(isinstance(cell, str) for cell in cells) else None
    if not isinstance(value, dict) or set(map(key, value)) & {*PERSON, *ITEM}:
        return None
    if not all(isinstance(row, dict | list) for row in value.values()):
        raise InputError(
            f"{source.name}: in JSON, give each person's points for each item, as in "
            '{"Ann": {"car": 7, "cat": 3}, "Bo": {"car": 4, "cat": 6}}.'
        )
    return value


def _from_table(
    table: Table, rankings: bool, transpose: bool, keep: bool, decimal: str | None
) -> Points:
    for row, extent in enumerate(table.extents().tolist()):
        if table.width > 1 and not table.cells[0, -1] and extent == table.width:
            raise table.ragged(row, 0)
    body = _names_first(table.below_header(), rankings, keep)
    heads = list(map(key, titles(body)))
    if body.width == 3 and set(heads) & set(PERSON) and set(heads) & set(ITEM):
        return _from_rows(without_totals(body, unnamed=False), decimal)
    labelled = heads[0] in (*PERSON, *ITEM) or is_id(titles(body)[0])
    labelled = labelled or not all(map(looks_numeric, body.column(0)))
    if not labelled or body.width < 2:
        raise body.error(
            None, 0, 'expected names, then a column per item. Head the names\' column "person".'
        )
    if rankings and not any(map(looks_numeric, body.row(0)[1:])):
        names = _named(body, body.column(0), "person")
        return _from_orders({name: body.row(i)[1:] for i, name in enumerate(names)})
    body = without_totals(body, columns_from=1, unnamed=not rankings, keep=keep)
    cells = body[:, 1:]
    flipped = transpose or heads[0] in ITEM
    kinds = ("item", "person") if flipped else ("person", "item")
    down, across = _named(body, body.column(0), kinds[0]), _named(body, titles(cells), kinds[1])
    values, notes = _numbers(cells, decimal)
    if flipped:
        notes = (*notes, "Each row was read as an item, and each column as a person.")
        return Points(zip(*values, strict=True), people=across, items=down)._noting(*notes)
    return Points(values, people=down, items=across)._noting(*notes)


def _names_first(body: Table, rankings: bool, keep: bool) -> Table:
    """Move the column of names to the front, and drop those that hold no points."""
    heads = list(map(key, titles(body)))
    places = range(body.width)
    wordy = [k for k in places if not any(map(_is_points, body.column(k)))]
    headed = [k for k in places if heads[k] in PERSON + ITEM and (k in wordy or k < 2)]
    distinct = [k for k in wordy if len(set(body.column(k)) - {""}) == body.height]
    names = [*headed, *distinct, 0][0]
    long = len(headed) > 1 and {heads[k] in PERSON for k in headed[:2]} == {True, False}
    labels = headed[:2] if long and len(set(body.column(names))) < body.height else [names]
    if long and body.width == 3:
        labels = headed[:2]
    ids = [] if keep else _ids(body, labels, wordy, rankings)
    # Rankings may list the items' names, and then text is the data.
    listing = rankings and set(places) <= {*wordy, *ids, *labels}
    texts = [k for k in wordy if heads[k] in _REMARKS or not listing]
    texts = [k for k in texts if heads[k] in _REMARKS or _is_text(body.column(k))]
    skipped = sorted({*ids, *texts} - {*labels})
    if len(skipped) + len(labels) == body.width:
        skipped = []
    notes = [f"Skipped {body.where(None, k)}, which holds no points." for k in skipped]
    return body[:, [*labels, *(k for k in places if k not in {*labels, *skipped})]].noting(*notes)


def _is_points(text: str) -> bool:
    return bool(fitting_marks(text))


def _is_text(cells: list[str]) -> bool:
    """Gaps, and cells such as "50 pts", are an item's missing points, which must be reported."""
    texts = [text for text in cells if text and not is_placeholder(text)]
    return bool(texts) and not all(map(_MISTYPED.fullmatch, texts))


def _ids(body: Table, labels: list[int], wordy: list[int], rankings: bool) -> list[int]:
    """Find the columns that only number the rows. Stop at one that may do so, or be an item."""
    numeric = [k for k in range(body.width) if k not in {*wordy, *labels}]
    found: list[int] = []
    doubtful, heads = [], titles(body)
    for k in numeric:
        if k not in (numeric[0], numeric[-1]) and not is_id(heads[k]):
            continue
        cells = [text.removesuffix(".0") for text in body.column(k) if _is_points(text)]
        if not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
            continue
        numbers = [int(text[:18]) for text in cells]
        serial = len(numbers) > 1 and set(np.diff(numbers).tolist()) == {1}
        serial = serial and (numbers[0] < 2 or len(numbers) > 2)
        before_names = k == 0 and numeric[1:2] > labels[:1]
        if is_id(heads[k]) or (before_names and serial and not rankings):
            found.append(k)
        elif k in (numeric[0], numeric[-1]) and not rankings:
            others = [c for c in numeric if c not in (k, *found)]
            if (serial and len(numbers) >= _SERIAL) or _stands_out(
                body[:, others], numbers, before_names
            ):
                doubtful.append(k)
    for k in doubtful:
        if not may_be_summary(heads[k]):
            raise body.error(
                None,
                k,
                'this may be an item, or some other number. Delete it or name it "id"; if it '
                f"holds points, pass {flag('keep-all')}.",
            )
    return found


def _stands_out(others: Table, numbers: list[int], before_names: bool) -> bool:
    """Whether all spent 100 points on the `others`, or `numbers` come first and exceed them."""
    if len(numbers) < 2 or others.width < 2:
        return False
    rows = (
        [approximate(text, "point") for text in others.row(row)] for row in range(others.height)
    )
    spent = [(sum(row), max(row)) for row in islice(rows, _SAMPLE)]
    larger = before_names and min(numbers) > max(most for _, most in spent)
    return larger or {total for total, _ in spent} in ({100}, {1000})


def _named(table: Table, labels: list[str], kind: str) -> tuple[str, ...]:
    with naming(table.name):
        return names_of(map(unescaped, labels), len(labels), kind)


def _numbers(part: Table, decimal: str | None) -> tuple[list[list[Any]], tuple[str, ...]]:
    (numbers,), notes = read_numbers([part], decimal)
    floats = numbers.floats
    for i, j in np.argwhere((floats != 0) & ~((floats > SMALLEST) & (floats < LARGEST))):
        exact_points(numbers[i, j].fractions().item(), f"{part.name}, {part.where(i, j)}")
    if np.strings.isdecimal(part.cells).all() and floats.max(initial=0) < 2**53:
        return floats.astype(np.int64).tolist(), (*part.notes, *notes)
    whole, unit = numbers.integers()
    exact = cache(lambda value: Fraction(value, unit))
    return [list(map(exact, row)) for row in whole.tolist()], (*part.notes, *notes)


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


def scored(ranks: Points, chores: bool) -> Points:
    """Turn ranks into points, in equal steps."""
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
    return Points(rows, people=ranks.people, items=ranks.items)._noting(
        *ranks._notes, note, ranks=ranks
    )


def holds_orders(source: Source) -> bool:
    """Whether this is a PrefLib file in which every voter ranks every item."""
    stated = _TYPE.search(source.opening)
    kind = stated[1] if stated and re.match(PREFLIB, source.opening) else source.suffix[1:]
    return kind in ("soc", "toc")


def read_orders(source: Source) -> Points:
    """Return each voter's rank for each item. A line "3: 2,{1,4}" stands for three voters."""
    names: dict[int, str] = {}
    items: list[int] = []
    rows: list[list[int]] = []
    for number, line in enumerate(map(str.strip, source.lines()), start=1):
        where = f"{source.name}, line {number}"
        if named := _NAME.fullmatch(line):
            names[int(named[1][:9])] = named[2].strip()
        if not line or line.startswith("#"):
            continue
        if not (order := _ORDER.fullmatch("".join(line.split()))):
            raise InputError(f'{where}: found {quoted(line)}. A PrefLib order is like "3: 2,1,4".')
        places = enumerate(re.findall(_PLACE, order[2]), start=1)
        ranked = sorted((int(x), rank) for rank, tied in places for x in re.findall(r"\d+", tied))
        items = items or sorted({*names, *dict(ranked)})
        if [item for item, _ in ranked] != items:
            raise InputError(f"{where}: a PrefLib order must rank each of {len(items)} items once.")
        require_cells(where, (len(rows) + int(order[1])) * len(items), source.max_cells)
        rows += [[rank for _, rank in ranked]] * int(order[1])
    if not rows:
        raise InputError(f"{source.name}: this PrefLib file holds no orders. Add them.")
    people = [f"voter {place}" for place in range(1, len(rows) + 1)]
    points = Points(rows, people=people, items=[names.get(item) or item for item in items])
    return points._noting("Read PrefLib orders. Voters are numbered as they are listed.")
