import json

import pytest

from regretless import games

KUHN = "examples/kuhn_poker.efg"
BEER = "examples/beer_quiche.efg"


def test_json_contract(cli):
    solution = json.loads(cli("solve", KUHN, "--exact", "--json")[1])["solution"]
    keys = {"players", "infosets", "actions", "strategies", "payoffs", "subgame_perfect", "exact"}
    assert set(solution) == keys | {"sequential", "beliefs", "action_values", "trembles"}
    assert [len(own) for own in solution["strategies"]] == [6, 6]
    assert solution["exact"]["payoffs"] == ["-1/18", "1/18"]


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize("flags", [[], ["--exact"], ["--all"], ["--concept", "pure"]])
def test_what_solve_writes_passes(cli, tmp_path, flags, suffix):
    assert cli("solve", BEER, *flags, "--output", answer := tmp_path / f"a{suffix}")[0] == 0
    assert cli("verify", BEER, answer, *flags)[0] == 0


def test_a_long_answer_is_summarised_and_written_whole(cli, tmp_path):
    answer = tmp_path / "leduc.json"
    code, out, _ = cli("solve", "builtin:leduc_poker", "--tol", 0.01, "--output", answer)
    assert (code, len(out.splitlines()) < 40, "936 information sets" in out) == (0, True, True)
    assert sum(map(len, games.ExtensiveEquilibrium.load(answer).strategies)) == 936
    assert cli("verify", "builtin:leduc_poker", answer)[0] == 1
    assert cli("verify", "builtin:leduc_poker", answer, "--tol", 0.01)[0] == 0


def test_a_limit_and_a_temperature_are_told_apart_from_an_equilibrium(cli):
    code, out, _ = cli("solve", KUHN, "--time-limit", 0)
    assert (code, out.splitlines()[-1].startswith("Stopped")) == (3, True)
    code, out, _ = cli("solve", KUHN, "--temperature", 0.1)
    assert (code, "at temperature 0.1; in the game itself" in out) == (0, True)


def test_report(cli, tmp_path):
    page, answer = tmp_path / "page.html", tmp_path / "answer.json"
    assert cli("solve", BEER, "--report", page, "--output", answer)[0] == 0
    assert "sees quiche" in page.read_text("utf-8")
    assert cli("verify", BEER, answer, "--report", page)[0] == 0
    assert "Passed" in page.read_text("utf-8")
    assert cli("solve", BEER, "--report", tmp_path / "page.txt")[0] == 2


@pytest.mark.parametrize("game", [KUHN, "examples/penalty_kicks.csv"])
def test_verify_at_a_temperature(cli, tmp_path, game):
    soft, plain = tmp_path / "soft.csv", tmp_path / "plain.json"
    assert cli("solve", game, "--temperature", 0.5, "--output", soft)[0] == 0
    assert cli("solve", game, "--output", plain)[0] == 0
    code, out, _ = cli("verify", game, soft, "--temperature", 0.5)
    assert (code, "Passed at temperature 0.5" in out) == (0, True)
    assert cli("verify", game, soft, "--temperature", 0.25)[0] == 1
    assert cli("verify", game, plain, "--temperature", 0.5)[0] == 1
    for flag in ("--exact", "--all"):
        assert cli("verify", game, plain, "--temperature", 0.5, flag)[0] == 2


def test_a_limit_at_a_temperature_gives_the_regret_that_fell_short(cli):
    code, out, _ = cli("solve", KUHN, "--temperature", 0.1, "--time-limit", 0)
    assert (code, "at temperature 0.1; in the game itself" in out) == (3, True)


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_the_answer_to_a_tree_without_decisions_passes(cli, tmp_path, suffix):
    game, answer = tmp_path / "coin.efg", tmp_path / f"a{suffix}"
    game.write_text(
        'EFG 2 R "" { "A" }\nc "" 1 "" { "h" 1/2 "t" 1/2 } 0\nt "" 1 "" { 1 }\nt "" 0\n'
    )
    assert cli("solve", game, "--output", answer)[0] == 0
    assert cli("verify", game, answer)[0] == 0
