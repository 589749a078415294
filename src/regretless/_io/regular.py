"""Large text tables of the plainest kind, split with array operations and no loop over cells.

Whatever is not of that kind is left to `delimited`, which gives the same table more slowly.
"""

import codecs
from collections.abc import Iterator

import numpy as np

from regretless._io.source import Source
from regretless._io.table import TEXT, Table, Texts

LEAST_BYTES = 1 << 17
WIDEST_CELL = 32

_BLOCK_BYTES = 1 << 20
_HARMLESS = bytes(range(32, 127)).translate(None, b"([`~|") + b"\r\n"
"""Brackets may join two cells, and the other three draw Markdown's fences and rules."""
_NEWLINE, _QUOTE = b'\n"'


def split_regular(source: Source, delimiter: str) -> Table | None:
    """Split ASCII lines that all have the same number of short cells, or return None."""
    if len(source.data) < LEAST_BYTES or not delimiter.isascii():
        return None
    mark, blocks, height = delimiter.encode(), list[Texts](), 0
    for lines in _whole_lines(source.data):
        block = _split(lines, mark)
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
        lines = data[start:end].replace(b"\r\n", b"\n")
        if end < len(data):
            yield lines
        elif last := lines.rstrip(b"\n"):
            yield last + b"\n"
        start = end


def _split(lines: bytes, mark: bytes) -> Texts | None:
    if b"\r" in lines or lines.translate(None, _HARMLESS + mark.strip(b"|")):
        return None
    text = np.frombuffer(lines + bytes(WIDEST_CELL), np.uint8)
    ends = np.flatnonzero((text == mark[0]) | (text == _NEWLINE))
    starts = np.append(0, ends[:-1] + 1)
    last = np.flatnonzero(text[ends] == _NEWLINE)
    width = int(last[0]) + 1
    if width < 2 or (np.diff(last) != width).any() or (mark == b" " and (starts == ends).any()):
        return None
    if b'"' in lines:
        wrapped = (text[starts] == _QUOTE) & (text[ends - 1] == _QUOTE) & (ends - starts > 1)
        if 2 * np.count_nonzero(wrapped) != lines.count(b'"'):
            return None
        starts, ends = starts + wrapped, ends - wrapped
    lengths = ends - starts
    size = max(int(lengths.max()), 1)
    if size > WIDEST_CELL:
        return None
    # Take `size` bytes from the start of each cell, and blank those that are not its own.
    cells: Texts = np.ndarray(len(lines), f"S{size}", text, strides=(1,))[starts]
    characters = cells.view(np.uint8).reshape(-1, size)
    characters *= np.tri(size + 1, size, -1, dtype=np.uint8).take(lengths, axis=0)
    if mark != b" " and b" " in lines:
        cells = np.strings.strip(cells)
    return cells.reshape(-1, width)
