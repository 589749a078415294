"""The numbers of a table, read exactly and with one decimal mark for the whole file.

Plainly written numbers are parsed in bulk, at the speed of floats; `spelling` reads the others.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.options import flag, require_choice
from regretless._io.spelling import MARKS, BadNumber, Number, fitting_marks, parse_number, plain
from regretless._io.table import TEXT, Table, Texts
from regretless._numerics.arrays import Floats, row_blocks
from regretless._numerics.exact import Numbers

_SEPARATOR = re.compile("[.,\uff0c\uff0e]")
_THREE_DECIMALS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_DIGITS = re.compile(r"(\d+)(?:[.,](\d+))?")
_POINT_CURRENCY = re.compile(r"(?<!R)\$|[£¥₹]|USD|GBP|JPY")
_CURRENCY = re.compile("[$€£¥₹]")
_NOTES = {
    "comma": "Commas in numbers are decimal commas: 3,5 is 3.5.",
    "thousands": "Thousands separators were ignored.",
    "percent": "Percentages were divided by 100: 58.3% is 0.583.",
    "currency": "Currency signs were ignored.",
    "brackets": "Numbers in brackets are negative: (5) is -5.",
    "fraction": "A slash makes a fraction: 1/2 is one half.",
    "assumed": "Points are decimal points: 1.234 is not 1234.",
}
_PLAIN_CHARACTERS = b"0123456789+-.eE "
_LONG_EXPONENT = re.compile(rb"e[+-]?\d{3}")
_LONGEST_FIXED_WIDTH = 32
_LARGEST_EXACT_INTEGER = 2**53
_BLOCK_CELLS = 1 << 16
_LOWER_CASE = bytes.maketrans(b"E", b"e")


@dataclass(frozen=True)
class _Mark:
    name: str
    reason: str = ""
    assumed: bool = False


def read_numbers(
    parts: Sequence[Table], decimal: str | None = None, counts: Collection[int] = ()
) -> tuple[list[Numbers], tuple[str, ...]]:
    """Parse the parts of a file that hold numbers, and say what had to be interpreted.

    Pass all parts at once, so that they share a decimal mark. Each part is one quantity, so it
    must be written in percent throughout or not at all. The parts at the positions `counts`
    hold whole numbers, so that a mark before three digits separates thousands there.
    """
    require_choice("decimal", decimal, MARKS)
    given = f"--decimal {decimal} was given"
    mark = _Mark(decimal, given) if decimal else _decide(parts, counts)
    habits = {"assumed"} if mark.assumed else set()
    numbers = [_parse(part, mark, habits) for part in parts]
    return numbers, tuple(note for habit, note in _NOTES.items() if habit in habits)


def _with_separators(parts: Sequence[Table]) -> Iterator[tuple[Table, int, int, str]]:
    """Yield the typed cells that hold a point or a comma."""
    for part in parts:
        if part.stored is not None and part.stored.all():
            continue
        if part.encoded is not None and not _may_hold_separators(part.encoded):
            continue
        for first, texts in part.blocks():
            joined = "".join(texts)
            if first and part.stored is None and _all_alike(part.cells[0, 0], texts):
                continue
            if "." in joined or "," in joined or not joined.isascii():
                for position, text in enumerate(texts, start=first):
                    cell = divmod(position, part.width)
                    if _SEPARATOR.search(text) and (part.stored is None or not part.stored[cell]):
                        yield part, *cell, text


def _all_alike(first: str, texts: list[str]) -> bool:
    """Whether these, like the first cell, are all as 12.345, and so add nothing to what it says."""
    return bool(_THREE_DECIMALS.fullmatch(first)) and all(map(_THREE_DECIMALS.fullmatch, texts))


def _may_hold_separators(encoded: Texts) -> bool:
    blocks = (encoded[block].tobytes() for block in row_blocks(*encoded.shape))
    return any(b"." in data or b"," in data for data in blocks)


def _decide(parts: Sequence[Table], counts: Collection[int] = ()) -> _Mark:
    """Follow the first number that fits one mark only; parsing then finds any that disagree.

    Where all are like 1,234 or 1.234, go by the company that they keep.
    """
    doubts: dict[tuple[Table, bool], tuple[int, int, str]] = {}
    for part, row, column, text in _with_separators(parts):
        marks = fitting_marks(text)
        if len(marks) == 1:
            return _Mark(marks[0], f"{part.where(row, column)} has {quoted(text)}")
        if marks:
            doubts.setdefault((part, "," in plain(text)), (row, column, text))
    counted = [parts[place] for place in counts]
    meanings = {
        (part, comma): _in_counts(part, comma)
        if part in counted
        else _meaning(part, comma, cell[2])
        for (part, comma), cell in doubts.items()
    }
    grouping = {comma for (_, comma), meaning in meanings.items() if meaning == "thousands"}
    for (part, comma), (row, column, text) in doubts.items():
        if grouping == {comma} and meanings[part, comma] == "thousands":
            reason = f"{part.where(row, column)} has {quoted(text)}"
            return _Mark("point" if comma else "comma", reason)
    for (part, comma), (row, column, text) in doubts.items():
        if meanings[part, comma] != "decimals":
            raise part.error(
                row,
                column,
                f"the {'comma' if comma else 'point'} in {quoted(text)} could mark decimals or "
                "thousands, and no other number settles it. Name the decimal mark with "
                f"{flag('decimal', *MARKS)}.",
            )
    return _Mark("point", assumed=any(part.delimiter != "," for part, _ in doubts))


def _in_counts(part: Table, comma: bool) -> str | None:
    """Counts have no fractions, but a program may pad them all with its decimal mark and 000."""
    padding = ",000" if comma else ".000"
    padded = all(text.endswith(padding) for _, texts in part.blocks() for text in texts)
    return None if padded and comma == (part.delimiter == ";") else "thousands"


def _meaning(part: Table, comma: bool, example: str) -> str | None:
    """Say what the mark in a number such as `example` separates, or None if it could be either.

    Thousands are written beside bare hundreds, never beside bare thousands. Money seldom has three
    decimals, and nobody pads whole amounts with three zeros. Semicolons suggest a country where
    points separate thousands; commas and dollars one where commas do.
    """
    bare: set[int] = set()
    endings: set[str] = set()
    for _, texts in part.blocks():
        if not comma and part.delimiter != ";" and all(map(_THREE_DECIMALS.fullmatch, texts)):
            endings.add("123")
            continue
        for digits in filter(None, map(_DIGITS.search, set(texts))):
            if digits[2]:
                endings.add(digits[2])
            elif digits[1] != "0":
                bare.add(len(digits[1]))
    longest, padded = max(bare, default=0), endings == {"000"}
    money, dollars = "currency" in _habits(example), bool(_POINT_CURRENCY.search(example))
    semicolons = part.delimiter == ";"
    if comma:
        grouped = not semicolons and longest < 4 and (dollars or padded or longest == 3)
        return "thousands" if grouped else None
    if dollars or longest > 3:
        pesos = dollars and (padded or longest == 3)
        return None if semicolons or pesos else "decimals"
    if (money and padded) or ((money or semicolons) and longest == 3):
        return "thousands"
    mixed = bare == {3} or (longest == 3 and any(ending.endswith("0") for ending in endings))
    return None if money or semicolons or mixed else "decimals"


def _habits(text: str) -> frozenset[str]:
    try:
        return parse_number(text).habits
    except BadNumber:
        return frozenset()


def _parse(part: Table, mark: _Mark, habits: set[str]) -> Numbers:
    encoded = part.encoded if mark.name == "point" else None
    if encoded is not None and (parsed := parse_encoded(encoded)) is not None:
        return parsed
    buffer = NumberBuffer()
    stored = part.stored.ravel() if part.stored is not None and mark.name == "comma" else None
    for first, texts in part.blocks():
        if stored is not None:
            for position in np.flatnonzero(stored[first : first + len(texts)]):
                texts[position] = texts[position].replace(".", ",")
        try:
            buffer.extend(texts, mark.name)
        except BadItem as bad:
            row, column = divmod(first + bad.position, part.width)
            raise _cell_error(part, row, column, mark, bad.problem) from None
    numbers = buffer.numbers().rearranged(lambda array: array.reshape(part.cells.shape))
    if "percent" in buffer.habits:
        _require_all_percent(part, numbers)
    if "currency" in buffer.habits:
        signs = {sign for _, texts in part.blocks() for sign in _CURRENCY.findall("".join(texts))}
        if len(signs) > 1:
            mixed = " and ".join(sorted(signs))
            raise part.error(None, 0, f"amounts are in {mixed}. Convert them to one currency.")
    habits |= buffer.habits
    return numbers


def _cell_error(part: Table, row: int, column: int, mark: _Mark, problem: str) -> InputError:
    text = part.cells[row, column]
    marks = fitting_marks(text)
    if marks and mark.name not in marks:
        problem = (
            f"{quoted(text)} needs a decimal {marks[0]}, but {mark.reason}. "
            "Write all numbers with the same decimal mark."
        )
    return part.error(row, column, problem)


def _require_all_percent(part: Table, numbers: Numbers) -> None:
    signed = (np.strings.find(part.cells, "%") >= 0) | (np.strings.find(part.cells, "\uff05") >= 0)
    bare = ~signed & (numbers.floats != 0)
    if bare.any():
        cell, other = (divmod(int(flags.argmax()), part.width) for flags in (bare, signed))
        raise part.error(
            *cell,
            f"{quoted(part.cells[cell])} has no percent sign, but {part.where(*other)} has "
            f"{quoted(part.cells[other])}. Put the sign on all of these numbers or on none.",
        )


class BadItem(Exception):
    """The text at `position` in a batch is not a number, as `problem` explains."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position, self.problem = position, problem


