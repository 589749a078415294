"""`regretless pick code`."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._cli.exits import Exit
from regretless._cli.pick import old_batch as batch
from regretless._cli.pick.old_batch import Batch, MaxCharacters, TimeLimit
from regretless._cli.terminal import say, show_table
from regretless._core.errors import InputError, whole
from regretless._core.result import Result, Row
from regretless._io import flags as options
from regretless._io.flags import File, MaxCells, Output, complain
from regretless._io.labels import quoted
from regretless._io.options import MAX_CELLS
from regretless._io.reading import read_table
from regretless._io.records import MAX_CHARACTERS, field
from regretless._io.source import Source, open_source, reading_errors
from regretless.answers._code.catalogue import RULES, Scoring
from regretless.answers._code.choice import ProgramChoice
from regretless.answers._code.matrix import Outcomes, checked_rows
from regretless.answers._code.question import ALPHA, BETA, settled, solve
from regretless.answers._code.running import MEGABYTES, SECONDS, built_rows, checked_limits
from regretless.answers._code.sandbox import Stop
from regretless.answers._code.table import read_matrix

_TITLE = "The programs most likely to be right"
_PROMISE = "Nothing is guaranteed: scores only rank the programs, and all of them may be wrong."
_NO_EVIDENCE = "No program passes any test, so the choice is arbitrary."
_UNJUDGED = "A program that could not be judged may be better than the choice."
_TABLES = ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet"
_SHOWN_PROGRAMS = 20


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


def code(
    file: File,
    /,
    *,
    method: Annotated[str, Parameter(group=options.QUESTION)] = "auto",
    alpha: Annotated[float, Parameter(group=options.QUESTION)] = ALPHA,
    beta: Annotated[float, Parameter(group=options.QUESTION)] = BETA,
    time_limit: TimeLimit = None,
    running: Running = Running(),
    output: Output = Output(),
    sheet: Annotated[str | None, Parameter(group=options.READING)] = None,
    max_cells: Annotated[MaxCells, Parameter(group=options.READING)] = None,
    max_characters: MaxCharacters = MAX_CHARACTERS,
) -> int:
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
    scoring = settled(method, alpha, beta)
    options.require_amounts(time_limit=time_limit)
    batch.prepare(file, output)
    if not running.run and is_table(file):
        source = open_source(file, MAX_CELLS if max_cells is None else max_cells)
        return _answer_table(source, sheet, scoring, output)
    with matrices(running) as matrix:

        def answer(line: int, task: dict[str, Any]) -> Result[ProgramChoice]:
            started = time.perf_counter()
            return solve(matrix(task), scoring, started, running.run)

        job = Batch(
            title=_TITLE,
            answer=answer,
            header=("choice", "n_passed", "n_agreeing", *RULES),
            row=_row,
            promise=lambda summary: _PROMISE,
            warnings=_warnings,
            workers=running.jobs if running.run else 1,
            time_limit=time_limit,
        )
        return batch.run_batch(job, file, output, max_characters)


@contextmanager
def matrices(running: Running) -> Iterator[Callable[[dict[str, Any]], Outcomes]]:
    """Give the function from a task to its matrix. On leaving, no program is still running."""
    jobs = whole("--jobs", running.jobs, 1, 1024)
    if not running.run:
        yield _recorded
        return
    limits = checked_limits(
        running.max_test_seconds, running.max_test_megabytes, running.allow_unsandboxed
    )
    if not limits.sandboxed:
        complain("The programs run without a sandbox, with access to your files.", "warning")
    with ExitStack() as stack:
        pool, stop = stack.enter_context(ThreadPoolExecutor(jobs)), Stop()
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(stop.set)

        def matrix(task: dict[str, Any]) -> Outcomes:
            programs, tests = field(task, "programs"), field(task, "tests")
            if programs is None and field(task, "passes") is not None:
                return _recorded(task)
            if programs is None or tests is None:
                raise InputError('The task needs "programs" and "tests": lists of Python source.')
            prefix, entry_point = field(task, "prefix") or "", field(task, "entry_point")
            return built_rows(programs, tests, prefix, entry_point, limits, pool, stop)

        yield matrix


def _recorded(task: dict[str, Any]) -> Outcomes:
    if (passes := field(task, "passes")) is not None:
        return Outcomes(checked_rows(passes))
    if field(task, "programs") is not None:
        raise InputError('The task has no "passes". To run its programs in a sandbox, pass --run.')
    raise InputError('The task has no "passes". Add a row of 0 and 1 for each program.')


def _warnings(result: Result[ProgramChoice]) -> list[str]:
    found = result.solution
    if result.status != "undecided":
        return list(found.notes)
    return [*found.notes, _UNJUDGED if found.n_passed else _NO_EVIDENCE]


def _row(result: Result[ProgramChoice]) -> Row:
    found = result.solution
    return found.choice, found.n_passed, found.n_agreeing, *found.choices.values()


def is_table(file: str) -> bool:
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


def _answer_table(source: Source, sheet: str | None, scoring: Scoring, output: Output) -> int:
    rows, names, notes = read_matrix(read_table(source, sheet=sheet))
    for note in notes:
        complain(note, "note")
    result = solve(Outcomes(rows), scoring, time.perf_counter())
    found = result.solution
    if result.status == "undecided":
        complain(_NO_EVIDENCE, "warning")
    header = ["program", *["name"] * bool(names), "n_passed", "score", "chosen_by"]
    table: list[Row] = [
        (i, *(names or [])[i : i + 1], rows[i].count(1), score, by)
        for i, (_, score, by) in enumerate(list(found._rows())[1:])
    ]
    ranked = sorted(range(len(rows)), key=lambda i: (i != found.choice, -found.scores[i]))
    shown = [table[i] for rank, i in enumerate(ranked) if rank < _SHOWN_PROGRAMS or table[i][-1]]
    cells = [[f"{c:.6g}" if isinstance(c, float) else str(c) for c in row] for row in shown]
    name = f" ({quoted(names[found.choice])})" if names else ""
    outcome = f"Of {len(rows):,}, {result.method} chooses program {found.choice}{name}."

    def show() -> None:
        show_table(list(map(batch.title, header)), cells, 1 + bool(names))
        say()
        say(f"{outcome} {_PROMISE}")

    def page() -> str:
        from regretless._report.batch import batch_page

        return batch_page(
            _TITLE,
            {result.status: 1},
            outcome,
            _PROMISE,
            list(map(batch.title, header)),
            cells,
            False,
        )

    output.deliver(
        lambda: result.to_dict() | {"names": names}, lambda: [header, *table], show, page
    )
    return Exit.ANSWERED
