"""What holds for every command in the index, on the files of `examples`."""

import json
from pathlib import Path

import pandas as pd
import pytest
from promises import ROOT, examples, results

from regretless import games, planning
from regretless._cli import routes
from regretless._core.index import INDEX

COMMANDS = {name: command.split() for name, command in examples.QUESTIONS.items()}
AUDITED = [name for name, words in COMMANDS.items() if routes.asked(words).entry.signs]
SAVINGS = {
    "compact": lambda text: _rewritten(text, separators=(",", ":")).encode(),
    "sorted": lambda text: _rewritten(text, indent=2, sort_keys=True).encode(),
    "fenced": lambda text: f"```json\n{text}```\n".encode(),
    "windows": lambda text: _rewritten(text, ensure_ascii=False).encode("cp1252", "replace"),
    "utf-16": lambda text: text.encode("utf-16"),
}


def _rewritten(text, **style):
    records = [{"by": "Zoë"} | json.loads(line) for line in text.splitlines()]
    return json.dumps(records if records[1:] else records[0], **style) + "\n"


@pytest.fixture
def run(cli, monkeypatch, request):
    if request.node.name.endswith("[masks]"):
        pytest.importorskip("torch")
    monkeypatch.chdir(ROOT / "examples")
    return cli


def audit_of(path, words):
    """Nothing says which command wrote the answer, unless its flags do."""
    line = " ".join(words[1:] if words[0] == "pick" else words)
    return results.audit_of(path, line)[:-2]


@pytest.mark.parametrize("entry", [e for e in INDEX if e.command], ids=lambda entry: entry.command)
def test_a_command_has_the_shared_flags(run, entry):
    path, concepts = entry.words, entry.concepts
    chosen = ["--concept", *concepts[:1]] if concepts else []
    code, out, _ = run(*path, *chosen, "--help")
    assert code == 0
    assert all(flag in out for flag in ("--json", "--output", "--report", "--time-limit"))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_writes_every_form(run, tmp_path, name):
    page, table = tmp_path / "page.html", tmp_path / "answer.csv"
    code, out, err = run(*COMMANDS[name], "--report", page, "--output", table)
    assert code == 0, err
    assert out.rstrip().endswith(".")
    assert "<h1>" in page.read_text("utf-8")
    assert table.read_text("utf-8").count("\n") > 1


@pytest.mark.parametrize("name", COMMANDS)
def test_a_limit_is_never_called_a_success(run, name):
    code, out, err = run(*COMMANDS[name], "--time-limit", 0, "--json")
    statuses = {json.loads(line)["status"] for line in out.splitlines()}
    assert code == (3 if statuses in (set(), {"limit"}) else 0), err


@pytest.mark.parametrize("name", AUDITED)
def test_verify_knows_our_answer_however_it_was_saved(run, tmp_path, name):
    _, out, _ = run(*COMMANDS[name], "--json")
    for saving, saved in SAVINGS.items():
        (path := tmp_path / "answer.txt").write_bytes(saved(out))
        code, said, err = run(*audit_of(path, COMMANDS[name]))
        assert code == 0, saving + said + err


@pytest.mark.parametrize("name", [name for name in AUDITED if not name.startswith("pick")])
def test_verify_knows_our_table_and_fails_nonsense(run, tmp_path, name):
    run(*COMMANDS[name], "--output", path := tmp_path / "answer.csv")
    code, said, err = run(*audit_of(path, COMMANDS[name]))
    assert code == 0, said + err
    (path := tmp_path / "answer.json").write_text('{"nonsense": 1}')
    assert run(*audit_of(path, COMMANDS[name]), "--for", COMMANDS[name][0])[0] == 1
    path.write_text('{"cut short": ')
    assert run(*audit_of(path, COMMANDS[name]), "--for", COMMANDS[name][0])[0] == 2


def test_a_game_whose_actions_sound_like_another_question_is_still_a_game(run, tmp_path):
    (game := tmp_path / "game.csv").write_text(",good,bid\nitem,1,-1\nsite,-1,1\n")
    (answer := tmp_path / "answer.txt").write_text("NE,1/2,1/2,1/2,1/2\n")
    assert run("verify", game, answer)[0] == 0


def test_an_answer_to_an_unknown_question_is_not_called_wrong(run, tmp_path):
    (answer := tmp_path / "answer.json").write_text("[1, 2, 3]")
    code, _, err = run("verify", "homes.csv", answer)
    assert code == 2
    assert "--for" in err


@pytest.mark.parametrize("load", [str, Path, pd.read_csv], ids=["name", "path", "frame"])
@pytest.mark.parametrize(
    ("function", "command", "terms"),
    [
        (games.nash, "solve penalty_kicks.csv", {}),
        (games.all_nash, "solve chicken.csv --all", {}),
        (games.pure_nash, "solve chicken.csv --concept pure", {}),
        (games.correlated, "solve chicken.csv --concept correlated", {}),
        (games.quantal, "solve chicken.csv --concept quantal --rationality 2", {"rationality": 2}),
        (games.stackelberg, "solve inspect_bold.csv --concept stackelberg", {}),
        (games.sink, "solve standards.csv --concept sink", {}),
        (planning.optimal_policy, "plan machine.csv --discount 0.9", {"discount": 0.9}),
    ],
)
def test_a_function_reads_the_file_that_its_command_does(run, function, command, terms, load):
    problem = load(command.split()[1])
    result = function(problem, **terms)
    printed = json.loads(run(*command.split(), "--json")[1])
    assert result.to_dict()["solution"] == printed["solution"]
    area = planning if function is planning.optimal_policy else games
    assert area.check(problem, result, **terms).passed


def test_verify_asks_which_policy_an_estimate_is_for(run, tmp_path):
    answer = tmp_path / "estimate.json"
    assert run("analyze", "banners.csv", "--target", "uniform", "--output", answer)[0] == 0
    code, _, errors = run("verify", "banners.csv", answer)
    assert code == 2
    assert "--target" in errors
