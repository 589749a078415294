"""Logs with a row per match, or per pair."""

import unicodedata
from contextlib import suppress
from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, is_id, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import flag
from regretless._io.reading import titles
from regretless._io.spelling import looks_numeric
from regretless._io.table import TEXT, Table, categories
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.games._ranking.columns import (
    ENDS,
    Columns,
    Pair,
    cited,
    direction,
    facing,
    find_sides,
    marks,
    named,
    titled_decided,
    titled_sides,
    words,
)
from regretless.games._ranking.model import League, require_players
from regretless.games._ranking.outcomes import DRAWS, SCORE, find_outcome, has_result, marked

HEADERS = {2: ("winner", "loser"), 3: ("a", "b", "result"), 4: ("a", "b", "score_a", "score_b")}
"""What the columns of a log without a header are."""

_FEW = 5
"""Fewer twins than this may be return matches, unless the titles speak of an opponent."""
_DRAWN = {"draw", "draws", "drawn", "tie", "ties", "tied"}
_COUNTS = {"n", "counts", "freq", "frequency", "times", "matches", "nmatches", "ngames", "wins"}


def has_header(table: Table) -> bool:
    """Whether the first row has the usual titles for two players and for who won."""
    head = table[:1, :]
    return bool(titled_decided(head) or (has_result(head) and titled_sides(head)))


def from_unknown_log(table: Table, given: Columns, decimal: str | None, max_cells: int) -> League:
    """Read a log whose first row holds titles that are not the usual ones, or is a match."""
    first = table.row(0)
    if table.named:
        header = None
    elif table.width == 2:
        bare = table.height == 1 or any((table.cells[1:] == name).any() for name in first)
        header = HEADERS[2] if bare else None
    elif table.width == 4 and all(map(looks_numeric, first[2:])):
        rate = "." in first[1] and looks_numeric(first[1])
        header = None if rate else HEADERS[4]
    else:
        header = ("",) * table.width if _is_match(table, given) else None
    if header is None:
        return from_log(table.below_header(), given, decimal, max_cells)
    header = ("",) * table.width if given else header
    league = from_log(replace(table, header=np.array(header, TEXT)), given, decimal, max_cells)
    note = "There is no header" + f", so the columns were read as {','.join(header)}" * any(header)
    return replace(league, notes=(f"{note}.", *league.notes))


def _is_match(table: Table, given: Columns) -> bool:
    """Whether the first row holds a score, a draw's winner or a player who plays again."""
    first, body = table.row(0), table.below_header()
    sides = list(find_sides(body, given)[0])
    again = any((body.cells[:, sides] == first[side]).any() for side in sides)
    repeated = any(first.count(first[side]) > 1 for side in sides)
    return again or repeated or any(map(SCORE.fullmatch, first))


def from_log(table: Table, given: Columns, decimal: str | None, max_cells: int) -> League:
    """Tally the rows below a header."""
    notes = list(table.notes)
    sides, decided = find_sides(table, given)
    if not (paired := table[:, list(sides)].filled().any(axis=1)).all() and paired.any():
        notes.append(f"Skipped {counted(int((~paired).sum()), 'row')} with no players.")
        table = table[np.flatnonzero(paired), :]
    tallies, used = _tallies(table, sides, decided, given, decimal, notes)
    if (unplayed := np.isnan(tallies[0])).any():
        notes.append(f"Skipped {counted(int(unplayed.sum()), 'row')} with no result.")
        table, tallies = table[np.flatnonzero(~unplayed), :], tallies[:, ~unplayed]
    names, first, second = _players(table, sides, notes)
    require_players(table.name, size := len(names), max_cells)
    spare = [place for place in range(table.width) if place not in (*sides, *used)]
    column = _count_column(table, given, spare, first, second, None if decided else tallies)
    if column is not None:
        tallies = tallies * _counts(table, [column], decimal, notes)
        notes.append(f"Each row was counted as often as {table.where(None, column)} says.")
    if not decided and given.count is None:
        if (again := _repeats(table, sides, spare, first, second, tallies)).any():
            notes.append(
                f"Skipped {counted(int(again.sum()), 'row')} that list a match again, from the "
                "other side. If each row is a match of its own, pass --count none."
            )
        tallies = tallies * ~again
    if unused := [titles(table)[at] or str(table.columns[at]) for at in spare if at != column]:
        notes.append(f"Columns not used: {listed(unused)}.")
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
    table: Table, sides: Pair, notes: list[str]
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
    table: Table, sides: Pair, decided: bool, given: Columns, decimal: str | None, notes: list[str]
) -> tuple[Floats, list[int]]:
    """Return each row's wins, losses and draws for the first player, or NaN; and their columns."""
    outcome = None if decided else find_outcome(table, sides, given, decimal)
    used = [] if outcome is None else list(outcome.columns)
    if outcome is None and not titled_decided(table):
        notes.append(f"Read {cited(table, *sides)} as the winners and the losers.")
    elif outcome is not None and not (titled_sides(table) and has_result(table)):
        notes.append(
            f"Read {cited(table, *sides)} as the players, and {cited(table, *used)} as the "
            f"{'result' if len(used) == 1 else outcome.option}."
        )
    draws = [
        place
        for place, title in enumerate(map(words, titles(table)))
        if title & _DRAWN and title - {"is", "n", "winner", "result"} <= _DRAWN
    ][:1]
    if outcome is not None and outcome.option == "wins":
        counts = _counts(table, used + draws, decimal, notes)
        return np.vstack([counts, np.zeros((3 - len(counts), table.height))]), used + draws
    signs = np.ones(table.height) if outcome is None else outcome.signs
    notes += [] if outcome is None else outcome.notes
    if outcome is None and draws:
        signs, used = signs * ~marked(table, draws[0]), draws
    elif outcome is None and (place := table.find("result", "outcome")) is not None:
        texts, codes = categories(table, place)
        signs, used = signs * np.array([key(text) not in DRAWS for text in texts])[codes], [place]
    elif draws and draws[0] not in used:
        with suppress(InputError):  # Beside a result, it may as well be the odds of a draw.
            signs, used = np.where(marked(table, draws[0]), 0, signs), used + draws
    return np.array([signs > 0, signs < 0, signs == 0]) + 0 * signs, used


