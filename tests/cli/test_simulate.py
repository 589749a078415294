import json
import os
import signal
import subprocess
import sys
from importlib import import_module

import pytest

from regretless import bandits
from regretless._cli import COMMANDS

SMALL = ["--horizon", 200, "--runs", 5]
ARMS = ["--arms", "old=0.1,new=0.15,bold=0.12"]


def solution(cli, *arguments):
    code, out, err = cli("simulate", *arguments, *SMALL, "--json")
    assert (code, err) == (0, "")
    return json.loads(out)["solution"]


def test_the_table_names_the_winner(cli):
    code, out, _ = cli("simulate", "--arms", "0.1,0.9", "--policies", "uniform,thompson", *SMALL)
    assert code == 0
    assert "thompson did best on regret, and its paired lead over every other" in out
    assert "95% intervals" in out.splitlines()[-1]
    assert "level with" in cli("simulate", "--arms", "0.5,0.5", *SMALL)[1]


def test_the_command_gives_the_librarys_numbers(cli):
    world = bandits.Gaussian([-1, 2], noise=3)
    expected = bandits.simulate("ucb1", world, horizon=200, runs=5, rng=7).solution.to_dict()
    found = solution(cli, "--arms", "-1,2", "--noise", 3, "--policy", "ucb1", "--seed", 7)
    assert found["curves"] == expected["curves"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("arms.csv", "Rates\n\nMean;Variant\n10%;old\n15,0%;new\n12%;bold\n"),
        ("arms.csv", "old,0.1\nnew,0.15\nbold,0.12\n"),
        ("spec.json", '{"environments": [{"kind": "Bernoulli", "means": [0.1, 0.15, 0.12]}]}'),
        ("spec.toml", "runs = 99\n[environments.bernoulli]\nmeans = [0.1, 0.15, 0.12]\n"),
    ],
)
def test_every_way_to_give_arms_agrees(cli, tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-16")
    assert solution(cli, tmp_path / name) == solution(cli, *ARMS)


def test_settings_reach_the_policy(cli):
    typed = "epsilon-greedy:epsilon=1,discount=0.5,thompson(prior=(1e9, 1e9))"
    found = solution(cli, "--arms", "0,1", "--policies", typed, "--policy", "thompson")["curves"]
    assert found[0]["policy"] == "epsilon_greedy(epsilon=1, discount=0.5)"
    assert [curve["mean"][-1] > 80 for curve in found] == [True, True, False]


@pytest.mark.parametrize(
    "entry",
    [
        {"kind": "shifting", "means": [0, 0.5]},
        {"kind": "duels", "weights": [1, 0.5]},
        {"kind": "hidden_symmetry", "features": 6, "blocks": 2},
    ],
    ids=lambda entry: entry["kind"],
)
def test_special_environments_have_usual_policies(cli, tmp_path, entry):
    (tmp_path / "spec.json").write_text(json.dumps({"environments": [entry]}))
    (standing,) = solution(cli, tmp_path / "spec.json")["standings"]
    assert standing["measure"] == ("error" if entry["kind"] == "shifting" else "regret")


def test_a_spec_finds_its_log_beside_it(cli, tmp_path):
    (tmp_path / "log.csv").write_text("arm,reward\n" + "a,yes\nb,no\n" * 150)
    (tmp_path / "spec.toml").write_text('[environments.replay]\nlog = "log.csv"\n')
    assert solution(cli, tmp_path / "spec.toml") == solution(cli, tmp_path / "log.csv")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "either a file or --arms"),
        (["--arms", "0.1,x"], '"x" is not a number'),
        (["--arms", "a=0,1,b=0,2"], "all named or none"),
        (["--arms", "1,5"], "--noise"),
        ([*ARMS, "--policy", "ucb1:wdth=2"], "It has: width"),
        ([*ARMS, "--policy", "epsilon_greedy:epsilon=much"], "epsilon must be a number"),
        ([*ARMS, "--jobs", 0], "--jobs"),
        ([*ARMS, "--reward", "x"], "--reward does not apply"),
        (["examples/banner_log.csv", "--context", "age"], '"device", "variant"'),
    ],
)
def test_bad_flags(cli, arguments, words):
    code, out, err = cli("simulate", *arguments)
    assert (code, out) == (2, "")
    assert words in err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"environments": ', "not valid JSON"),
        ('{"runs": 1, "runs": 2}', "is repeated"),
        ('{"horizn": 1}', 'no key "horizn"'),
        ('{"kind": "chess"}', "must be one of"),
        ('{"environments": ["gaussian"]}', 'needs "means"'),
        ('{"environments": [{"kind": "cauchy"}]}', "Choose from: bernoulli"),
        ('{"environments": [3]}', "environments, 1:"),
    ],
)
def test_bad_specs(cli, tmp_path, text, words):
    (tmp_path / "spec.json").write_text(text)
    code, _, err = cli("simulate", tmp_path / "spec.json")
    assert (code, words in err, "spec.json" in err) == (2, True, True)


