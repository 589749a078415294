import csv
import json

import pytest

SAMPLES = "examples/recorded_samples.jsonl"


def test_json_csv_and_report(cli, tmp_path):
    files = "--output", tmp_path / "all.csv", "--report", tmp_path / "plan.html"
    code, printed, _ = cli("pick", "budget", SAMPLES, "--budget", 1200, "--json", *files)
    plan = json.loads(printed)["solution"]
    assert (code, plan["split"]["tokens"]) == (0, pytest.approx(1200))
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == len(plan["schemes"])
    assert "<svg" in (tmp_path / "plan.html").read_text("utf-8")


def test_model_switch_pays_only_for_the_models_that_it_asks(cli, tmp_path):
    line = {
        "gold": 1,
        "answers": {"<b>": [1, 1], "y": [2, 3]},
        "tokens": {"<b>": [5, 5], "y": [7, 7]},
    }
    (tmp_path / "two.jsonl").write_text((json.dumps(line) + "\n") * 2)
    flags = "--models", "<b>", "--models", "y", "--json", "--report", tmp_path / "plan.html"
    plan = json.loads(cli("pick", "budget", tmp_path / "two.jsonl", *flags)[1])["solution"]
    (switch,) = [one["performance"] for one in plan["schemes"] if one["method"] == "model_switch"]
    assert (switch["accuracy"], switch["tokens"]) == (1, 10)
    assert "&lt;b&gt;" in (tmp_path / "plan.html").read_text("utf-8")


def test_errors_name_the_line(cli):
    code, _, errors = cli("pick", "budget", "examples/vote_tasks.jsonl")
    assert code == 2
    assert 'line 1: There is no "gold"' in errors


def test_the_intervals_follow_the_confidence(cli):
    def interval(*flags):
        plan = json.loads(cli("pick", "budget", SAMPLES, "--max-samples", 1, "--json", *flags)[1])
        return plan["solution"]["schemes"][0]["performance"]["accuracy_interval"]

    (low, high), (lower, higher) = interval(), interval("--confidence", 0.99)
    assert (higher - lower) / (high - low) == pytest.approx(2.771 / 2.052, 1e-3)  # Student, 27 df.
