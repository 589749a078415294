"""The fast way through a large plain file must give what the ordinary way gives."""

import itertools

import numpy as np
import pytest

from regretless import InputError, games
from regretless._io import delimited
from regretless._io.delimited import read_delimited
from regretless._io.numbers import _floats, read_numbers
from regretless._io.reading import open_table
from regretless._io.source import Source
from regretless._io.table import levels_of
from regretless._io.totals import without_totals

PLAIN = ["1", "-0", "2.50", "-1E-3", "+.5", "7.", "12.345", "0.1234567890123456789", "9" * 17]
ODD = ["", " 4 ", '"5"', '""', '"', 'a"b', '"1,2"', ' "3"', "(1", "2)", "1 2", "1e999", "nan"]
ODD += ["1_0", "5%", "1/2", "1,5", "-", "é", "\r", "\n", "\t", "|", "```", "\0", "1" * 40, "1e"]


def outcome(data, delimiter):
    try:
        table = read_delimited(Source("t.csv", data), delimiter)
    except InputError as error:
        return False, str(error)
    try:
        (numbers,), notes = read_numbers([table])
        parsed = numbers.floats.tobytes(), numbers.fractions().tolist(), notes
    except InputError as error:
        parsed = str(error)
    return table.encoded is not None, (table.cells.tolist(), table.rows.tolist(), parsed)


@pytest.mark.parametrize("block_cells", [2, 1 << 20])
def test_both_ways_agree(monkeypatch, block_cells):
    monkeypatch.setattr("regretless._io.numbers._BLOCK_CELLS", block_cells)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 16)
    rng, fast = np.random.default_rng(block_cells), 0
    for _ in range(600):
        cells = rng.choice(np.array(PLAIN, dtype=object), rng.integers(1, 5, 2))
        for _ in range(rng.integers(3)):
            cells.flat[rng.integers(cells.size)] = ODD[rng.integers(len(ODD))]
        delimiter, ending = str(rng.choice(list(",;\t| "))), str(rng.choice(["\n", "\r\n"]))
        text = ending.join(map(delimiter.join, cells)) + ending * rng.integers(3)
        data = text.encode(rng.choice(["utf-8", "utf-8-sig"]))
        monkeypatch.setattr(delimited, "LEAST_BYTES", 0)
        taken, found = outcome(data, delimiter)
        monkeypatch.setattr(delimited, "LEAST_BYTES", np.inf)
        assert (False, found) == outcome(data, delimiter), data
        fast += taken
    assert 150 < fast < 450


def test_bytes_are_grouped_as_text_is(monkeypatch):
    cells = np.random.default_rng(0).choice([b"", b"a", b"a long name 1", b"a long name 2"], 200)
    texts = [cell.decode() for cell in cells]
    distinct = list(dict.fromkeys(texts))
    for _ in range(2):
        found, codes = levels_of(cells)
        assert (found, codes.tolist()) == (distinct, list(map(distinct.index, texts)))
        monkeypatch.setattr("regretless._io.table._hashes", lambda own: np.zeros(own.size, "u8"))


@pytest.mark.parametrize("label", ["Total", "Grand total 2024", ""])
def test_a_total_is_found_among_many_ids(label):
    rows = [f"user {i},{i % 7},{i % 3 / 2}" for i in range(12_000)]
    total = f"{label},{sum(i % 7 for i in range(12_000))},6000.0"
    text = "\n".join(["name,x,y", *rows[:99], "NAME,X,Y", *rows[99:], total])
    table = open_table(Source("t.csv", text.encode()))
    assert table.encoded is not None
    assert without_totals(table).column(0) == [f"user {i}" for i in range(12_000)]


def test_bulk_parsing_takes_what_float_takes():
    for size in range(1, 5):
        for item in map(bytes, itertools.product(b"01+-.e ", repeat=size)):
            try:
                expected = [float(item)]
            except ValueError:
                expected = None
            found = _floats(np.array([item]), item + b" ")
            assert expected == (None if found is None else found.tolist()), item


def test_bulk_parsing_rounds_as_float_does():
    rng = np.random.default_rng(0)
    items = [b"%.25e" % value for value in rng.normal(size=2000) * 10.0 ** rng.uniform(-99, 99)]
    items += [
        b"9007199254740993",
        b"9007199254740993.0000000000001",
        b"0.1",
        b"%d" % (2**64 + 2049),
    ]
    found = _floats(np.array(items), b" ".join(items) + b" ")
    assert found.tolist() == list(map(float, items))


def test_a_large_labelled_matrix_keeps_its_places(tmp_path):
    payoffs = np.random.default_rng(0).integers(1000, 99_000, (300, 300))
    lines = [",".join(['""', *(f'"c {j}"' for j in range(300))])]
    lines += [f'"r {i}",' + ",".join(f"{v / 1000:.3f}" for v in payoffs[i]) for i in range(300)]
    path = tmp_path / "large.csv"
    path.write_text("\n".join(lines))
    game = games.read(path)
    assert game.actions[0][7] == "r 7"
    assert np.array_equal(game.payoffs[0], payoffs / 1000)
    path.write_text("\n".join(lines) + ".1")
    with pytest.raises(InputError, match="row 301, column 301"):
        games.read(path)
