import numpy as np
import polars as pl
import pytest

from regretless._core.errors import InputError
from regretless._io import columnar, long

N = 900
NAMES = [["Zoë", "b c", "A"][i * i % 7 % 3] for i in range(N)]
VALUES = [0.0 if i < 400 else i / 4 for i in range(N)]


@pytest.fixture(autouse=True)
def small_is_long(monkeypatch):
    monkeypatch.setattr(long, "LONG_BYTES", 500)
    monkeypatch.setattr(long, "HEAD_BYTES", 600)
    monkeypatch.setattr(columnar, "CHUNK_BYTES", 1000)


def lines(form="{i},{name},{value}", header="id,arm,reward", comma=False):
    values = [f"{v:g}".replace(".", "," if comma else ".") for v in VALUES]
    return [header, *(form.format(i=i, name=NAMES[i], value=values[i]) for i in range(N))]


def read(path):
    log = long.open_log(path)
    assert log.stream is not None
    arm, reward = long.Labels(log.head.find("arm"), 10), log.head.find("reward")
    batches = list(log.batches([arm], [reward]))
    codes = np.concatenate([batch.labels[arm.column] for batch in batches])
    values = np.concatenate([batch.numbers[reward] for batch in batches])
    return [list(arm.codes)[code] for code in codes], values.tolist()


GERMAN = lines("{i};{name};{value}", "id;Arm;Reward", comma=True)
SAVED = {
    "clean": "\n".join(lines()).encode(),
    "windows": "\r\n".join([*lines(), ""]).encode("utf-8-sig"),
    "old mac": "\r".join(lines()).encode(),
    "german": "\r\n".join(["Export vom Montag;;", ";;", *GERMAN]).encode("cp1252"),
    "utf-16": "\r\n".join(lines("{i}\t{name}\t{value}", "id\tarm\treward")).encode("utf-16"),
    "quoted": "\n".join(lines('"{i}\nx, y","{name}","{value}"', comma=True)).encode(),
    "spaced": "\n".join(lines('{i}, "{name}", {value} ')).encode(),
    "currency": "\n".join(lines("{i},{name},${value}")).encode(),
    "blank lines": "\n\n".join(lines()).encode(),
    "empty columns": "\n".join(f",{line},," for line in lines()).encode(),
    "footnote": "\n".join([*lines(), "", "Exported on Monday by the shop"]).encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_long_file_reads_alike_however_it_was_saved(how, tmp_path):
    (path := tmp_path / "log.csv").write_bytes(SAVED[how])
    assert read(path) == (NAMES, VALUES)


def test_parquet(tmp_path):
    frame = pl.DataFrame({"id": range(N), "arm": NAMES, "reward": VALUES})
    frame.write_parquet(path := tmp_path / "log.parquet")
    assert read(path) == (NAMES, VALUES)


@pytest.mark.parametrize("row", [3, 601, N + 1])
@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("1,A,oops", "not a number"),
        ("1,A,", "empty"),
        ("1,A", "empty"),
        ("1,,2", "empty"),
        ("1,A,nan", "finite"),
        ("1,A,3,5", "more cells"),
    ],
)
def test_a_bad_cell_is_named_by_its_row(row, line, complaint, tmp_path):
    text = lines()
    text[row - 1] = line
    (path := tmp_path / "log.csv").write_text("\n".join(text), encoding="utf-8")
    with pytest.raises(InputError, match=rf"row {row}\b.*{complaint}"):
        read(path)


def test_a_late_change_of_decimal_mark_is_refused(tmp_path):
    text = [*GERMAN[:700], "1;A;2.5", *GERMAN[700:]]
    (path := tmp_path / "log.csv").write_text("\n".join(text), encoding="utf-8")
    with pytest.raises(InputError, match=r"row 701.*decimal"):
        read(path)


def test_a_point_among_decimal_commas_groups_thousands(tmp_path):
    text = [*GERMAN[:700], "1;A;1.250", *GERMAN[700:]]
    (path := tmp_path / "log.csv").write_text("\n".join(text), encoding="utf-8")
    assert read(path)[1] == [*VALUES[:699], 1250, *VALUES[699:]]


def test_decimal_commas_are_noted_though_the_last_rows_have_none(tmp_path):
    text = [GERMAN[0], *GERMAN[401:], *GERMAN[1:401]]
    (path := tmp_path / "log.csv").write_text("\n".join(text), encoding="utf-8")
    log = long.open_log(path)
    assert sum(len(batch.rows) for batch in log.batches([], [log.head.find("reward")])) == N
    assert any("comma" in note for note in log.notes)
