"""Exact parsing of many numbers, at the speed of floats where they are plainly written."""

import re
from collections.abc import Sequence

import numpy as np

from regretless._io.spelling import BadNumber, Number, parse_number
from regretless._io.table import TEXT, Texts
from regretless._numerics.arrays import Floats, row_blocks
from regretless._numerics.exact import Numbers

_PLAIN_CHARACTERS = b"0123456789+-.eE "
_LONG_EXPONENT = re.compile(rb"e[+-]?\d{3}")
_LONGEST_FIXED_WIDTH = 32
_LARGEST_EXACT_INTEGER = 2**53
_POLARS_CELLS = 1 << 20
_LOWER_CASE = bytes.maketrans(b"E", b"e")


class BadItem(Exception):
    """The text at `position` in a batch is not a number, as `problem` explains."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position, self.problem = position, problem


def _is_plain(data: bytes) -> bool:
    """Among these characters, `float` accepts just the decimals, and rounds them correctly."""
    return not data.translate(None, _PLAIN_CHARACTERS) and not _LONG_EXPONENT.search(data)


def parse_encoded(cells: Texts) -> Numbers | None:
    """Parse an array of bytes if every item is a plain number with a decimal point or none."""
    floats, whole = np.empty(cells.shape), True
    for block in row_blocks(len(cells), cells.shape[1], _POLARS_CELLS):
        items = cells[block].ravel()
        spaced = np.full((items.size, items.itemsize + 1), ord(" "), np.uint8)
        spaced[:, :-1] = items.view(np.uint8).reshape(items.size, -1)
        data = spaced.tobytes().translate(_LOWER_CASE, b"\0")
        if not (spaced[:, 0].all() and _is_plain(data)):
            return None
        if (parsed := _floats(items, data, cells.size > _POLARS_CELLS)) is None:
            return None
        floats[block] = parsed.reshape(-1, cells.shape[1]) + 0.0  # This turns -0 into 0.
        whole = whole and b"." not in data and b"e" not in data
        whole = whole and bool(np.abs(parsed).max() < _LARGEST_EXACT_INTEGER)
    return Numbers(floats, None if whole else cells)


def _floats(items: Texts, data: bytes, many: bool) -> Floats | None:
    """Polars rounds correctly too and uses every core, which repays its import on many numbers."""
    if not many:
        try:
            return items.astype(np.float64)
        except ValueError:
            return None
    import polars as pl

    try:
        frame = pl.read_csv(data, has_header=False, eol_char=" ", schema={"x": pl.Float64})
    except pl.exceptions.PolarsError:
        return None
    column = frame["x"]
    return column.to_numpy() if len(column) == items.size and not column.null_count() else None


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
