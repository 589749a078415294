import json
from functools import partial

import pytest


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = partial(cli, "experiment")
    terms = "--reward-range", "-5", "100", "--window", "2h", "--confidence", "0.9"
    assert call("new", "a.db", "--arms", 'A,"B, bold"', *terms)[0] == 0
    return call


def test_from_assignment_to_export(run, tmp_path):
    arm = run("assign", "a.db", "ann")[1].strip()
    assert json.loads(run("assign", "a.db", "ann", "--json")[1])["arm"] == arm
    assert run("assign", "a.db", "bo", "--available", "A")[1] == "A\n"
    assert run("record", "a.db", "ann", "-20")[1].endswith("Capped at the declared range: 1.\n")
    assert "Already recorded: 1" in run("record", "a.db", "ann", "--reward", "-20")[1]
    found = json.loads(run("status", "a.db", "--json")[1])
    assert (found["status"], found["certificate"]["confidence"]) == ("undecided", 0.9)
    assert [(a["name"], a["mean"]) for a in found["solution"]["arms"] if a["n"]] == [(arm, -5)]
    assert (found["experiment"]["n_pending"], found["experiment"]["window"]) == (1, 7200)
    assert "the last 1 unit, as rewards may come for up to 2 hours" in run("status", "a.db")[1]
    assert "--final" in run("export", "a.db")[2]
    assert run("export", "a.db", "--output", "log.csv", "--final")[0] == 0
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 2
    assert run("rebuild", "a.db")[1] == "The totals match the log.\n"


def test_tables_of_units_and_rewards(run, tmp_path):
    text = "User ID;Revenue;Order ID\r\n007;1,5;a\r\n007;2,25;b\r\n8;4;\r\n"
    (tmp_path / "sales.csv").write_text(text, "utf-16")
    assert run("record", "a.db", "--file", "sales.csv")[0] == 2
    assert len(run("assign", "a.db", "--file", "sales.csv")[1].splitlines()) == 4
    assert run("record", "a.db", "--file", "sales.csv")[1] == "Recorded 3 rewards.\n"
    rows = [line.split(",") for line in run("export", "a.db", "--rewards")[1].splitlines()[1:]]
    assert [(row[0], row[3]) for row in rows] == [("007", "1.5"), ("007", "2.25"), ("8", "4.0")]


def test_two_likely_columns_of_rewards_are_not_guessed_between(run, tmp_path):
    (tmp_path / "both.csv").write_text("user_id,revenue,converted\nann,25.5,1\n")
    run("assign", "a.db", "ann")
    code, _, errors = run("record", "a.db", "--file", "both.csv")
    assert code == 2
    assert '"revenue", "converted"' in errors
    assert run("record", "a.db", "--file", "both.csv", "--column", "clicks")[0] == 2
    assert run("record", "a.db", "--file", "both.csv", "--column", "converted")[0] == 0
    assert run("export", "a.db", "--rewards")[1].splitlines()[1].split(",")[3] == "1.0"


def test_a_row_of_totals_is_never_taken_for_a_unit(run, tmp_path):
    (tmp_path / "sums.csv").write_text("unit,reward\nann,2\nbo,3\nMax,3\nTotal,8\n")
    (tmp_path / "names.csv").write_text("unit,reward\nann,2\nbo,3\nMax,3\n")
    (tmp_path / "bare.csv").write_text("unit\ncy\nTotal\n")
    for file in ("sums.csv", "names.csv"):
        _, printed, errors = run("assign", "a.db", "--file", file)
        assert [line.split(",")[0] for line in printed.splitlines()[1:]] == ["ann", "bo", "Max"]
        assert ("Skipped" in errors) == (file == "sums.csv")
    assert run("record", "a.db", "--file", "sums.csv")[1] == "Recorded 3 rewards.\n"
    code, _, errors = run("assign", "a.db", "--file", "bare.csv")
    assert code == 2
    assert "looks like a total" in errors


def test_arms_are_added_paused_and_resumed(run):
    run("arms", "a.db", "--add", "C")
    paused = json.loads(run("arms", "a.db", "--pause", "A", "--json")[1])
    assert paused["probabilities"] == {"A": 0, "B, bold": 0.5, "C": 0.5}
    assert run("arms", "a.db", "--resume", "A")[1].count("33.33%") == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("new a.db --arms A,B", "already holds"),
        ("new b.db --arms A,B --window soon", "--window"),
        ("new b.db --arms A,B --reward-range 5", "--reward-range"),
        ("new no/b.db --arms A,B", "folder does not exist"),
        ("status b.db", "does not exist"),
        ("assign a.db", "--file"),
        ("record a.db stranger", "never assigned"),
        ("export a.db a.db", ".csv or .jsonl"),
        ("size --mean 0.1 --effect 0", "never"),
    ],
)
def test_mistakes_get_a_plain_error(run, tmp_path, words, message):
    code, printed, errors = run(*words.split())
    assert (code, printed) == (2, "")
    assert message in errors
    assert [path.name for path in tmp_path.iterdir()] == ["a.db"]


def test_a_damaged_store_gets_a_plain_error(run, tmp_path):
    store = tmp_path / "a.db"
    store.write_bytes(store.read_bytes()[:5000])
    code, _, errors = run("status", "a.db")
    assert code == 2
    assert "a.db cannot be used" in errors
