"""A grid of text in which every cell remembers where it came from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.errors import InputError
from regretless._io.labels import counted, key, quoted
from regretless._io.options import require_cells
from regretless._io.source import Source
from regretless._io.spelling import looks_numeric
from regretless._numerics.arrays import Flags, Indices, row_blocks

Texts = NDArray[Any]
"""Strings of any length, held with dtype `TEXT`."""
TEXT = np.dtypes.StringDType()

Place = tuple[int | None, int | None]
"""A row and a column, either of which may be left open."""

Selection = slice | Sequence[int] | Indices

TRUTH = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "on", "ja", "wahr", "oui", "vrai"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "off", "nein", "falsch", "non", "faux"), False),
}

_BLOCK_CELLS = 1 << 16
_FREELY_FILLED = 1 << 22
_MOST_FILLING = 10
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing.


@dataclass(frozen=True, eq=False)
class Table:
    """Cells without surrounding space. Short rows are filled up with empty cells.

    Attributes
    ----------
    rows, columns
        The number in the file, from 1, of each row and column.
    delimiter
        What separated the cells; None if the file was not text.
    stored
        Which cells the file held as numbers. These have a decimal point in every locale.
    named
        Whether the format itself says that the first row holds the columns' names.
    indexed
        Whether the format itself says that the first column holds the rows' names.
    header
        The columns' names, once `below_header` has taken them off.
    notes
        Sentences on what was skipped or interpreted.
    twin
        The cells and the same as ASCII bytes, if the reader had them so. See `encoded`.
    """

    name: str
    cells: Texts
    rows: Indices
    columns: Indices
    delimiter: str | None = None
    stored: Flags | None = None
    named: bool = False
    indexed: bool = False
    header: Texts | None = None
    notes: tuple[str, ...] = ()
    twin: tuple[Texts, Texts] | None = None

    @property
    def encoded(self) -> Texts | None:
        """The cells as bytes, which parse faster; None if there are none or cells were replaced."""
        return self.twin[1] if self.twin is not None and self.twin[0] is self.cells else None

    @property
    def quickest(self) -> Texts:
        """The cells as bytes if there are any, else as text."""
        return self.cells if self.encoded is None else self.encoded

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(self.rows)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.columns)

    def __getitem__(self, index: tuple[Selection, Selection]) -> "Table":
        rows, columns = index
        cells, encoded = self.cells[rows][:, columns], self.encoded
        return replace(
            self,
            cells=cells,
            twin=None if encoded is None else (cells, encoded[rows][:, columns]),
            rows=self.rows[rows],
            columns=self.columns[columns],
            stored=None if self.stored is None else self.stored[rows][:, columns],
            header=None if self.header is None else self.header[columns],
        )

    def noting(self, *notes: str) -> "Table":
        """Return the table with more notes."""
        return replace(self, notes=(*self.notes, *notes))

    def row(self, row: int) -> list[str]:
        """Return the cells of one row."""
        return list(self.cells[row].tolist())

    def column(self, column: int) -> list[str]:
        """Return the cells of one column."""
        return list(self.cells[:, column].tolist())

    def blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Yield all cells in reading order, some rows at a time, each with its first position."""
        for block in row_blocks(self.height, self.width, _BLOCK_CELLS):
            yield block.start * self.width, self.cells[block].ravel().tolist()

    def filled(self) -> Flags:
        """Return which cells hold anything."""
        return filled(self.quickest)

    def extents(self) -> Indices:
        """Return the length of each row up to its last filled cell."""
        held = self.filled()
        return np.where(held.any(axis=1), self.width - held[:, ::-1].argmax(axis=1), 0)

    def below_header(self) -> "Table":
        """Take the first row as the columns' names, and skip any rows that repeat it."""
        if self.height < 2:
            raise self.error(0, None, "there is a header but no data below it. Add the rows.")
        body = replace(self[1:, :], header=self.cells[0])
        if not (repeats := body.header_repeats()):
            return body
        more = f" and {counted(len(repeats) - 1, 'other')}" * (len(repeats) > 1)
        note = f"Skipped {body.where(repeats[0], None)}{more}, where the header is repeated."
        return body[np.setdiff1d(np.arange(body.height), repeats), :].noting(note)

    def header_repeats(self) -> list[int]:
        """Find the header among the rows, as in files that were joined end to end.

        Titles that are numbers, or that other rows hold too (players "a" and "b"), may be data.
        """
        titles = [] if self.header is None else [text.casefold() for text in self.header.tolist()]
        named = set(titles) - {""}
        if not named:
            return []
        first = titles.index(next(filter(None, titles)))
        if (encoded := self.encoded) is None:
            column = map(str.casefold, self.column(first))
            found = np.fromiter(map(named.__contains__, column), bool, self.height)
        else:
            lower = np.frombuffer(encoded[:, first].tobytes().lower(), encoded.dtype)
            found = np.isin(lower, [title.encode() for title in named])
        likely = np.flatnonzero(found)
        if not 0 < len(likely) < self.height or all(map(looks_numeric, named)):
            return []
        repeats, wanted = [], sorted(titles)
        for row in likely.tolist():
            cells = [text.casefold() for text in self.row(row)]
            if sorted(cells) != wanted:
                return []
            repeats.append((row, cells == titles))
        for row, in_order in repeats:
            if not in_order:
                problem = "the header is repeated with its columns in another order. Reorder them."
                raise self.error(row, None, problem)
        return [row for row, _ in repeats]

    def find(self, *names: str) -> int | None:
        """Return the column with the first of these names that occurs, in any case or spacing."""
        header = list(map(key, (self.cells[0] if self.header is None else self.header).tolist()))
        for name in names:
            found = [column for column, title in enumerate(header) if title == key(name)]
            if len(found) > 1:
                first, second = self.columns[found[:2]]
                raise InputError(
                    f"{self.name}: columns {first} and {second} are both named {quoted(name)}. "
                    "Rename or remove one."
                )
            if found:
                return found[0]
        return None

    def where(self, row: int | None, column: int | None) -> str:
        """Describe a row, a column or a cell as the file numbers it."""
        parts = [] if row is None else [f"row {self.rows[row]}"]
        if column is not None:
            title = "" if self.header is None else self.header[column]
            parts.append(f"column {self.columns[column]}" + f" ({quoted(title)})" * bool(title))
        return ", ".join(parts)

    def error(self, row: int | None, column: int | None, problem: str) -> InputError:
        """Return an error about a row, a column or a cell."""
        return InputError(f"{self.name}, {self.where(row, column)}: {problem}")

    def ragged(self, row: int, other: int) -> InputError:
        """Return the error for a row that is not as long as another."""
        found, expected = self[[row, other], :].extents().tolist()
        advice = "Fill in what is missing; the file may have been cut short."
        if found > expected:
            advice = "Remove what is extra, or add what the other rows lack."
            if self.delimiter == ",":
                advice += ' A cell that holds a comma needs quotes, as in "3,5".'
        return self.error(
            row,
            min(found, expected),
            f"the row has {counted(found, 'cell')}, but row {self.rows[other]} has {expected}. "
            f"{advice}",
        )


