"""What must be known of a zipped workbook before calamine opens it.

Calamine allocates the whole rectangle around a sheet's cells, and reports error values and
uncalculated formulas as empty cells. So the XML is looked through first.
"""

import io
import posixpath
import re
import zipfile
from xml.etree import ElementTree

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.options import max_bytes, require_cells, too_large
from regretless._io.source import Source

Faults = dict[tuple[int, int], str]
"""Text for the cells that hold no value, by row and column from 1."""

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
