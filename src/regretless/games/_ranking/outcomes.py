"""Which columns of a match log say who won.

Every column, or pair of columns, that can be read as results is a candidate. The most credible
candidates must agree on every match.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import is_id, key, quoted
from regretless._io.numbers import read_numbers
from regretless._io.options import flag
from regretless._io.reading import titles
from regretless._io.table import TRUTH, Table, categories
from regretless._numerics.arrays import Flags, Floats
from regretless.games._ranking.columns import (
    ENDS,
    MOST_COLUMNS,
    Columns,
    Pair,
    cited,
    direction,
    facing,
    marks,
    named,
    named_pair,
    titled_pair,
    words,
)

SCORE = re.compile(r"(\d{1,3}) ?[-:\u2013\u2014] ?(\d{1,3})(?: ?\(.*\)| [^\d]+)?")
DRAWS = {"draw", "drawn", "tie", "tied", "d", "tie(bothbad)", "bothbad", "0.5", "1/2", "1/2-1/2"}
DRAWS |= {key("½"), key("½-½"), "0.5-0.5"}

_RESULTS = ("winner", "result", "outcome", "score")
_UNPLAYED = ("", "-", "*", "\u2013", "NA", "N/A", "nan")
_CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d|.*\b0\d.*")
_VERB = re.compile(r"(?<=.)(wins?|won|(is)?better)$")
_FORTUNES = dict.fromkeys(("win", "won", "w"), 1) | dict.fromkeys(("loss", "lost", "lose", "l"), -1)
_WINNING = {"winner", "win", "wins", "won", "winning", "preferred", "chosen", "choice", "better"}
_LOSING = {"loser", "lost", "loses", "losing", "loss", "losses", "rejected", "worse"}
_POINTS = {"score", "scores", "goal", "goals", "points", "pts", "runs", "sets"} | _WINNING
_FAULTS = {"error", "errors", "faults", "fouls", "cards", "time", "cost", "penalty"}
_FAULTS |= {"rank", "place", "position", "seed"} | _LOSING


@dataclass(frozen=True, eq=False)
class Outcome:
    """One way to read who won.

    Attributes
    ----------
    option
        The option that asks for this reading.
    signs
        For each row, 1 if the first player won, -1 or 0 for a draw; NaN if it does not say.
    points
        Both players' points or wins in each row, where the columns hold them.
    firm
        Whether its title or its content marks it as a result, and not as, say, who served first.
    """

    option: str
    columns: tuple[int, ...]
    signs: Floats
    points: Floats | None = None
    firm: bool = True
    notes: tuple[str, ...] = ()

    def differs(self, other: "Outcome") -> Flags:
        """Return the rows for which the two give different results."""
        return np.abs(self.signs - other.signs) > 0


def has_result(table: Table) -> bool:
    """Whether any columns have the usual titles of results."""
    pair = titled_pair(table, "score", "goals", "points", "wins")
    return pair is not None or table.find(*_RESULTS) is not None


def find_outcome(table: Table, sides: Pair, given: Columns, decimal: str | None) -> Outcome:
    """Read the results. A sign is NaN only for a match that has yet to be played."""
    found = _named(table, sides, given, decimal) or _titled(table, sides, decimal)
    best, *others = found or _by_content(table, sides, decimal)
    for other in others:
        if (rows := best.differs(other)).any():
            ways = (
                f"{cited(table, *one.columns)} ({_advice(table, one)})" for one in (best, other)
            )
            problem = f"the result differs between {' and '.join(ways)}. Pass one of these flags"
            raise table.error(int(rows.argmax()), None, f"{problem}, or its keyword in Python.")
        best = replace(best, signs=np.where(np.isnan(best.signs), other.signs, best.signs))
    place = best.columns[0]
    if sides[0] > sides[1] and not given.sides:
        scores = filter(None, map(SCORE.fullmatch, set(table.column(place))))
        if any(int(score[1]) + int(score[2]) > 1 for score in scores):  # Chess has a fixed order.
            problem = f"the score could start with either of {cited(table, *sides)}. Name both"
            raise table.error(None, place, f"{problem} in its order with {flag('sides', 'A,B')}.")
    # An empty cell in a column of winners may well be a draw.
    names = best.points is None and best.option != "result"
    unplayed = np.isin(table.cells[:, place], _UNPLAYED) & (not names)
    if (wrong := np.isnan(best.signs) & ~unplayed).any():
        row = int(wrong.argmax())
        text = quoted(table.cells[row, place])
        raise table.error(row, place, f"found {text}. Write the winner's name, or draw.")
    if unplayed.all() and np.isnan(best.signs).all():
        raise table.error(0, place, "no row has a result. Fill them in.")
    return best


def _advice(table: Table, outcome: Outcome) -> str:
    names = ",".join(titles(table)[at] or str(table.columns[at]) for at in outcome.columns)
    return f"--{outcome.option} {quoted(names)}"


def _named(table: Table, sides: Pair, given: Columns, decimal: str | None) -> list[Outcome]:
    for option, pair in ("scores", given.scores), ("wins", given.wins):
        if pair:
            return [_of_pair(table, option, named_pair(table, option, pair), decimal)]
    for option in "result", "winner", "loser":
        if title := getattr(given, option):
            return [_of_column(table, sides, named(table, option, title), option, trusted=True)]
    return []


def _titled(table: Table, sides: Pair, decimal: str | None) -> list[Outcome]:
    """Read the columns with the usual titles, unless they hold something else."""
    found = []
    if scores := titled_pair(table, "score", "goals", "points"):
        found.append(_of_pair(table, "scores", scores, decimal))
    elif wins := titled_pair(table, "wins"):
        return [_of_pair(table, "wins", wins, decimal)]
    for place in (table.find(title) for title in _RESULTS):
        if place is not None and place not in sides:
            outcome = _of_column(table, sides, place, _option(titles(table)[place]), trusted=True)
            if _share_read(table, outcome) > 0.5:
                return [*found, outcome]
    return found


def _option(title: str) -> str:
    """Say whether a column's title speaks of losers, of winners or of neither."""
    return "loser" if words(title) & _LOSING else "winner" if words(title) & _WINNING else "result"


