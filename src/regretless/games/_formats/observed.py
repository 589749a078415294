"""Observed play: who chose what and how often, from a table or from Python values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.answers import Answer
from regretless._io.labels import Names, is_id, key, listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.reading import open_table
from regretless._io.source import is_readable
from regretless._io.spelling import is_placeholder, looks_numeric, plain
from regretless._io.table import Table, categories
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless.games._formats import keyed
from regretless.games._formats.answer_tables import INFOSET
from regretless.games._formats.answers import read_answer, strategy_of
from regretless.games._formats.cells import counts_up
from regretless.games._formats.long import names_payoff, title_says
from regretless.games._formats.placing import Roster, TreeRoster
from regretless.games._formats.tallies import ACTION, COUNT, each_tallied, is_one_list, tallied
from regretless.games._game import Game
from regretless.games._strategic import StrategicGame, is_symmetric

OWN_COUNTS = "The counts are the answer's own. To check against the data, give --observed."

_GROUP = ("group", "treatment", "condition", "model")
_SHARE = ("percent", "percentage", "%", "proportion", "share")
_SUBJECT = (
    *(
        who + ending
        for who in ("subject", "participant", "person")
        for ending in ("", " id", " code", ".code", " number")
    ),
    "player",
)
_PERIOD = re.compile(r"round|period|trial|block|part|phase|stage|match|supergame")
_SESSION = re.compile(r"session|cohort|wave|batch|lab|date")
_LIKE_COUNT = ("number", "num", "plays", "games", "weight", "tally")
_NO_COUNT = re.compile(
    f"{_PERIOD.pattern}|{_SESSION.pattern}|infoset|age|year|rt|latency|seconds|ms|earnings"
)
_NAME_THEM = "The game is not symmetric, so it matters who chose."


@dataclass(frozen=True, eq=False)
class Plays:
    """Records of a move and how often it was made. Moves are numbered across all choosers.

    A chooser is a player of a table, or an information set of a tree. In `anonymous` play of a
    symmetric game, every choice is put down to the first player.
    """

    shape: tuple[int, ...]
    moves: Indices
    counts: Floats
    anonymous: bool = False
    subjects: Indices | None = None
    groups: Indices | None = None
    group_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @staticmethod
    def of_counts(
        shape: tuple[int, ...], counts: Floats, anonymous: bool = False, notes: Sequence[str] = ()
    ) -> "Plays":
        """Take a count for each move."""
        if counts.any():
            _require_counts(counts, "The observed counts")
        moves = np.flatnonzero(counts)
        return Plays(shape, moves, counts[moves], anonymous, notes=tuple(notes))

    def totals(self) -> tuple[Floats, ...]:
        """Count each chooser's actions."""
        flat = np.bincount(self.moves, self.counts, sum(self.shape)).astype(np.float64)
        return tuple(np.split(frozen(flat), np.cumsum(self.shape)[:-1]))

    def by_group(self) -> Iterator[tuple[str, "Plays"]]:
        """Yield the records of each group that has any."""
        for code, name in enumerate(self.group_names):
            if (rows := np.flatnonzero(self.groups == code)).size:
                subjects = None if self.subjects is None else self.subjects[rows]
                own = self.moves[rows], self.counts[rows]
                yield name, Plays(self.shape, *own, self.anonymous, subjects)


def roster_of(game: Game) -> Roster:
    """Return the names of a game's choosers and their actions."""
    if isinstance(game, StrategicGame):
        return Roster(game._player_names, game._action_names)
    return TreeRoster(game._tree.decisions)


def read_observed(
    given: Any, game: Game, decimal: str | None = None, *, apart: bool = False, empty: bool = False
) -> Plays:
    """Read a file, a DataFrame, or counts in the form of an answer.

    `apart` says that the question tells groups and subjects apart. Otherwise they are pooled.
    `empty` allows values that count nothing.
    """
    if isinstance(given, Plays):
        return given
    if not is_readable(given):
        return _from_values(given, game, empty)
    table = open_table(given)
    try:
        return _from_table(table, game, decimal, apart)
    except InputError:
        if (shorter := without_totals(table, unnamed=False)).height == table.height:
            raise
        return _from_table(shorter, game, decimal, apart)


