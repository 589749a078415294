"""Text tables: finding the delimiter, and having the lines split into cells.

The `csv` module splits any file. A large one of the plainest kind goes to `numpy.loadtxt`, which
gives the same table without making a Python object of every cell.
"""

import codecs
import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from regretless._core.errors import InputError
from regretless._io.source import WINDOWS_NOTE, Source
from regretless._io.spelling import looks_numeric
from regretless._io.table import TEXT, Table, Texts, assemble, filled

_DELIMITERS = ("\t", ";", ",", "|")
"""In order of preference: commas also occur inside the numbers of a semicolon file."""

_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 1 << 20
_DECLARATION = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_DECORATION = re.compile(r"\s*(?:(?:```|~~~)[\w ]*|\|[ :]*---[-|: ]*)\s*")
_INVISIBLE = re.compile("[\x00\x1a\ufeff\u200b\u200e\u200f]")
_SPACED_BRACKETS = re.compile(r"\d\) +\([-\d]")
_OPEN_BRACKET = re.compile(r"[(\[][^()\[\]A-Za-z\d]*\d[^()\[\]]*")

LEAST_BYTES = 1 << 17
_BLOCK_BYTES = 1 << 20
_MOST_ROOM = 33
"""Bytes for a cell. At a fixed width, one long cell would make every other as large."""
_HARMLESS = bytes(range(32, 127)).translate(None, b"([`~|") + b"\n"
"""Brackets may join two cells, and the other three draw Markdown's fences and rules."""


def read_delimited(source: Source, delimiter: str | None = None) -> Table:
    """Split a text file into cells."""
    lines = map(_cleaned, source.lines())
    sample: list[str] = []
    size = 0
    for line in lines:
        sample.append(line)
        size += len(line)
        if size and (len(sample) >= _SAMPLE_LINES or size > _SAMPLE_CHARACTERS):
            break
    declared = _DECLARATION.fullmatch(sample[0]) if sample else None
    if declared:
        delimiter, sample[0] = declared[1], ""
    delimiter = delimiter or _detect(sample)
    table = None if declared else _plain_table(source, delimiter)
    table = table or assemble(source, _rows(chain(sample, lines), delimiter, source.name))
    table = replace(table, delimiter=delimiter)
    if source.encoding == "cp1252" and not source.data.isascii():
        return table.noting(WINDOWS_NOTE)
    return table


def _cleaned(line: str) -> str:
    if not line.isascii() or "\x00" in line or "\x1a" in line:
        line = unicodedata.normalize("NFC", _INVISIBLE.sub("", line)).replace("\xa0", " ")
    return "" if _DECORATION.fullmatch(line) else line


