"""Spreadsheets (xlsx, xls, ods), read by calamine."""

import io
import unicodedata
from dataclasses import replace
from itertools import islice

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from regretless._core.errors import InputError
from regretless._io.foreign import parsing
from regretless._io.labels import Names, listed, quoted
from regretless._io.options import flag, require_cells
from regretless._io.source import Source
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table, assemble
from regretless._io.xlsx import Faults, inspect_archive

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
