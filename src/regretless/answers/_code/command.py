"""`regretless pick code`."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._core.run import Run
from regretless._io.flags import (
    QUESTION,
    READING,
    Amount,
    Batch,
    File,
    Job,
    MaxCells,
    MaxCharacters,
    Task,
    complain,
)
from regretless._io.options import MAX_CELLS
from regretless._io.reading import read_table
from regretless._io.records import MAX_CHARACTERS, field
from regretless._io.source import Source, open_source, reading_errors
from regretless.answers._check import check
from regretless.answers._code import settled, solve
from regretless.answers._code.methods import RULES
from regretless.answers._code.model import (
    Outcomes,
    ProgramChoice,
    as_digits,
    checked_rows,
    read_matrix,
)
from regretless.answers._code.sandbox import (
    MEGABYTES,
    SECONDS,
    Limits,
    Stop,
    built_rows,
    checked_limits,
)
from regretless.answers._code.view import PROMISE, row, warnings
from regretless.answers._commands import batch_of, check_task

VERIFY = """Audit the programs chosen: each must have the top score. With --run they are run again.

The answer has a JSON line for each task, in order: what pick wrote, or {"choice": 2}. A flag that
is left out is taken from each result.
"""


_TABLES = ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet"


@Parameter(name="*", group=Group("Running the programs", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Running:
    """Whether and how to run generated code.

    Parameters
    ----------
    run
        Build each matrix by running the task's Python programs and tests in a sandbox.
    max_test_seconds
        The time for one program on one test (default 1).
    max_test_megabytes
        The memory for one program on one test (default 512).
    jobs
        How many programs run at once. Keep it within the number of cores.
    allow_unsandboxed
        Go on if the sandbox does not work. The programs can then read and overwrite your files.
    """

    run: bool = False
    max_test_seconds: float = SECONDS
    max_test_megabytes: int = MEGABYTES
    jobs: int = 1
    allow_unsandboxed: bool = False

    def _limits(self) -> Limits | None:
        """Return the limits of the sandbox, or None if nothing is to be run."""
        whole("--jobs", self.jobs, 1, 1024)
        if not self.run:
            return None
        limits = checked_limits(
            self.max_test_seconds, self.max_test_megabytes, self.allow_unsandboxed
        )
        if not limits.sandboxed:
            complain("The programs run without a sandbox, with access to your files.", "warning")
        return limits


class _Names(list[str]):
    """The programs' names, for the key of that name beside the solution."""

    def to_dict(self) -> list[str] | None:
        return list(self) or None


def command(
    file: File,
    /,
    *,
    method: Annotated[str, Parameter(group=QUESTION)] = "auto",
    alpha: Amount = None,
    beta: Amount = None,
    running: Running = Running(),
    sheet: Annotated[str | None, Parameter(group=READING)] = None,
    max_cells: Annotated[MaxCells, Parameter(group=READING)] = None,
    max_characters: MaxCharacters = MAX_CHARACTERS,
) -> Job | Batch:
    """Choose the program most likely to be right, from unreliable tests.

    Each line of the file is a task, with a row for each program and a column for each test:

        {"passes": [[1, 1, 0], [1, 1, 0], [0, 0, 1]]}

    With --run, a task holds Python source instead, and may have a "prefix" for all its programs:

        {"programs": ["def double(x): return 2 * x"], "tests": ["assert double(2) == 4"]}

    Examples:

        regretless pick code matrices.jsonl --output chosen.jsonl
        regretless pick code matrix.csv
        regretless pick code programs.jsonl --run --jobs 4

    Parameters
    ----------
    file
        JSON Lines, or one matrix as a table, or - for standard input.
    method
        b4 (the default), codet, maxpass or mbr_exec. All four choices are shown.
    alpha
        B4's prior in favour of big groups that pass many tests (default 1000).
    beta
        B4's prior that wrong programs fail wrong tests (default 100000).
    sheet
        The worksheet that holds the matrix.
    """
    flags = {"method": method, "alpha": alpha, "beta": beta}
    stated: Task = {name: value for name, value in flags.items() if value not in (None, "auto")}
    scoring, limits = settled(**stated), running._limits()
    if not running.run and _is_table(file):
        source = open_source(file, MAX_CELLS if max_cells is None else max_cells)
        table = read_matrix(read_table(source, sheet=sheet))

        def ask(**_: Any) -> Result[ProgramChoice]:
            result = solve(Run("best_program"), table, scoring)
            return replace(result, _more={"names": _Names(table.names)})

        task = stated | {"passes": as_digits(table.rows)}
        return Job(ask, lambda answer, tol, **_: check(task, answer, tol=tol), table.read_as)

    @contextmanager
    def answering() -> Iterator[Callable[[int, Task], Result[ProgramChoice]]]:
        with _matrices(limits, running.jobs) as matrix:
            yield lambda _, task: solve(Run("best_program"), matrix(task), scoring, running.run)

    def judge(task: Task, answer: Task, *, tol: float | None) -> Audit:
        if field(task, "programs") is not None:
            with _matrices(limits, running.jobs) as matrix:
                task = task | {"passes": as_digits(matrix(task).rows)}
        return check_task(stated, None, task, answer, tol=tol)

    return batch_of(
        file,
        max_characters,
        title="The programs most likely to be right",
        answering=answering,
        check=judge,
        header=("choice", "n_passed", "n_agreeing", *RULES),
        row=row,
        promise=lambda summary: PROMISE,
        warnings=warnings,
        workers=running.jobs if running.run else 1,
    )


@contextmanager
def _matrices(limits: Limits | None, jobs: int) -> Iterator[Callable[[Task], Outcomes]]:
    """Give the function from a task to its matrix. On leaving, no program is still running."""
    if limits is None:
        yield _recorded
        return
    with ExitStack() as stack:
        pool, stop = stack.enter_context(ThreadPoolExecutor(jobs)), Stop()
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(stop.set)

        def matrix(task: Task) -> Outcomes:
            programs, tests = field(task, "programs"), field(task, "tests")
            if programs is None and field(task, "passes") is not None:
                return _recorded(task)
            if programs is None or tests is None:
                raise InputError('The task needs "programs" and "tests": lists of Python source.')
            prefix, entry_point = field(task, "prefix") or "", field(task, "entry_point")
            return built_rows(programs, tests, prefix, entry_point, limits, pool, stop)

        yield matrix


def _recorded(task: Task) -> Outcomes:
    if (passes := field(task, "passes")) is not None:
        return Outcomes(checked_rows(passes))
    if field(task, "programs") is not None:
        raise InputError('The task has no "passes". To run its programs in a sandbox, pass --run.')
    raise InputError('The task has no "passes". Add a row of 0 and 1 for each program.')


def _is_table(file: str) -> bool:
    """Look at the start, without taking it from a pipe."""
    path = Path(file)
    with reading_errors(file):
        if file == "-":
            head = getattr(sys.stdin.buffer, "peek", lambda size: b"")(4096)
        elif path.is_file() and "json" not in path.suffix.lower():
            with path.open("rb") as stream:
                head = stream.read(4096)
        else:
            return False
    opening = Source(file, head).opening
    if not opening or opening.startswith(("{", "[")) or head.startswith(b"\x1f\x8b"):
        return False
    return path.suffix.lower() in _TABLES or head.startswith(b"PK\x03") or "{" not in opening