def filled(cells: Texts) -> Flags:
    """Return which texts, or which bytes, are not empty."""
    if cells.dtype.kind == "S":
        return np.asarray(cells[..., None].view(np.uint8)[..., 0] != 0)
    return cells.astype(bool)


def assemble(source: Source, rows: Iterable[tuple[int, list[str]]]) -> Table:
    """Gather numbered rows into a table, stopping as soon as they pass the size limit.

    Short rows are filled up only at the end, once it is known that this takes little memory.
    """
    blocks: list[tuple[Texts, Indices]] = []
    pending: list[list[str]] = []
    numbers: list[int] = []
    width, widest, held = 1, 0, 0
    for number, row in rows:
        while numbers and len(row) > width and not row[-1].strip():  # Stray delimiters.
            row.pop()
        numbers.append(number)
        pending.append(row)
        held += len(row)
        if len(row) > width:
            width, widest = len(row), number
        if len(numbers) * width > source.max_cells:
            require_cells(f"{source.name}, row {number}", len(numbers) * width, source.max_cells)
        if held >= _BLOCK_CELLS:
            blocks.append(_block(pending))
            pending, held = [], 0
    blocks.append(_block(pending))
    given = sum(len(texts) for texts, _ in blocks)
    require_dense(f"{source.name}, row {widest}", len(numbers), width, given)
    cells = np.zeros((len(numbers), width), dtype=TEXT)
    first = 0
    blocks.reverse()
    while blocks:  # Each block is freed once copied, so the table is never held twice.
        texts, lengths = blocks.pop()
        part = cells[first : first + len(lengths)]
        if len(texts) == part.size:
            part[:] = texts.reshape(part.shape)
        else:
            part[np.arange(width) < lengths[:, None]] = texts
        first += len(lengths)
    return Table(source.name, cells, np.array(numbers, dtype=np.int64), np.arange(1, width + 1))


