"""What the readers of tables share: their options, cells with two payoffs, and finding labels."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from regretless._core.errors import InputError, naming
from regretless._io.labels import key, quoted
from regretless._io.options import flag, require_choice
from regretless._io.spelling import MARKS, approximate, fitting_marks, is_placeholder, plain
from regretless._io.table import TEXT, Place, Table
from regretless.games._strategic import MOST_PLAYERS, StrategicGame

CELLS = ("single", "pair")
LAYOUTS = ("matrix", "long")
LABELS = ("both", "rows", "columns", "none")


@dataclass(frozen=True)
class Options:
    """What the user has said about a table. None leaves the matter to the reader."""

    cells: str | None
    layout: str | None
    labels: str | None
    decimal: str | None
    sheet: str | None
    players: tuple[str, str] | None = None
    """The names of a DataFrame's axes."""

    def __post_init__(self) -> None:
        require_choice("cells", self.cells, CELLS)
        require_choice("layout", self.layout, LAYOUTS)
        require_choice("labels", self.labels, LABELS)
        require_choice("decimal", self.decimal, MARKS)


def require_players(place: str, count: int) -> None:
    """Refuse a number of players that no array can have axes for."""
    if not 1 <= count <= MOST_PLAYERS:
        raise InputError(f"{place}: found {count} players, but a game needs 1 to {MOST_PLAYERS}.")


def build(
    name: str, payoffs: Sequence[Any], notes: Iterable[str], *, zero_sum: bool, **labels: Any
) -> StrategicGame:
    """Make a game with its notes, naming the file in any complaint about the payoffs."""
    with naming(name):
        if zero_sum:
            game = StrategicGame.zero_sum(payoffs[0], **labels)
        else:
            game = StrategicGame(payoffs, **labels)
    game._notes = tuple(notes)
    return game


_BRACKETS = ("()", "[]", "{}")
_THOUSANDS = re.compile(r"\(\D*[1-9]\d{0,2},\d{3}(?:\.\d+)?\D*\)")
_ENOUGH_EVIDENCE = 1000


def split_pair(text: str) -> tuple[str, str] | None:
    """Cut a cell in two at its clearest separator.

    >>> split_pair("(3,1)"), split_pair("3,5; 1,2"), split_pair("3,5, 1,2"), split_pair("3")
    (('3', '1'), ('3,5', '1,2'), ('3,5', '1,2'), None)
    """
    text = plain(text)
    if text[:1] + text[-1:] in _BRACKETS and text.count(text[0]) == 1:
        text = text[1:-1]
    for separator in (";", "|", ", ", ","):
        if text.count(separator) == 1:
            first, _, second = text.partition(separator)
            return first.strip(), second.strip()
    return None


def is_pair(text: str) -> bool:
    """Whether a cell can be read as two payoffs. Nobody writes a payoff of 5 as in 3,05."""
    parts = split_pair(text)
    if parts is None or (re.match(r"0\d", parts[1]) and fitting_marks(text)):
        return False
    return all(fitting_marks(part) or is_placeholder(part) for part in parts)


def holds_pairs(body: Table, options: Options) -> bool:
    """Decide whether the cells are pairs, or raise an error where they could be either."""
    if options.cells is not None:
        return options.cells == "pair"
    witnesses: dict[str, tuple[int, int]] = {}
    decisive = 0
    for position, text in _cells(body):
        kind = _cell_kind(text, body.delimiter, options.decimal)
        witnesses.setdefault(kind, divmod(position, body.width))
        decisive += kind in CELLS
        if decisive == _ENOUGH_EVIDENCE:
            break
    if "single" in witnesses and "pair" in witnesses:
        raise _mixture(body, witnesses["single"], witnesses["pair"])
    if not decisive and "either" in witnesses and body.delimiter != ";":
        cell = witnesses["either"]
        raise body.error(
            *cell,
            f"{quoted(body.cells[cell])} could be one number or both players' payoffs. "
            f"Pass {flag('cells', *CELLS)}.",
        )
    return "pair" in witnesses