def _share_read(table: Table, outcome: Outcome) -> float:
    filled = ~np.isin(table.cells[:, outcome.columns[0]], _UNPLAYED)
    return float(np.isfinite(outcome.signs).sum() / max(1, filled.sum()))


def _by_content(table: Table, sides: Pair, decimal: str | None) -> list[Outcome]:
    heads = titles(table)
    places = [at for at in range(min(table.width, MOST_COLUMNS)) if at not in sides]
    pairs = list(_point_pairs(table, sides, places, decimal))
    found = pairs.copy()
    for place in sorted(set(places).difference(*(pair.columns for pair in pairs if pair.firm))):
        trusted = bool(words(heads[place]) & {*_RESULTS, *_WINNING, *_LOSING})
        one = _of_column(table, sides, place, _option(heads[place]), trusted)
        if _share_read(table, one) >= 0.9 and (trusted or np.nanstd(one.signs) or one.firm):
            twin = next((pair for pair in pairs if not one.differs(pair).any()), None)
            found.append(replace(one, firm=True, points=twin.points) if twin else one)
    # Columns for extra time or penalties are empty in most matches.
    sizes = [np.isfinite(one.signs).sum() for one in found]
    found = [one for one, size in zip(found, sizes, strict=True) if 2 * size > max(sizes)]
    found = [one for one in found if one.firm] or found
    if found := [one for one in found if not any(_on_the_way(one, end) for end in found)]:
        return found
    if (titled := table.find(*_RESULTS)) is not None and titled not in sides:
        return [_of_column(table, sides, titled, _option(heads[titled]), trusted=True)]
    raise InputError(
        f"{table.name}: the players are in {cited(table, *sides)}, but it is not clear who won. "
        f'If the columns are "winner,loser", name them with {flag("winner")} and --loser. '
        "Otherwise pass --result COLUMN (the winner's name, or 1 if the first player won and 0 if "
        "not), or --scores A,B (the higher wins; give B,A if the lower does)."
    )


def _on_the_way(part: Outcome, end: Outcome) -> bool:
    """Whether one score is the other at half time: never more, and sometimes already equal."""
    if part.points is None or end.points is None:
        return False
    rest = end.points - part.points
    return bool((rest > 0).any() and (rest == 0).any() and not (rest < 0).any())


def _point_pairs(
    table: Table, sides: Pair, places: list[int], decimal: str | None
) -> Iterator[Outcome]:
    """Yield pairs of columns that hold a number for each side: goals, or a 1 for the winner."""
    heads = titles(table)
    held = {at: {key(text) for text in set(table.column(at))} - {""} for at in places}
    hinted = {at for at in places if words(heads[at]) & _POINTS}
    places = [
        at
        for at in places
        if not (words(heads[at]) & _FAULTS or (heads[at] and is_id(heads[at])))
        and (at in hinted or all(text.isdecimal() or text in TRUTH for text in held[at]))
    ]
    ours = marks(heads[sides[0]], heads[sides[1]])
    signs = {
        (i, j): sign
        for i, j in combinations(places, 2)
        if (sign := direction(marks(heads[i], heads[j]), ours, *ENDS))
    }
    # Titles that name no side prove little, so each column must look like goals by itself.
    goals = {at for at in places if "0" in held[at] and 2 < len(held[at]) < max(5, table.height)}
    rest = sorted((goals | hinted).intersection(places).difference(*signs))
    for i, j in pairwise(rest):
        if len(rest) == 2 or marks(heads[i], heads[j])[0] != key(heads[i]) or not heads[i]:
            signs[i, j] = facing(heads[i], heads[j]) or (1 if sides[0] < sides[1] else -1)
    for (i, j), sign in signs.items():
        option = "wins" if "wins" in words(heads[i]) & words(heads[j]) else "scores"
        with suppress(InputError):
            one = _of_pair(table, option, (i, j) if sign > 0 else (j, i), decimal)
            # Ratings, ranks and ages are never 0, but some side has failed to score.
            if {i, j} <= hinted or (one.points is not None and (one.points == 0).any()):
                yield replace(one, firm={i, j} <= hinted)


