"""Thousands marks, JSON, the index that pandas keeps apart, and formats that are no tables."""

import gzip
import json
import tracemalloc

import pandas as pd
import polars as pl
import pytest

from regretless import InputError, games
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import Source


def table(text, name="t"):
    return read_table(Source(name, text.encode()))


def amounts(cells, delimiter, **options):
    text = "".join(f'x{delimiter}"{cell}"\n' for cell in cells.split("|"))
    return read_numbers([table(text)[:, 1:]], **options)[0][0].floats.ravel().tolist()


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        ("1.000 €|2.000 €|500 €", ",", [1000, 2000, 500]),
        ("1.000 €|2.000 €", ";", [1000, 2000]),
        ("1.250|750", ";", [1250, 750]),
        ("10,000|10,000", ",", [10000, 10000]),
        ("1,234|567", ",", [1234, 567]),
        ("$1,234|$2,345", ",", [1234, 2345]),
        ("$3.459|$3.279", ",", [3.459, 3.279]),
        ("1.000|2.000", ",", [1, 2]),
        ("1.125|2|100", ",", [1.125, 2, 100]),
        ("1.250 €|0.5 €", ",", [1.25, 0.5]),
    ],
)
def test_thousands_are_told_by_their_company(cells, delimiter, expected):
    assert amounts(cells, delimiter) == expected


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        ("1.250 €|2.125 €", ","),
        ("1.250|750", ","),
        ("1,234|2,345", ","),
        ("1,000|500", ";"),
        ("$2.500|$500", ","),
    ],
)
def test_a_mark_that_could_be_either_stops(cells, delimiter):
    with pytest.raises(InputError, match="--decimal"):
        amounts(cells, delimiter)


@pytest.mark.parametrize("cells", ["10.234|9.876", "10,234|9,876"])
def test_counts_have_no_decimals(cells):
    assert amounts(cells, ",", counts=[0]) == [10234, 9876]


RECORDS = [{"arm": "A", "reward": 1.5}, {"reward": 2, "arm": "B", "late": True}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
COLUMNS = {"arm": ["A", "B"], "reward": [1.5, 2], "late": [None, True]}


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        LINES.encode("utf-16"),
        gzip.compress(LINES.encode()),
        json.dumps(RECORDS, indent=2).encode(),
        json.dumps({"version": 1, "rows": RECORDS}).encode(),
        json.dumps(COLUMNS).encode(),
        pd.DataFrame(COLUMNS).to_json().encode(),
    ],
    ids=["lines", "utf-16", "gzip", "array", "wrapped", "columns", "pandas"],
)
def test_json_is_a_table(data):
    cells = [["arm", "reward", "late"], ["A", "1.5", ""], ["B", "2", "true"]]
    assert read_table(Source("t", data)).cells.tolist() == cells


def test_a_game_in_json_lines(tmp_path):
    rows = [
        {"Ann": a, "Bo": b, "payoff": 2 * i + j}
        for i, a in enumerate("ud")
        for j, b in enumerate("lr")
    ]
    (path := tmp_path / "game.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert games.read(path).payoffs[0].tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINES + '{"arm": \n', "line 3: This is not JSON"),
        ('{"A": [0, 3], "B": [1, 0]}', "JSON, but not a table"),
        ("1:0.9:0.5 | f0 g\n2:0.2:0.5 | f1 g\n", "Vowpal Wabbit.*probability"),
        ("shared |user a\n|item x\n0:-1:0.5 |item y\n", "Vowpal Wabbit"),
        ("# FILE NAME: x\n# DATA TYPE: soi\n1: 1,2\n", "PrefLib"),
        ('[Event "Open"]\n[White "Ann"]\n', "PGN"),
        ("% iris\n@RELATION iris\n", "ARFF"),
        ("+1 1:0.5 4:1\n-1 2:1 3:1\n", "LIBSVM"),
    ],
)
def test_other_formats_are_named(text, message):
    with pytest.raises(InputError, match=message):
        table(text)


@pytest.mark.parametrize("text", ['{A},1\n"{A,B}",2\n', "12:30:01|A|1\n12:30:02|B|0\n"])
def test_tables_that_resemble_them_are_read(text):
    assert table(text).height == 2


@pytest.mark.parametrize(
    "index", ["ours", {"kind": "range", "name": "ours", "start": 10, "step": 10}]
)
def test_a_pandas_index_labels_the_rows(tmp_path, index):
    frame = pl.DataFrame({"high": [90, 60], "low": [50, 80], "ours": [10, 20]})
    frame = frame if index == "ours" else frame.drop("ours")
    metadata = {"pandas": json.dumps({"index_columns": [index]})}
    frame.write_parquet(path := tmp_path / "pivot.parquet", metadata=metadata)
    game = games.read(path)
    assert game.actions == (("10", "20"), ("high", "low"))
    assert game.payoffs[0].tolist() == [[90, 50], [60, 80]]


@pytest.mark.parametrize(
    "text",
    [",".join(["c"] * 9000) + "\n1" * 9000, "".join(f'{{"k{i}": 1}}\n' for i in range(9000))],
    ids=["csv", "json"],
)
def test_a_ragged_file_is_refused_before_it_is_filled_up(text):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="9,000 columns"):
            table(text)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
