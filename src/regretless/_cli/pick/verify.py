"""`regretless verify` for the results of `pick`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Annotated, Any

from cyclopts import Parameter

from regretless import answers
from regretless._cli.audits import deliver_audit
from regretless._cli.options import Amount, File, Output
from regretless._cli.pick.safe import Limits
from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError
from regretless._tables.labels import counted
from regretless._tables.records import Record, read_records

_MOST_FINDINGS = 1000


def verify(
    tasks: File,
    results: File,
    /,
    *,
    limits: Limits = Limits(),
    tol: Amount = None,
    method: Annotated[str, Parameter(show=False)] = "auto",
    seed: Annotated[int, Parameter(show=False)] = 0,
    output: Output = Output(),
) -> int:
    """Audit choices among a model's answers. Exit code 1 means that one failed.

    Example:

        regretless verify tasks.jsonl chosen.jsonl --cap 0.1

    Parameters
    ----------
    tasks
        The tasks, as pick reads them.
    results
        JSON Lines in the same order: what pick wrote, or objects such as {"choice": 2}.
    tol
        The largest acceptable shortfall.
    """
    if tasks == results == "-":
        raise InputError("Only one of the two files can come from standard input.")
    output.prepare(tasks, results)
    terms = {k: v for k, v in vars(limits).items() if v != getattr(Limits, k)}
    findings: list[Finding] = []
    worst: Certificate | None = None
    count = failed = 0
    for line, audit in _audits(tasks, results, terms, tol):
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
    tasks: str, results: str, terms: dict[str, Any], tol: float | None
) -> Iterator[tuple[int, Audit]]:
    for task, result in zip_longest(read_records(tasks), read_records(results)):
        if task is None or result is None:
            longer = results if task is None else tasks
            raise InputError(f"{longer} has more records. Give one result for each task, in order.")
        answer = _value(results, result)
        if "error" in answer:
            nothing = Certificate("a task that was not answered", None, "none")
            yield task.line, Audit(nothing, False, (Finding("There is no result."),))
            continue
        problem = _value(tasks, task) | terms
        try:
            audit = answers.check(problem, answer, tol=tol)
        except InputError as error:
            raise InputError(f"{tasks}, line {task.line}: {error}") from None
        yield task.line, audit


def _value(name: str, record: Record) -> dict[str, Any]:
    if isinstance(record.value, InputError):
        raise InputError(f"{name}, line {record.line}: {record.value}")
    return record.value
