"""A two-player game as a matrix: a row and a column per action."""

from collections import Counter
from dataclasses import replace

import numpy as np

from regretless._core.labels import distinct
from regretless._io.labels import is_id, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import flag
from regretless._io.spelling import is_placeholder
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless.games._formats.cells import (
    Options,
    build,
    counts_up,
    find_labels,
    holds_pairs,
    is_word,
    player_names,
    split_pairs,
)
from regretless.games._strategic import StrategicGame

_LABELLED = {
    "both": "labels in its first row and first column",
    "rows": "labels in its first column only",
    "columns": "labels in its first row only",
    "none": "no labels",
}


def read_matrix(table: Table, options: Options) -> StrategicGame:
    """Read single payoffs as a zero-sum game, and pairs as a general one."""
    if options.labels in (None, "both"):
        table = _with_corner(_without_outer_name(table), options.labels)
    if options.labels is None:
        table = _without_remarks(table)
    labels = options.labels or find_labels(table)
    players = options.players or (player_names(table.cells[0, 0]) if labels == "both" else None)
    body, actions = _take_labels(table, labels, options.layout is not None)
    if options.layout is None and options.labels is None:
        _require_distinct_rows(body, actions[0])
    pairs = holds_pairs(body, options)
    if not pairs and options.layout is None:
        _require_one_matrix(body, actions, labels)
    payoffs, habits = read_numbers(split_pairs(body) if pairs else [body], options.decimal)
    names = map(quoted, distinct(players)) if players else ("the row player", "the column player")
    row, column = names
    game = build(table.name, payoffs, (), zero_sum=not pairs, players=players, actions=actions)
    game._notes = (
        f"Read a {body.height} x {body.width} matrix with {_LABELLED[labels]}.",
        f"Each cell holds the payoff of {row} and then that of {column}."
        if pairs
        else f"Each cell is what {row} gains and {column} loses (zero-sum).",
        *body.notes,
        *habits,
        *_cautions(body, labels),
    )
    return game


def _without_outer_name(table: Table) -> Table:
    """Drop a first column that holds just the row player's name, as textbooks print it."""
    if table.width > 2 and table.height > 2 and not any(table.row(0)[:2]):
        names = list(filter(None, table.column(0)))
        if len(names) == 1 and is_word(names[0]):
            return table[:, 1:].noting(f"Skipped {table.where(None, 0)} ({quoted(names[0])}).")
    return table


def _with_corner(table: Table, labels: str | None) -> Table:
    """Shift a header that has no cell above the row labels, as R writes it."""
    if table.height < 2 or table.named or table.cells[0, -1] or not all(table.row(0)[:-1]):
        return table
    top, left = table.row(0)[:-1], table.column(0)[1:]
    if all(map(is_word, top)):
        short = all(map(is_word, left)) or counts_up(left, 1)
    else:
        short = all(map(is_word, left)) and not any(map(is_word, top))
    last = table.column(-1)[1:]
    if not (short or labels) or not all(last) or any(map(is_word, last)):
        return table
    cells = table.cells.copy()
    cells[0] = ["", *top]
    return replace(table, cells=cells).noting(
        "The header is one cell short; its labels go with the last columns."
    )


def _without_remarks(table: Table) -> Table:
    """Set aside closing columns of prose, or use one as the row labels if there are no others."""
    first = table.column(0)
    headed = all(map(is_word, table.row(0)[2:])) or not first[0]
    indexed = headed and not any(map(is_word, first[1:]))
    indexed = indexed and (counts_up(first[1:], 0) or counts_up(first[1:], 1) or is_id(first[0]))
    if indexed and min(table.cells.shape) > 2 and all(map(is_word, table.column(1)[1:])):
        table = table[:, 1:].noting(f"Skipped {table.where(None, 0)}, which numbers the rows.")
    while table.height > 2 and table.width > 2 and _is_prose(table.column(-1)):
        title, *texts = table.column(-1)
        left = table.column(0)
        if not all(map(is_word, table.row(0)[1:])) and not player_names(title):
            break
        if left[0] and not any(map(is_word, left[1:])) and len(set(texts) - {""}) == len(texts):
            note = f"The row labels come from {table.where(None, -1)}."
            return table[:, np.roll(np.arange(table.width), 1)].noting(note)
        note = f"Skipped {table.where(None, -1)} ({quoted(title)}), which holds only text."
        table = table[:, :-1].noting(note)
    return table


