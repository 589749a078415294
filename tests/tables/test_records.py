import gzip
import json

import pytest

from regretless import InputError
from regretless._io.records import field, read_records

TASKS = [{"text": "café", "list": [{"a": 1}]}, {"text": "two", "list": []}]
LINES = "".join(json.dumps(task, ensure_ascii=False) + "\n" for task in TASKS)


def read(tmp_path, content, **options):
    path = tmp_path / "tasks.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_records(path, **options))


@pytest.mark.parametrize(
    "content",
    [
        LINES.rstrip(),
        LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", ",\n"),
        f"```json\n{LINES}```\n",
        *(LINES.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        gzip.compress(LINES.encode()),
        json.dumps(TASKS),
        json.dumps(TASKS, indent=2),
        "[\n" + LINES.replace("\n", ",\n", 1) + "]\n",
        "\n".join(json.dumps(task, indent=2) for task in TASKS),
    ],
    ids=range(14),
)
def test_every_way_of_saving_gives_the_same_records(tmp_path, content):
    assert [record.value for record in read(tmp_path, content)] == TASKS


@pytest.mark.parametrize("bad", ['{"text": ', "nonsense", "[1, 2]", "[1,", "null", "[" * 5000])
@pytest.mark.parametrize("before", [0, 2])
def test_a_bad_line_costs_no_other(tmp_path, bad, before):
    found = read(tmp_path, LINES * (before // 2) + bad + "\n" + LINES)
    assert [record.line for record in found] == list(range(1, before + 4))
    assert isinstance(found.pop(before).value, InputError)
    assert [record.value for record in found] == TASKS * (before // 2 + 1)


def test_a_line_beyond_the_limit_is_skipped(tmp_path):
    first, *rest = read(tmp_path, "x" * 500 + "\n" + LINES, max_characters=100)
    assert "--max-characters" in str(first.value)
    assert rest == [(2, TASKS[0]), (3, TASKS[1])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "no records"),
        (gzip.compress(LINES.encode())[:-12], "cut short"),
        (bytes(range(256)) * 2, "not text"),
    ],
    ids=range(3),
)
def test_a_useless_file_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_fields_are_found_in_any_spelling():
    assert field({"Is Harmful": 1}, "label", "is_harmful") == 1
    assert field({"other": 1}, "label") is None