def _from_values(given: Any, game: Game, empty: bool) -> Plays:
    roster, notes = roster_of(game), list[str]()
    anonymous = isinstance(game, StrategicGame) and is_one_list(given, roster.players)
    if isinstance(game, StrategicGame) and not anonymous:
        given = each_tallied(given, roster, notes)
    elif isinstance(game, StrategicGame) and is_symmetric(game):
        given = tallied(given, roster.actions[0], notes)
    elif anonymous:
        raise InputError(f"{_NAME_THEM} Give counts for each player.")
    try:
        if anonymous:
            counts = strategy_of(given, "the players", roster.actions[0]).floats
        else:
            parts = read_answer(Answer(given), game, partial=True)
            if len(parts) != 1:
                raise InputError("Give one set of them.")
            counts = np.concatenate([own.floats for own in parts[0].strategies])
    except InputError as error:
        raise InputError(f"observed needs counts in the form of an answer. {error}") from None
    if not empty:
        _require_counts(counts, "The observed counts")
    return Plays.of_counts(roster.shape, counts, anonymous, notes)


def _require_counts(counts: Floats, what: str) -> None:
    if not (((counts >= 0) & (counts < 1e100)).all() and counts.any()):
        raise InputError(f"{what} must be finite, 0 or more, and not all 0.")


class _Columns:
    """Hands out each column once, so that those left over can be named."""

    def __init__(self, table: Table) -> None:
        self.table, self.acting, self.notes = table, list[int](), list(table.notes)
        self.left = [
            at
            for at, title in enumerate(self.titles(range(table.width)))
            if title or any(table.column(at))
        ]

    def take(self, *names: str) -> int | None:
        found = (self.table.find(name) for name in names)
        return self.use(next((at for at in found if at in self.left), None))

    def use(self, column: int | None) -> int | None:
        self.left = [at for at in self.left if at != column]
        return column

    def titles(self, columns: Sequence[int]) -> list[str]:
        assert self.table.header is not None
        return [str(self.table.header[at]) for at in columns]


def _from_table(table: Table, game: Game, decimal: str | None, apart: bool) -> Plays:
    columns, roster = _Columns(table), roster_of(game)
    rows, moves, anonymous = _choices(columns, game, roster)
    counts, notes = np.ones(table.height), columns.notes
    count, share = columns.take(*COUNT), table.find(*_SHARE)
    if count is None and share in columns.left and _is_summary(columns):
        count = columns.use(share)
    if count is not None:
        (numbers,), habits = read_numbers([table[:, [count]]], decimal)
        if ((counts := numbers.floats.ravel()) < 0).any():
            raise table.error(int(counts.argmin()), count, "a count cannot be negative.")
        notes += habits
        if count == share and counts.max() > 1:  # Whole percentages would pass for a sample's size.
            counts = counts / 100
    _require_counts(counts[rows], f"{table.name}: the counts")
    grouping = [at for name in _GROUP if (at := columns.take(name)) is not None]
    subject = columns.take(*_SUBJECT)
    names, groups = _labels(table, grouping, required=apart)
    if count is None:
        _refuse_unnamed_counts(columns, subject)
    else:
        _refuse_totals(columns, count)
    rows, moves = rows[counts[rows] > 0], moves[counts[rows] > 0]
    plays = Plays(roster.shape, moves, counts[rows], anonymous)
    if anonymous and len(roster.shape) > 1:
        notes.append("No player is named and the game is symmetric, so the choices stand for all.")
    if apart and len(names) > 1:
        plays = replace(plays, groups=groups[rows], group_names=tuple(names))
        notes.append(f"Each value of {listed(columns.titles(grouping))} is also fitted apart.")
    if apart and subject is not None:
        whose = [subject, *_sessions(columns, [subject, *grouping], count)]
        people = _labels(table, whose, required=True)[1]
        plays = replace(plays, subjects=(people * len(names) + groups)[rows])
        same = " and ".join(map(quoted, columns.titles(whose)))
        notes.append(f"Rows with the same {same} are one subject's.")
    elif apart:
        _refuse_repeated_ids(columns, rows, np.cumsum(roster.shape).searchsorted(moves, "right"))
    elif pooled := grouping * (len(names) > 1) + ([] if subject is None else [subject]):
        notes.append(f"All rows are pooled, whatever their {listed(columns.titles(pooled))}.")
    if columns.left:
        once = ", and each row counts once" * (count is None)
        notes.append(f"Not used: {listed(columns.titles(columns.left), 20)}{once}.")
    return replace(plays, notes=tuple(f"In {table.name}: {note}" for note in notes))


