"""Each test runs a fresh interpreter, because compiling is once per process."""

import os
import subprocess
import sys

import pytest

MODULE = """
import numpy as np
from regretless._numerics.jit import kernel, subroutine

@subroutine
def square(x):
    return x * x

@kernel(small=3)
def total(work, values):
    found = 0.0
    for value in values:
        found += square(value)
    return found
"""
CALL = """
import numpy as np, sample
print(sample.total(np.arange(4.0)), sum(sample.total._compiled.stats.cache_hits.values()))
"""


def python(code, folder, **environment):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    command, environment = [sys.executable, "-B", "-c", code], inherited | environment
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sample.py").write_text(MODULE)
    return tmp_path


def test_a_damaged_cache_is_rebuilt(folder):
    assert python(CALL, folder) == ["14.0", "0"]
    for pattern in ("*.nbc", "*.nbi"):
        (path,) = folder.rglob(pattern)
        data = path.read_bytes()
        path.write_bytes(data[:200] + bytes(byte ^ 0x55 for byte in data[200:400]) + data[400:])
        assert python(CALL, folder) == ["14.0", "0"]
    assert python(CALL, folder) == ["14.0", "1"]


def test_works_with_nowhere_to_cache(folder):
    # Permissions do not stop root, but a file in place of each folder stops everyone.
    blocked = folder / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert python(CALL, folder, **places) == ["14.0", "0"]


SAME_BITS = """
import sys, numpy as np
from regretless import games
from regretless._numerics import simplex
from regretless.games._nash.methods import lemke_howson
simplex._pivot._patience = lemke_howson._walk._patience = float("inf")
rng = np.random.default_rng(0)
problems = [games.StrategicGame(rng.integers(0, 4, (2, 20, 25))) for _ in range(5)]
problems += [games.StrategicGame.zero_sum(rng.integers(0, 4, (30, 20))) for _ in range(5)]
problems += [games.StrategicGame(rng.random((3, 4, 4, 4)))]
def answers():
    return [games.nash(game).solution.to_dict() for game in problems]
plain = answers()
print(any(name in sys.modules for name in ("numba", "scipy", "highspy")))
simplex._pivot._patience = lemke_howson._walk._patience = 0
print(answers() == plain, "numba" in sys.modules)
"""


def test_small_games_need_no_compiler_and_get_the_same_bits(tmp_path):
    assert python(SAME_BITS, tmp_path) == ["False", "True", "True"]