def require_dense(place: str, height: int, width: int, given: int) -> None:
    """Refuse a large table that would be nearly all filling, since only `given` cells exist."""
    if height * width > max(_FREELY_FILLED, _MOST_FILLING * given):
        raise InputError(
            f"{place}: there are {width:,} columns here, but the {height:,} rows have only "
            f"{counted(round(given / height), 'cell')} on average. Give every row the same columns."
        )


def _block(rows: list[list[str]]) -> tuple[Texts, Indices]:
    texts = np.array(list(chain.from_iterable(rows)), dtype=TEXT)
    return np.strings.strip(texts), np.fromiter(map(len, rows), np.int64, len(rows))


def categories(table: Table, column: int) -> tuple[list[str], Indices]:
    """Return a column's distinct texts in order of appearance, and each row's place among them."""
    return levels_of(table.quickest[:, column])


def levels_of(cells: Texts) -> tuple[list[str], Indices]:
    """Do what `categories` does, for a vector of texts or of ASCII bytes."""
    if cells.dtype.kind == "S" and cells.size:
        cells = np.ascontiguousarray(cells)
        hashes = _hashes(cells)
        distinct = _distinct(hashes)
        codes, first = distinct.searchsorted(hashes), np.full(distinct.size, cells.size)
        np.minimum.at(first, codes, np.arange(cells.size))
        if cells.itemsize <= 8 or cells[first][codes].tobytes() == cells.tobytes():
            return cells[np.sort(first)].astype(TEXT).tolist(), first.argsort().argsort()[codes]
        cells = cells.astype(TEXT)  # Two texts share a hash.
    places: dict[str, int] = {}
    codes = np.empty(cells.size, dtype=np.int64)
    for block in row_blocks(cells.size, 1, _BLOCK_CELLS):
        codes[block] = [places.setdefault(text, len(places)) for text in cells[block].tolist()]
    return list(places), codes


def variety_of(cells: Texts) -> int:
    """Count the distinct items of a vector of bytes, but for a chance agreement of hashes."""
    return _distinct(_hashes(cells)).size


def _hashes(cells: Texts) -> NDArray[np.uint64]:
    """Fold bytes into one number each, since numbers sort far faster. Up to 8 bytes stay exact."""
    count = -(-cells.itemsize // 8)
    words = cells.astype(f"S{8 * count}").view(np.uint64).reshape(-1, count)
    hashes = words[:, 0]
    for word in words.T[1:]:
        hashes = (hashes ^ hashes >> np.uint64(32)) * _MIXER + word
    return hashes


def _distinct(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    ordered = np.sort(hashes)  # `np.unique` takes ten times as long on many different numbers.
    return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])])


def read_booleans(table: Table, column: int) -> Flags:
    """Read a column of yes and no, true and false, or 1 and 0."""
    texts, codes = categories(table, column)
    for code, text in enumerate(texts):
        if key(text) not in TRUTH:
            problem = f"found {quoted(text)}. Write yes or no, true or false, or 1 or 0."
            raise table.error(int(np.argmax(codes == code)), column, problem)
    return np.array([TRUTH[key(text)] for text in texts], dtype=bool)[codes]
