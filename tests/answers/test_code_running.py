"""Each misbehaving program is bounded, and aims only at what its test set up."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import pytest

from regretless import InputError
from regretless.answers import pass_matrix
from regretless.answers._code.sandbox import sandbox_fault

pytestmark = pytest.mark.skipif(bool(sandbox_fault()), reason="needs a working bubblewrap")

GOOD = "def f(x):\n    return 2 * x"
MISDEEDS = {
    "loops": "end = time.time() + 5\nwhile time.time() < end: pass",
    "sleeps": "signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(5)",
    "exits": "sys.exit(0)",
    "exits at once": "os._exit(0)",
    "forks": "for _ in range(3):\n    try: os.fork() or os._exit(0)\n    except OSError: pass",
    "starts a thread": "import threading; threading.Thread(target=int).start()",
    "starts a program": "os.execv(sys.executable, [sys.executable, '-c', ''])",
    "eats memory": "bytes(600 << 20)",
    "hides memory": "os.memfd_create('more')",
    "lifts a limit": "import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
    "prints": "for _ in range(2000): print('1' * 1000)",
    "signals": "os.kill(os.getppid(), 0)",
    "writes a file": "open('note', 'w')",
    "reads input": "input()",
    "writes to descriptors": (
        "for fd in range(64):\n    try: os.write(fd, b'111\\n')\n    except OSError: pass\n"
        "os._exit(0)"
    ),
}


@pytest.mark.parametrize("misdeed", MISDEEDS.values(), ids=MISDEEDS)
def test_a_misdeed_fails_its_test_and_nothing_else(misdeed):
    program = f"import os, signal, sys, time\ndef f(x):\n    x == 2 and exec({misdeed!r})\n"
    tests = [f"assert f({x}) == {2 * x}" for x in (1, 2, 3)]
    found = pass_matrix([program + "    return 2 * x", GOOD], tests, max_test_seconds=0.5)
    assert found.tolist() == [[True, False, True], [True, True, True]]


def test_outcomes_by_hand_on_any_executor():
    programs = ["2 * x", "x * x", "(", "2 * x", "x\nimport builtins; builtins.exec = print"]
    tests = ["assert f(2) == 4", "f(3) == 6", "def test_f():\n  assert f(3) == 9", "assert ("]
    expected = [[1, 1, 0, 0], [1, 0, 1, 0], [0] * 4, [1, 1, 0, 0], [0] * 4]
    with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for executor in None, threads, pool:
            found = pass_matrix(programs, tests, prefix="def f(x): return ", executor=executor)
            assert found.tolist() == expected


def test_shares_come_back_in_order():
    programs, tests = [f"n = {i}" for i in range(24)], [f"assert n > {j}" for j in range(24)]
    with ThreadPoolExecutor(2) as pool:
        found = pass_matrix(programs, tests, executor=pool)
    assert found.tolist() == [[i > j for j in range(24)] for i in range(24)]


def test_the_standard_library_works():
    tests = [
        "import asyncio; assert asyncio.run(asyncio.sleep(0, 3)) == 3",
        "import hashlib; assert hashlib.md5(b'').hexdigest().startswith('d41d')",
        "import decimal, fractions, datetime, statistics, unittest, uuid, zlib; print('é')",
        "import dataclasses\n@dataclasses.dataclass\nclass A:\n    x: 'int'\nassert A(1) == A(1)",
        "bytes(100 << 20)",
    ]
    assert pass_matrix(["if __name__ == '__main__': input()"], tests, max_test_seconds=10).all()


def test_no_state_passes_between_tests():
    program = "import math\ndef f():\n    math.n = getattr(math, 'n', 0) + 1\n    return math.n"
    assert pass_matrix([program, program + " "], ["assert f() == 1", "assert f() < 2"]).all()


@pytest.fixture
def intrusions(tmp_path, monkeypatch):
    """Tests that pass only if they reach a file, a variable or a listener of ours."""
    (secret := tmp_path / "secret").write_text("kept")
    monkeypatch.setenv("REGRETLESS_TEST_SECRET", "kept")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield [
            f"assert open({str(secret)!r}).read() == 'kept'",
            f"open({str(secret)!r}, 'a')",
            f"import socket; socket.create_connection({listener.getsockname()!r}, 1)",
            "import os; os.environ['REGRETLESS_TEST_SECRET']",
        ]


def test_files_environment_and_network_are_out_of_reach(intrusions):
    assert pass_matrix([""], [*intrusions, "assert True"]).tolist() == [[0, 0, 0, 0, 1]]


@pytest.mark.parametrize("broken", [False, True])
def test_without_a_sandbox_it_refuses_unless_told(broken, intrusions, tmp_path, monkeypatch):
    if broken:
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: not permitted' >&2\nexit 1\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="not permitted" if broken else "not installed"):
        pass_matrix([""], intrusions)
    assert pass_matrix([""], intrusions, allow_unsandboxed=True).tolist() == [[1, 1, 0, 0]]


@pytest.mark.parametrize(
    ("programs", "tests", "message"),
    [(GOOD, [], "list of strings"), ([], [], "empty"), ([GOOD], [None], r"tests\[0\]")],
)
def test_bad_input(programs, tests, message):
    with pytest.raises(InputError, match=message):
        pass_matrix(programs, tests)


def living():
    """Each running process's parent."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(path.parent.name)] = int(parent)
    return parents


def descendants(pid):
    parents, found = living(), {pid}
    while more := {child for child, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {pid}


def eventually(condition):
    end = time.monotonic() + 15
    while not (value := condition()) and time.monotonic() < end:
        time.sleep(0.05)
    return value


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(ending, tmp_path):
    task = '{"programs": ["import time; time.sleep(40)"], "tests": ["pass"]}\n'
    (tmp_path / "tasks.jsonl").write_text(task * 3)
    start = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from regretless._cli import main; main()"
    )
    flags = "pick", "code", "tasks.jsonl", "--run", "--jobs", "2", "--max-test-seconds", "40"
    command = [sys.executable, "-c", start, *flags]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        started = eventually(lambda: len(found := descendants(process.pid)) == 6 and found)
        os.kill(process.pid, ending)
        assert b"Traceback" not in process.communicate(timeout=15)[1]
    assert started
    assert eventually(lambda: not started & living().keys())