def _choices(columns: _Columns, game: Game, roster: Roster) -> tuple[Indices, Indices, bool]:
    """Return the row and the move of each choice, and whether no player was named."""
    table, first = columns.table, np.cumsum([0, *roster.shape])
    wanted = "the columns player, infoset and action"
    if isinstance(game, StrategicGame):
        wanted = f"the columns player and action, or {listed(roster.players)}"
        whose = [at for at in [_player_column(table, roster)] if at is not None]
        where = table.find(*INFOSET)
        if where is not None and _count(table, [*whose, where]) > _count(table, whose):
            raise InputError(
                f"{table.name} counts choices by information set. Fit them with --concept quantal "
                "--agent (agent=True in Python), or count whole strategies."
            )
        own = keyed.player_columns(table, game)
        columns.acting, action = [at for at in own if at is not None], table.find(*ACTION)
        # Of "action" and a lone "Row", either may number the rows instead.
        rival = -1.0 if action is None or None not in own else _naming(table, action, roster)
        if any(_naming(table, at, roster) > rival for at in columns.acting):
            rows, moves = [], []
            for who, column in enumerate(map(columns.use, own)):
                if column is not None:
                    rows.append(filled := np.flatnonzero(table.cells[:, column] != ""))
                    found = keyed.positions(table, column, roster.actions[who], filled.tolist())
                    moves.append(first[who] + found)
            return np.concatenate(rows), np.concatenate(moves), False
    if (action := table.find(*ACTION)) is None:
        action = _action_column(columns, roster, wanted)
    columns.acting = [action]
    columns.use(action)
    player = columns.use(_player_column(table, roster))
    infoset = keyed.required(table, wanted, *INFOSET) if isinstance(roster, TreeRoster) else None
    anonymous = player is None and infoset is None
    if isinstance(game, StrategicGame) and anonymous and not is_symmetric(game):
        raise InputError(f'{table.name} has no column "player" or "role". {_NAME_THEM} Add one.')
    columns.use(infoset)

    def move(row: int) -> int:
        def cell(column: int) -> tuple[str, str]:
            return f"{table.name}, {table.where(row, column)}", str(table.cells[row, column])

        who = None if player is None else roster.find_player(cell(player)[1])
        if player is not None and who is None:
            advice = 'If the column tells people apart, name it "subject".'
            problem = f"{quoted(cell(player)[1])} is not one of {listed(roster.players)}. {advice}"
            raise table.error(row, player, problem)
        if isinstance(roster, TreeRoster) and infoset is not None:
            who = roster.infoset(cell(infoset)[0], who, cell(infoset)[1])
        choice = keyed.positions(table[[row], :], action, roster.actions[who or 0])
        return int(first[who or 0] + choice[0])

    starts, kinds = _kinds(table, [at for at in (player, infoset, action) if at is not None])
    return np.arange(table.height), np.array(list(map(move, starts.tolist())))[kinds], anonymous


