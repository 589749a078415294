"""Which columns of a long table hold actions, which hold payoffs, and whose they are."""

import math
import re
from dataclasses import dataclass

from regretless._core.errors import InputError
from regretless._io.labels import key, listed
from regretless._io.options import flag
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless.games._formats.building import LAYOUTS
from regretless.games._formats.matrix_labels import counts_up, is_word
from regretless.games._strategic import MOST_PLAYERS

_SAMPLE_ROWS = 50
_PAYOFF = re.compile(r"pay(?:off|out)?s?|utility|utilities|u|profits?|rewards?|scores?|value|gain")
_ACTION = re.compile(r"actions?|strategy|strategies|moves?|choices?")
_FILLER = re.compile(r"of|for|to|s")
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
    paying = [c for c in numeric if title_says(_PAYOFF, titles[c])]
    others = [c for c in used if c not in paying]
    owners = column_owners(titles, others, paying)
    half = (len(used) + 1) // 2
    for actions, payoffs in (
        (others, paying),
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
    named = all(title_says(_PAYOFF, titles[c]) for c in payoffs)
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


def column_owners(titles: list[str], actions: list[int], payoffs: list[int]) -> dict[int, int]:
    """Map payoff columns to the action columns whose names they share."""
    players = _identities([titles[c] for c in actions])
    owners: dict[int, int] = {}
    for column, own in zip(payoffs, _identities([titles[c] for c in payoffs]), strict=True):
        for related in (own.__eq__, own.__le__, own.__ge__):
            found = [c for c, name in zip(actions, players, strict=True) if name and related(name)]
            if own and len(found) == 1 and found[0] not in owners.values():
                owners[column] = found[0]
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
        body = body.noting(f"Skipped {body.where(None, column)}.")
    players = None if body.header is None else [_player(titles[column]) for column in actions]
    return Columns(body, actions, payoffs, players)


def _player(title: str) -> str:
    """Take the name out of a title such as "Ann's action" or "strategy_2"."""
    word = rf"(?:{_ACTION.pattern})"
    pattern = rf"^{word}(?:[\W_]+(?:of\s+)?|(?=\d))|(?:['\u2019]s)?[\W_]+{word}$"
    name = re.sub(pattern, "", title, flags=re.IGNORECASE) or title
    return f"Player {name}" if name.isdigit() else name
