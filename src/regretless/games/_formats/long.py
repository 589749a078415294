"""A game as a long table: a row per outcome, and an action and a payoff column per player."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from operator import eq, ge, le

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, is_id, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import flag
from regretless._io.table import Table, categories
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Indices
from regretless.games._formats.cells import (
    LAYOUTS,
    Options,
    build,
    counts_up,
    holds_pairs,
    is_pair,
    is_word,
    require_players,
    split_pairs,
)
from regretless.games._strategic import MOST_PLAYERS, StrategicGame

_SAMPLE_ROWS = 50
_PAYOFF = re.compile(r"pay(?:off|out)?s?|utility|utilities|u|profits?|rewards?|scores?|value|gain")
_ACTION = re.compile(r"actions?|strategy|strategies|moves?|choices?")
_FILLER = re.compile(r"of|for|to")
_REMARK = re.compile(r"notes?|remarks?|comments?|descriptions?|outcome|source|id")
_TOKEN = re.compile(r"\d+|[A-Z]?[a-z]+(?![^\W\d_A-Z])|[^\W\d_]+")


@dataclass(frozen=True)
class Columns:
    """A table without its header, and per player the columns of actions and of payoffs.

    A zero-sum game has one column of payoffs, the first player's.
    """

    body: Table
    actions: list[int]
    payoffs: list[int]
    players: list[str] | None


def require_columns(table: Table) -> Columns:
    """Assign the columns of a table that is known to be long."""
    body = without_totals(_body(table), unnamed=False)
    roles = _roles(body)
    if roles is None:
        raise InputError(
            f"{table.name}, {table.where(0, None)}: the columns {listed(table.row(0))} do not "
            "divide into an action column and a payoff column per player. Name them like "
            '"Ann", "Bo", "Ann payoff", "Bo payoff".'
        )
    return _assigned(body, *roles)


def find_columns(table: Table) -> Columns | None:
    """Assign the columns if the table is long; return None if it is a matrix."""
    if table.height < 2 or not 3 <= table.width <= 4 * MOST_PLAYERS:
        return None
    body = _body(table)
    roles = _roles(body)
    if roles is None or len(roles[0]) < 2 or not _is_long(body, *roles):
        return None
    return _assigned(without_totals(body, unnamed=False), *roles)


def _body(table: Table) -> Table:
    top = table.row(0)
    headed = table.named or (all(map(is_word, filter(None, top))) and table.height > 1)
    body = table.below_header() if headed else table
    if headed and top[0] in ("", "Unnamed: 0"):
        index = body[:_SAMPLE_ROWS, :].column(0)
        if counts_up(index, 0) or counts_up(index, 1):
            return body[:, 1:].noting(f"Skipped {table.where(None, 0)}, which numbers the rows.")
    return body


def _tokens(title: str) -> list[str]:
    return _TOKEN.findall(title)


def title_says(pattern: re.Pattern[str], title: str) -> bool:
    return any(pattern.fullmatch(token.casefold()) for token in _tokens(title))


def names_payoff(title: str) -> bool:
    return title_says(_PAYOFF, title)


def _titles(body: Table) -> list[str]:
    return [""] * body.width if body.header is None else list(body.header.tolist())


def _is_text(body: Table, column: int) -> bool:
    """Go by the majority, so that one mistyped payoff is reported as that."""
    texts = list(filter(None, body[:_SAMPLE_ROWS, :].column(column)))
    return 2 * sum(map(is_word, texts)) > len(texts)


def _roles(body: Table) -> tuple[list[int], list[int]] | None:
    """Divide the columns by their names, else by their content, else by their position."""
    titles = _titles(body)
    used = [c for c, title in enumerate(titles) if not _REMARK.fullmatch(key(title))]
    text = [c for c in used if _is_text(body, c)]
    numeric = [c for c in used if c not in text]
    acting = [c for c in used if title_says(_ACTION, titles[c])]
    paying = [c for c in numeric if names_payoff(titles[c])]
    others = [c for c in used if c not in paying]
    owners = column_owners(titles, others, paying)
    half = (len(used) + 1) // 2
    for actions, payoffs in (
        (others, paying),
        (text, numeric if len(column_owners(titles, text, numeric)) == len(text) > 1 else []),
        (acting, paying),
        (sorted(owners.values()), paying if len(paying) > 1 else []),
        (text, paying),
        (acting, [c for c in numeric if c not in acting]),
        (text, numeric),
        (used[:half], used[half:]),
    ):
        fits = len(actions) == len(payoffs) > 0 or (len(actions), len(payoffs)) == (2, 1)
        if fits and not set(payoffs) & {*text, *actions}:
            return actions, payoffs
    return None


def _is_long(body: Table, actions: list[int], payoffs: list[int]) -> bool:
    titles = _titles(body)
    text = [c for c in actions if _is_text(body, c)]
    named = all(names_payoff(titles[c]) for c in payoffs)
    if body.header is not None and not all(titles[c] for c in actions[:1] + payoffs):
        return False
    if text[:2] == [0, 1] or (named and len(payoffs) > 1 and _says_whose(titles, actions, payoffs)):
        return True
    columns = [body.column(c) for c in actions]
    sizes = [len(set(column)) for column in columns]
    profiles = list(zip(*columns, strict=True))
    if min(sizes) < 2 or max(sizes) == body.height:
        return False
    if named or len(text) > 1:
        return True
    if text:
        return 3 * len(set(profiles)) > 2 * math.prod(sizes)
    ordered = body.header is not None or _is_odometer(columns, sizes)
    if ordered and len(set(profiles)) == body.height == math.prod(sizes):
        raise InputError(
            f"{body.name}: the first {len(actions)} columns list every combination of their "
            f"values once, so they could be actions or payoffs. Pass {flag('layout', *LAYOUTS)}."
        )
    return False


def _says_whose(titles: list[str], actions: list[int], payoffs: list[int]) -> bool:
    matched = len(column_owners(titles, actions, payoffs)) == len(payoffs)
    return matched or all(title_says(_ACTION, titles[c]) for c in actions)


def _is_odometer(columns: list[list[str]], sizes: list[int]) -> bool:
    """Whether the first or the last column runs through its values in order, as in a loop."""
    return any(
        columns[c] == sorted(columns[c], key=lambda text: (len(text), text))
        and columns[-1 - c] == columns[-1 - c][: sizes[-1 - c]] * (len(columns[c]) // sizes[-1 - c])
        for c in (0, -1)
    )


def _identities(titles: list[str]) -> list[frozenset[str]]:
    """Reduce each title to the words that tell it from the others: "price A" to "a"."""
    roles = (_PAYOFF, _ACTION, _FILLER)
    words = [
        frozenset(
            w for w in map(str.casefold, _tokens(t)) if not any(r.fullmatch(w) for r in roles)
        )
        for t in titles
    ]
    shared = frozenset.intersection(*words) if len(words) > 1 else frozenset()
    return [own - shared for own in words]


def _abbreviated(least: int, own: frozenset[str], name: frozenset[str]) -> bool:
    """Whether a word of one title, of at least so many letters, begins a word of the other."""
    pairs = (sorted(pair, key=len) for pair in product(own, name))
    return any(len(a) >= least and a.isalpha() and b.startswith(a) for a, b in pairs)


def column_owners(titles: list[str], actions: list[int], payoffs: list[int]) -> dict[int, int]:
    """Map payoff columns to the action columns whose names they share or abbreviate.

    One initial may be a coincidence, so initials count only if they settle several columns, all.
    """
    players, paid = (_identities([titles[c] for c in own]) for own in (actions, payoffs))
    for least in (1, 2):
        owners: dict[int, int] = {}
        for related in (eq, le, ge, partial(_abbreviated, least)):
            for column, own in zip(payoffs, paid, strict=True):
                found = [c for c, n in zip(actions, players, strict=True) if n and related(own, n)]
                if own and len(found) == 1 and found[0] not in owners.values():
                    owners.setdefault(column, found[0])
        if len(owners) == len(payoffs) > 1:
            break
    return owners


def _assigned(body: Table, actions: list[int], payoffs: list[int]) -> Columns:
    """Match payoffs to players by name, and the rest in order."""
    titles = _titles(body)
    by_player = {a: p for p, a in column_owners(titles, actions, payoffs).items()}
    spare = iter([column for column in payoffs if column not in by_player.values()])
    if len(payoffs) < len(actions):
        actions = sorted(actions, key=lambda column: column not in by_player)
    else:
        payoffs = [by_player[a] if a in by_player else next(spare) for a in actions]
    for column in sorted(set(range(body.width)) - {*actions, *payoffs}):
        if len(payoffs) < len(actions) and _may_be_second_payoff(body, column, payoffs[0]):
            raise body.error(
                None,
                column,
                "these may be the second player's payoffs, or the game may be zero-sum. Name the "
                f"column {quoted(_player(titles[actions[1]]) + ' payoff')}, or remove it.",
            )
        body = body.noting(f"Skipped {body.where(None, column)}.")
    players = None if body.header is None else [_player(titles[column]) for column in actions]
    return Columns(body, actions, payoffs, players)


def _may_be_second_payoff(body: Table, column: int, first: int) -> bool:
    """Whether numbers vary without numbering the rows, beside payoffs that are not pairs."""
    title, cells = _titles(body)[column], body.column(column)
    remark = is_id(title) or _REMARK.fullmatch(key(title)) or _is_text(body, column)
    numbering = column == 0 and any(counts_up(cells[:_SAMPLE_ROWS], start) for start in (0, 1))
    plain = numbering or len(set(cells) - {""}) < 2
    return not (remark or plain or any(map(is_pair, body.column(first))))


def _player(title: str) -> str:
    """Take the name out of a title such as "Ann's action" or "strategy_2"."""
    word = rf"(?:{_ACTION.pattern})"
    pattern = rf"^{word}(?:[\W_]+(?:of\s+)?|(?=\d))|(?:['\u2019]s)?[\W_]+{word}$"
    name = re.sub(pattern, "", title, flags=re.IGNORECASE) or title
    return f"Player {name}" if name.isdigit() else name


def read_long(columns: Columns, options: Options) -> StrategicGame:
    """Read a table in which every combination of actions must occur exactly once."""
    body = columns.body
    require_players(body.name, len(columns.actions))
    require_no_extra_cells(body)
    found = [_actions(body, column) for column in columns.actions]
    labels, codes = [own for own, _ in found], np.array([own for _, own in found])
    parts = [body[:, column : column + 1] for column in columns.payoffs]
    if len(parts) < len(labels) and holds_pairs(parts[0], options):
        parts = split_pairs(parts[0])
    payoffs, habits = read_numbers(parts, options.decimal)
    order = np.lexsort(codes[::-1])
    _require_no_repeats(body, labels, codes, order)
    shape = tuple(map(len, labels))
    if math.prod(shape) != body.height:
        raise _missing(columns, labels, codes[:, order])
    return build(
        body.name,
        [own.rearranged(lambda array: array[order].reshape(shape)) for own in payoffs],
        [*_description(columns, len(parts)), *body.notes, *habits],
        zero_sum=len(payoffs) < len(labels),
        players=columns.players,
        actions=[list(map(unescaped, own)) for own in labels],
    )


def _description(columns: Columns, payoffs: int) -> list[str]:
    body = columns.body
    notes = [f"Read a long table of {counted(body.height, 'combination')} of actions."]
    for action, payoff in zip(columns.actions, columns.payoffs, strict=False):
        acts, gets = body.where(None, action), body.where(None, payoff)
        notes.append(f"The player who chooses in {acts} gets {gets}.")
    titles = [] if body.header is None else body.header[columns.payoffs].tolist()
    if any(re.search(r"cost|loss|penalt", title, re.IGNORECASE) for title in titles):
        notes.append("Players maximise these numbers, so costs must be negative.")
    if payoffs > len(columns.payoffs):
        notes.append("Each cell there is a pair, whose second number goes to the other player.")
    elif payoffs < len(columns.actions):
        notes.append("The other player loses as much (zero-sum).")
    return notes


def require_no_extra_cells(body: Table) -> None:
    """A cell beyond the header may be half of a number that was split at its comma."""
    if body.header is not None and not body.header[-1] and body.delimiter is not None:
        raise body.error(
            int(np.argmax(body.cells[:, -1] != "")),
            -1,
            "the row has more cells than the header. Name the column or remove the cell. "
            "A cell that holds the delimiter needs quotes.",
        )


def _actions(body: Table, column: int) -> tuple[list[str], Indices]:
    labels, codes = categories(body, column)
    if "" in labels:
        raise body.error(
            int(np.argmax(codes == labels.index(""))),
            column,
            "the action is missing. Fill it in, or delete the row if it holds units or notes.",
        )
    return labels, codes


def listed_profile(labels: list[list[str]], codes: Sequence[int]) -> str:
    """Quote one label of each player."""
    return listed((own[code] for own, code in zip(labels, codes, strict=True)), most=len(labels))


def _require_no_repeats(
    body: Table, labels: list[list[str]], codes: Indices, order: Indices
) -> None:
    repeats = np.flatnonzero((np.diff(codes[:, order], axis=1) == 0).all(axis=0))
    if repeats.size:
        at = repeats[order[repeats + 1].argmin()]
        first, second = order[at : at + 2].tolist()
        raise body.error(
            second,
            None,
            f"the actions {listed_profile(labels, codes[:, second].tolist())} already occur in "
            f"{body.where(first, None)}. Keep one row for each combination of actions.",
        )


def _missing(columns: Columns, labels: list[list[str]], ordered: Indices) -> InputError:
    body = columns.body
    for column, own in zip(columns.actions, labels, strict=True):
        spellings: dict[str, str] = {}
        for label in own:
            if (other := spellings.setdefault(key(label), label)) != label:
                cells = body.column(column)
                return body.error(
                    cells.index(label),
                    column,
                    f"{quoted(label)} is spelled {quoted(other)} in "
                    f"{body.where(cells.index(other), None)}. Spell an action the same way "
                    "everywhere; as two actions, they lack some combinations.",
                )
    present = iter(ordered.T.tolist())
    expected = map(list, product(*(range(len(own)) for own in labels)))
    absent = next(profile for profile in expected if profile != next(present, None))
    total = math.prod(map(len, labels))
    return InputError(
        f"{body.name}, rows {body.rows[0]}-{body.rows[-1]}: no row has the actions "
        f"{listed_profile(labels, absent)}; {body.height:,} of {total:,} combinations are there. "
        "Add the rest or correct a misspelled action. "
        f"For a matrix, pass {flag('layout', 'matrix')}."
    )
