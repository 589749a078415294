"""Answers in tables: a row per action, a row per player, or a line per profile as in Gambit."""

from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Flags
from regretless._numerics.exact import Numbers
from regretless._tables.labels import counted, listed
from regretless._tables.numbers import read_numbers
from regretless._tables.table import TEXT, Table
from regretless._tables.totals import without_totals
from regretless.games._formats.matrix_labels import is_word
from regretless.games._formats.placing import Answer, Draft, Roster


def table_answers(table: Table, roster: Roster, decimal: str | None) -> list[Answer]:
    """Read every profile in a table."""
    player, action = table.find("player"), table.find("action", "strategy")
    if player is not None and action is not None:
        if table.height == 1 and table.header is None and table.find("equilibrium") is not None:
            return []
        return _by_action(table.below_header(), player, action, roster, decimal)
    if all(text.upper() == "NE" for text in table.column(0)):
        return _by_profile(table[:, 1:], roster, decimal)
    if table.height == 1 < len(roster.game.shape) and not any(map(is_word, table.row(0))):
        return _by_profile(table, roster, decimal)
    return [_by_player(table, roster, decimal)]


def _place(table: Table, row: int, column: int | None = None) -> str:
    return f"{table.name}, {table.where(row, column)}"


def _numbers(table: Table, decimal: str | None, unused: Flags | bool = False) -> Numbers:
    """Return all cells as one vector, with zeros in place of those that are `unused`."""
    cells = np.where(unused, np.array("0", dtype=TEXT), table.cells)
    if decimal is None and not (np.strings.find(cells, ",") >= 0).any():
        decimal = "point"  # No probability is in the thousands, so 1.000 is not in doubt.
    (numbers,), _ = read_numbers([replace(table, cells=cells)], decimal)
    return numbers.rearranged(np.ravel)


def _beyond_ends(table: Table) -> Flags:
    return np.arange(table.width) >= table.extents()[:, None]


def _by_action(
    body: Table, player: int, action: int, roster: Roster, decimal: str | None
) -> list[Answer]:
    column = body.find("exact")
    if column is None or not all(body.column(column)):
        column = body.find("probability", "prob", "p", "weight", "frequency")
    if column is None:
        raise InputError(f'{body.name}: there is no column named "probability". Add or rename it.')
    if body.header is not None and not body.header[-1]:
        raise body.error(
            int(np.argmax(body.cells[:, -1] != "")),
            -1,
            'the row has more cells than the header. A decimal comma needs quotes, as in "0,5".',
        )
    if roster.find_player(body.cells[-1, player]) is None:
        body = without_totals(body)
    numbers = _numbers(body[:, column : column + 1], decimal)
    group = body.find("equilibrium")
    drafts: dict[str, Draft] = {}
    for row, cells in enumerate(body.cells.tolist()):
        name = "" if group is None else cells[group]
        if name not in drafts:
            drafts[name] = Draft(roster)
        who = roster.player(_place(body, row, player), cells[player])
        what = roster.action(_place(body, row, action), who, cells[action])
        drafts[name].put(_place(body, row), who, what, row)
    return [
        draft.answer(body.name + f", equilibrium {listed([name])}" * bool(name), numbers)
        for name, draft in drafts.items()
    ]


def _by_profile(table: Table, roster: Roster, decimal: str | None) -> list[Answer]:
    if not table.width:
        raise table.error(0, None, "the line has no probabilities. It may be cut short.")
    numbers = _numbers(table, decimal, _beyond_ends(table))
    answers = []
    for row, extent in enumerate(table.extents().tolist()):
        draft, first = Draft(roster), row * table.width
        draft.put_profile(_place(table, row), range(first, first + extent))
        answers.append(draft.answer(_place(table, row), numbers))
    return answers


def _by_player(table: Table, roster: Roster, decimal: str | None) -> Answer:
    count = len(roster.game.shape)
    top = list(filter(None, table.row(0)[1:]))
    if table.named or table.height == count + 1 or (top and all(map(is_word, top))):
        table = table.below_header()
    if table.height != count:
        raise InputError(
            f"{table.name}: found {counted(table.height, 'row')} of probabilities for "
            f"{counted(count, 'player')}. Give a row per player, or the columns player, action "
            "and probability."
        )
    players = list(range(count))
    if _is_led_by_names(table, roster):
        players = [roster.player(_place(table, i, 0), t) for i, t in enumerate(table.column(0))]
        table = table[:, 1:]
    numbers = _numbers(
        table, decimal, _beyond_ends(table) if table.header is None else table.cells == ""
    )
    draft = Draft(roster)
    for row, player in enumerate(players):
        first = row * table.width
        if table.header is None:
            draft.put_all(_place(table, row), player, range(first, first + table.extents()[row]))
            continue
        for column in np.flatnonzero(table.cells[row] != "").tolist():
            place = _place(table, row, column)
            action = roster.action(place, player, table.header[column])
            draft.put(place, player, action, first + column)
    return draft.answer(table.name, numbers)


def _is_led_by_names(table: Table, roster: Roster) -> bool:
    names = table.column(0)
    if table.width < 2:
        return False
    if all(map(is_word, names)):
        return True
    players = [roster.find_player(name) for name in names]
    return set(players) == set(range(len(players))) and all(
        player is not None and extent == roster.game.shape[player] + 1
        for player, extent in zip(players, table.extents().tolist(), strict=True)
    )