def _count_column(
    table: Table,
    given: Columns,
    spare: list[int],
    first: Indices,
    second: Indices,
    tallies: Floats | None,
) -> int | None:
    """Find the column that says how often each row happened. `tallies` is None for winners."""
    if given.count is not None:
        none = key(str(given.count)) == "none" and table.find("none") is None
        return None if none else named(table, "count", given.count)
    if (column := table.find("count")) is not None or not spare:
        return column
    size = max(first.max(), second.max()) + 1
    if tallies is None:
        pairs, results = (
            np.minimum(first, second) * size + np.maximum(first, second),
            first < second,
        )
    else:
        pairs, results = first * size + second, tallies.argmax(axis=0)
    # A summary lists each result of a pair once, and has several results for nearly every pair.
    if len(np.unique(3 * pairs + results)) < table.height:
        return None
    summary = (np.unique(pairs, return_counts=True)[1] > 1).mean() >= 0.8
    for place in spare:
        title, texts = titles(table)[place], table.column(place)
        if not all(text.isdecimal() and len(text) < 10 for text in texts) or is_id(title or "n"):
            continue
        if key(title) in _COUNTS and (tallies is None or tallies.sum(axis=0).max() == 1):
            return place
        numbers = np.unique(list(map(int, texts)))
        if summary and np.ptp(numbers) >= len(numbers):  # Not a running number, or a round.
            raise InputError(
                f"{table.name}: each pair's results are listed once each, so {cited(table, place)} "
                f"may say how often they happened. If so, name it with {flag('count')}. "
                "If each row is one match, pass --count none."
            )
    return None


def _repeats(
    table: Table, sides: Pair, spare: list[int], first: Indices, second: Indices, tallies: Floats
) -> Flags:
    """Mark one side's rows of the matches that are listed from both.

    Rows are grouped by pair, and by some column such as the date or by none. Most must be in groups
    that both sides list, and in every such group the two must tell the same story.
    """
    heads = [titles(table)[side] for side in sides]
    flipped, none = first > second, np.zeros(table.height, dtype=bool)
    if direction(marks(*heads), *ENDS[2:]):  # Only one side of a match is at home, or has white.
        return none
    pairs = np.minimum(first, second) * table.height * 2 + np.maximum(first, second)
    pairs = np.unique(pairs, return_inverse=True)[1]
    told = np.where(flipped, tallies[[1, 0, 2]], tallies)

    def mirrored(rows: Indices, place: int | None) -> Flags:
        codes = np.zeros_like(rows) if place is None else categories(table[rows, [place]], 0)[1]
        groups = np.unique(pairs[rows] * table.height + codes, return_inverse=True)[1]
        ours, theirs = (
            np.array([np.bincount(groups, tally * own) for tally in told[:, rows]])
            for own in (~flipped[rows], flipped[rows])
        )
        both: Flags = (ours.sum(axis=0) > 0) & (theirs.sum(axis=0) > 0)
        # A favourite who always wins the return match as well leaves the same trace.
        varied = ours.sum() >= 10 and (np.count_nonzero(ours, axis=0) > 1).any()
        telling = both.sum() >= _FEW if codes.any() else both.sum() > 2 and varied
        telling = telling or facing(*heads) or len(rows) < table.height
        twice: Flags = both[groups] & (ours == theirs)[:, both].all() & bool(telling)
        return twice & bool(twice.mean() > 0.5)

    busiest = np.flatnonzero(pairs == np.bincount(pairs).argmax())
    for place in [*spare, None]:
        possible = table.height < 10_000 or mirrored(busiest, place).any()  # To save time.
        if possible and (twice := mirrored(np.arange(table.height), place)).any():
            return twice & flipped
    return none


def _counts(table: Table, columns: list[int], decimal: str | None, notes: list[str]) -> Floats:
    (numbers,), read = read_numbers([table[:, columns]], decimal, [0])
    counts = numbers.floats
    if (wrong := (counts < 0) | (counts > 1e9) | (counts % 1 != 0)).any():
        row, place = np.argwhere(wrong)[0]
        found = quoted(table.cells[row, columns[place]])
        raise table.error(row, columns[place], f"found {found}. Write a count from 0 to 1e9.")
    notes += read
    return counts.T
