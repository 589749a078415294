"""Logs with a row per match, or per pair."""

import unicodedata
from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats, Indices
from regretless._tables.labels import counted, key, listed, quoted, unescaped
from regretless._tables.numbers import read_numbers
from regretless._tables.spelling import looks_numeric
from regretless._tables.table import TEXT, Table
from regretless._tables.values import TRUTH, categories
from regretless.games._ranking.league import League
from regretless.games._ranking.win_tables import require_players

HEADERS = {2: ("winner", "loser"), 3: ("a", "b", "result"), 4: ("a", "b", "score_a", "score_b")}
"""What the columns of a log without a header are."""

_Pair = tuple[int, int]
_ENDS = (("a", "b"), ("1", "2"), ("home", "away"), ("white", "black"), ("left", "right"))
_NOUNS = ("player", "team", "model", "agent", "name", "")
_DRAWS = {"draw", "drawn", "tie", "tied", "d", "tie(bothbad)", "bothbad", "0.5", "1/2", "1/2-1/2"}
_DRAWS |= {key("½"), key("½-½"), "0.5-0.5"}
_FIRST = {"1-0", "1", "win", "won", "w", "h", "a", "home", "white", "left"}
_SECOND = {"0-1", "0", "loss", "lost", "l", "b", "away", "black", "right"}


def _pair(table: Table, *nouns: str) -> _Pair | None:
    """Find two columns such as score_a and score_b, or home_score and away_score."""
    for noun in nouns:
        for ends in _ENDS if noun else _ENDS[:1] + _ENDS[2:]:
            first, second = (table.find(f"{noun} {end}", f"{end} {noun}") for end in ends)
            if first is not None and second is not None:
                return first, second
    return None


def _decided(table: Table) -> _Pair | None:
    winner = table.find("winner", "winner name", "winning team", "chosen")
    loser = table.find("loser", "loser name", "losing team", "rejected")
    return None if winner is None or loser is None else (winner, loser)


def _outcome(table: Table) -> int | None:
    return table.find("winner", "result", "outcome", "score")


def _scores(table: Table) -> _Pair | None:
    return _pair(table, "score", "goals", "points")


def has_header(table: Table) -> bool:
    """Whether the first row names two players' columns and says who won."""
    head = table[:1, :]
    results = _scores(head) or _pair(head, "wins") or _outcome(head) is not None
    return bool(_decided(head) or (results and _pair(head, *_NOUNS)))


def from_bare_log(table: Table, decimal: str | None, max_cells: int) -> League | None:
    """Read a log without a header. None unless its first row is plainly a match."""
    first = table.row(0)
    if table.width == 2:
        plain = table.height == 1 or any((table.cells[1:] == name).any() for name in first)
    else:
        plain = table.width == 4 and all(map(looks_numeric, first[2:]))
        plain = plain and not ("." in first[1] and looks_numeric(first[1]))  # A rate, not a name.
    if not plain:
        return None
    header = HEADERS[table.width]
    league = from_log(replace(table, header=np.array(header, dtype=TEXT)), decimal, max_cells)
    note = f"There is no header, so the columns were read as {','.join(header)}."
    return replace(league, notes=(note, *league.notes))


def from_log(table: Table, decimal: str | None, max_cells: int) -> League:
    """Tally the rows below a header."""
    decided, notes = _decided(table), list[str]()
    sides = decided or _pair(table, *_NOUNS)
    assert sides is not None
    scores = None if decided else _scores(table)
    if scores and (unscored := (table.cells[:, list(scores)] == "").all(axis=1)).any():
        if unscored.all():
            raise table.error(0, scores[0], "no row has a score. Fill in the results.")
        notes.append(f"Skipped {counted(int(unscored.sum()), 'row')} with no score.")
        table = table[np.flatnonzero(~unscored), :]
    names, first, second = _players(table, sides, notes)
    require_players(table.name, size := len(names), max_cells)
    tallies = _tallies(table, sides, decided is not None, decimal, notes)
    if (column := table.find("count")) is not None:
        tallies = tallies * _counts(table, [column], decimal, notes)
        notes.append(f"Each row was counted as often as {table.where(None, column)} says.")
    if (alone := first == second).any():
        notes.append(f"Skipped {counted(int(alone.sum()), 'row')} of a player against themselves.")
    won, lost, drawn = (
        np.bincount(first * size + second, tally * ~alone, size * size).reshape(size, size)
        for tally in tallies
    )
    if not (won + lost + drawn).any():
        raise InputError(f"{table.name} holds no match between two players. Add some.")
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(key(name), []).append(name)
    if alike := [name for group in spellings.values() if len(group) > 1 for name in group]:
        notes.append(f"These names look alike, but were kept apart: {listed(alike)}.")
    wins = (won + lost.T).astype(float)
    return League.of_counts(names, wins, (drawn + drawn.T).astype(float), tuple(notes))