def _mixture(body: Table, single: tuple[int, int], pair: tuple[int, int]) -> InputError:
    advice = "Give every cell the same number of payoffs."
    if fitting_marks(body.cells[pair]):
        advice += f" If brackets mean a negative number, pass {flag('cells', 'single')}."
    elif is_pair(body.cells[single]):
        advice += f" If all are pairs, pass {flag('cells', 'pair')}."
    return body.error(
        *single,
        f"{quoted(body.cells[single])} is one payoff, but {quoted(body.cells[pair])} in "
        f"{body.where(*pair)} is two. {advice}",
    )


def _cells(body: Table) -> Iterator[tuple[int, str]]:
    for first, texts in body.blocks():
        yield from enumerate(texts, start=first)


def _cell_kind(text: str, delimiter: str | None, decimal: str | None) -> str:
    marks = fitting_marks(text)
    if not is_pair(text):
        return "single" if marks else "neither"
    if not set(marks) & set([decimal] if decimal else MARKS):
        return "pair"
    if text.startswith("("):
        return "either" if _THOUSANDS.fullmatch(text) else "pair"
    return "single" if decimal == "comma" or delimiter == ";" else "either"


def split_pairs(body: Table) -> list[Table]:
    """Return a table of each player's halves of the cells."""
    halves = np.zeros((2, body.cells.size), dtype=TEXT)
    for first, texts in body.blocks():
        pairs = list(map(split_pair, texts))
        for position, pair in enumerate(pairs):
            if pair is None or not all(pair):
                found = f"found {quoted(texts[position])}" if texts[position] else "it is empty"
                raise body.error(
                    *divmod(first + position, body.width),
                    f'the cell needs two payoffs, but {found}. Write them as "3, 1" or (3; 1).',
                )
        halves[:, first : first + len(texts)] = np.array(pairs, dtype=TEXT).T
    return [replace(body, cells=half.reshape(body.cells.shape), stored=None) for half in halves]


_TWO_NAMES = re.compile(r"([^\\/]+)(?:\\+|/| vs\.? )([^\\/]+)")
_CORNER_WORDS = re.compile(
    r"unnamed:0|index|names?|labels?|actions?|strateg(?:y|ies)|payoffs?|players?\d?|price|bid"
)


def is_word(text: str) -> bool:
    """Whether a cell can only be a label."""
    return bool(text) and not (fitting_marks(text) or is_placeholder(text) or is_pair(text))


def player_names(corner: str) -> tuple[str, str] | None:
    """Return the names in a corner cell such as "Kicker/Keeper"."""
    match = _TWO_NAMES.fullmatch(corner) if is_word(corner) else None
    return (match[1].strip(), match[2].strip()) if match else None


def counts_up(texts: list[str], start: int) -> bool:
    """Whether the cells number their rows or columns, as pandas does from 0 and R from 1."""
    return all(text == str(number) for number, text in enumerate(texts, start))


def find_labels(table: Table) -> str:
    """Return "both", "rows", "columns" or "none", or raise an error if that is in doubt."""
    corner, top, left = table.cells[0, 0], table.row(0)[1:], table.column(0)[1:]
    if table.named:
        bare = bool(corner) and not any(map(is_word, left)) and not _is_heading(corner)
        return "columns" if bare and not table.indexed else "both"
    if corner and not is_word(corner):
        return _without_corner(table)
    if "\\" in corner:
        return "both"
    above, beside = _line_kind(top), _line_kind(left)
    if not top or not left:
        return "rows" if top and above != "words" else "columns"
    if not corner or _is_heading(corner):
        if "words" in (above, beside) or "mixed" in (above, beside) or corner:
            return _with_heading(table, above, beside)
    elif "mixed" in (above, beside):
        raise _doubt(table, above == "mixed", "mixes numbers and text")
    if above == beside == "words":
        return "both"
    if above == "words":
        return _one_sided(table, left, in_row=False)
    if beside == "words":
        return _one_sided(table, top, in_row=True)
    return _all_numeric(table, top, left)


def _is_heading(corner: str) -> bool:
    return bool(player_names(corner) or _CORNER_WORDS.fullmatch(key(corner)))


