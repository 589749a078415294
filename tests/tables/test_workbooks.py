import datetime
import io
import re
import zipfile

import openpyxl
import polars as pl
import pytest

from regretless import InputError
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import Source

DATA = [["", "x", "y"], ["a", 0.1, 2], ["b", 3, 4]]
CELLS = [["", "x", "y"], ["a", "0.1", "2"], ["b", "3", "4"]]


def workbook(far_cell=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if far_cell:
            sheet[far_cell] = 1
    book.save(stream := io.BytesIO())
    return Source("book.csv", stream.getvalue())


def archive(members, **limit):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return Source("book.zip", stream.getvalue(), **limit)


def ods(repeats):
    content = (
        '<office:document-content xmlns:office="o" xmlns:table="t"><office:body>'
        '<office:spreadsheet><table:table table:name="one">'
        f'<table:table-row table:number-rows-repeated="{repeats}">'
        f'<table:table-cell table:number-columns-repeated="{repeats}" '
        'office:value-type="float" office:value="1.5"/></table:table-row>'
        '<table:table-row table:number-rows-repeated="1048000">'
        '<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return archive({"mimetype": mimetype, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def test_a_workbook_is_known_by_its_content():
    assert read_table(workbook(one=DATA)).cells.tolist() == CELLS
    assert read_table(ods(2)).cells.tolist() == [["1.5", "1.5"]] * 2


def test_a_sheet_of_notes_is_passed_over_with_a_note():
    table = read_table(workbook(about=[["Made by us"]], data=DATA, blank=[]))
    assert table.cells.tolist() == CELLS
    assert '"data"' in table.notes[0]


def test_two_tables_need_a_choice():
    source = workbook(old=[[1, 2]], new=DATA)
    with pytest.raises(InputError, match=r'"old", "new".*--sheet'):
        read_table(source)
    for sheet in ("NEW", "2"):
        assert read_table(source, sheet=sheet).cells.tolist() == CELLS
    with pytest.raises(InputError, match='no sheet "3"'):
        read_table(source, sheet="3")


def test_stored_numbers_are_not_reread_with_a_decimal_comma():
    (numbers,), _ = read_numbers([read_table(workbook(one=[[1.234, "2,5", "1.234"]]))])
    assert numbers.floats.tolist() == [[1.234, 2.5, 1234]]


@pytest.mark.parametrize(
    ("value", "message"),
    [("#DIV/0!", "#DIV/0!"), ("=1+1", "no saved result"), (datetime.date(2024, 1, 3), "date")],
)
def test_cells_without_a_number_are_explained(value, message):
    table = read_table(workbook(one=[[1, 2], [value, value]]))
    with pytest.raises(InputError, match=f"row 2, column 1: .*{message}"):
        read_numbers([table])


def with_sheet(xml):
    with zipfile.ZipFile(io.BytesIO(workbook(one=DATA).data)) as book:
        members = {name: book.read(name) for name in book.namelist()}
    return archive(members | {"xl/worksheets/sheet1.xml": xml})


@pytest.mark.parametrize("prefix", ["", "x:"])
def test_only_a_formula_without_a_result_is_uncalculated(prefix):
    xml = (
        '<worksheet xmlns:x="x"><sheetData><row><c><f>1+1</f><v>2</v></c><c><f>1+2</f><v/></c>\n'
        '<c t="str"><f>""</f><v/></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c></row>'
        '<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
        "<extLst><f>A1</f></extLst></worksheet>"
    )
    source = with_sheet(re.sub("</?", rf"\g<0>{prefix}", xml))
    assert read_table(source).cells.tolist() == [["2", "#UNCALCULATED", "", "#DIV/0!"]]


def test_small_files_that_would_take_much_memory():
    bomb = archive({"xl/workbook.xml": b" " * 5_000_000}, max_cells=10**6)
    for source in (workbook("XFD1048576", one=DATA), ods(100_000), bomb):
        with pytest.raises(InputError, match="--max-cells"):
            read_table(source)


def test_damaged_and_foreign_archives():
    with pytest.raises(InputError, match="cut short"):
        read_table(Source("book.xlsx", workbook(one=DATA).data[:-200]))
    with pytest.raises(InputError, match="not an xlsx"):
        read_table(archive({"a.npy": "x"}))


def test_parquet():
    frame = pl.DataFrame({"x": [0.1, 3.0], "y": [2, 4], "__index_level_0__": ["a", "b"]})
    frame.write_parquet(stream := io.BytesIO())
    assert read_table(Source("t", stream.getvalue())).cells.tolist() == CELLS
    with pytest.raises(InputError, match="--max-cells"):
        read_table(Source("t", stream.getvalue(), 5))
    with pytest.raises(InputError, match="cut short"):
        read_table(Source("t", stream.getvalue()[:-9]))
