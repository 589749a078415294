"""Spreadsheets (xlsx, xls, ods), read by calamine.

Calamine allocates the whole rectangle around a sheet's cells, and reports a formula that has no
saved result as an empty cell. So the XML of a zipped workbook is streamed through expat first.
"""

import io
import posixpath
import unicodedata
import zipfile
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless._io.options import flag, max_bytes, require_cells, too_large
from regretless._io.source import Source, parsing
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table, assemble

Cells = list[tuple[int, int]]
"""Rows and columns, from 1."""

_SAMPLE_ROWS = 200
_SUSPECT_COMPRESSION = 100


def read_workbook(source: Source, sheet: str | None) -> Table:
    """Read the sheet with this name or number, or else the only one that holds a table."""
    with parsing(source, "a workbook"):
        uncalculated = _inspect_archive(source) if source.data.startswith(b"PK") else {}
        with CalamineWorkbook.from_filelike(io.BytesIO(source.data)) as book:
            name = _only_table(source, book) if sheet is None else _named(source, book, str(sheet))
            table = _cells(source, _sheet(book, name), uncalculated.get(name, []))
            if len(book.sheet_names) == 1:
                return table
    table = replace(table, name=f"{source.name}, sheet {quoted(name)}")
    return table.noting(f"Read the sheet {quoted(name)} and no other.")


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named(source: Source, book: CalamineWorkbook, sheet: str) -> str:
    names = book.sheet_names
    position = Names(names).find(sheet)
    if position is None:
        position = Names([str(i + 1) for i in range(len(names))]).find(sheet)
    if position is None:
        raise InputError(
            f"{source.name} has no sheet {quoted(sheet)}. "
            f"Give {flag('sheet')} one of {listed(names)}."
        )
    return names[position]


def _only_table(source: Source, book: CalamineWorkbook) -> str:
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(names) > 1:
        sheets = [sheet for sheet in (_sheet(book, name) for name in names) if sheet.start]
        names = [sheet.name for sheet in list(filter(_holds_table, sheets)) or sheets]
    if not names:
        raise InputError(f"{source.name} has no visible sheet with anything on it.")
    if len(names) > 1:
        raise InputError(
            f"{source.name} has data on several sheets: {listed(names)}. "
            f"Choose one with {flag('sheet', 'NAME')}."
        )
    return names[0]


def _holds_table(sheet: CalamineSheet) -> bool:
    """Tell data from a sheet of notes, which has one column, or two and hardly a number."""
    values = (value for row in islice(sheet.iter_rows(), _SAMPLE_ROWS) for value in row)
    numbers = sum(isinstance(v, float | int | str) and looks_numeric(str(v)) for v in values)
    return numbers > 1 or (sheet.width > 1 and sheet.height > 3)


def _cells(source: Source, sheet: CalamineSheet, uncalculated: Cells) -> Table:
    last = sheet.end or (0, 0)
    height, width = map(max, zip((last[0] + 1, last[1] + 1), *uncalculated, strict=True))
    require_cells(source.name, height * width, source.max_cells)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    values += [[] for _ in range(height - len(values))]
    for row in values:
        row += [""] * (width - len(row))
    for row_number, column in uncalculated:
        values[row_number - 1][column - 1] = "#UNCALCULATED"
    table = assemble(source, enumerate((list(map(_text, row)) for row in values), start=1))
    stored = [[type(value) in (int, float) for value in row] for row in values]
    return replace(table, stored=np.array(stored))


def _text(value: object) -> str:
    # The shortest decimal that gives the stored float is the one that was typed.
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, CellError):
        return value.value
    return unicodedata.normalize("NFC", str(value)).replace("\xa0", " ")


def _inspect_archive(source: Source) -> dict[str, Cells]:
    """Check an xlsx or ods file against the size limit, and list its uncalculated formulas."""
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        suspect = size > max(source.max_cells, 1 << 20, _SUSPECT_COMPRESSION * len(source.data))
        if suspect or size > max_bytes(source.max_cells):
            raise too_large(source.name, f"it unpacks to {size:,} bytes", source.max_cells)
        if archive.testzip() is not None:  # Also fails if the stated sizes are false.
            raise zipfile.BadZipFile("a checksum is wrong")
        if "content.xml" in archive.namelist():
            require_cells(source.name, _ods_cells(archive.read("content.xml")), source.max_cells)
            return {}
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{source.name} is a zip archive but not an xlsx or ods workbook. "
                "Unpack it, or save the table as xlsx or CSV."
            )
        return {
            sheet: _inspect_sheet(source, sheet, archive.read(member))
            for sheet, member in _sheet_members(archive).items()
        }


def _sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return {
        sheet.get("name", ""): posixpath.normpath(posixpath.join("/xl", targets[link]))[1:]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id") and link
    }


def _inspect_sheet(source: Source, sheet: str, xml: bytes) -> Cells:
    """Check the rectangle of an xlsx sheet, and return the formulas that have no saved result."""
    parser, uncalculated = expat.ParserCreate(), Cells()
    row = column = height = width = 0
    kind: str | None = None
    inside = False

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height, width, kind, inside
        tag = name.rpartition(":")[2] if ":" in name else name
        if tag == "c":
            kind, inside = attributes.get("t"), True
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                row, column = int(place[len(letters) :]), _column_number(letters)
            else:
                column += 1
        elif inside and tag in ("v", "is", "f"):  # A cell that is only formatted takes no room.
            if row > height or column > width:
                height, width = max(height, row), max(width, column)
            if tag == "f":
                if kind != "str":  # A formula may well give empty text.
                    uncalculated.append((row, column))
            elif uncalculated and uncalculated[-1] == (row, column):
                parser.CharacterDataHandler, parser.EndElementHandler = saved, ended
        elif tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0
        else:  # Rules for formatting, after the cells, have formulas too.
            inside = False

    def saved(text: str) -> None:
        uncalculated.pop()
        ended(text)

    def ended(_: str) -> None:
        parser.CharacterDataHandler = parser.EndElementHandler = None

    parser.StartElementHandler = start
    parser.Parse(xml, True)
    place = f"{source.name}, sheet {quoted(sheet)}, row {height}, column {width}"
    require_cells(place, height * width, source.max_cells)
    return uncalculated


@lru_cache(maxsize=1 << 14)
def _column_number(letters: str) -> int:
    """Count A as 1 and AA as 27. Nine letters are already beyond any limit."""
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(letters[:9].upper()[::-1]))


def _ods_cells(xml: bytes) -> int:
    """Add up the rectangles that the sheets' values span, once repeats are expanded."""
    total = row = column = height = width = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal total, row, column, height, width
        if name == "table:table":
            total, row, height, width = total + height * width, 0, 0, 0
        elif name == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif name in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if any("value" in attribute for attribute in attributes):
                height, width = row, max(width, column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(xml, True)
    return total + height * width