def _line_kind(texts: list[str]) -> str:
    """Class a line of cells. "None" or "-" may be a label or a gap, so it counts as neither."""
    telling = [text for text in texts if text and not is_placeholder(text)]
    words = sum(map(is_word, telling))
    return "numbers" if not words else "words" if words == len(telling) else "mixed"


def _with_heading(table: Table, above: str, beside: str) -> str:
    """Accept labels on both sides, unless the corner could itself be an action."""
    corner = table.cells[0, 0]
    for kind, line, in_row in ((above, table.row(0), True), (beside, table.column(0), False)):
        if corner and kind == "numbers" and not _is_scale(line[1:]):
            raise _doubt(table, in_row, "holds numbers in no order")
    return "both"


def _without_corner(table: Table) -> str:
    """With a payoff in the corner there are no labels, unless pandas wrote 0, 1, 2 there."""
    top, left = table.row(0), table.column(0)
    if is_placeholder(top[0]) and "words" in (kinds := (_line_kind(top[1:]), _line_kind(left[1:]))):
        return {("words", "words"): "both", ("words", "numbers"): "columns"}.get(kinds, "rows")
    # A small square of whole numbers may well begin 0, 1, 2.
    if not table.height == table.width <= 3 or not all(map(_is_integer, top + left)):
        if table.width > 1 and table.height > 2 and counts_up(top, 0):
            raise _doubt(table, True, "counts 0, 1, ... as a pandas header does")
        if table.height > 2 and table.width > 2 and counts_up(left, 0):
            raise _doubt(table, False, "counts 0, 1, ... as a pandas index does")
    return "none"


def _is_integer(text: str) -> bool:
    return text.lstrip("-").isdigit()


def _one_sided(table: Table, numbers: list[str], in_row: bool) -> str:
    """One edge has words; decide whether the numbers along the other are labels too."""
    if _has_pairs_only_inside(table, numbers):
        return "both"
    if (table.height if in_row else table.width) > 2 and _is_scale(numbers):
        raise _doubt(table, in_row, "holds numbers in order")
    return "rows" if in_row else "columns"


def _all_numeric(table: Table, top: list[str], left: list[str]) -> str:
    corner = table.cells[0, 0]
    scales = _is_scale(top) and _is_scale(left) and len(top + left) > 2
    alike = top == left or (_is_uniform(top) and _is_uniform(left))
    if _has_pairs_only_inside(table, top + left) or (
        scales and (not re.search(r"\d", corner) if corner else alike)
    ):
        return "both"
    found = f"found {quoted(corner)}" if corner else "the cell is empty"
    raise table.error(
        0,
        0,
        f"{found}, among numbers. If a payoff belongs here, fill it in. If the first row and "
        f"column are labels, pass {flag('labels', 'both')}.",
    )


def _has_pairs_only_inside(table: Table, edge: list[str]) -> bool:
    inner = table.cells[-1, -1]
    return is_pair(inner) and not fitting_marks(inner) and not any(map(is_pair, edge))


def _steps(texts: list[str]) -> list[float]:
    values = (approximate(text, (*fitting_marks(text), "point")[0]) for text in texts)
    return [b - a for a, b in pairwise(values)]


def _is_scale(texts: list[str]) -> bool:
    """Whether numbers rise or fall strictly, as prices or quantities that name actions do."""
    steps = _steps(texts)
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)


def _is_uniform(texts: list[str]) -> bool:
    """Whether numbers are evenly spaced, or else all positive and written to the same place."""
    steps = _steps(texts)
    if len(steps) > 1 and all(math.isclose(step, steps[0]) for step in steps):
        return True
    places = {len(re.sub(r"^[^.,]*", "", text)) for text in texts}
    return len(places) == 1 and not any("-" in text for text in texts)


def _doubt(table: Table, in_row: bool, reason: str) -> InputError:
    place: Place = (0, None) if in_row else (None, 0)
    return table.error(
        *place,
        f"this {reason}, so it could be labels or payoffs. Correct it if it has a mistake, or "
        f"say what is labelled with {flag('labels', 'both|rows|columns|none')}.",
    )
