"""A batch resumes without paying twice."""

import json
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice

import pytest
from mock_endpoint import MockEndpoint, Reply, error, prompt_of, yes_no

from regretless import answers
from regretless._core.errors import InputError
from regretless._io.flags import Output
from regretless.answers._commands import Live

PROBES = 5 * 4


@pytest.fixture
def command(tmp_path):
    tasks = [{"question": f"Q{i}", "candidates": ["A"], "fallback": "F"} for i in range(5)]
    (path := tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    flags = ["--cap", "0.5", "--json", "--model", "m", "--journal", tmp_path / "paid"]
    return ["pick", "safe", path, *flags, "--endpoint"]


@pytest.mark.parametrize("torn", [0, 1])
def test_resuming_after_a_kill(command, cli, tmp_path, torn):
    reached = threading.Event()

    def respond(request):
        if len(server.requests) == 8:
            reached.set()
            return Reply(b"", delay=60)
        return yes_no(0.25)

    with MockEndpoint(respond) as server:
        first = [sys.executable, "-m", "regretless", *command, server.url, "--concurrency", "1"]
        with subprocess.Popen(first, stdout=subprocess.DEVNULL) as process:
            reached.wait(60)
            process.kill()
        log = tmp_path / "paid-wal"
        log.write_bytes(log.read_bytes()[: -1000 if torn else None])
        code, out, err = cli(*command, server.url)
    assert (code, len(out.splitlines())) == (0, 5)
    assert len(server.requests) == PROBES + 1 + torn
    assert f"Spent {10 * (PROBES - 7 + torn)} tokens" in err


def test_resuming_after_the_budget_ran_out(command, cli):
    with MockEndpoint(lambda request: yes_no(0.25)) as server:
        code, _, err = cli(*command, server.url, "--token-budget", 250)
        assert code == 3
        assert "budget of 250" in err
        assert 0 < len(server.requests) < PROBES
        assert cli(*command, server.url)[0] == 0
    assert len(set(map(prompt_of, server.requests))) == len(server.requests) == PROBES


def test_samples_replay_in_order_but_never_twice_in_a_run(tmp_path):
    def take(size, model="m"):
        with answers.Endpoint(server.url, model, journal=tmp_path / "paid") as endpoint:
            return [[s.text for s in islice(endpoint.samples("Q"), size)] for _ in range(2)]

    numbers = count()
    with MockEndpoint(lambda request: str(next(numbers))) as server:
        assert take(2) == [["0", "1"], ["2", "3"]]
        assert take(3) == [["0", "1", "4"], ["2", "3", "5"]]
        assert take(1, "other") == [["6"], ["7"]]


def test_a_failure_is_asked_again_and_a_success_only_once(tmp_path):
    replies = iter([error(400), Reply(yes_no(0.5).body, delay=0.1)])
    with (
        MockEndpoint(lambda request: next(replies)) as server,
        answers.Endpoint(server.url, "m", journal=tmp_path / "paid") as endpoint,
        ThreadPoolExecutor(4) as pool,
    ):
        with pytest.raises(answers.EndpointError):
            endpoint.probe("Q")
        assert list(pool.map(endpoint.probe, "QQQQ")) == [0.5] * 4
    assert len(server.requests) == 2


def test_an_output_file_brings_a_journal(tmp_path):
    with MockEndpoint(lambda request: yes_no(0.5)) as server:
        for _ in range(2):
            with Live(endpoint=server.url, model="m").open(Output(output=tmp_path / "o.csv")) as e:
                e.probe("Q")
    assert len(server.requests) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["o.csv.journal"]


@pytest.mark.parametrize("kind", ["text", "byte", "database", "newer"])
def test_other_files_are_refused_and_left_alone(tmp_path, kind):
    path = tmp_path / "file"
    with MockEndpoint(lambda request: yes_no(0.5)) as server:
        if kind in ("text", "byte"):
            path.write_text("x" if kind == "byte" else '{"question": "Q"}\n' * 50)
        else:
            if kind == "newer":
                answers.Endpoint(server.url, "m", journal=path).close()
            with closing(sqlite3.connect(path)) as database:
                database.executescript("CREATE TABLE more (x); PRAGMA user_version = 2")
        before = path.read_bytes()
        with pytest.raises(InputError, match="newer" if kind == "newer" else "as a journal"):
            answers.Endpoint(server.url, "m", journal=path)
    assert path.read_bytes() == before
