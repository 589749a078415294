"""Run a `Batch`: answer or audit one task a line, in constant memory."""

import json
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from regretless._cli.exits import Exit
from regretless._cli.terminal import counter_bar, say
from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.clock import seconds_left, within
from regretless._core.errors import InputError
from regretless._core.result import SCHEMA, Result, Row
from regretless._core.view import Bar, BarCharts, Bars, Section, Table, View, colour
from regretless._io.answers import OUT_OF_TIME, Answer
from regretless._io.display import shortened, visible
from regretless._io.flags import Batch, Output, Summary, Task, complain
from regretless._io.labels import counted
from regretless._io.records import Record
from regretless._io.source import name_of
from regretless._io.writing import csv_text, write_whole
from regretless._numerics.parallel import ordered_map

_REPORT_ROWS = 20_000
_MOST_FINDINGS = 1000
_LONGEST_CELL = 60
_NARROWEST_COLUMN = 8
_encode = json.JSONEncoder(allow_nan=False).encode  # `dumps` would make one for each line.

Outcome = tuple[int, str | int | None, Result[Any] | Exception]
"""A line's number, its task's id, and its result or error."""


def run_batch(batch: Batch, source: str, time_limit: float | None, output: Output) -> int:
    """Print each result as it comes, write the files, and return the exit code."""
    summary, rows = Summary(), list[list[str]]()
    with ExitStack() as stack:
        with within(time_limit):  # Getting ready may take time too.
            answer, left = stack.enter_context(batch.answering()), seconds_left()
        with closing(_outcomes(batch, answer, left, summary)) as outcomes:
            pieces = _shown(batch, source, outcomes, output, summary, rows)
            if output.output is None:
                for _ in pieces:
                    pass
            else:
                write_whole(output.output, _framed(output.output, batch, pieces))
        view = _view(batch, summary, rows)
        if not output.json:
            say()
            say(f"{view.headline}. {view.promise}".strip())
        elif summary.stopped:
            complain(summary.stopped, "warning")
        if output.report is not None:
            from regretless import _report

            _report.write(view, output.report)
        if summary.bad_lines and not summary.stopped:
            return Exit.BAD_INPUT
        return Exit.LIMIT if view.status == "limit" or summary.stopped else Exit.ANSWERED


def _view(batch: Batch, summary: Summary, rows: list[list[str]]) -> View:
    counts = {
        **summary.statuses,
        **({"with an error": summary.bad_lines} if summary.bad_lines else {}),
    }
    total, parts = sum(counts.values()), (f"{count:,} {status}" for status, count in counts.items())
    bars = [Bar(status, count / total, f"{count:,}") for status, count in counts.items()]
    status = "solved" if set(counts) == {"solved"} else "mixed"
    status = "limit" if summary.stopped or "limit" in counts else status
    drawn = f"Drawn with --seed {summary.seed}." * (summary.seed is not None)
    promise = batch.promise(summary) if summary.statuses else ""
    header = list(map(title, ["line", "id", "status", *batch.header]))
    return View(
        title=batch.title,
        status="error" if summary.bad_lines else status,
        headline=f"{counted(total, 'task')}: {', '.join(parts) or 'none answered'}",
        body=[Table(header, rows, len(header), "Results", total=total, leads=True)],
        promise=" ".join(filter(None, [drawn, summary.stopped, promise])),
        charts=lambda: [
            Section("How the tasks ended", [BarCharts([Bars("Tasks", "", colour(0), bars)])])
        ],
    )


def _outcomes(
    batch: Batch,
    answer: Callable[[int, Task], Result[Any]],
    time_limit: float | None,
    summary: Summary,
) -> Generator[Outcome, None, None]:
    failures: tuple[type[Exception], ...] = InputError, *batch.failures

    def attempt(record: Record) -> Outcome:
        if isinstance(record.value, InputError):
            return record.line, None, record.value
        name = record.value.get("id", record.value.get("task_id"))
        name = name if isinstance(name, str | int) else None
        try:
            return record.line, name, answer(record.line, record.value)
        except batch.stops:
            raise
        except failures as error:
            return record.line, name, error

    with ExitStack() as stack:
        pool = ThreadPoolExecutor(batch.workers) if batch.workers > 1 else None
        if pool is not None:
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        tasks = _until_damage(batch.tasks())
        if time_limit is not None:
            tasks = _in_time(tasks, time_limit, summary)
        try:
            yield from ordered_map(attempt, tasks, pool, 4 * batch.workers)
        except batch.stops as error:
            summary.stopped = f"Stopped there: {error}"


