"""One question asked of many files: an answer or an error for each, in the order given."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from regretless._cli import stopwatch
from regretless._cli.exits import Exit
from regretless._cli.terminal import say, show
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.flags import Job, Output, complain
from regretless._io.options import MAX_CELLS
from regretless._io.source import name_of, open_source
from regretless._io.workers import workers
from regretless._io.writing import write_whole
from regretless._numerics.parallel import IN_FLIGHT, ordered_map

_BEST_TO_WORST = (Exit.ANSWERED, Exit.LIMIT, Exit.BAD_INPUT)
_NAMED = re.compile(r"[A-Za-z]{2,}:")
"""Starts a problem that is named rather than stored, as in builtin:NAME."""
_AHEAD_PER_JOB = 16


@dataclass(frozen=True)
class _File:
    """A name, with its content or the reason for having none if it is to be read elsewhere."""

    name: str
    content: bytes | InputError | None = None


@dataclass(frozen=True)
class _Outcome:
    """Holds only the forms that are wanted, because it may cross a network."""

    code: int
    error: str | None = None
    data: dict[str, Any] | None = None
    shown: Result[Any] | None = None


def run_files(
    names: Sequence[str],
    read: Callable[[str], Job],
    *,
    time_limit: float | None,
    output: Output,
    jobs: int,
    scheduler: str | None,
    max_cells: int | None,
) -> int:
    """Answer each file, and return the worst exit code. `read` is sent to the workers."""
    if names[0].startswith("--"):
        raise InputError(f"Unknown option: {names[0]}\nSee the command's --help.")
    if output.report is not None:
        raise InputError("--report draws one problem, solved here. Give that file on its own.")
    output.prepare(*names, suffixes=(".jsonl",))
    attempt = partial(_attempt, read, time_limit, output)
    ahead = IN_FLIGHT if scheduler else _AHEAD_PER_JOB * jobs
    codes: list[int] = []
    lines: list[str] = []
    try:
        with workers(min(jobs, len(names)), scheduler) as executor:
            files = _packed(names, max_cells) if executor else map(_File, names)
            with closing(ordered_map(attempt, files, executor, ahead, _lost)) as outcomes:
                for name, outcome in zip(names, outcomes, strict=True):
                    _deliver(name, outcome, output, lines)
                    codes.append(outcome.code)
    except KeyboardInterrupt:
        if not codes:
            raise
        complain(f"Stopped by Ctrl-C after {len(codes):,} of {len(names):,} files.", "warning")
        codes.append(Exit.LIMIT)
    finally:
        if output.output is not None and lines:
            write_whole(output.output, lines)
    return max(codes, key=_BEST_TO_WORST.index)


def _packed(names: Sequence[str], most: int | None) -> Iterator[_File]:
    """Workers get bytes, so they need no shared disk, and parse them, so that is shared too."""
    for name in names:
        content: bytes | InputError | None = None
        try:
            if not _NAMED.match(name) or Path(name).exists():
                content = open_source(name, MAX_CELLS if most is None else most).data
        except InputError as error:
            content = error
        yield _File(name, content)


def _read(read: Callable[[str], Job], file: _File) -> Job:
    if file.content is None:
        return read(file.name)
    if isinstance(file.content, InputError):
        raise file.content
    with TemporaryDirectory(prefix="regretless-") as folder:
        copy = Path(folder, "problem" + Path(file.name).suffix)
        copy.write_bytes(file.content)
        try:
            return read(str(copy))
        except InputError as error:
            raise InputError(str(error).replace(str(copy), name_of(file.name))) from None


def _attempt(
    read: Callable[[str], Job], limit: float | None, output: Output, file: _File
) -> _Outcome:
    started = time.perf_counter()
    try:
        job = _read(read, file)
        result = job.ask(time_limit=stopwatch.remaining(limit, started), progress=None)
        result = replace(result, notes=tuple(dict.fromkeys((*job.notes, *result.notes))))
        data = None
        if output.json or output.output is not None:
            data = result.to_dict() | {"read_as": list(result.notes)}
    except InputError as error:
        return _Outcome(Exit.BAD_INPUT, str(error))
    except MemoryError:
        return _Outcome(Exit.BAD_INPUT, "There is not enough memory for this problem.")
    except Exception as error:  # Not even a fault of ours may cost the other files.
        return _lost(error)
    code = Exit.LIMIT if result.status == "limit" else Exit.ANSWERED
    return _Outcome(code, None, data, None if output.json else result)


def _lost(error: Exception) -> _Outcome:
    if isinstance(error, BrokenExecutor):
        raise error
    return _Outcome(Exit.BAD_INPUT, f"It could not be solved ({type(error).__name__}: {error}).")


def _deliver(name: str, outcome: _Outcome, output: Output, lines: list[str]) -> None:
    data = outcome.data
    if (error := outcome.error) is not None:
        error = error if error.startswith(name_of(name)) else f"{name_of(name)}: {error}"
        data = {"error": error}
        complain(error)
    if data is not None:
        line = json.dumps({"file": name} | data, allow_nan=False) + "\n"
        if output.output is not None:
            lines.append(line)
        if output.json:
            sys.stdout.write(line)
    if outcome.shown is not None:
        view = outcome.shown._view()
        show(replace(view, notes=view.notes or [""]), name_of(name))  # Each is named.
        say()
    sys.stdout.flush()
