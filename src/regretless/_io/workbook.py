"""Spreadsheets (xlsx, xls, ods), read by calamine."""

import io
import posixpath
import re
import unicodedata
import zipfile
from dataclasses import replace
from itertools import islice
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless._io.options import flag, max_bytes, require_cells, too_large
from regretless._io.source import Source, parsing
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table, assemble

Faults = dict[tuple[int, int], str]
"""Text for the cells that hold no value, by row and column from 1."""

_SAMPLE_ROWS = 200


def read_workbook(source: Source, sheet: str | None) -> Table:
    """Read the sheet with this name or number, or else the only one that holds a table."""
    with parsing(source, "a workbook"):
        faults = inspect_archive(source) if source.data.startswith(b"PK") else {}
        with CalamineWorkbook.from_filelike(io.BytesIO(source.data)) as book:
            name = _only_table(source, book) if sheet is None else _named(source, book, str(sheet))
            table = _cells(source, _sheet(book, name), faults.get(name, {}))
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


def _cells(source: Source, sheet: CalamineSheet, faults: Faults) -> Table:
    last = sheet.end or (0, 0)
    height, width = map(max, zip((last[0] + 1, last[1] + 1), *faults, strict=True))
    require_cells(source.name, height * width, source.max_cells)
    values = sheet.to_python(skip_empty_area=False)
    values += [[] for _ in range(height - len(values))]
    for row in values:
        row += [""] * (width - len(row))
    for (row_number, column), text in faults.items():
        values[row_number - 1][column - 1] = text
    table = assemble(source, enumerate((list(map(_text, row)) for row in values), start=1))
    stored = [[type(value) in (int, float) for value in row] for row in values]
    return replace(table, stored=np.array(stored))


def _text(value: object) -> str:
    # The shortest decimal that gives the stored float is the one that was typed.
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return unicodedata.normalize("NFC", str(value)).replace("\xa0", " ")


_SUSPECT_COMPRESSION = 100
_CELL = rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,12})["']"""
_POSITION = re.compile(_CELL)
_ERROR = re.compile(_CELL + rb'[^<>]*?\bt="e"[^<>]*>(?:<f[^<>]*>(?:[^<]*</f>)?)?<v>([^<]{0,20})')
_UNCALCULATED = re.compile(
    _CELL + rb'(?![^<>]*\bt="str")[^<>]*><f[^<>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_REPEATS = re.compile(
    rb'<table:table-row\b(?:[^<>]*?rows-repeated="(\d{1,18})")?'
    rb"|<table:(?:covered-)?table-cell\b(?=[^<>]*?(value-type)|)"
    rb'(?:[^<>]*?columns-repeated="(\d{1,18})")?|(<table:table\s)'
)


def inspect_archive(source: Source) -> dict[str, Faults]:
    """Check an xlsx or ods file against the size limit, and return each sheet's faulty cells."""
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


def _inspect_sheet(source: Source, sheet: str, xml: bytes) -> Faults:
    letters, digits = set(), set()
    for cell in _POSITION.finditer(xml):
        end = xml.find(b">", cell.end())
        if xml[end - 1 : end] != b"/":  # A cell that is only formatted takes no room.
            letters.add(cell[1])
            digits.add(cell[2])
    height = max(map(int, digits), default=0)
    width = max(map(_column_number, letters), default=0)
    place = f"{source.name}, sheet {quoted(sheet)}, row {height}, column {width}"
    require_cells(place, height * width, source.max_cells)
    faults = _ERROR.findall(xml) if b't="e"' in xml else []
    if b"<f" in xml:
        faults += [(*cell, b"#UNCALCULATED") for cell in _UNCALCULATED.findall(xml)]
    return {
        (int(row), _column_number(column)): text.decode(errors="replace")
        for column, row, text in faults
    }


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[::-1]))


def _ods_cells(xml: bytes) -> int:
    """Add up the rectangles that the sheets' values span, once repeats are expanded."""
    total = row = column = height = width = 0
    for tag in _REPEATS.finditer(xml):
        rows, filled, columns, new_sheet = tag.groups()
        if new_sheet:
            total, row, height, width = total + height * width, 0, 0, 0
        elif tag[0].startswith(b"<table:table-row"):
            row, column = row + int(rows or 1), 0
        else:
            column += int(columns or 1)
            if filled:
                height, width = row, max(width, column)
    return total + height * width