def _is_plain(data: bytes) -> bool:
    """Among these characters, `float` accepts just the decimals, and rounds them correctly."""
    return not data.translate(None, _PLAIN_CHARACTERS) and not (
        b"e" in data and _LONG_EXPONENT.search(data)
    )


def parse_encoded(cells: Texts) -> Numbers | None:
    """Parse an array of bytes if every item is a plain number with a decimal point or none."""
    floats, whole = np.empty(cells.shape), True
    for block in row_blocks(len(cells), cells.shape[1], _BLOCK_CELLS):
        items = cells[block].ravel()
        spaced = np.full((items.size, items.itemsize + 1), ord(" "), np.uint8)
        spaced[:, :-1] = items.view(np.uint8).reshape(items.size, -1)
        data = spaced.tobytes().translate(_LOWER_CASE, b"\0")
        if not (spaced[:, 0].all() and _is_plain(data)):
            return None
        if (parsed := _floats(items, data)) is None:
            return None
        floats[block] = parsed.reshape(-1, cells.shape[1]) + 0.0  # This turns -0 into 0.
        whole = whole and b"." not in data and b"e" not in data
        whole = whole and bool(np.abs(parsed).max() < _LARGEST_EXACT_INTEGER)
    return Numbers(floats, None if whole else cells)


