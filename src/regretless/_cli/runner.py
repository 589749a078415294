"""The one path of every command: read, ask or audit, show, write, and give the exit code."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass, replace
from functools import partial
from importlib import import_module
from inspect import Parameter, Signature, cleandoc, signature
from typing import Annotated, Any

import cyclopts

from regretless._cli import stopwatch
from regretless._cli.exits import Exit
from regretless._cli.routes import Route
from regretless._cli.terminal import progress_bar, show
from regretless._core.certificate import MALFORMED, Audit
from regretless._core.errors import InputError, non_negative
from regretless._core.question import spelled
from regretless._core.result import SCHEMA, Result
from regretless._core.run import Interrupted
from regretless._core.view import View
from regretless._io.answers import Answer
from regretless._io.flags import (
    QUESTION,
    SEARCH,
    Batch,
    File,
    Job,
    Jobs,
    Output,
    Scheduler,
    complain,
    require_workers,
)
from regretless._io.source import name_of
from regretless._io.writing import csv_lines, write_whole

_LIMIT_HELP = "Seconds after which to print the best answer so far. Ctrl-C does so at any time."
_ANSWER = Annotated[File, cyclopts.Parameter(help="The answer, or - for standard input.")]
_MORE_HELP = "Further files. Each gets its own answer or error, and its own time limit."
_MORE = Annotated[str, cyclopts.Parameter(help=_MORE_HELP)]
_NAME_IT = "The files were taken for a game and its answer. If they are not, add --for COMMAND."
_TOL_HELP = "How far off the answer may be, with no allowance for rounding."
_TIME_LIMIT = Annotated[float | None, cyclopts.Parameter(group=SEARCH, help=_LIMIT_HELP)]
_TOL = Annotated[float | None, cyclopts.Parameter(group=QUESTION, help=_TOL_HELP)]


def command_of(route: Route) -> Callable[..., int]:
    """Return a question's command, or its `verify`, with the shared flags added."""
    module, verifying = import_module(f"regretless.{route.entry.folder}.command"), route.verifying
    own = signature(module.command).parameters
    shared: dict[str, Any] = {"time_limit": (_TIME_LIMIT, None), "output": (Output, Output())}
    shared |= {"tol": (_TOL, None)} if verifying else {}
    files = [one for one in own.values() if one.kind is not Parameter.KEYWORD_ONLY]
    flags = [one for one in own.values() if one.kind is Parameter.KEYWORD_ONLY]
    if verifying and files[-1].kind is not Parameter.VAR_POSITIONAL:
        files.append(Parameter("answer", Parameter.POSITIONAL_ONLY, annotation=_ANSWER))
    many = not verifying and hasattr(module, "MANY_FILES")
    if many:
        files.append(Parameter("more", Parameter.VAR_POSITIONAL, annotation=_MORE))
        shared |= {"jobs": (Jobs, 1), "scheduler": (Scheduler, None)}
    flags += [
        Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in shared.items()
        if name not in own
    ]

    def run(*names: str, **given: Any) -> int:
        given = {one.name: one.default for one in flags} | given
        inputs = _checked(names, given)
        if verifying and len(names) < 2:
            raise InputError("verify needs the problem's file and then the answer's.")
        passed = {name: value for name, value in given.items() if name in own}
        if many and _wants_lines(names, given):
            from regretless._cli.many_files import run_files

            options = {name: given[name] for name in shared}
            most = dict(_flattened(given)).get("max_cells")
            return run_files(names, partial(module.command, **passed), max_cells=most, **options)
        try:
            job: Job | Batch = module.command(*(names[:-1] if verifying else names), **passed)
        except InputError as error:
            raise InputError(f"{error}\n{_NAME_IT}") if route.guessed else error from None
        output: Output = given["output"]
        lines = isinstance(job, Batch) and not verifying
        output.prepare(*inputs, suffixes=(*[".jsonl"] * lines, ".json", ".csv"))
        source = name_of(names[0]) if names else ""
        if verifying:
            opened = route.answer is not None and route.answer.path == names[-1]
            answer = route.answer if route.answer and opened else Answer(names[-1])
            terms = {} if "tol" in own and isinstance(job, Job) else {"tol": given["tol"]}
            audit = _audit(job, source, answer, terms, given["time_limit"])
            if route.guessed and audit.certificate == MALFORMED:
                raise InputError(f"{audit.findings[0]}\n{_NAME_IT}")
            return _deliver_audit(audit, job, source, output)
        try:
            if isinstance(job, Batch):
                from regretless._cli.batch import run_batch

                return run_batch(job, source, given["time_limit"], output)
            return _answer(job, source, given["time_limit"], output)
        except job.stops as error:
            complain(f"Stopped before there was an answer: {error}", "warning")
            return Exit.LIMIT

    text = cleandoc(module.command.__doc__)
    if verifying:
        text = cleandoc(module.VERIFY) + "\n\n" + "".join(text.partition("Parameters\n---")[1:])
    run.__doc__, run.__name__ = text, "verify" if verifying else "command"
    run.__annotations__ = {one.name: one.annotation for one in (*files, *flags)}
    vars(run)["__signature__"] = Signature([*files, *flags])
    return run


