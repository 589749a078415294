"""Most tests run a fresh interpreter, because compiling is once per process."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest

from regretless.games._nash.methods.trees.layout import _count

MODULE = """
from regretless._numerics.arrays import Floats
from regretless._numerics.jit import kernel, subroutine

POWER = 2

@subroutine
def raised(x):
    return x**POWER

@kernel()
def total(work: int, values: Floats) -> float:
    found = 0.0
    for value in values:
        found += raised(value)
    return found
"""
CALL = """
import sys, numpy as np, sample
print(sample.total(np.arange(4.0)), "numba" in sys.modules)
"""


def python(code, folder, **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | environment
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sample.py").write_text(MODULE)
    return tmp_path


def test_code_is_compiled_again_only_when_damaged_or_edited(folder):
    assert python(CALL, folder) == ["14.0", "True"]
    (path,) = folder.rglob("*.o")
    data = path.read_bytes()
    path.write_bytes(data[:200] + bytes(byte ^ 0x55 for byte in data[200:400]) + data[400:])
    assert python(CALL, folder) == ["14.0", "True"]
    assert python(CALL, folder) == ["14.0", "False"]
    (folder / "sample.py").write_text(MODULE.replace("POWER = 2", "POWER = 3"))
    assert python(CALL, folder) == ["36.0", "True"]


def test_a_process_that_outlives_an_edit_does_not_spoil_the_cache(folder):
    edit = f"open('sample.py', 'w').write({MODULE.replace('x**POWER', '-x')!r})"
    assert python(f"import sample; {edit}{CALL}", folder) == ["14.0", "True"]
    assert python(CALL, folder) == ["-6.0", "True"]


def test_reordering_a_tuple_of_another_file_compiles_again(folder):
    user = """
from regretless._numerics.jit import Native
from pair import Pair
def less(pair: Pair) -> int:
    return pair.a - pair.b
"""
    call = "from user import *; print(Native(less).call(Pair(a=5, b=3)))"
    (folder / "user.py").write_text(user)
    for fields in ("a: int; b: int", "b: int; a: int"):
        (folder / "pair.py").write_text(f"import typing\nclass Pair(typing.NamedTuple): {fields}")
        assert python(call, folder) == ["2"]


def test_the_interpreter_exits_cleanly_while_machine_code_is_held(folder):
    """With these settings the C library overwrites whatever is freed."""
    held = CALL + "np.held = [sample.total._compiled]; np.held.append(np.held)"
    for _ in range(2):
        assert python(held, folder, PYTHONMALLOC="malloc", MALLOC_PERTURB_="2")[0] == "14.0"


def test_works_with_nowhere_to_cache(folder):
    # Permissions do not stop root, but a file in place of the folder stops everyone.
    (folder / "cache").touch()
    assert python(CALL, folder) == ["14.0", "True"]


@pytest.mark.parametrize(
    "wrong",
    [
        np.zeros(2),
        np.zeros(2, np.int32),
        np.zeros(2, ">i8"),
        np.zeros((1, 2), np.int64),
        np.zeros(4, np.int64)[::2],
        [0, 0],
        None,
    ],
)
def test_machine_code_refuses_what_it_would_misread(wrong):
    sequences, terms, lengths = np.zeros(3, np.int32), np.arange(3.0), np.zeros(2, np.int64)
    _count(sequences, terms, lengths, lengths.copy())
    assert lengths.tolist() == [2, 0]
    with pytest.raises(TypeError):
        _count(sequences, terms, wrong, lengths)


EVERY_KERNEL = """
import sys
sys.path.insert(0, {root!r})
import hatch_build
from regretless._numerics import jit
names = hatch_build.natives()
print(len(names) > 50, sum(not one.stored for one in jit.NATIVES), "numba" in sys.modules)
"""


def test_the_build_left_every_kernel_ready_to_load(tmp_path):
    """After editing a kernel, run `make kernels`."""
    code = EVERY_KERNEL.format(root=str(Path(__file__).parents[2]))
    assert python(code, tmp_path) == ["True", "0", "False"]


BUILD_IMPORTS = """
import sys
sys.path.insert(0, {root!r})
before = set(sys.modules)
import hatch_build
from regretless._numerics import machine_code
machine_code._cache()
hatch_build.natives()
found = {{name.partition(".")[0] for name in set(sys.modules) - before}}
print(*found - sys.stdlib_module_names)
"""


def test_the_build_declares_what_it_imports(tmp_path):
    """Otherwise pip's isolated build would fail unseen, and leave all compiling to first use."""
    root = Path(__file__).parents[2]
    declared = tomllib.loads((root / "pyproject.toml").read_text())["build-system"]["requires"]
    imported = python(BUILD_IMPORTS.format(root=str(root)), tmp_path, NUMBA_CACHE_DIR="")
    needed = set(imported) & set(packages_distributions()) - {"regretless", "llvmlite"}
    assert needed == {one.partition(">")[0] for one in declared} - {"hatchling", "numba"}


FORK = """
import multiprocessing, sys, threading, time, numpy as np, sample
threading.Thread(target=sample.total, args=[np.ones(1)]).start()
while "numba" not in sys.modules:
    time.sleep(0.001)
child = multiprocessing.get_context("fork").Process(target=sample.total, args=[np.ones(1)])
child.start()
child.join(60)
print(child.exitcode)
child.kill()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_compiling_goes_on(folder):
    assert python(FORK, folder) == ["0"]


SAME_BITS = """
import sys, numpy as np
from regretless import games
from regretless._numerics import jit
rng = np.random.default_rng(0)
problems = [games.StrategicGame(rng.integers(0, 4, (2, 20, 25))) for _ in range(5)]
problems += [games.StrategicGame.zero_sum(rng.integers(0, 4, (30, 20))) for _ in range(5)]
problems += [games.StrategicGame(rng.random((3, 4, 4, 4)))]
def answers(patience):
    jit._LOADING_SECONDS = jit._COMPILING_SECONDS = patience
    return [games.nash(game).solution.to_dict() for game in problems]
plain = answers(float("inf"))
print(any(name in sys.modules for name in ("llvmlite", "scipy", "highspy")))
print(answers(0) == plain, "llvmlite" in sys.modules)
"""


def test_small_games_need_no_machine_code_and_get_the_same_bits(tmp_path):
    assert python(SAME_BITS, tmp_path) == ["False", "True", "True"]