def _players(
    table: Table, sides: _Pair, notes: list[str]
) -> tuple[tuple[str, ...], Indices, Indices]:
    places: dict[str, int] = {}
    codes = np.empty(2 * table.height, dtype=np.int64)
    for at, texts in table[:, list(sides)].blocks():
        codes[at : at + len(texts)] = [places.setdefault(text, len(places)) for text in texts]
    for name, code in places.items():
        if not name or (key(name) in ("draw", "tie") and table.find("loser") is not None):
            row, side = divmod(int(np.argmax(codes == code)), 2)
            problem = "Name both players."
            problem += ' Mark a draw with "yes" in a column named "draw".' * bool(name)
            raise table.error(row, sides[side], f"found {quoted(name)}. {problem}")
    # Looser matching would join versions such as 1.1 and 1.10.
    firsts: dict[str, str] = {}
    names = [firsts.setdefault(_folded(name), name) for name in map(unescaped, places)]
    if joined := [
        text for text, name in zip(places, names, strict=True) if unescaped(text) != name
    ]:
        notes.append(f"Read as an earlier name in another case or spacing: {listed(joined)}.")
    numbers = {name: number for number, name in enumerate(firsts.values())}
    codes = np.array([numbers[name] for name in names])[codes]
    return tuple(numbers), codes[::2], codes[1::2]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _tallies(
    table: Table, sides: _Pair, decided: bool, decimal: str | None, notes: list[str]
) -> Floats:
    """Return each row's wins, losses and draws, for the first player."""
    if decided:
        signs = np.where(_marked_drawn(table), 0, 1)
    elif scores := _scores(table):
        numbers, read = read_numbers([table[:, [column]] for column in scores], decimal)
        signs = np.sign(numbers[0].floats - numbers[1].floats).ravel()
        notes += read
    elif wins := _pair(table, "wins"):
        draws = table.find("draws", "ties")
        counts = _counts(table, [*wins] if draws is None else [*wins, draws], decimal, notes)
        return np.vstack([counts, np.zeros((3 - len(counts), table.height))])
    else:
        signs = _named_results(table, sides)
    return np.array([signs > 0, signs < 0, signs == 0], dtype=float)


def _marked_drawn(table: Table) -> Floats:
    if (column := table.find("draw", "tie", "drawn", "is draw", "is tie")) is not None:
        texts, codes = categories(table, column)
        meanings = {**TRUTH, "": False, "x": True, "draw": True, "tie": True}
        for code, text in enumerate(texts):
            if key(text) not in meanings:
                row = int(np.argmax(codes == code))
                raise table.error(row, column, f"found {quoted(text)}. Write yes or no.")
        return np.array([meanings[key(text)] for text in texts], dtype=float)[codes]
    if (column := table.find("result", "outcome")) is not None:
        texts, codes = categories(table, column)
        return np.array([key(text) in _DRAWS for text in texts], dtype=float)[codes]
    return np.zeros(table.height)


def _named_results(table: Table, sides: _Pair) -> Floats:
    """A result names the winner, the winner's column, or the first player's fortune."""
    column = _outcome(table)
    assert column is not None
    assert table.header is not None
    texts, codes = categories(table, column)
    titles = [key(table.header[side]) for side in sides]
    names_winner = table.find("winner") == column
    words = dict.fromkeys(_FIRST, 1.0) | dict.fromkeys(_SECOND, -1.0) | dict.fromkeys(_DRAWS, 0.0)
    if names_winner:  # A winner of 0 or 1 could count from either.
        del words["0"], words["1"]
    if "home" in titles[0]:
        words["a"] = -1.0
    if "white" in titles[0]:
        del words["w"]
    words |= {titles[0]: 1.0, titles[1]: -1.0}
    signs = np.array([words.get(key(text), np.nan) for text in texts])[codes]
    for side, sign in zip(sides, (1.0, -1.0), strict=True):
        named = table.cells[:, column] == table.cells[:, side]
        signs[named if names_winner else named & np.isnan(signs)] = sign
    if np.isnan(signs).any():
        row = int(np.isnan(signs).argmax())
        found = quoted(table.cells[row, column])
        raise table.error(row, column, f"found {found}. Write the winner's name, or draw.")
    return np.asarray(signs)


def _counts(table: Table, columns: list[int], decimal: str | None, notes: list[str]) -> Floats:
    (numbers,), read = read_numbers([table[:, columns]], decimal)
    counts = numbers.floats
    if (wrong := (counts < 0) | (counts > 1e9) | (counts % 1 != 0)).any():
        row, place = np.argwhere(wrong)[0]
        found = quoted(table.cells[row, columns[place]])
        raise table.error(row, columns[place], f"found {found}. Write a count from 0 to 1e9.")
    notes += read
    return counts.T