def _wants_lines(names: tuple[str, ...], given: dict[str, Any]) -> bool:
    """A pattern that matches a single file must still give the lines that were asked for."""
    require_workers(given["jobs"], given["scheduler"])
    path = given["output"].output
    return bool(names[1:] or given["scheduler"] or (path and path.suffix.lower() == ".jsonl"))


def _checked(names: tuple[str, ...], given: dict[str, Any]) -> list[str]:
    """Vet the flags that all commands share, and return every word that may name an input."""
    flat = dict(_flattened(given))
    for name in ("tol", "time_limit", "seed"):
        non_negative("--" + name.replace("_", "-"), flat.get(name))
    for name, group in given.items():
        if name == "method" and group is not None:
            given[name] = spelled(group)
        elif isinstance(getattr(group, "method", None), str):
            given[name] = replace(group, method=spelled(group.method))
    words = [word for word in (*names, *flat.values()) if isinstance(word, str)]
    words += [w for many in flat.values() if isinstance(many, list | tuple) for w in many]
    if words.count("-") > 1:
        raise InputError("Only one of the files can come from standard input.")
    return [word for word in words if isinstance(word, str)]


def _flattened(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in given.items():
        yield from _flattened(vars(value)) if is_dataclass(value) else [(name, value)]


def _answer(job: Job, source: str, time_limit: float | None, output: Output) -> int:
    time_limit = stopwatch.remaining(time_limit)
    try:
        with progress_bar("bound", time_limit) as bar:
            # A watched method has more of its answers checked, which draws the report's curve.
            watcher = (lambda _: None) if output.report else None
            result = job.ask(time_limit=time_limit, progress=bar or watcher)
    except Interrupted as interrupt:
        result = interrupt.result
    result = replace(result, notes=tuple(dict.fromkeys((*job.notes, *result.notes))))
    deliver(result, lambda: result.to_dict() | {"read_as": list(result.notes)}, source, output)
    job.then(result)
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _audit(
    job: Job | Batch, source: str, answer: Answer, terms: dict[str, Any], time_limit: float | None
) -> Audit:
    if isinstance(job, Batch):
        from regretless._cli.batch import audit_batch

        return audit_batch(job, source, answer, terms["tol"], stopwatch.remaining(time_limit))
    assert job.check is not None  # Only a command with `VERIFY` gets here.
    return job.check(answer, time_limit=stopwatch.remaining(time_limit), **terms)


def _deliver_audit(audit: Audit, job: Job | Batch, source: str, output: Output) -> int:
    notes = tuple(job.notes) if isinstance(job, Job) else ()
    data = {"schema": SCHEMA, "question": audit._question, **audit.to_dict(), "read_as": notes}
    deliver(audit, lambda: data, source, output, notes)
    return Exit.ANSWERED if audit else Exit.LIMIT if audit.undecided else Exit.FOUND_WANTING


def deliver(
    found: Result[Any] | Audit,
    data: Callable[[], dict[str, Any]],
    source: str,
    output: Output,
    notes: tuple[str, ...] = (),
) -> None:
    """Print the answer and write the files. Each form is built only if it is wanted."""

    def view() -> View:
        own = found._view()
        return replace(own, title=own.title or source, notes=(*notes, *own.notes))

    path = output.output
    wants_csv = path is not None and path.suffix.lower() == ".csv"
    text = ""
    if output.json or (path is not None and not wants_csv):
        text = json.dumps(data(), allow_nan=False) + "\n"
    try:
        if path is not None:
            rows = found._rows if isinstance(found, Audit) else found.solution._rows
            write_whole(path, csv_lines(rows()) if wants_csv else text)
    finally:  # A full disk should not cost the answer as well.
        if output.json:
            sys.stdout.write(text)
        else:
            show(view(), source)
    if output.report is not None:
        from regretless import _report

        _report.write(view(), output.report)