def _is_prose(column: list[str]) -> bool:
    texts = list(filter(None, column[1:]))
    return bool(texts) and not any(is_placeholder(t) or any(map(str.isdigit, t)) for t in texts)


def _take_labels(table: Table, labels: str, keep: bool) -> tuple[Table, list[list[str]]]:
    """Return the payoff cells and each player's actions."""
    has_header, has_index = labels in ("both", "columns"), labels in ("both", "rows")
    body = table.below_header() if has_header else table[int(table.named) :, :]
    whole = body
    body = without_totals(body, columns_from=int(has_index), keep=keep, option=("layout", "matrix"))
    if table.delimiter is not None:  # In a spreadsheet a short row is just an empty cell.
        checked = table
        if whole.height > body.height:
            summaries = np.isin(table.rows, np.setdiff1d(whole.rows, body.rows))
            checked = table[np.flatnonzero(~summaries), :]
        _require_rectangle(checked, has_header)
    if has_index and body.width == 1:
        raise body.error(
            0,
            0,
            f"found {quoted(body.cells[0, 0])} and no payoffs beside it. A payoff table has "
            "numbers, separated by commas, semicolons or tabs.",
        )
    rows = body.column(0) if has_index else [str(i + 1) for i in range(body.height)]
    body = body[:, int(has_index) :]
    columns = [str(i + 1) for i in range(body.width)] if body.header is None else body.header
    if body.height > 1 and all(map(_is_unit, body.row(0))):
        raise body.error(
            0,
            None,
            f"found {quoted(body.cells[0, 0])} and no payoffs. If the row holds units or a second "
            f"header, delete it; if it holds the labels, pass {flag('labels', 'both')}.",
        )
    return body, [list(map(unescaped, rows)), list(map(unescaped, columns))]


def _require_distinct_rows(body: Table, labels: list[str]) -> None:
    """Stop at what may be a long table that lacks a column, or one matrix under another."""
    if any(labels) and 2 * len(set(labels)) <= len(labels) > 2:
        row = next(i for i, label in enumerate(labels) if labels.index(label) < i)
        raise body.error(
            row,
            None,
            f"the row labels repeat, as {quoted(labels[row])} does here. A long table needs an "
            "action column and a payoff column per player. If every row is an action of its "
            f"own, pass {flag('layout', 'matrix')}.",
        )


def _require_one_matrix(body: Table, actions: list[list[str]], labels: str) -> None:
    """Stop at both players' payoffs in cells of their own, which would pass for a zero-sum game."""
    gaps = np.flatnonzero(np.diff(body.rows) > 1).tolist()
    found = None
    if labels == "none" and body.height > 2 and [2 * (gap + 1) for gap in gaps] == [body.height]:
        found = "two blocks of the same shape"
    for names, lines in zip(actions, ("rows", "columns"), strict=True):
        first, second = names[::2], names[1::2]
        if len(names) > 2 and all(first) and second in (first, [""] * len(first)):
            found = f"two {lines} under each label"
    if found:
        raise body.error(
            0,
            None,
            f"found {found}, as if for two players' payoffs. Put both payoffs in one cell, as in "
            f'"3, 1". If this is one zero-sum matrix, pass {flag("layout", "matrix")}.',
        )


def _is_unit(text: str) -> bool:
    return text == "-" or (is_word(text) and not any(map(str.isdigit, text)))


def _require_rectangle(table: Table, has_header: bool) -> None:
    """Blame the first row whose length is not that of most."""
    extents = table.extents().tolist()
    usual = Counter(extents).most_common(1)[0][0]
    if has_header and extents[0] < usual and usual in (2 * extents[0] - 1, 2 * extents[0]):
        raise table.ragged(extents.index(usual), 0)  # Every cell was split at a comma.
    for row, extent in enumerate(extents):
        if extent != usual:
            raise table.ragged(row, extents.index(usual))


def _cautions(body: Table, labels: str) -> list[str]:
    """Point out what was read as payoffs but may have been meant otherwise."""
    notes = []
    gaps = np.flatnonzero(np.diff(body.rows) > 1)
    if labels == "none" and 0 < len(gaps) < body.height - 1:
        notes.append(f"The rows above and below row {body.rows[gaps[0]] + 1} form one matrix.")
    if labels == "none" and body.height > 2 and counts_up(body.row(0), 0) and body.width > 1:
        notes.append(
            f"Took {body.where(0, None)} as payoffs; if it is a header, pass --labels columns."
        )
    return notes