def _floats(items: Texts, data: bytes) -> Floats | None:
    """Both round correctly. JSON's parser is the quicker, but refuses the likes of +1 and .5."""
    import orjson

    with suppress(ValueError):
        numbers = orjson.loads(b"[%b]" % data[:-1].replace(b" ", b","))
        if len(numbers) == items.size:
            return np.fromiter(numbers, np.float64, items.size)
    with suppress(ValueError):
        return items.astype(np.float64)
    return None


class NumberBuffer:
    """Collects batches of texts into one vector of exact numbers."""

    def __init__(self) -> None:
        self.size = 0
        self.habits: set[str] = set()
        self._floats: list[Floats] = [np.empty(0)]
        self._texts: list[Texts] = [np.empty(0, dtype="S1")]
        self._whole = True

    def extend(self, texts: Sequence[str], mark: str = "point") -> None:
        """Parse and append a batch, or raise `BadItem`."""
        if texts and not self._extend_plain(texts, mark):
            self._extend_spelled(texts, mark)

    def _extend_plain(self, texts: Sequence[str], mark: str) -> bool:
        joined = " ".join(texts)
        commas = mark == "comma" and "," in joined
        if (mark == "comma" and "." in joined) or not joined.isascii():
            return False
        data = (joined.replace(",", ".") if commas else joined).encode().lower()
        if not _is_plain(data):
            return False
        items = data.split(b" ")
        width = max(map(len, items))
        if len(items) != len(texts) or width > 200:
            return False
        try:
            floats = np.fromiter(map(float, items), np.float64, len(items))
        except ValueError:
            return False
        self.habits.update(["comma"] if commas else [])
        whole = b"." not in data and b"e" not in data
        self._append(floats, np.array(items, dtype=f"S{width}"), whole)
        return True

    def _extend_spelled(self, texts: Sequence[str], mark: str) -> None:
        known: dict[str, Number] = {}
        for position, text in enumerate(texts):
            if text not in known:
                try:
                    known[text] = parse_number(text, mark)
                except BadNumber as error:
                    raise BadItem(position, str(error)) from None
        self.habits.update(*{number.habits for number in known.values()})
        canonical = [known[text].text for text in texts]
        dtype = "S" if max(map(len, canonical)) <= _LONGEST_FIXED_WIDTH else TEXT
        whole = all(number.text.lstrip("-").isdigit() for number in known.values())
        floats = np.array([known[text].value for text in texts])
        self._append(floats, np.array(canonical, dtype=dtype), whole)

    def _append(self, floats: Floats, texts: Texts, whole: bool) -> None:
        self.size += len(floats)
        self._floats.append(floats + 0.0)  # Adding zero turns -0 into 0.
        self._texts.append(texts)
        self._whole &= whole and bool(np.abs(floats).max() < _LARGEST_EXACT_INTEGER)

    def numbers(self) -> Numbers:
        """Return all numbers so far. Small integers need no text beside their floats."""
        floats = np.concatenate(self._floats)
        self._floats = [floats]
        if self._whole:
            return Numbers(floats)
        # At a fixed width, one long number would make every cell as large.
        if all(t.dtype.kind == "S" and t.itemsize <= _LONGEST_FIXED_WIDTH for t in self._texts):
            return Numbers(floats, np.concatenate(self._texts))
        return Numbers(floats, np.concatenate([texts.astype(TEXT) for texts in self._texts]))