def _in_time(tasks: Iterator[Record], seconds: float, summary: Summary) -> Iterator[Record]:
    """Tasks already handed to the workers are finished, since they may have been paid for."""
    deadline = time.perf_counter() + seconds
    for task in tasks:
        if time.perf_counter() >= deadline:
            summary.stopped = f"The time limit stopped the batch before line {task.line:,}."
            return
        yield task


def _until_damage(lines: Iterable[Record]) -> Iterator[Record]:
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
    batch: Batch,
    name: str,
    outcomes: Iterator[Outcome],
    output: Output,
    summary: Summary,
    rows: list[list[str]],
) -> Iterator[str]:
    """Print the outcomes, and yield each as the output file wants it."""
    suffix = output.output.suffix.lower() if output.output else ""
    header = ["line", "id", "status", *batch.header]
    widths = [max(len(title(name)), _NARROWEST_COLUMN) for name in header]
    kept = _REPORT_ROWS if output.report else 0
    awaited = name == name_of("-") or batch.workers > 1  # Someone may be waiting for each line.
    try:
        with counter_bar("tasks", wanted=not sys.stdout.isatty()) as advance:
            for count, (line, task, result) in enumerate(outcomes):
                _note(batch, f"{name}, line {line}", result, summary)
                text = _json(line, task, result) if output.json or "json" in suffix else ""
                row: Row = ()
                if not output.json or suffix == ".csv" or count < kept:
                    row = _row(batch, line, task, result)
                if count < kept:
                    rows.append(list(map(_cell, row)))
                if not (output.json or count):
                    sys.stdout.write(_aligned(list(map(title, header)), widths))
                sys.stdout.write(text + "\n" if output.json else _aligned(row, widths))
                if awaited:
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
    summary.methods.add(result.method)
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
    return _encode(data | {"line": line, "id": task})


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
    text = str(value)
    if len(text) <= _LONGEST_CELL and text.isprintable():  # Most cells, at a fraction of the cost.
        return text
    return visible(shortened(text, _LONGEST_CELL))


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


def audit_batch(
    batch: Batch, source: str, results: Answer, tol: float | None, time_limit: float | None
) -> Audit:
    """Judge each result against the task in its place, and give the worst certificate."""
    findings: list[Finding] = []
    worst: Certificate | None = None
    count = failed = 0
    name, question, late = name_of(results.path or ""), batch.question, False
    deadline = time.perf_counter() + (float("inf") if time_limit is None else time_limit)
    for task, result in zip_longest(batch.tasks(), results.records(batch.max_characters)):
        if task is None or result is None:
            longer = name if task is None else source
            raise InputError(f"{longer} has more records. Give one result for each task, in order.")
        if late := count > 0 and time.perf_counter() >= deadline:
            break
        if "error" in (answer := _value(name, result)):
            nothing = Certificate("a task that was not answered", None, "none")
            audit = Audit(nothing, False, (Finding("There is no result."),))
        else:
            problem = _value(source, task)
            try:
                audit = batch.check(problem, answer, tol=tol)
            except InputError as error:
                raise InputError(f"{source}, line {task.line}: {error}") from None
        question = batch.question or audit._question or question
        count, failed = count + 1, failed + (not audit.passed)
        if len(findings) < _MOST_FINDINGS:
            findings += [replace(f, message=f"Line {task.line}: {f}") for f in audit.findings]
        worst = max(worst or audit.certificate, audit.certificate, key=_badness)
    assert worst is not None  # An empty file is refused.
    judged = counted(count, batch.noun)
    verdict = f"Failed: {failed:,} of {judged}." if failed else f"Passed: {judged}, {batch.basis}."
    if late:
        findings.append(OUT_OF_TIME)
        worst = Certificate("an unfinished audit", None, "none")
        verdict = verdict if failed else f"Undecided after {judged}. Raise --time-limit."
    meaning, passed = f"The worst over all tasks, {batch.basis}.", not (failed or late)
    return Audit(worst, passed, tuple(findings), late and not failed, verdict, question, meaning)


def _badness(certificate: Certificate) -> float:
    return float("inf") if certificate.bound is None else certificate.bound


def _value(name: str, record: Record) -> Task:
    if isinstance(record.value, InputError):
        raise InputError(f"{name}, line {record.line}: {record.value}")
    return record.value
