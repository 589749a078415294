"""`regretless solve` on many files: an answer or an error for each, in the order given."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from regretless._cli.exits import Exit
from regretless._cli.games.equilibria import guarantee
from regretless._cli.games.searching import exit_code
from regretless._cli.solve import Question, show_answer
from regretless._cli.terminal import say
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.flags import Output, complain
from regretless._io.options import MAX_CELLS
from regretless._io.source import name_of, open_source
from regretless._io.workers import workers
from regretless._io.writing import write_whole
from regretless._numerics.parallel import IN_FLIGHT, ordered_map
from regretless.games._game import Game

_BEST_TO_WORST = (Exit.ANSWERED, Exit.LIMIT, Exit.BAD_INPUT)
_NAMED = ("builtin:", "openspiel:")
_AHEAD_PER_JOB = 16
_LEAST_SECONDS = 0.1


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
    shown: tuple[Game, Result[Any], str] | None = None


def solve_many(
    names: Sequence[str], question: Question, output: Output, jobs: int, scheduler: str | None
) -> int:
    """Solve each file, and return the worst exit code."""
    _prepare(names, output)
    attempt = partial(_attempt, question, output)
    ahead = IN_FLIGHT if scheduler else _AHEAD_PER_JOB * jobs
    codes: list[int] = []
    lines: list[str] = []
    try:
        with workers(min(jobs, len(names)), scheduler) as executor:
            files = _packed(names, question) if executor else map(_File, names)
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


def _prepare(names: Sequence[str], output: Output) -> None:
    if names[0].startswith("--"):
        raise InputError(f"Unknown option: {names[0]}\nSee: regretless solve --help")
    if names.count("-") > 1:
        raise InputError("Only one of the files can come from standard input.")
    if output.report is not None:
        raise InputError("--report draws one game, solved here. Solve that file on its own.")
    output.prepare(*names, suffixes=(".jsonl",))


def _packed(names: Sequence[str], question: Question) -> Iterator[_File]:
    """Workers get bytes, so they need no shared disk, and parse them, so that is shared too."""
    most = question.reading.max_cells
    for name in names:
        content: bytes | InputError | None = None
        try:
            if not name.lower().startswith(_NAMED):
                content = open_source(name, MAX_CELLS if most is None else most).data
        except InputError as error:
            content = error
        yield _File(name, content)


def _read(question: Question, file: _File) -> Game:
    if file.content is None:
        return question.read(file.name)
    if isinstance(file.content, InputError):
        raise file.content
    with TemporaryDirectory(prefix="regretless-") as folder:
        copy = Path(folder, "game" + Path(file.name).suffix)
        copy.write_bytes(file.content)
        try:
            return question.read(str(copy))
        except InputError as error:
            raise InputError(str(error).replace(str(copy), name_of(file.name))) from None


def _attempt(question: Question, output: Output, file: _File) -> _Outcome:
    started, limit = time.perf_counter(), question.time_limit
    try:
        game = _read(question, file)
        if limit is not None:
            limit = max(limit - (time.perf_counter() - started), min(limit, _LEAST_SECONDS))
        result = question.ask(game, time_limit=limit)
        data = None
        if output.json or output.output is not None:
            data = result.to_dict() | {"read_as": list(game._notes)}
    except InputError as error:
        return _Outcome(Exit.BAD_INPUT, str(error))
    except MemoryError:
        return _Outcome(Exit.BAD_INPUT, "There is not enough memory for this problem.")
    except Exception as error:  # Not even a fault of ours may cost the other files.
        return _lost(error)
    late = limit is not None and result.seconds >= limit
    promise = guarantee(result, "the time limit" if late else None, question.exact)
    return _Outcome(exit_code(result), None, data, None if output.json else (game, result, promise))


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
        show_answer(name, *outcome.shown)
        say()
    sys.stdout.flush()
