"""A real scheduler on loopback, with two worker processes that cannot see the files."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

import regretless
from regretless import sharing
from regretless._core import errors
from regretless._io import workers
from regretless._numerics.parallel import ordered_map

distributed = pytest.importorskip("distributed")

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
GAMES = ["examples/penalty_kicks.csv", "examples/battle_of_sexes.nfg", "builtin:kuhn_poker"]
SIMULATE = ["simulate", "--arms", "0.1,0.2", "--policy", "ucb1", "--horizon", 200, "--runs", 24]


@dataclass
class Cluster:
    address: str
    client: Any
    workers: list[subprocess.Popen]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    card, processes = folder / "scheduler.json", []

    def start(role, *flags):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOCAL, *flags]
        with (folder / f"{len(processes)}.log").open("w") as log:
            command += ["--scheduler-file", card]
            processes.append(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", folder)
        until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield Cluster(address, client, processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def answers(outcome):
    """The exit code and the lines of JSON, less their timings."""
    code, out, _ = outcome
    lines = [json.loads(line) for line in out.splitlines()]
    return code, [{k: v for k, v in x.items() if k not in ("seconds", "history")} for x in lines]


@pytest.mark.parametrize(
    "command",
    [
        SIMULATE,
        ["simulate", "examples/supplier.toml", "--runs", 2, "--horizon", 3],
        ["rank", "examples/matches.csv", "--resamples", 30],
    ],
    ids=["bandits", "incentives", "rank"],
)
def test_results_equal_those_of_one_process(cli, cluster, command):
    def tasks_run():
        return cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    alone, before = answers(cli(*command, "--json")), tasks_run()
    assert alone[0] == 0
    assert answers(cli(*command, "--json", "--scheduler", cluster.address)) == alone
    assert tasks_run() > before


def test_many_files_need_no_shared_disk_and_bad_ones_lose_nothing(cli, cluster, tmp_path):
    (bad := tmp_path / "bad.nfg").write_text('NFG 1 R "cut" { "A" "B" } { 2 2 } 1 2 3')
    files = [GAMES[0], str(bad), "missing.csv", *GAMES[1:]]
    code, lines = alone = answers(cli("solve", *files, "--json"))
    assert code == 2
    assert [line["file"] for line in lines] == files
    assert [line.get("status") for line in lines] == ["solved", None, None, "solved", "solved"]
    assert f"error: {lines[1]['error']}\n" == cli("solve", bad)[2]
    assert {"file": GAMES[0]} | answers(cli("solve", GAMES[0], "--json"))[1][0] == lines[0]
    assert answers(cli("solve", *files, "--json", "--scheduler", cluster.address)) == alone
    assert cli("solve", *files, "--scheduler", cluster.address) == cli("solve", *files)


def test_many_files_on_local_processes(cli, tmp_path):
    target, command = tmp_path / "all.jsonl", ["solve", *GAMES[:2], "--all"]
    code, out, _ = cli(*command, "--jobs", 2, "--output", target)
    assert out == "".join(cli("solve", game, "--all")[1] + "\n" for game in GAMES[:2])
    assert answers((code, target.read_text(), "")) == answers(cli(*command, "--json"))


def test_no_answer_is_worse_than_a_limit(cli):
    assert cli("solve", *GAMES[:2], "--time-limit", 0)[0] == 3
    assert cli("solve", "missing.csv", GAMES[0], "--time-limit", 0)[0] == 2


def test_shapley_values_equal_those_of_one_process(cluster):
    def shares(executor, **settings):
        game = sharing.CoalitionGame(lambda group: sum(group) ** 0.5, players=6)
        return sharing.shapley(game, executor=executor, **settings).to_dict()["solution"]

    for settings in ({}, {"method": "sampling", "max_calls": 200}):
        assert shares(cluster.client.get_executor(), **settings) == shares(None, **settings)


def test_equal_random_calls_are_all_made(cluster):
    assert len(set(ordered_map(os.urandom, [16] * 8, cluster.client.get_executor()))) == 8


def test_another_version_is_refused(cli, cluster, monkeypatch):
    monkeypatch.setattr(regretless, "__version__", "0.0.0")
    code, _, err = cli(*SIMULATE, "--scheduler", cluster.address)
    assert code == 2
    assert "Install 0.0.0 on the scheduler and every worker" in err


def test_an_unreachable_scheduler_is_one_line(cli, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        code, out, err = cli(*SIMULATE, "--scheduler", address)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert f"No Dask scheduler answers at {address}" in err


def test_a_missing_extra_is_named(cli, cluster, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    code, _, err = cli(*SIMULATE, "--scheduler", cluster.address)
    assert (code, err.count("\n")) == (2, 1)
    assert '"cluster" extra' in err


def test_flags_that_cannot_be_met(cli, cluster, tmp_path):
    for words, flags in {
        "is empty": ["--scheduler", " "],
        "not both": ["--scheduler", cluster.address, "--jobs", 2],
        "draws one problem": ["--report", tmp_path / "page.html"],
        "must end in .jsonl": ["--output", tmp_path / "all.csv"],
        "--exacct": ["--exacct"],
    }.items():
        code, out, err = cli("solve", *flags, *GAMES)
        assert (code, out) == (2, "")
        assert words in err


def test_killing_a_worker_loses_nothing(cli, cluster, tmp_path):
    """This comes last, since it leaves one worker."""
    victim, held = cluster.workers[0], str(tmp_path / "held")

    def stall_on_the_next_runs(pid):
        from regretless.bandits import _simulation

        def stall(*_):
            Path(held).touch()
            time.sleep(120)

        if os.getpid() == pid:
            _simulation._run_matches = stall

    def kill_in_mid_task():
        until(Path(held).exists)
        victim.kill()

    alone = answers(cli(*SIMULATE, "--json"))
    cluster.client.run(stall_on_the_next_runs, victim.pid)
    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_in_mid_task)
        assert answers(cli(*SIMULATE, "--json", "--scheduler", cluster.address)) == alone
        killing.result()
    assert victim.wait() != 0
