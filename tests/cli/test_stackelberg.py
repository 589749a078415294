"""`solve` and `verify` with `--concept stackelberg`."""

import json
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
BOLD, TIMID, TARGETS = (
    str(EXAMPLES / f"{name}.csv") for name in ("inspect_bold", "inspect_timid", "targets")
)
CONCEPT = ("--concept", "stackelberg")


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize(
    "asked",
    [
        (BOLD,),
        (BOLD, "--leader", "firm", "--margin", "0.1"),
        (BOLD, TIMID, "--prior", "1/4,3/4"),
        (BOLD, TIMID, "--prior", "25%,75%", "--leader", "2"),
        (TARGETS, "--resources", "2"),
    ],
)
def test_what_solve_writes_passes(cli, tmp_path, asked, suffix):
    answer, page = str(tmp_path / f"answer{suffix}"), tmp_path / "page.html"
    assert cli("solve", *asked, *CONCEPT, "--output", answer, "--report", str(page))[0] == 0
    assert "The best co" in page.read_text()
    assert cli("verify", *asked, answer, *CONCEPT)[0] == 0


def test_the_inspector_just_deters(cli):
    found = json.loads(cli("solve", BOLD, *CONCEPT, "--json")[1])["solution"]
    assert found["strategies"] == [[0.6, 0.4], [1, 0]]  # By hand: -2p + 3(1 - p) = 0.
    assert found["payoffs"] == pytest.approx([-0.6, 0])


@pytest.mark.parametrize(("chance", "code"), [(0.33, 0), (0.30, 1), (0.35, 1)])
def test_rounding_is_allowed_for(cli, tmp_path, chance, code):
    game, answer = tmp_path / "game.csv", tmp_path / "answer.csv"
    game.write_text(',x,y\na,"-1, 0","0, -2"\nb,"0, 0","-3, 1"\n')
    answer.write_text(f"action,probability\na,{chance:.2f}\nb,{1 - chance:.2f}\n")
    assert cli("verify", str(game), str(answer), *CONCEPT)[0] == code


def test_targets_are_not_mistaken_for_a_matrix(cli):
    code, _, error = cli("solve", TARGETS, *CONCEPT)
    assert code == 2
    assert "--resources" in error


def test_targets_are_no_matrix_for_other_concepts_either(cli):
    code, _, err = cli("solve", TARGETS)
    assert code == 2
    assert "--resources" in err
    assert cli("solve", TARGETS, "--layout", "matrix")[0] == 0


def test_patrols_differ_between_runs_and_their_seed_repeats_them(cli):
    def drawn(*flags):
        asked = TARGETS, *CONCEPT, "--resources", "2", "--schedules", "60", "--json", *flags
        return json.loads(cli("solve", *asked)[1])["solution"]

    first = drawn()
    assert first["schedules"] != drawn()["schedules"]
    assert first == drawn("--seed", str(first["seed"]))
    assert "--seed 7 repeats" in cli("solve", TARGETS, *CONCEPT, "--resources=2", "--seed=7")[1]
