"""`regretless verify` for the results of `pick`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Annotated, Any

from cyclopts import Parameter

from regretless import answers
from regretless._cli.audits import deliver_audit
from regretless._cli.pick.code import Running, is_table, matrices
from regretless._cli.pick.old_batch import MaxCharacters
from regretless._cli.pick.safe import Limits, require_one_cap
from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError
from regretless._io import flags as options
from regretless._io.flags import Amount, File, MaxCells, Output
from regretless._io.labels import counted
from regretless._io.options import MAX_CELLS
from regretless._io.reading import read_table
from regretless._io.records import MAX_CHARACTERS, Record, field, read_records
from regretless._io.source import open_source
from regretless.answers._code.matrix import spelled
from regretless.answers._code.table import read_matrix
from regretless.answers._live.flags import Live
from regretless.answers._voting.command import model_weights
from regretless.answers._voting.methods import RULES

_MOST_FINDINGS = 1000
_ONLY_THE_FILE = (
    "verify reads only the scores, answers and preferences in the file. It asks no model, "
    "so it cannot audit a choice that was made with --endpoint."
)
# These flags of `pick` cannot change an audit. They are accepted so that one list serves both.
_Unused = Parameter(show=False)

Task = dict[str, Any]


@Parameter(name="*", group=options.QUESTION)
@dataclass(frozen=True, kw_only=True)
class Stated:
    """Terms of `pick code` and `pick vote`. One that is left out is taken from each result.

    Parameters
    ----------
    method
        The method of pick code or pick vote to judge by. The default is what each result states,
        as for the flags below.
    alpha
        As for pick code.
    beta
        As for pick code.
    max_samples
        As for pick vote.
    confidence
        As for pick vote.
    weights
        As for pick vote.
    verbatim
        As for pick vote.
    """

    method: str = "auto"
    alpha: float | None = None
    beta: float | None = None
    max_samples: int | None = None
    confidence: float | None = None
    weights: tuple[str, ...] = ()
    verbatim: bool = False

    def _question(self) -> str | None:
        if self.method == "maximal_lottery":
            return "minimax_winner"
        return "vote" if self.method in RULES else None


def verify(
    tasks: File,
    results: File,
    /,
    *,
    limits: Limits = Limits(),
    calibrate: Annotated[str | None, Parameter(group=options.QUESTION)] = None,
    level: Amount = None,
    stated: Stated = Stated(),
    tol: Amount = None,
    running: Running = Running(),
    output: Output = Output(),
    sheet: Annotated[str | None, Parameter(group=options.READING)] = None,
    max_cells: Annotated[MaxCells, Parameter(group=options.READING)] = None,
    max_characters: MaxCharacters = MAX_CHARACTERS,
    time_limit: Annotated[float | None, _Unused] = None,
    seed: Annotated[int | None, _Unused] = None,
    models: Annotated[tuple[str, ...], _Unused] = (),
    live: Annotated[Live, _Unused] = Live(),
) -> int:
    """Audit choices among a model's answers. Exit code 1 means that one failed.

    It takes the flags of pick safe, pick code and pick vote, but asks no model.

    Example:

        regretless verify tasks.jsonl chosen.jsonl --cap 0.1

    Parameters
    ----------
    tasks
        The tasks, as pick reads them.
    results
        JSON Lines in the same order: what pick wrote, or objects such as {"choice": 2}.
    calibrate
        Set the cap from these labelled tasks, as pick safe does.
    level
        With --calibrate, the share of answers that may be harmful.
    tol
        The largest acceptable shortfall.
    sheet
        The worksheet that holds a pass matrix.
    """
    if [tasks, results, calibrate].count("-") > 1:
        raise InputError("Only one of the files can come from standard input.")
    output.prepare(tasks, results, *filter(None, [calibrate]))
    terms = _changed(limits) | _changed(stated)
    if weights := model_weights(terms.pop("weights", ())):
        terms["weights"] = weights
    if calibrate is not None or level is not None:
        require_one_cap(limits, calibrate, level)
        assert calibrate is not None
        assert level is not None
        terms["cap"] = answers.calibrate(calibrate, level=level).solution
    records = read_records(tasks, max_characters)
    if not running.run and is_table(tasks):
        source = open_source(tasks, MAX_CELLS if max_cells is None else max_cells)
        rows, _, _ = read_matrix(read_table(source, sheet=sheet))
        records = iter([Record(1, {"passes": spelled(rows)})])
    with matrices(running) as matrix:

        def judge(task: Task, answer: Task) -> Audit:
            if field(task, "programs") is not None:
                task = task | {"passes": spelled(matrix(task).rows)}
            return answers.check(task | terms, answer, question=stated._question(), tol=tol)

        pairs = zip_longest(records, read_records(results, max_characters))
        return _deliver(_audits(tasks, results, pairs, judge), output)


def _changed(flags: Limits | Stated) -> dict[str, Any]:
    return {name: v for name, v in vars(flags).items() if v != getattr(type(flags), name)}


def _deliver(audits: Iterator[tuple[int, Audit]], output: Output) -> int:
    findings: list[Finding] = []
    worst: Certificate | None = None
    count = failed = 0
    for line, audit in audits:
        count, failed = count + 1, failed + (not audit.passed)
        if len(findings) < _MOST_FINDINGS:
            findings += [replace(f, message=f"Line {line}: {f}") for f in audit.findings]
        worst = max(worst or audit.certificate, audit.certificate, key=_badness)
    assert worst is not None  # An empty file is refused.
    verdict = f"Failed: {failed:,} of {counted(count, 'choice')}."
    if not failed:
        verdict = f"Passed: {counted(count, 'choice')}, by the scores and votes in the file."
    meaning = "The worst over all tasks, by the scores and votes in the file."
    audit = Audit(worst, not failed, tuple(findings))
    return deliver_audit("pick", audit, verdict, meaning, output)


def _badness(certificate: Certificate) -> float:
    return float("inf") if certificate.bound is None else certificate.bound


def _audits(
    tasks: str,
    results: str,
    pairs: Iterator[tuple[Record | None, Record | None]],
    judge: Callable[[Task, Task], Audit],
) -> Iterator[tuple[int, Audit]]:
    for task, result in pairs:
        if task is None or result is None:
            longer = results if task is None else tasks
            raise InputError(f"{longer} has more records. Give one result for each task, in order.")
        answer = _value(results, result)
        if "error" in answer:
            nothing = Certificate("a task that was not answered", None, "none")
            yield task.line, Audit(nothing, False, (Finding("There is no result."),))
            continue
        problem = _value(tasks, task)
        try:
            audit = judge(problem, answer)
        except InputError as error:
            live = field(problem, "question", "prompt") is not None and _lacks_data(error)
            advice = f"\n{_ONLY_THE_FILE}" * live
            raise InputError(f"{tasks}, line {task.line}: {error}{advice}") from None
        yield task.line, audit


def _lacks_data(error: InputError) -> bool:
    return "lacks the field" in str(error) or "an endpoint" in str(error)


def _value(name: str, record: Record) -> Task:
    if isinstance(record.value, InputError):
        raise InputError(f"{name}, line {record.line}: {record.value}")
    return record.value
