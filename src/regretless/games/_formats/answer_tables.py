"""Answers in tables: a row per action, a row per player, or a line per profile as in Gambit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, listed
from regretless._io.numbers import read_numbers
from regretless._io.table import TEXT, Table, categories
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Flags
from regretless._numerics.exact import Numbers
from regretless.games._formats.cells import is_word
from regretless.games._formats.placing import GivenProfile, ProfileBuilder, Roster, TreeRoster

INFOSET = ("infoset", "information set", "information state", "info state")


def table_answers(table: Table, roster: Roster, decimal: str | None) -> list[GivenProfile]:
    """Read every profile of a strategic game in a table."""
    player, action = table.find("player"), table.find("action", "strategy")
    if player is not None and action is not None:
        if _lists_none(table):
            return []
        body = _body(table, player, roster)
        return _by_action(body, _resolved(body, player, roster.player), action, roster, decimal)
    return _in_lines(table, roster, decimal) or [_by_player(table, roster, decimal)]


def tree_table_answers(table: Table, roster: TreeRoster, decimal: str | None) -> list[GivenProfile]:
    """Read every profile of a tree in a table."""
    infoset, action = table.find(*INFOSET), table.find("action", "move")
    if infoset is None or action is None:
        if answers := _in_lines(table, roster, decimal):
            return answers
        raise InputError(
            f"{table.name}: an answer for a tree needs the columns player, infoset, action and "
            "probability, or lines such as NE,1/3,2/3,1,0 as Gambit prints them."
        )
    if table.height == 1 and table.header is None and not roster.shape:
        return [GivenProfile((Numbers(np.empty(0)),), None)]  # Only chance moves, so no row is due.
    if _lists_none(table):
        return []
    player = table.find("player")
    body = _body(table, player, roster)
    players = [None] * body.height if player is None else _resolved(body, player, roster.player)
    pairs = list(zip(players, body.column(infoset), strict=True))
    found: dict[tuple[int | None, str], int] = {}
    for row, pair in enumerate(pairs):
        if pair not in found:
            found[pair] = roster.infoset(_place(body, row, infoset), *pair)
    return _by_action(body, [found[pair] for pair in pairs], action, roster, decimal)


def _lists_none(table: Table) -> bool:
    return table.height == 1 and table.header is None and table.find("equilibrium") is not None


def _body(table: Table, player: int | None, roster: Roster) -> Table:
    body = table.below_header()
    if player is not None and roster.find_player(body.cells[-1, player]) is None:
        return without_totals(body, unnamed=False)
    return body


def _resolved(body: Table, column: int, find: Callable[[str, str], int]) -> list[int]:
    texts, codes = categories(body, column)
    rows = np.unique(codes, return_index=True)[1].tolist()
    found = [find(_place(body, row, column), text) for row, text in zip(rows, texts, strict=True)]
    return [found[code] for code in codes.tolist()]


def _in_lines(table: Table, roster: Roster, decimal: str | None) -> list[GivenProfile]:
    """Read a table that has a whole profile on each line; find none in any other."""
    *before, last = table.column(0)
    if all(text.upper() == "NE" for text in (*before, last)):
        return _by_profile(table[:, 1:], roster, decimal)
    if last == "NE" and all(text.startswith("#") or not is_word(text) for text in before):
        # gambit-logit prints its path first. That only nears an equilibrium, so the last line's
        # tiny probabilities are taken to the decimals of the first rationality, like the others.
        (end,) = _by_profile(table[-1:, 1:], roster, decimal)
        places = len(before[0].partition(".")[2])
        return [GivenProfile(tuple(Numbers(own.floats) for own in end.strategies), places)]
    alone = len(roster.shape) > 1 or isinstance(roster, TreeRoster)
    if table.height == 1 and alone and not any(map(is_word, table.row(0))):
        return _by_profile(table, roster, decimal)
    return []


def _place(table: Table, row: int, column: int | None = None) -> str:
    return f"{table.name}, {table.where(row, column)}"


def probabilities_in(table: Table, decimal: str | None, unused: Flags | bool = False) -> Numbers:
    """Return all cells as one vector, with zeros in place of those that are `unused`."""
    cells = np.where(unused, np.array("0", dtype=TEXT), table.cells)
    if decimal is None and not (np.strings.find(cells, ",") >= 0).any():
        decimal = "point"  # No probability is in the thousands, so 1.000 is not in doubt.
    (numbers,), _ = read_numbers([replace(table, cells=cells)], decimal)
    return numbers.rearranged(np.ravel)


def _beyond_ends(table: Table) -> Flags:
    return np.arange(table.width) >= table.extents()[:, None]


def _by_action(
    body: Table, choosers: list[int], action: int, roster: Roster, decimal: str | None
) -> list[GivenProfile]:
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
    numbers = probabilities_in(body[:, column : column + 1], decimal)
    group = body.find("equilibrium")
    names = [""] * body.height if group is None else body.column(group)
    builders: dict[str, ProfileBuilder] = {}
    for row, (name, who, label) in enumerate(
        zip(names, choosers, body.column(action), strict=True)
    ):
        if name not in builders:
            builders[name] = ProfileBuilder(roster)
        what = roster.action(_place(body, row, action), who, label)
        builders[name].put(_place(body, row), who, what, row)
    return [
        builder.answer(body.name + f", equilibrium {listed([name])}" * bool(name), numbers)
        for name, builder in builders.items()
    ]


def _by_profile(table: Table, roster: Roster, decimal: str | None) -> list[GivenProfile]:
    if not table.width:
        raise table.error(0, None, "the line has no probabilities. It may be cut short.")
    numbers = probabilities_in(table, decimal, _beyond_ends(table))
    answers = []
    for row, extent in enumerate(table.extents().tolist()):
        builder, first = ProfileBuilder(roster), row * table.width
        builder.put_profile(_place(table, row), range(first, first + extent))
        answers.append(builder.answer(_place(table, row), numbers))
    return answers


def _by_player(table: Table, roster: Roster, decimal: str | None) -> GivenProfile:
    count = len(roster.shape)
    top = list(filter(None, table.row(0)[1:]))
    if table.named or table.height == count + 1 or (top and all(map(is_word, top))):
        table = table.below_header()
    if table.height != count and not (roster.partial and _is_led_by_names(table, roster)):
        raise InputError(
            f"{table.name}: found {counted(table.height, 'row')} of probabilities for "
            f"{counted(count, 'player')}. Give a row per player, or the columns player, action "
            "and probability."
        )
    players = list(range(count))
    if _is_led_by_names(table, roster):
        players = [roster.player(_place(table, i, 0), t) for i, t in enumerate(table.column(0))]
        table = table[:, 1:]
    numbers = probabilities_in(
        table, decimal, _beyond_ends(table) if table.header is None else table.cells == ""
    )
    builder = ProfileBuilder(roster)
    for row, player in enumerate(players):
        first = row * table.width
        if table.header is None:
            builder.put_all(_place(table, row), player, range(first, first + table.extents()[row]))
            continue
        for column in np.flatnonzero(table.cells[row] != "").tolist():
            place = _place(table, row, column)
            action = roster.action(place, player, table.header[column])
            builder.put(place, player, action, first + column)
    return builder.answer(table.name, numbers)


def _is_led_by_names(table: Table, roster: Roster) -> bool:
    names = table.column(0)
    if table.width < 2:
        return False
    if all(map(is_word, names)):
        return True
    players = [roster.find_player(name) for name in names]
    return set(players) == set(range(len(players))) and all(
        player is not None and extent == roster.shape[player] + 1
        for player, extent in zip(players, table.extents().tolist(), strict=True)
    )