def _action_column(columns: _Columns, roster: Roster, wanted: str) -> int:
    """Find the one column that holds actions, and whose title means nothing else."""
    table, known = columns.table, set(map(key, (*COUNT, *_GROUP, *_SUBJECT, *INFOSET, "role")))
    found = [
        at
        for at, title in zip(columns.left, columns.titles(columns.left), strict=True)
        if not (key(title) in known or is_id(title) or names_payoff(title))
        and not title_says(_NO_COUNT, title)
        and _naming(table, at, roster) > 0.5  # So a stray cell is reported, and hides no rival.
    ]
    if not found:
        return keyed.required(table, wanted, *ACTION)
    titles = listed(columns.titles(found))
    if found[1:]:
        raise InputError(f'{table.name}: each of {titles} holds actions. Name one "action".')
    if any(Names(own).find(columns.titles(found)[0]) is not None for own in roster.actions):
        raise InputError(f"{table.name} starts with a choice, {titles}. Add a row of titles.")
    columns.notes.append(f"The choices are in {titles}, which holds only the game's actions.")
    return found[0]


def _is_summary(columns: _Columns) -> bool:
    """Whether no action is listed twice for one player and group."""
    table = columns.table
    whose = [at for at in range(table.width) if at not in columns.left]
    groups = [at for at in map(table.find, _GROUP) if at is not None]
    return _count(table, whose + groups) == table.height


def _sessions(columns: _Columns, people: list[int], count: int | None) -> list[int]:
    """Return the column, if there is one, in each value of which the subjects are numbered anew.

    Nobody chooses twice in one period, so what tells such rows apart tells people apart.
    """
    table, titles = (
        columns.table,
        dict(zip(columns.left, columns.titles(columns.left), strict=True)),
    )
    periods = [at for at, title in titles.items() if title_says(_PERIOD, title)]
    apart = [*columns.left, count, *(columns.acting if count is None else ())]
    turn = periods + [at for at in range(table.width) if at not in apart]

    def settle(*more: int) -> bool:
        return _count(table, [*turn, *more]) == table.height

    spanned = [
        at
        for at, title in titles.items()
        if at not in periods
        and not names_payoff(title)
        and _count(table, people) < _count(table, [*people, at])
        and (title_says(_SESSION, title) or 2 * _count(table, [at]) <= table.height)
    ]
    doubts = [at for at in spanned if title_says(_SESSION, titles[at])]
    if periods and not settle():
        found = list(filter(settle, doubts or spanned))
        if found and all(_count(table, [at]) == _count(table, found) for at in found):
            columns.use(found[0])
            return found[:1]
        if not (doubts := found or doubts):
            problem = (
                f"a subject has several rows with the same {listed(columns.titles(periods))}. If "
                "they are different people, give each an id. If not, number the rounds through."
            )
            raise table.error(None, people[0], problem)
    elif not (doubts or periods or settle() or any(map(settle, spanned))) and settle(*spanned):
        doubts = spanned
    if doubts:
        problem = (
            f"the same ids occur under several values of {listed(columns.titles(doubts))}. If they "
            "are different people, give each an id of their own. If not, remove that column."
        )
        raise table.error(None, people[0], problem)
    return []


def _naming(table: Table, column: int, roster: Roster) -> float:
    """Return the share of a column's different cells that are anyone's action."""
    texts = list(filter(None, categories(table, column)[0]))
    known = [Names(own) for own in roster.actions]
    return sum(any(own.find(t) is not None for own in known) for t in texts) / max(len(texts), 1)


def _player_column(table: Table, roster: Roster) -> int | None:
    """Of "player" and "role", prefer the one that names the game's players."""
    found = [at for name in ("role", "player") if (at := table.find(name)) is not None]
    fitting = (at for at in found if None not in map(roster.find_player, categories(table, at)[0]))
    return next(fitting, found[0] if found else None)


