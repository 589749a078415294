"""Text tables: finding the delimiter and splitting the lines."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from regretless._core.errors import InputError
from regretless._io.regular import split_regular
from regretless._io.source import Source
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table, assemble

_DELIMITERS = ("\t", ";", ",", "|")
"""In order of preference: commas also occur inside the numbers of a semicolon file."""

_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 1 << 20
_DECLARATION = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_DECORATION = re.compile(r"\s*(?:(?:```|~~~)[\w ]*|\|[ :]*---[-|: ]*)\s*")
_INVISIBLE = re.compile("[\x00\x1a\ufeff\u200b\u200e\u200f]")
_SPACED_BRACKETS = re.compile(r"\d\) +\([-\d]")
_OPEN_BRACKET = re.compile(r"[(\[][^()\[\]A-Za-z\d]*\d[^()\[\]]*")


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
    table = None if declared else split_regular(source, delimiter)
    table = table or assemble(source, _rows(chain(sample, lines), delimiter, source.name))
    table = replace(table, delimiter=delimiter)
    if source.encoding == "cp1252":
        return table.noting("The text is not UTF-8 and was read as Windows-1252.")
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
