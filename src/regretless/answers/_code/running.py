"""`pass_matrix`: run generated programs against generated tests."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._io.options import flag
from regretless._numerics.arrays import Flags
from regretless._numerics.parallel import ordered_map
from regretless.answers._code.matrix import Outcomes, checked_rows
from regretless.answers._code.sandbox import (
    Limits,
    Stop,
    Suite,
    run_rows,
    sandbox_fault,
    slow_imports,
)

SECONDS, MEGABYTES = 1.0, 512
_DEFINED = re.compile(r"^(?:async )?def (?!test|main\b)(\w+)", re.M)
_PAIRS_PER_INTERPRETER = 500
"""Enough for its start to count for little, and few enough to share a task among workers."""


def pass_matrix(
    programs: Iterable[str],
    tests: Iterable[str],
    *,
    prefix: str = "",
    entry_point: str | None = None,
    max_test_seconds: float = SECONDS,
    max_test_megabytes: int = MEGABYTES,
    allow_unsandboxed: bool = False,
    executor: Executor | None = None,
) -> Flags:
    """Run every program against every test in a sandbox, and return which passed.

    Each pair gets a process of its own, with the standard library, NumPy, SciPy and SymPy, no
    network, none of your files or environment and nowhere to write. It passes if the test's checks
    run and hold within the limits. A pair that cannot be judged, as for want of a package, is False
    and is named in a warning. The sandbox needs Linux and bubblewrap.

    Parameters
    ----------
    programs, tests
        Python source, such as "def double(x): return 2 * x" and "assert double(2) == 4". Either
        may be in a Markdown fence, and a test may be written for unittest or pytest.
    prefix
        Text to put directly before each program, such as the prompt that it completes.
    entry_point
        The function to hand to a test such as `def check(candidate)`, if there are several.
    max_test_seconds, max_test_megabytes
        The wall-clock time and the address space for one program on one test.
    allow_unsandboxed
        Go on if the sandbox does not work. The programs can then read and overwrite your files.
    executor
        Shares out the programs. Threads suffice, since the work is done in other processes.

    Returns
    -------
    A boolean array of programs by tests, for `best_program`.
    """
    limits, stop = checked_limits(max_test_seconds, max_test_megabytes, allow_unsandboxed), Stop()
    try:
        found = built_rows(programs, tests, prefix, entry_point, limits, executor, stop)
    finally:
        stop.set()
    if notes := found.notes():
        warnings.warn(" ".join(notes), stacklevel=2)
    rows = found.rows
    return np.frombuffer(bytearray().join(rows), bool).reshape(len(rows), len(rows[0]))


def checked_limits(seconds: float, megabytes: int, allow_unsandboxed: bool) -> Limits:
    """Validate the limits, and refuse to go on without a sandbox unless that is allowed."""
    seconds = number(flag("max-test-seconds"), seconds, 0.001, 86_400)
    megabytes = whole(flag("max-test-megabytes"), megabytes, 64, 1 << 30)
    if not hasattr(os, "fork"):
        raise InputError("Running programs needs Linux or macOS. On Windows, use WSL.")
    fault = sandbox_fault()
    if fault is not None and allow_unsandboxed is not True:
        raise InputError(
            f"Nothing was run, because there is no working sandbox: {fault}. To run the programs "
            f"anyway, with access to your files, pass {flag('allow-unsandboxed')}."
        )
    return Limits(seconds, megabytes, fault is None)


def built_rows(
    programs: Any,
    tests: Any,
    prefix: Any,
    entry_point: Any,
    limits: Limits,
    executor: Executor | None,
    stop: Stop,
) -> Outcomes:
    """Run each distinct program against each distinct test once."""
    if not isinstance(prefix, str):
        raise InputError(f"prefix must be Python source as a string, not {prefix!r:.60}.")
    if not isinstance(entry_point, str | None):
        raise InputError(f"entry_point must be a function's name, not {entry_point!r:.60}.")
    programs, tests = _sources("programs", programs), _sources("tests", tests)
    if not programs:
        raise InputError("programs is empty. Give at least one.")
    if not tests:
        return Outcomes([b""] * len(programs))
    distinct = list(dict.fromkeys(programs))
    columns = {test: column for column, test in enumerate(dict.fromkeys(tests))}
    step = max(1, _PAIRS_PER_INTERPRETER // len(columns))
    shares = (distinct[i : i + step] for i in range(0, len(distinct), step))
    preload = slow_imports("\n".join([prefix, *distinct, *columns]))
    suite = Suite(list(columns), prefix, entry_point or _entry_point(prefix, distinct), preload)
    run = partial(run_rows, suite=suite, limits=limits, stop=stop)
    with closing(ordered_map(run, shares, executor)) as results:
        found = dict(zip(distinct, chain.from_iterable(results), strict=True))
    return _outcomes([[found[p][columns[t]] for t in tests] for p in programs])


def _entry_point(prefix: str, programs: list[str]) -> str | None:
    """The function that the prompt ends in, or else the only one that most programs define."""
    if prompted := _DEFINED.findall(prefix):
        return str(prompted[-1])
    counts = Counter(name for program in programs for name in set(_DEFINED.findall(program)))
    common = [name for name, count in counts.items() if 2 * count > len(programs)]
    return common[0] if len(common) == 1 else None


def _outcomes(table: list[list[str]]) -> Outcomes:
    programs, tests = {}, {}
    for program, row in enumerate(table):
        for test, cell in enumerate(row):
            party, _, reason = cell.partition(" ")
            if party == "program":
                programs[program] = reason
            elif party == "test" and all(other[test] != "1" for other in table):
                tests[test] = reason
    rows = checked_rows([[cell == "1" for cell in row] for row in table])
    return Outcomes(rows, programs, dict(sorted(tests.items())))


def _sources(name: str, given: Any) -> list[str]:
    if isinstance(given, str | Mapping | set) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be a list of strings of Python source, not {given!r:.60}.")
    sources = list(given)
    for place, source in enumerate(sources):
        if not isinstance(source, str):
            raise InputError(f"{name}[{place}] must be a string of Python, not {source!r:.60}.")
    return sources
