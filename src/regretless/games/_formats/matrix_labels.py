"""Whether the first row and the first column of a matrix are labels or payoffs."""

import math
import re
from itertools import pairwise

from regretless._core.errors import InputError
from regretless._io.labels import key, quoted
from regretless._io.options import flag
from regretless._io.spelling import approximate, fitting_marks, is_placeholder
from regretless._io.table import Place, Table
from regretless.games._formats.pairs import is_pair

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
    above, beside = _kind(top), _kind(left)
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


def _kind(texts: list[str]) -> str:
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
    if is_placeholder(top[0]) and "words" in (kinds := (_kind(top[1:]), _kind(left[1:]))):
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
