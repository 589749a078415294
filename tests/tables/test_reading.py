import io
import sys

import pytest

from regretless import InputError
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import Source, open_source
from regretless._io.table import read_booleans
from regretless._io.totals import without_totals

CLEAN = "name,größe,cost\na,1,2\nb,3,4\n"
CELLS = [["name", "größe", "cost"], ["a", "1", "2"], ["b", "3", "4"]]


def table(content):
    return read_table(Source("t.csv", content.encode() if isinstance(content, str) else content))


def numbers(text, decimal=None):
    (found,), notes = read_numbers([table(text)], decimal)
    return found.floats.tolist(), " ".join(notes)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",,\n", "\n\n  \n,,\n")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", " , ", " ", "|")),
        CLEAN.replace("ö", "o\u0308"),
        "sep=:\n" + CLEAN.replace(",", ":"),
        f"```csv\n{CLEAN}```\n",
        "| name | größe | cost |\n|---|---|---|\n| a | 1 | 2 |\n| b | 3 | 4 |",
        ",,,\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
    ],
)
def test_however_it_is_saved_the_cells_are_the_same(content):
    assert table(content).cells.tolist() == CELLS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    ["player,claim\r\nSüd,549€\r\nA,87€", "Süd,573,356\n", "Ann,864£,962£", "+.5,+.5,+.5,-0"],
)
def test_the_encoding_of_a_very_short_file_is_not_misjudged(text, encoding):
    assert table(text.encode(encoding)).cells.tolist() == [row.split(",") for row in text.split()]


@pytest.mark.parametrize(
    "text",
    [
        f"Report,,\n,,\n{CLEAN}",
        f"# Exported: today\n# by me, you\n{CLEAN}",
        f"Year,2024\n{CLEAN}",
        f"2024\n\n{CLEAN}",
        f"Details,Values,\n{CLEAN}",
        f"{CLEAN}\nSource: our own survey\n",
    ],
)
def test_text_around_the_table_is_skipped_with_a_note(text):
    found = table(text)
    assert found.cells.tolist() == CELLS
    assert found.notes[0].startswith("Skipped row")


def test_cells_remember_their_place_in_the_file():
    body = table('Title\n\n,name,cost\n,"two\nlines",1\n\n,b,oops\n').below_header()
    with pytest.raises(InputError, match=r't.csv, row 7, column 3 \("cost"\): found "oops"'):
        read_numbers([body[:, 1:]])


def test_headers_are_found_in_any_case_or_spacing():
    found = table("State, Next-State ,x,X\n1,2,3,4")
    assert (found.find("state"), found.find("to", "next_state"), found.find("z")) == (0, 1, None)
    with pytest.raises(InputError, match="columns 3 and 4"):
        found.find("x")


def test_one_number_settles_the_decimal_mark_for_all():
    assert numbers("1,234;0,5")[0] == [[1.234, 0.5]]
    assert numbers("1,234;0.5")[0] == [[1234, 0.5]]
    assert numbers("1.234;0,5")[0] == [[1234, 0.5]]
    assert numbers("1.234,5")[0] == [[1.234, 5]]
    assert numbers("1,234;5", "point")[0] == [[1234, 5]]


def test_percent_is_divided_and_noted():
    values, notes = numbers("58.3%,0")
    assert values == [[0.583, 0]]
    assert "divided by 100" in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,234;5", "row 1, column 1.*--decimal"),
        ("5;1.234", "row 1, column 2.*--decimal"),
        ("1,5;2.5", 'column 2: "2.5" needs a decimal point, but row 1, column 1 has "1,5"'),
        ("58%,42", 'column 2: "42" has no percent sign'),
        ('1,2\n3,"4', "row 2, column 2: a quotation mark is never closed"),
        ('1,"' + "x" * 200_000, "row 1: a cell runs on"),
        (",,\n,,\n", "is empty"),
        (bytes(range(256)), "not text"),
        ("<!DOCTYPE html>", "web page"),
        ("1,\x1b[2J", r'found "\\x1b\[2J"'),
    ],
    ids=range(10),
)
def test_errors_name_the_place_and_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        numbers(content)


def test_files_that_cannot_be_opened(tmp_path):
    (tmp_path / "empty").touch()
    for name, message in (("gone", "no such file"), ("", "is a folder"), ("empty", "is empty")):
        with pytest.raises(InputError, match=message):
            open_source(tmp_path / name)


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert read_table(open_source("-")).cells.tolist() == CELLS


def test_size_limits(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(CLEAN)
    assert read_table(open_source(path, 9)).height == 3
    with pytest.raises(InputError, match=r"row 3.*--max-cells"):
        read_table(open_source(path, 8))
    path.write_bytes(b"1" * 2_000_000)
    with pytest.raises(InputError, match=r"2,000,000 bytes.*--max-cells"):
        open_source(path, 8)


def test_a_summary_is_dropped_only_if_it_adds_up():
    assert without_totals(table("a,1,2\nb,3,4\nTotal,4,6\n")).height == 2
    assert without_totals(table("a,1,2\nb,3,4\nAverage,2,3\n")).height == 2
    assert without_totals(table("good,1,2\npoor,3,4\nAverage,5,0\n")).height == 3
    with pytest.raises(InputError, match=r"row 3.*looks like a total"):
        without_totals(table("a,1,2\nb,3,4\nTotal,5,0\n"))


def column(*texts):
    return table("id;x\n" + "".join(f"1;{text}\n" for text in texts)).below_header()


def test_booleans():
    assert read_booleans(column("Yes", "FALSE", "1.0", "n"), 1).tolist() == [1, 0, 1, 0]
    with pytest.raises(InputError, match=r'row 3.*"maybe"'):
        read_booleans(column("no", "maybe"), 1)


def test_spaces_in_the_header_of_a_lone_column_are_no_delimiters():
    assert table("Distance in km\n1\n2.5\n").cells.tolist() == [["Distance in km"], ["1"], ["2.5"]]
    assert table("0.5 0.5\n1\n").width == 2
