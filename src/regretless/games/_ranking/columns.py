"""Which columns of a match log hold the two players, and how titles pair up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, takewhile

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import is_id, key, quoted
from regretless._io.options import flag
from regretless._io.reading import column, titles
from regretless._io.table import TRUTH, Table

Pair = tuple[int, int]
Titles = str | Sequence[str]

FORMS = 'rows of "winner,loser" or "a,b,score_a,score_b", or a square table of win rates'
ENDS = (("a", "b"), ("1", "2"), ("home", "away"), ("white", "black"), ("left", "right"))
MOST_COLUMNS = 400
"""Columns are compared in pairs, so a wider log must name them."""

_NOUNS = ("player", "team", "model", "agent", "name")
_DECIDED = (("win", "los"), ("won", "lost"), ("chosen", "rejected"), ("better", "worse"))
_OTHER_SIDE = {"opponent", "opp", "rival", "versus", "vs", "against", "allowed", "conceded"}
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+")
_LETTERS = re.compile(r"[^\W\d_]{2}|^[^\W\d_]")


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The columns that the user named. A pair is two titles, or one text with a comma."""

    sides: Titles | None = None
    result: str | None = None
    scores: Titles | None = None
    wins: Titles | None = None
    winner: str | None = None
    loser: str | None = None
    count: str | None = None

    def __post_init__(self) -> None:
        given = self.result, self.scores, self.wins, self.winner or self.loser
        if sum(map(bool, given)) > 1 or (self.sides and self.winner and self.loser):
            raise InputError(
                "Say who won in one way: --winner and --loser, or --sides with one of --result, "
                "--scores and --wins."
            )

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())


def named(table: Table, option: str, given: str) -> int:
    """Find the column that an option names by its title, or by its number in the file."""
    numbers = list(map(str, table.columns.tolist()))
    if str(given) in numbers and table.find(str(given)) is None:
        return numbers.index(str(given))
    return column(table, option, given)


def named_pair(table: Table, option: str, given: Titles) -> Pair:
    """Find the two columns that an option names."""
    names = given.split(",") if isinstance(given, str) else given
    found = [named(table, option, name) for name in names] if np.iterable(names) else []
    if len(found) != 2 or found[0] == found[1]:
        raise InputError(f"{flag(option)} must name two columns, as in A,B, not {given!r:.60}.")
    return found[0], found[1]


def cited(table: Table, *columns: int) -> str:
    """Name columns for a message, by number where they have no title."""
    names = titles(table)
    return " and ".join(
        quoted(names[at]) if names[at] else f"column {table.columns[at]}" for at in columns
    )


def words(title: str) -> set[str]:
    """Split a title into words.

    >>> sorted(words("FTHomeGoals_2"))
    ['2', 'ft', 'goals', 'home']
    """
    return {word.casefold() for word in _WORD.findall(title)}


def marks(first: str, second: str) -> tuple[str, str]:
    """Return what is left of two titles without the start and the end that they share.

    >>> marks("FTHG", "FTAG"), marks("white_id", "black_id")
    (('h', 'a'), ('white', 'black'))
    """
    one, other = key(first), key(second)
    for _ in "start", "end":
        shared = len(list(takewhile(bool, map(str.__eq__, one, other))))
        one, other = one[shared:][::-1], other[shared:][::-1]
    return one, other


def direction(found: tuple[str, str], *known: tuple[str, str]) -> int:
    """Return 1 if two marks abbreviate or extend a known pair, -1 if its reverse, and else 0."""
    for ends in known:
        for sign in 1, -1:
            pairs = zip(found[::sign], ends, strict=True)
            if all(a and b and (b.startswith(a) or (b[1:] and a.startswith(b))) for a, b in pairs):
                return sign
    return 0


def facing(first: str, second: str) -> int:
    """Return 1 if the second title is the other side's, -1 if the first is, and else 0.

    >>> facing("team", "opponent"), facing("goals_against", "goals_for"), facing("GA", "GF")
    (1, -1, -1)
    """
    sign = bool(words(second) & _OTHER_SIDE) - bool(words(first) & _OTHER_SIDE)
    return sign or direction(marks(first, second), ("for", "against"))