def test_jobs_change_no_number(cli):
    one = [*ARMS, "--policy", "thompson"]
    assert solution(cli, *one, "--jobs", 2) == solution(cli, *one)


ANNOUNCING = """
import signal, sys
from regretless import _cli
from regretless._io.workers import _Pool
submit, calls = _Pool.submit, []
def announce(*arguments):
    calls.append(submit(*arguments))
    if len(calls) == int(sys.argv[1]):
        print("started", flush=True)
    return calls[-1]
_Pool.submit = announce
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(_cli.run(sys.argv[2:]))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize(
    ("jobs_sent", "flags", "words"),
    [
        (300, ["--runs", "1000000"], "Stopped by Ctrl-C after"),
        (2, ["--horizon", "1e14"], "Stopped by Ctrl-C before"),
        (2, ["--horizon", "1e14", "--time-limit", "1"], "Stopped by the time limit before"),
    ],
)
def test_stopping_leaves_no_worker(jobs_sent, flags, words):
    command = [str(jobs_sent), "simulate", *ARMS, "--policy", "ucb1", "--jobs", "2", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", ANNOUNCING, *command], process_group=0, **pipes
    ) as run:
        if "Ctrl-C" in words:
            run.stdout.readline()
            os.killpg(run.pid, signal.SIGINT)
        # Workers hold the pipes too, so these close only once all have ended.
        out, err = run.communicate(timeout=60)
    assert (run.returncode, err) == (3, "")
    assert words in out


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["solve", "examples/penalty_kicks.csv"], "bandits"),
        (["simulate", "examples/banner_log.csv", "--horizon", "1e9"], "games"),
    ],
)
def test_a_command_loads_no_other_area(arguments, absent):
    script = f"import sys, regretless._cli as c; c.run({arguments}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert {"regretless.games", "regretless.bandits"} - set(loaded.split()) == {
        f"regretless.{absent}"
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_summaries_are_the_commands_own(name):
    module = import_module(f"regretless._cli.{name}")
    if not hasattr(module, "COMMANDS"):
        assert getattr(module, name).__doc__.startswith(COMMANDS[name][1])


def test_knapsacks_come_with_a_baseline(cli, tmp_path):
    world = {"means": [1, 0], "costs": [1, -0.5], "allowance": 0.1, "void": 1}
    (path := tmp_path / "spec.json").write_text(json.dumps({"environments": {"knapsacks": world}}))
    policies = {curve["policy"] for curve in solution(cli, path)["curves"]}
    assert policies == {"primal_dual", "thompson"}


@pytest.mark.parametrize(
    ("text", "kind", "gap"),
    [
        ("Ad 1,Ad 2,note\n0,1,ok\n1,1,\n0,1,ok\n0,0,\n", "bernoulli", 0.5),
        ("user_id,Red,Blue\n7,no,yes\n9,yes,yes\n3,no,yes\n4,no,no\n", "bernoulli", 0.5),
        ("day,control,treatment\nMon,0,1\nTue,1,1\nWed,0,\nThu,0,\nTotal,1,2\n", "bernoulli", 0.75),
        ("A,B\n1.5,4\n2.5,6\n", "gaussian", 3),
        ("A,B\n0.1,0.3\n", "bernoulli", 0.2),
    ],
)
def test_each_column_is_an_arm(cli, tmp_path, text, kind, gap):
    (path := tmp_path / "wide.csv").write_text(text)
    code, out, err = cli("simulate", path, "--policies", "uniform", "--runs", 4, "--json")
    assert code == 0, err
    curve = json.loads(out)["solution"]["curves"][0]
    assert curve["environment"] == kind
    assert curve["mean"][-1] == pytest.approx(10_000 * gap / 2, rel=0.03)


@pytest.mark.parametrize("header", ["choice,paid", "x1,x2,pick,gain"])
def test_a_log_with_unusual_titles_is_not_read_as_arms(cli, tmp_path, header):
    rows = ["0,1", "1,1", "1,0"] if header == "choice,paid" else ["5,2,0,1", "3,4,1,0"]
    (path := tmp_path / "log.csv").write_text("\n".join([header, *rows * 20]))
    code, _, err = cli("simulate", path)
    assert (code, "--arm" in err) == (2, True)