def _kinds(table: Table, columns: Sequence[int]) -> tuple[Indices, Indices]:
    """Return the first row with each combination of cells, and each row's place among those."""
    codes = np.zeros(table.height, np.int64)
    for column in columns:
        both = codes * table.height + categories(table, column)[1]
        codes = np.unique(both, return_inverse=True)[1]
    starts = np.unique(codes, return_index=True)[1]
    return np.sort(starts), starts.argsort().argsort()[codes]


def _count(table: Table, columns: Sequence[int]) -> int:
    return _kinds(table, columns)[0].size


def _labels(table: Table, columns: Sequence[int], required: bool) -> tuple[list[str], Indices]:
    starts, codes = _kinds(table, columns)
    cells = table.cells[starts][:, list(columns)]
    for column in columns if required else ():
        texts, places = categories(table, column)
        numbers = any(map(looks_numeric, texts))
        for at in (at for at, t in enumerate(texts) if not t or (numbers and is_placeholder(t))):
            found = f"found {quoted(texts[at])}" if texts[at] else "the cell is empty"
            problem = f"{found}. Fill it in, or remove the column."
            raise table.error(int((places == at).argmax()), column, problem)
    kinds: dict[tuple[str, ...], int] = {}
    merged = [kinds.setdefault(tuple(map(plain, own)), len(kinds)) for own in cells.tolist()]
    firsts = np.unique(merged, return_index=True)[1]
    return [", ".join(own) for own in cells[firsts].tolist()], np.array(merged)[codes]


def _refuse_unnamed_counts(columns: _Columns, subject: int | None) -> None:
    """Stop at numbers beside a list of different actions. A row for each choice would repeat some.

    There may be a list for each subject, or each value of an unused column, such as a session.
    """
    table = columns.table
    whose = [at for at in range(table.width) if at not in columns.left + columns.acting]

    def lists(keys: list[int]) -> bool:
        several = (keys == whose and subject is None) or 2 * table.height >= 3 * _count(table, keys)
        return several and _count(table, keys + columns.acting) == table.height

    for column, title in zip(columns.left, columns.titles(columns.left), strict=True):
        texts = list(filter(None, categories(table, column)[0]))
        numbering = column == 0 and any(counts_up(table.column(0), first) for first in (0, 1))
        other = (title and is_id(title)) or names_payoff(title) or title_says(_NO_COUNT, title)
        if numbering or other or 2 * sum(map(looks_numeric, texts)) < max(len(texts), 1):
            continue
        keys = [whose, *([*whose, at] for at in columns.left if at != column)]
        if key(title) in _LIKE_COUNT or any(map(lists, keys)):
            problem = (
                "these may be counts, or else each row is one choice. "
                'Name the column "count", or remove it.'
            )
            raise table.error(None, column, problem)


def _refuse_totals(columns: _Columns, count: int) -> None:
    """An "n" that is the same for all of a chooser's actions may be the total of their shares."""
    table, apart = columns.table, [*columns.left, *columns.acting, count]
    whose = [at for at in range(table.width) if at not in apart]
    for at in (at for at in map(table.find, COUNT) if at is not None and at in columns.left):
        if _count(table, whose) == _count(table, [*whose, count]) < _count(table, [*whose, at]):
            problem = f"these may be totals, and {table.where(None, at)} the counts. Remove one."
            raise table.error(None, count, problem)


def _refuse_repeated_ids(columns: _Columns, rows: Indices, choosers: Indices) -> None:
    table = columns.table
    for column, title in zip(columns.left, columns.titles(columns.left), strict=True):
        texts, codes = categories(table, column)
        repeats = np.unique(choosers * len(texts) + codes[rows]).size < rows.size
        if is_id(title) and key(title).endswith("id") and len(texts) > 1 and repeats:
            problem = (
                "these ids repeat. If they are people who chose several times, name the column "
                '"subject", which changes the fit. Otherwise remove it.'
            )
            raise table.error(None, column, problem)
