import json
import os
import subprocess
import sys

import numpy as np
import pytest

import regretless
from regretless._io.display import amount, percent

KICKS = "examples/penalty_kicks.csv"
BATTLE = "examples/battle_of_sexes.nfg"
COMMAND = [sys.executable, "-m", "regretless"]


def test_penalty_kicks(cli):
    code, out, err = cli("solve", KICKS)
    assert (code, err) == (0, "")
    assert all(words in out for words in ("zero-sum", "38.54%", "41.99%"))
    assert out.splitlines()[-1].startswith("Guaranteed")


def test_json_contract(cli):
    data = json.loads(cli("solve", KICKS, "--exact", "--json")[1])
    assert (data["schema"], data["question"], data["status"]) == (1, "nash", "solved")
    assert set(data["solution"]) == {
        "players",
        "actions",
        "strategies",
        "payoffs",
        "exact",
        "undominated",
    }
    # By hand: (92.91 - 69.92) / (92.91 - 69.92 + 94.97 - 58.30) = 2299/5966 = 121/314.
    assert data["solution"]["exact"]["strategies"][0] == ["121/314", "193/314"]
    assert set(data["certificate"]) == {"measure", "bound", "kind", "confidence", "assumes"}


def test_all_and_pure(cli):
    every = json.loads(cli("solve", BATTLE, "--all", "--json")[1])["solution"]
    assert (len(every["equilibria"]), len(every["components"]), every["complete"]) == (3, 3, True)
    pure = json.loads(cli("solve", BATTLE, "--concept", "pure", "--json")[1])["solution"]
    assert pure["payoffs"] == [[3, 2], [2, 3]]
    assert "no pure equilibrium" in cli("solve", KICKS, "--concept", "pure")[1]


@pytest.mark.parametrize("flags", [[], ["--exact"], ["--all"], ["--concept", "pure"]])
def test_a_limit_is_exit_code_3_and_never_a_guarantee(cli, flags):
    code, out, _ = cli("solve", BATTLE, "--time-limit", 0, *flags)
    assert code == 3
    assert out.splitlines()[-1].startswith("Stopped by the time limit")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.csv"], "missing.csv"),
        ([KICKS, "--tol", "-1"], "--tol"),
        ([KICKS, "--tol", "1", "--all"], "--tol"),
        ([KICKS, "--method", "magic"], "simplex"),
        ([KICKS, "--output", "answer.txt"], ".json or .csv"),
        ([KICKS, "--output", KICKS], "overwrite the input"),
        ([KICKS, "--frobnicate"], "regretless solve --help"),
        (["examples/market_entry.csv", "--all", "--exact"], "irrational"),
    ],
)
def test_bad_usage_is_exit_code_2(cli, arguments, words):
    code, out, err = cli("solve", *arguments)
    assert (code, out) == (2, "")
    assert words in err


def test_labels_stay_text(cli, tmp_path):
    game, answer = tmp_path / "game.nfg", tmp_path / "answer.csv"
    game.write_text('NFG 1 R "\x1b[2J" { "[bold]A" "B" } { { "=1+1" "\x1b[31m" } { "x" } } 2 0 1 0')
    _, out, _ = cli("solve", game, "--output", answer)
    assert "[bold]A" in out
    assert "\x1b" not in out
    assert ",=1+1" not in answer.read_text()
    assert cli("verify", game, answer)[0] == 0


def test_a_long_answer_is_summarised(cli, tmp_path):
    np.save(tmp_path / "game.npy", np.eye(60))
    _, out, _ = cli("solve", tmp_path / "game.npy")
    assert "and 70 more" in out
    assert "--output" in out


def test_standard_input_and_labels_beyond_a_windows_code_page():
    done = subprocess.run(
        [*COMMAND, "solve", "-"],
        input=",é,b\n東京,1,0\nd,0,1\n".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert (done.returncode, done.stdout.count(b"50.00%")) == (0, 4)
    assert {"é", "東京"} <= set(done.stdout.decode().split())


INTERRUPT = """
import signal, sys
from regretless import _cli
from regretless.games._nash.methods import newton
descend = newton.descend
def rough_then_interrupt(game, x, smoothing, reach, weight, steps):
    newton.descend = lambda *arguments: signal.raise_signal(signal.SIGINT)
    return descend(game, x, smoothing, reach, weight, 2)
newton.descend = rough_then_interrupt
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv[1:] = ["solve", "examples/penalty_kicks.csv", "--method", "newton"]
_cli.main()
"""


@pytest.mark.usefixtures("cli")
def test_ctrl_c_prints_the_best_answer_so_far():
    done = subprocess.run([sys.executable, "-c", INTERRUPT], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (3, "")
    assert "Keeper" in done.stdout
    assert "Stopped by Ctrl-C" in done.stdout


def test_version_help_and_methods(cli):
    assert regretless.__version__ in cli("--version")[1]
    assert "regretless solve game.csv" in cli("--help")[1]
    assert "regretless solve game.csv" in cli("solve", "--help")[1]
    assert "lemke_howson" in cli("methods")[1]
    assert json.loads(cli("methods", "--json")[1])["methods"][0]["question"] == "nash"


def test_printed_numbers_do_not_mislead():
    assert [percent(p) for p in (0, 3e-9, 0.5, 1 - 2e-7)] == [
        "0.00%",
        "3e-07%",
        "50.00%",
        "99.999980%",
    ]
    assert amount(1e12 + 1 / 31, 17).startswith("1000000000000.03")
    assert [amount(1e-17, 2), amount(-1.4285714, 1e9), amount(12345678, 1e8)] == [
        "0",
        "-1.42857",
        "12345678",
    ]
