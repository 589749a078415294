"""OLD PATH: return a `Batch` of `_io.flags`."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._cli.exits import Exit
from regretless._cli.terminal import counter_bar, say
from regretless._core.errors import InputError, whole
from regretless._core.result import SCHEMA, Result, Row
from regretless._core.seeds import fresh
from regretless._io import flags as options
from regretless._io.display import visible
from regretless._io.flags import Output, complain
from regretless._io.labels import counted
from regretless._io.records import MAX_CHARACTERS, Record, read_records
from regretless._io.source import name_of
from regretless._io.writing import csv_text, write_whole
from regretless._numerics.parallel import ordered_map
from regretless._report.text import shortened
from regretless.answers import BudgetSpentError, EndpointError

MaxCharacters = Annotated[
    int, Parameter(group=options.READING, help="Raise the limit on the length of one task.")
]

TimeLimit = Annotated[
    float | None,
    Parameter(group=options.SEARCH, help="Read no further task after this many seconds."),
]

_REPORT_ROWS = 200
_LONGEST_CELL = 60
_NARROWEST_COLUMN = 8


@dataclass
class Summary:
    """What the batch has come to so far."""

    statuses: Counter[str] = field(default_factory=Counter)
    bad_lines: int = 0
    worst_bound: float | None = None
    stopped: str = ""
    seed: int | None = None
    """The seed, once something has been drawn with it."""
    first_rows: list[list[str]] = field(default_factory=list)

    def outcome(self) -> str:
        """Count the tasks by how they ended."""
        parts = [f"{count:,} {status}" for status, count in self.statuses.items()]
        parts += [f"{self.bad_lines:,} with an error"] * bool(self.bad_lines)
        total = counted(self.statuses.total() + self.bad_lines, "task")
        drawn = f"Drawn with --seed {self.seed}. " * (self.seed is not None)
        return f"{total}: {', '.join(parts) or 'none answered'}. {drawn}{self.stopped}".strip()


@dataclass(frozen=True, kw_only=True)
class Batch:
    """One kind of task. With several `workers`, `answer` is called from that many threads."""

    title: str
    answer: Callable[[int, dict[str, Any]], Result[Any]]
    """Takes a line's number and its task."""
    header: Sequence[str]
    row: Callable[[Result[Any]], Row]
    """For the screen and for CSV. Put free text last."""
    promise: Callable[[Summary], str]
    """The closing sentence on what is guaranteed."""
    warnings: Callable[[Result[Any]], Sequence[str]] = lambda result: ()
    workers: int = 1
    time_limit: float | None = None


Outcome = tuple[int, str | int | None, Result[Any] | Exception]
"""A line's number, its task's id, and its result or error."""


def prepare(path: str, output: Output, *other_inputs: str) -> None:
    """Fail before any work or payment if a file cannot be written."""
    output.prepare(path, *other_inputs, suffixes=(".jsonl", ".json", ".csv"))


def seed_of(given: int | None) -> int | None:
    """Return the one seed of a batch's draws, which is fresh unless it was given."""
    return fresh(None)[1] if given is None else whole("--seed", given)


def run_batch(batch: Batch, path: str, output: Output, most: int = MAX_CHARACTERS) -> int:
    """Print each result as it comes, write the files, and return the exit code."""
    summary = Summary()
    with closing(_outcomes(batch, path, most, summary)) as outcomes:
        pieces = _shown(batch, path, outcomes, output, summary)
        if output.output is None:
            for _ in pieces:
                pass
        else:
            write_whole(output.output, _framed(output.output, batch, pieces))
    closing_words = f"{summary.outcome()} {batch.promise(summary) if summary.statuses else ''}"
    if not output.json:
        say()
        say(closing_words.strip())
    elif summary.stopped:
        complain(summary.stopped, "warning")
    if output.report is not None:
        write_whole(output.report, _page(batch, summary))
    if summary.bad_lines and not summary.stopped:
        return Exit.BAD_INPUT
    return Exit.LIMIT if summary.stopped or summary.statuses["limit"] else Exit.ANSWERED


def _outcomes(
    batch: Batch, path: str, most: int, summary: Summary
) -> Generator[Outcome, None, None]:
    def attempt(record: Record) -> Outcome:
        if isinstance(record.value, InputError):
            return record.line, None, record.value
        name = record.value.get("id", record.value.get("task_id"))
        name = name if isinstance(name, str | int) else None
        try:
            return record.line, name, batch.answer(record.line, record.value)
        except (InputError, EndpointError) as error:
            return record.line, name, error

    with ExitStack() as stack:
        pool = ThreadPoolExecutor(batch.workers) if batch.workers > 1 else None
        if pool is not None:
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        tasks = _until_damage(read_records(path, most))
        if batch.time_limit is not None:
            tasks = _in_time(tasks, batch.time_limit, summary)
        try:
            yield from ordered_map(attempt, tasks, pool, 4 * batch.workers)
        except BudgetSpentError as error:
            summary.stopped = f"Stopped there: {error}"


