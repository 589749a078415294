"""`regretless verify` finds the auditor for splits, allocations and locations."""

import pytest

GAME = "Group,Gain\nAl,0\nBo,2\nAl+Bo,10\n"
POINTS = "name,sofa,lamp\nAl,9,1\nBo,1,9\n"
PEOPLE = "name,km\nAl,1\nBo,4\nCy,9\n"
SAMPLES = "coalition,value\n" + "A,1\nA,3\nB,1\nB,3\n" * 500 + "A+B,10\n"
NOISY = "--noisy --reward-range 0 4"


@pytest.mark.parametrize(
    ("problem", "answer", "flags", "code"),
    [
        (GAME, "name,amount\nAl,4\nBo,6\n", "", 0),
        (GAME, "name,amount\nAl,5\nBo,5\n", "", 1),
        (GAME.replace("Group", "who"), "Share in euros\n4\n6\n", "--rule shapley", 0),
        (POINTS, "item,owner\nsofa,Al\nlamp,Bo\n", "", 0),
        (POINTS, "Name;Item\nBo;sofa\nAl;lamp\n", "", 1),
        (PEOPLE, "location\n4\n", "", 0),
        (PEOPLE, "km\n5\n", "--rule=median", 1),
        (SAMPLES, "player,share\nA,5\nB,5\n", NOISY, 0),
        (SAMPLES, "player,share\nA,1\nB,9\n", NOISY, 1),
        (SAMPLES, "player,share\nA,2\nB,8\n", NOISY, 3),
    ],
    ids=range(10),
)
def test_plain_tables(cli, tmp_path, problem, answer, flags, code):
    files = tmp_path / "problem.csv", tmp_path / "answer.csv"
    for path, text in zip(files, (problem, answer), strict=True):
        path.write_text(text)
    assert cli("verify", *files, *flags.split())[0] == code


@pytest.mark.parametrize("suffix", ["json", "csv"])
@pytest.mark.parametrize(
    ("command", "problem"), [("share", GAME), ("divide", POINTS), ("locate", PEOPLE)]
)
def test_our_own_answers_pass(cli, tmp_path, command, problem, suffix):
    files = tmp_path / "problem.csv", tmp_path / f"answer.{suffix}"
    files[0].write_text(problem)
    assert cli(command, files[0], "--output", files[1])[0] == 0
    assert cli("verify", *files)[0] == 0


@pytest.mark.parametrize("naming", [["--for", "share"], ["--for=share"]])
def test_the_kind_of_problem_can_be_named(cli, tmp_path, naming):
    files = tmp_path / "problem.csv", tmp_path / "answer.csv"
    files[0].write_text(GAME.replace("Group", "who"))
    files[1].write_text("name,amount\nAl,4\nBo,6\n")
    assert cli("verify", *files)[0] == 2
    assert cli("verify", *naming, *files)[0] == 0
    assert "--cost" in cli("verify", *naming, "--help")[1]


@pytest.mark.parametrize("naming", [["--for", "sharing"], ["--for"]])
def test_an_unknown_kind_lists_the_known_ones(cli, naming):
    code, _, errors = cli("verify", "a.csv", "b.csv", *naming)
    assert code == 2
    assert "share, divide, locate" in errors