def titled_pair(table: Table, *nouns: str) -> Pair | None:
    """Find two columns such as score_a and score_b, or home_score and away_score."""
    for noun in nouns:
        for ends in ENDS if noun else ENDS[:1] + ENDS[2:]:
            first, second = (table.find(f"{noun} {end}", f"{end} {noun}") for end in ends)
            if first is not None and second is not None:
                return first, second
    return None


def titled_decided(table: Table) -> Pair | None:
    """Find the columns of winners and losers by their usual titles."""
    winner = table.find("winner", "winner name", "winning team", "chosen")
    loser = table.find("loser", "loser name", "losing team", "rejected")
    return None if winner is None or loser is None else (winner, loser)


def titled_sides(table: Table) -> Pair | None:
    """Find the players' columns by their usual titles."""
    return titled_pair(table, *_NOUNS, "")


def find_sides(table: Table, given: Columns) -> tuple[Pair, bool]:
    """Return the players' columns, and whether the first holds the winners."""
    if given.winner and given.loser:
        return named_pair(table, "winner", (given.winner, given.loser)), True
    if given.sides:
        return named_pair(table, "sides", given.sides), False
    undecided = bool(given.result or given.scores or given.wins)
    if not undecided and (decided := titled_decided(table)):
        return decided, True
    pair = titled_sides(table)
    # Numbers under "home" and "away" may be goals, with the names elsewhere.
    if pair and (titled_pair(table, *_NOUNS) or _names(set(table.column(pair[0])))):
        return pair, False
    first, second = pair = _by_content(table, pair)
    one, other = titles(table)[first], titles(table)[second]
    winners = ("winner" in words(one)) - ("winner" in words(other))
    if not undecided and (sign := direction(marks(one, other), *_DECIDED) or winners):
        return (pair if sign > 0 else (second, first)), True
    sign = facing(one, other) or direction(marks(one, other), *ENDS)
    if sign < 0 or "home" in words(other) - words(one):
        return (second, first), False
    return pair, False


def _names(texts: set[str]) -> bool:
    """Whether these are not all numbers, dates, or yes and no."""
    return any(_LETTERS.search(text) and key(text) not in TRUTH for text in texts)


def _by_content(table: Table, titled: Pair | None) -> Pair:
    """Players occur in both columns, but seldom in both cells of a row."""
    heads, filled = titles(table), table.filled().mean(axis=0) > 0.9
    places = np.flatnonzero(filled).tolist() if table.width <= MOST_COLUMNS else []
    held = {place: set(table.column(place)) - {""} for place in places}
    text = {place: _names(texts) for place, texts in held.items()}
    grades: dict[Pair, tuple[bool, ...]] = {titled: (True, False)} if titled else {}
    for i, j in combinations(places, 2):
        shared = not held[i].isdisjoint(held[j])
        paired = direction(marks(heads[i], heads[j]), *ENDS, *_DECIDED) != 0
        if text[i] != text[j] or not (shared or paired) or (i, j) in grades:
            continue
        if (table.cells[:, i] == table.cells[:, j]).mean() > 0.1 * text[i]:
            continue
        both = heads[i], heads[j]
        hinted = all(words(h).intersection(_NOUNS) or (not text[i] and is_id(h)) for h in both)
        if text[i]:
            grades[i, j] = False, not shared, not hinted, max(map(len, held[i] | held[j])) == 1
        elif (hinted and paired) or (shared and all(map(str.isdecimal, held[i] | held[j]))):
            grades[i, j] = True, True, not hinted, not shared
    if not grades:
        raise table.error(
            0, None, f"expected {FORMS}. Or name the players' columns with {flag('sides', 'A,B')}."
        )
    best, *others = (pair for pair, grade in grades.items() if grade == min(grades.values()))
    for other in others:
        ours, theirs = (table.cells[:, list(pair)].ravel().tolist() for pair in (best, other))
        if not len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True))):
            raise InputError(
                f"{table.name}: the players could be in {cited(table, *best)}, or in "
                f"{cited(table, *other)}. Name their columns with {flag('sides', 'A,B')}."
            )
    return best