def _in_time(tasks: Iterator[Record], seconds: float, summary: Summary) -> Iterator[Record]:
    """Tasks already handed to the workers are finished, since they may have been paid for."""
    deadline = time.perf_counter() + seconds
    for task in tasks:
        if time.perf_counter() >= deadline:
            summary.stopped = f"The time limit stopped the batch before line {task.line:,}."
            return
        yield task


def _until_damage(lines: Iterator[Record]) -> Iterator[Record]:
    """A file that turns out to be cut short still gives the results before the cut."""
    line = 0
    try:
        for record in lines:
            line = record.line
            yield record
    except InputError as error:
        if not line:
            raise
        yield Record(line + 1, error)


def _shown(
    batch: Batch, path: str, outcomes: Iterator[Outcome], output: Output, summary: Summary
) -> Iterator[str]:
    """Print the outcomes, and yield each as the output file wants it."""
    suffix = output.output.suffix.lower() if output.output else ""
    header = ["line", "id", "status", *batch.header]
    widths = [max(len(title(name)), _NARROWEST_COLUMN) for name in header]
    name = name_of(path)
    try:
        with counter_bar("tasks", wanted=not sys.stdout.isatty()) as advance:
            for count, (line, task, result) in enumerate(outcomes):
                _note(batch, f"{name}, line {line}", result, summary)
                text = _json(line, task, result) if output.json or "json" in suffix else ""
                row: Row = ()
                if not output.json or suffix == ".csv" or count < _REPORT_ROWS:
                    row = _row(batch, line, task, result)
                if count < _REPORT_ROWS:
                    summary.first_rows.append(list(map(_cell, row)))
                if not (output.json or count):
                    sys.stdout.write(_aligned(list(map(title, header)), widths))
                sys.stdout.write(text + "\n" if output.json else _aligned(row, widths))
                if path == "-" or batch.workers > 1:  # Someone may be waiting for this line.
                    sys.stdout.flush()
                advance()
                yield csv_text([row]) if suffix == ".csv" else text
    except KeyboardInterrupt:
        if not summary.statuses:
            raise
        summary.stopped = "Interrupted there."


def _note(batch: Batch, where: str, result: Result[Any] | Exception, summary: Summary) -> None:
    if isinstance(result, Exception):
        summary.bad_lines += 1
        complain(f"{where}: {result}")
        return
    summary.statuses[result.status] += 1
    if (seed := getattr(result.solution, "seed", None)) is not None:
        summary.seed = seed
    if (bound := result.certificate.bound) is not None:
        summary.worst_bound = max(bound, summary.worst_bound or 0.0)
    for warning in batch.warnings(result):
        complain(f"{where}: {warning}", "warning")


def _json(line: int, task: str | int | None, result: Result[Any] | Exception) -> str:
    data = (
        {"schema": SCHEMA, "error": str(result)}
        if isinstance(result, Exception)
        else result.to_dict()
    )
    return json.dumps(data | {"line": line, "id": task}, allow_nan=False)


def _row(batch: Batch, line: int, task: str | int | None, result: Result[Any] | Exception) -> Row:
    name = "" if task is None else task
    if isinstance(result, Exception):
        return line, name, "error", *[""] * len(batch.header)
    return line, name, result.status, *batch.row(result)


def title(column: str) -> str:
    """Name a column for people."""
    return column.removeprefix("n_").replace("_", " ").capitalize()


def _cell(value: str | int | float) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return visible(shortened(str(value), _LONGEST_CELL))


def _aligned(row: Row, widths: list[int]) -> str:
    """Rows cannot wait for later ones, so a column widens from its first long cell onward."""
    cells = list(map(_cell, row))
    widths[:] = map(max, widths, map(len, cells))
    return "  ".join(map(str.ljust, cells, widths)).rstrip() + "\n"


def _framed(path: Path, batch: Batch, pieces: Iterator[str]) -> Iterator[str]:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        yield csv_text([["line", "id", "status", *batch.header]])
        # A model's text can be cut in the middle of a character.
        yield from (piece.encode(errors="backslashreplace").decode() for piece in pieces)
    elif suffix == ".jsonl":
        yield from (piece + "\n" for piece in pieces)
    else:
        yield "["
        yield from ((",\n" if count else "\n") + piece for count, piece in enumerate(pieces))
        yield "\n]\n"


def _page(batch: Batch, summary: Summary) -> str:
    from regretless._report.batch import batch_page

    counts = {**summary.statuses, **({"error": summary.bad_lines} if summary.bad_lines else {})}
    return batch_page(
        batch.title,
        counts,
        summary.outcome(),
        batch.promise(summary),
        list(map(title, ["line", "id", "status", *batch.header])),
        summary.first_rows,
        bool(summary.stopped),
    )


def out_of_budget(error: BudgetSpentError) -> int:
    """Say that a calibration was cut short, and return the exit code."""
    complain(f"Stopped before the cap was calibrated: {error}", "warning")
    return Exit.LIMIT
