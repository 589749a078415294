"""`regretless divide`, and the audit of its answers."""

import json

import pytest

HEIRS = "examples/heirlooms.csv"


def test_json_lists_bundles_and_shares_in_row_order(cli):
    code, out, _ = cli("divide", HEIRS, "--json")
    found = json.loads(out)["solution"]
    # By hand: each keeps the piano apart and splits the rest as evenly as the points allow.
    assert (code, found["maximin_shares"]) == (0, [30, 31, 27])
    assert sorted(item for bundle in found["bundles"] for item in bundle) == sorted(found["items"])


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Name;car;cat;Total\r\nA;7,5;2,5;10\r\nB;4;6;10\r\n", []),
        ("car,cat,person,Notes\n7,3,A,checked\n4,6,B,\n", []),
        (",car,cat\nA,7,3\nB,4,6\n", []),
        ("item,A,B\ncar,7,4\ncat,3,6\n", []),
        ("lot,A,B\ncar,7,4\ncat,3,6\n", ["--transpose"]),
        ("person,item,points\nA,car,7\nA,cat,3\nB,cat,6\nB,car,4\n", []),
        ("person,car,cat\nA,1,2\nB,2,1\n", ["--rankings"]),
        ("person,first,second\nA,car,cat\nB,Cat,car\n", ["--rankings"]),
        ("person,car,cat\nA,3,7\nB,6,4\n", ["--chores"]),
    ],
)
def test_layouts(cli, tmp_path, text, flags):
    (path := tmp_path / "points.csv").write_text(text)
    _, out, err = cli("divide", path, "--json", *flags)
    assert json.loads(out)["solution"]["bundles"] == [["car"], ["cat"]], err


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("person,a,b\nA,1,-2\nB,1,1\n", [], "--chores"),
        ("person,a,b\nA,1,\nB,1,1\n", [], "row 2"),
        ("person,a,b\nAna,1,2\nana,1,1\n", [], "appears again"),
        ("person,item,points\nA,a,1\nB,b,1\n", [], "no row has"),
        ("1,2\n3,4\n", [], "names"),
        ("person,a,b\nA,1,9\nB,1,2\n", ["--rankings"], "from 1 to 2"),
        ("person,a,b\nA,1,9\nB,1,2\n", ["--chores", "--rule", "nash_welfare"], "for goods"),
    ],
)
def test_bad_input_is_explained(cli, tmp_path, text, flags, message):
    (path := tmp_path / "points.csv").write_text(text)
    code, _, err = cli("divide", path, *flags)
    assert code == 2
    assert message in err


def test_a_limit_is_no_success(cli):
    code, out, _ = cli("divide", HEIRS, "--time-limit", 0)
    assert code == 3
    assert "Stopped at a limit" in out


@pytest.mark.parametrize("name", ["answer.json", "answer.csv"])
def test_answers_verify_until_they_are_changed(cli, tmp_path, name):
    cli("divide", HEIRS, "--output", answer := tmp_path / name)
    assert cli("verify", HEIRS, answer)[0] == 0
    swapped = answer.read_text().replace("Ana", "?").replace("Ben", "Ana").replace("?", "Ben")
    answer.write_text(swapped)
    assert cli("verify", HEIRS, answer)[0] == 1


def test_the_report_keeps_names_as_text(cli, tmp_path):
    (path := tmp_path / "points.csv").write_text("person,<i>x,y\n<script>,1,2\nB,2,1\n")
    assert cli("divide", path, "--report", page := tmp_path / "page.html")[0] == 0
    assert "&lt;script&gt;" in page.read_text()
    assert "<script>" not in page.read_text()


def test_rankings_are_scored_as_the_answer_says(cli, tmp_path):
    (ranks := tmp_path / "ranks.csv").write_text("person,a,b,c\nA,1,2,3\nB,3,2,1\n")
    cli("divide", ranks, "--rankings", "--chores", "--output", answer := tmp_path / "answer.json")
    code, out, _ = cli("verify", ranks, answer, "--rankings")
    assert code == 0
    assert "Judged as chores" in out