def _of_pair(table: Table, option: str, pair: Pair, decimal: str | None) -> Outcome:
    points, both = np.full((2, table.height), np.nan), table[:, list(pair)]
    rows = np.flatnonzero(~np.isin(both.cells, _UNPLAYED).all(axis=1))
    both, notes = both[rows, :], tuple[str, ...]()
    if rows.size and both.cells[0, 0].isalpha():
        points[:, rows] = [marked(both, 0), marked(both, 1)]
    elif rows.size:
        counts = [0, 1] * (option == "wins")
        numbers, notes = read_numbers([both[:, [0]], both[:, [1]]], decimal, counts)
        points[:, rows] = [part.floats.ravel() for part in numbers]
    return Outcome(option, pair, np.sign(points[0] - points[1]), points, notes=notes)


def marked(table: Table, column: int) -> Flags:
    """Read a column of yes and no, in which an empty cell is no."""
    texts, codes = categories(table, column)
    meanings = {**TRUTH, "": False, "x": True, "draw": True, "tie": True}
    for code, text in enumerate(texts):
        if key(text) not in meanings:
            row = int(np.argmax(codes == code))
            raise table.error(row, column, f"found {quoted(text)}. Write yes or no.")
    return np.array([meanings[key(text)] for text in texts], dtype=bool)[codes]


def _of_column(table: Table, sides: Pair, place: int, option: str, trusted: bool) -> Outcome:
    """Read a player's name, a side, the first player's fortune or a score such as 2-1.

    A column that is not `trusted` to be the result may use only words that leave no doubt.
    """
    heads = titles(table)
    texts, codes = categories(table, place)
    keys = [_VERB.sub("", key(text)) for text in texts]
    meanings = _meanings(
        (heads[sides[0]], heads[sides[1]]), heads[place], set(keys), option, trusted
    )
    signs = np.array([meanings.get(text, np.nan) for text in keys])[codes]
    scores, points = list(map(SCORE.fullmatch, texts)), None
    if any(scores) and (trusted or not all(_CLOCK.fullmatch(text) for text in texts if text)):
        points = np.array([s.groups() if s else ("nan",) * 2 for s in scores], float)[codes].T
        signs = np.where(np.isnan(signs), np.sign(points[0] - points[1]), signs)
    for side, sign in zip(sides, (1.0, -1.0), strict=True):
        same = table.cells[:, place] == table.cells[:, side]
        signs[same & np.isnan(signs) if option == "result" else same] = sign
    firm = trusted or points is not None or bool((signs == 0).any())
    return Outcome(option, (place,), -signs if option == "loser" else signs, points, firm)


def _meanings(
    sides: tuple[str, str], title: str, held: set[str], option: str, trusted: bool
) -> dict[str, float]:
    """Return what each word means for the first player, given the words that a column holds."""
    ours = marks(*sides)
    pairs = [ends for ends in ENDS if (trusted or direction(ours, ends) > 0) and ends[0] != "1"]
    if "h" in held and (trusted or "d" in held):
        pairs.append(("h", "a"))
    if "2" in held and (trusted or "x" in held):
        pairs.append(("1", "2"))
    if ours[0][:1] != ours[1][:1]:
        pairs.append((ours[0][:1], ours[1][:1]))
    # A winner of 0 or 1 could count from either, unless the title says whose win is meant.
    whose = [
        bool(mark) and any(word == mark or word == key(side) for word in words(title))
        for mark, side in zip(ours, sides, strict=True)
    ]
    if facing(*sides) > 0 and key(title) in ("won", "win", "lost", "loss"):
        whose = [True, False]
    found: dict[str, float] = dict(_FORTUNES)
    for first, second in [*pairs, ours, map(key, sides)]:
        if trusted or "x" in held or not first.isdecimal():
            found |= {first: 1, second: -1}
    if trusted and whose[0] != whose[1]:
        sign = 1 if whose[0] else -1
        found = {word: sign * value for word, value in _FORTUNES.items()}
        found |= {word: sign if yes else -sign for word, yes in TRUTH.items()}
    elif option == "result" and "2" not in held and (trusted or {"0", "0.5", "1"} <= held):
        found |= {"1": 1, "-1": -1, "0": 0 if "-1" in held else -1}
    if "white" in key(sides[0]) and "b" not in held:  # W may be a win for either colour.
        found.pop("w", None)
    found |= dict.fromkeys(DRAWS | ({"x"} if "2" in held else set()), 0)
    return {word: value for word, value in found.items() if word}
