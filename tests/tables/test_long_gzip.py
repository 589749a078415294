import gzip

import numpy as np
import pytest

from regretless import InputError
from regretless._io import long

TEXT = b"price;value\n1,5;2\n0;3\n"


def first_column(path, **options):
    batches = long.open_log(path, **options).batches([], [0])
    return np.concatenate([batch.numbers[0] for batch in batches]).tolist()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv.gz", gzip.compress(TEXT)),
        ("a.csv", gzip.compress(TEXT)),
        ("a.csv.gz", TEXT),
        ("a.jsonl.gz", gzip.compress(b'{"price": 1.5}\n{"price": 0}\n')),
    ],
    ids=["gzip", "misnamed", "already unpacked", "json lines"],
)
def test_the_content_decides_whether_a_log_is_unpacked(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert first_column(tmp_path / name) == [1.5, 0]


def test_a_log_that_is_long_even_when_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(long, "LONG_BYTES", 1000)
    text = "price,value\n" + "".join(f"{row},1\n" for row in range(20_000))
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode()))
    assert first_column(tmp_path / "a.gz") == list(range(20_000))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (gzip.compress(TEXT)[:-12], "cut short"),
        (gzip.compress(b""), "nothing"),
        (gzip.compress(TEXT * 200_000), "unpacks to over"),
    ],
    ids=["cut", "empty", "huge"],
)
def test_a_bad_archive_is_refused(data, words, tmp_path):
    (tmp_path / "a.gz").write_bytes(data)
    with pytest.raises(InputError, match=words):
        first_column(tmp_path / "a.gz", max_cells=10_000)
