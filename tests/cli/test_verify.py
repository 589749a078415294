import json

import pytest

KICKS = "examples/penalty_kicks.csv"
BATTLE = "examples/battle_of_sexes.nfg"


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize("flags", [[], ["--exact"], ["--all"], ["--concept", "pure"]])
@pytest.mark.parametrize("game", [KICKS, BATTLE])
def test_what_solve_writes_passes(cli, tmp_path, game, flags, suffix):
    answer = tmp_path / f"answer{suffix}"
    assert cli("solve", game, *flags, "--output", answer)[0] == 0
    code, out, err = cli("verify", game, answer, *flags)
    assert (code, err) == (0, "")
    assert out.splitlines()[-1].startswith("Passed")


@pytest.mark.parametrize(
    ("text", "flags", "code", "words"),
    [
        ("38.54%,61.46%\n41.99%,58.01%", [], 0, "an equilibrium rounded"),
        ("0.3854,0.6146\n0.4199,0.5801", ["--exact"], 1, "could gain"),
        ("0.5,0.5\n0.5,0.5", [], 1, 'Kicker could gain 2.39 by switching to "right"'),
        ("0.5,0.5\n0.5,0.5", ["--tol", "6"], 0, "Passed"),
        ("0.5,0.7\n0.5,0.5", [], 1, "add up to 1.2"),
        ("NE,121/314,193/314,2505/5966,3461/5966", ["--exact"], 0, "exactly 0"),
    ],
)
def test_answers_from_elsewhere(cli, tmp_path, text, flags, code, words):
    (answer := tmp_path / "answer.csv").write_text(text)
    found, out, _ = cli("verify", KICKS, answer, *flags)
    assert found == code
    assert words in out


def test_a_forged_certificate_is_ignored(cli, tmp_path):
    data = json.loads(cli("solve", KICKS, "--json")[1])
    data["solution"]["strategies"] = [[1, 0], [1, 0]]
    (answer := tmp_path / "answer.json").write_text(json.dumps(data))
    code, out, _ = cli("verify", KICKS, answer, "--json")
    assert code == 1
    assert json.loads(out)["certificate"]["bound"] == pytest.approx(34.61)


@pytest.mark.parametrize(
    ("game", "text", "flags", "code"),
    [
        ("1,0\n0,300", "1.0,0.0\n1.0,0.0", [], 1),
        ("1,0\n0,300", "1.00,0.00\n1.00,0.00", ["--concept", "pure"], 1),
        (
            '"3, 3","0, 5"\n"5, 0","1, 1"\n"-1e10, -1e10","-1e10, -1e10"',
            "1,0,0\n1,0",
            ["--concept", "pure"],
            1,
        ),
        ('"3, 2","0, 0"\n"0, 0","2, 3"', "1,0\n1,0", ["--concept", "pure"], 0),
        ('"3, 2","0, 0"\n"0, 0","2, 3"', "1,0\n1,0", ["--concept", "pure", "--all"], 1),
        ('"3, 2","0, 0"\n"0, 0","2, 3"', "1,0\n1,0", ["--all", "--time-limit", "0"], 3),
        ("1,0\n0,30", "0.967742,0.0322581\n0.967742,0.0322581", [], 0),
        ("1,0\n0,30", "0.968,0.0323\n0.97,0.03", [], 0),
        ("1,0\n0,30", "0.968,0.0322\n0.97,0.03", [], 1),
    ],
)
def test_what_each_claim_requires(cli, tmp_path, game, text, flags, code):
    (tmp_path / "game.csv").write_text(game)
    (tmp_path / "answer.csv").write_text(text)
    assert cli("verify", tmp_path / "game.csv", tmp_path / "answer.csv", *flags)[0] == code