def _detect(sample: list[str]) -> str:
    """Take a tab or semicolon that is on every line, else what splits the most lines alike."""
    lines = [line for line in sample if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    widths = {delimiter: _widths(lines, delimiter) for delimiter in _DELIMITERS}
    if lines and _SPACED_BRACKETS.search(lines[-1]):
        return " "
    for delimiter in "\t;":
        if min(widths[delimiter], default=0) > 1:
            return delimiter
    if all(found[-1:] < [2] for found in widths.values()) and not _is_headed_column(lines):
        widths[" "] = _widths(lines, " ")
    agreeing = {
        delimiter: max(Counter(width for width in found if width > 1).values(), default=0)
        for delimiter, found in widths.items()
    }
    best = max(agreeing, key=agreeing.__getitem__)
    return best if agreeing[best] else ","


def _is_headed_column(lines: list[str]) -> bool:
    """Whether single numbers stand under words, whose spaces are then no delimiters."""
    rows = [line.split() for line in lines]
    if len(rows) < 2 or any(map(looks_numeric, rows[0])):
        return False
    return all(len(row) == 1 and looks_numeric(row[0]) for row in rows[1:])


def _widths(lines: list[str], delimiter: str) -> list[int]:
    # A tab at either end of a line is as likely to be stray space as a delimiter.
    rows = csv.reader(map(str.strip, lines), delimiter=delimiter, skipinitialspace=True)
    try:
        return [len(_rejoined(row, delimiter)) for row in rows]
    except csv.Error:
        return []


def _rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    # The added blank line comes back as an empty row unless an open quote swallows it.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    start = following = 1
    row: list[str] = []
    try:
        for row in reader:
            start, following = following, reader.line_num + 1
            if row:
                yield start, _rejoined(row, delimiter)
    except csv.Error:
        raise InputError(
            f"{name}, row {following}: a cell runs on for over {csv.field_size_limit():,} "
            "characters. Look for a quotation mark that is never closed."
        ) from None
    if row:
        raise InputError(
            f"{name}, row {start}, column {len(row)}: a quotation mark is never closed. "
            "Close it; the file may have been cut short."
        )


def _rejoined(row: list[str], delimiter: str) -> list[str]:
    """Mend a bracket such as (3,1) that was typed without quotes and so split in two."""
    line = "".join(row)
    if "(" not in line and "[" not in line:
        return row
    cells: list[str] = []
    opened = None
    for cell in row:
        cells.append(cell)
        if _OPEN_BRACKET.fullmatch(cell):
            opened = len(cells) - 1
        elif "(" in cell or "[" in cell:
            opened = None
        elif opened is not None and cell.rstrip().endswith((")", "]")):
            cells[opened:] = [delimiter.join(cells[opened:])]
            opened = None
    return cells


def _plain_table(source: Source, delimiter: str) -> Table | None:
    """Split ASCII lines that all have the same number of short cells, or return None."""
    if len(source.data) < LEAST_BYTES or not delimiter.isascii():
        return None
    blocks, height = list[Texts](), 0
    for lines in _whole_lines(source.data):
        block = _plain_block(lines, delimiter, blocks[-1].itemsize if blocks else _MOST_ROOM)
        if block is None or (blocks and block.shape[1] != blocks[0].shape[1]):
            return None
        height += len(block)
        if height * block.shape[1] > source.max_cells:
            return None
        blocks.append(block)
    if not blocks:
        return None
    encoded = np.concatenate(blocks)
    del blocks
    cells = encoded.astype(TEXT)
    rows, columns = (np.arange(1, count + 1) for count in cells.shape)
    return Table(source.name, cells, rows, columns, twin=(cells, encoded))


def _whole_lines(data: bytes) -> Iterator[bytes]:
    start = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        lines = data[start:end]
        if b"\r" in lines:  # Looking is far quicker than replacing nothing.
            lines = lines.replace(b"\r\n", b"\n")
        if end < len(data):
            yield lines
        elif last := lines.rstrip(b"\n"):
            yield last + b"\n"
        start = end


def _plain_block(lines: bytes, delimiter: str, room: int) -> Texts | None:
    """Split whole lines into cells of bytes, if they fit `room`. None leaves them to `csv`."""
    if lines.translate(None, _HARMLESS + delimiter.encode().strip(b"|")) or lines.isspace():
        return None
    texts = lines.decode().split("\n")[:-1]
    try:
        cells: Texts = np.loadtxt(
            texts, f"S{room}", comments=None, delimiter=delimiter, quotechar='"', ndmin=2
        )
    except ValueError:
        return None
    if cells.view(np.uint8)[:, room - 1 :: room].any():  # A cell that fills it may have been cut.
        return None if room == _MOST_ROOM else _plain_block(lines, delimiter, _MOST_ROOM)
    # Unlike `csv`, it skips blank lines, keeps runs of spaces and lets a quotation stay open.
    if len(cells) != len(texts) or cells.shape[1] < 2:
        return None
    if delimiter == " " and not filled(cells).all():
        return None
    if b'"' in lines and (lines.count(b'"') % 2 or b'"' in cells.tobytes()):
        return None
    if room == _MOST_ROOM:
        cells = cells.astype(f"S{np.strings.str_len(cells).max() + 1}")
    spaced = b" " in lines or (delimiter == "\t" and b'"' in lines)
    return np.strings.strip(cells) if spaced else cells
