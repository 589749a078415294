import io
import json
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "supplier.toml"
RANDOM = {"kind": "incentives", "random": {"objectives": 3}, "runs": 4, "horizon": 8}


def solution(cli, *arguments):
    code, out, err = cli("simulate", *arguments, "--json")
    assert code == 0, err
    return json.loads(out)["solution"]


def regrets(cli, *arguments):
    return [curve for curve in solution(cli, *arguments)["curves"] if curve["measure"] == "regret"]


def test_the_example(cli, tmp_path):
    files = "--report", tmp_path / "a.html", "--output", tmp_path / "a.csv"
    curves = regrets(cli, EXAMPLE, "--runs", "3", *files)
    finals = {curve["policy"]: curve["mean"][-1] for curve in curves}
    assert (finals["eu"], finals["no_offers"]) == pytest.approx((0.2 * 40, 0.7 * 40))
    low, high = curves[1]["intervals"][-1]
    assert low < curves[1]["mean"][-1] < high
    assert "<svg" in (tmp_path / "a.html").read_text("utf-8")
    assert len((tmp_path / "a.csv").read_text("utf-8").splitlines()) == 1 + 4 * 41 + 3


def test_jobs_do_not_change_the_numbers(cli, tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps(RANDOM))
    assert solution(cli, path) == solution(cli, path, "--jobs", "2")


def test_policies_as_typed_and_one_seed(cli):
    typed = "longEU:middle,eu:candidates=random,margin=0.01"
    curves = regrets(cli, EXAMPLE, "--policies", typed, "--runs", "1")
    assert [curve["policy"] for curve in curves] == ["long_eu:middle", "eu:random,margin=0.01"]
    assert curves[0]["intervals"][-1] is None


def test_a_limit_is_no_success(cli, tmp_path):
    code, out, _ = cli("simulate", EXAMPLE, "--time-limit", "0", "--report", tmp_path / "a.html")
    assert code == 3
    assert "before any run" in out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("horizon", "horizont", 'unknown key "horizont"'),
        ("[1.0, 1.0]", "[1.0]", 'payoffs."order"."rush".leader needs a list of 2'),
        ("[0.25, 0.75]", "[1]", "follower_weights needs"),
        ('"eu"', '"ucb1"', 'no policy "ucb1"'),
        (":random", ":most", "candidates must be one of"),
        ("runs = 20", "random = {}", "cannot stand beside"),
        ("rush =", "[payoffs.wait]\nrush =", "is missing"),
    ],
)
def test_bad_specs(cli, tmp_path, old, new, message):
    (tmp_path / "a.toml").write_text(EXAMPLE.read_text().replace(old, new))
    code, _, err = cli("simulate", tmp_path / "a.toml")
    assert code == 2
    assert "a.toml" in err
    assert message in err


def test_a_spec_on_standard_input_with_its_kind_in_capitals(cli, monkeypatch):
    text = Path(EXAMPLE).read_text("utf-8").replace('"incentives"', '"Incentives"')
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert solution(cli, "-", "--runs", "1") == solution(cli, EXAMPLE, "--runs", "1")
