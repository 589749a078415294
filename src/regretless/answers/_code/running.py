"""`pass_matrix`: run generated programs against generated tests."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._numerics.arrays import Flags
from regretless._numerics.parallel import ordered_map
from regretless._tables.options import flag
from regretless.answers._code.matrix import Rows, checked_rows
from regretless.answers._code.sandbox import Limits, Stop, run_rows, sandbox_fault

SECONDS, MEGABYTES = 1.0, 512
_PAIRS_PER_INTERPRETER = 500
"""Enough for its start to count for little, and few enough to share a task among workers."""


def pass_matrix(
    programs: Iterable[str],
    tests: Iterable[str],
    *,
    prefix: str = "",
    max_test_seconds: float = SECONDS,
    max_test_megabytes: int = MEGABYTES,
    allow_unsandboxed: bool = False,
    executor: Executor | None = None,
) -> Flags:
    """Run every program against every test in a sandbox, and return which passed.

    Each pair gets a process of its own, with the standard library, no network, none of your files
    or environment and nowhere to write. It passes if the test runs to its end within the limits.
    The sandbox needs Linux and bubblewrap.

    Parameters
    ----------
    programs, tests
        Python source, such as "def double(x): return 2 * x" and "assert double(2) == 4".
    prefix
        Text to put directly before each program, such as the prompt that it completes.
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
        rows = built_rows(programs, tests, prefix, limits, executor, stop)
    finally:
        stop.set()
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
    programs: Any, tests: Any, prefix: Any, limits: Limits, executor: Executor | None, stop: Stop
) -> Rows:
    """Run each distinct program against each distinct test once."""
    if not isinstance(prefix, str):
        raise InputError(f"prefix must be Python source as a string, not {prefix!r:.60}.")
    programs, tests = _sources("programs", programs), _sources("tests", tests)
    if not programs:
        raise InputError("programs is empty. Give at least one.")
    if not tests:
        return [b""] * len(programs)
    distinct = list(dict.fromkeys(programs))
    columns = {test: column for column, test in enumerate(dict.fromkeys(tests))}
    step = max(1, _PAIRS_PER_INTERPRETER // len(columns))
    shares = ([prefix + p for p in distinct[i : i + step]] for i in range(0, len(distinct), step))
    run = partial(run_rows, tests=list(columns), limits=limits, stop=stop)
    with closing(ordered_map(run, shares, executor)) as results:
        found = dict(zip(distinct, chain.from_iterable(results), strict=True))
    return checked_rows(["".join(found[p][columns[t]] for t in tests) for p in programs])


def _sources(name: str, given: Any) -> list[str]:
    if isinstance(given, str | Mapping | set) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be a list of strings of Python source, not {given!r:.60}.")
    sources = list(given)
    for place, source in enumerate(sources):
        if not isinstance(source, str):
            raise InputError(f"{name}[{place}] must be a string of Python, not {source!r:.60}.")
    return sources
