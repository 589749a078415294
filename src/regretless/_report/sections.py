"""OLD PATH: a `Result` and an `Audit` add these to a `View` themselves."""

from collections.abc import Iterator, Sequence
from typing import Any

from regretless._core.certificate import Audit, Certificate, format_bound
from regretless._core.result import Result
from regretless._core.view import Convergence
from regretless._io.labels import counted
from regretless._report.figures import Fact, Facts, Remarks
from regretless._report.old_page import Badge, Page, Section
from regretless._report.text import duration

_MOST_REMARKS = 50
_KINDS = {
    "exact": "Shown in rational arithmetic, with no rounding.",
    "numerical": "The bound is true with all rounding counted in.",
    "statistical": "The bound holds with the stated confidence, not with certainty.",
    "none": "No honest bound exists, so nothing is promised.",
}
_STATUSES = {
    "solved": "The answer meets what was asked.",
    "limit": "Time, precision or methods ran out before the answer met what was asked. "
    "The bound is still true.",
    "infeasible": "No answer meets the constraints.",
    "unbounded": "Every answer can be bettered.",
    "undecided": "The evidence does not settle the question.",
}


def certificate_section(result: Result[Any], meaning: str, more: Sequence[Fact] = ()) -> Section:
    """Show a result's certificate. `meaning` explains its measure to a newcomer."""
    facts = [
        *_certificate_facts(result.certificate, meaning),
        *more,
        Fact("Status", result.status, _STATUSES[result.status]),
        Fact("Method", result.method, "It only proposed the answer; a separate checker judged it."),
        Fact("Time", duration(result.seconds)),
    ]
    return Section("Certificate", [Facts(facts)], place="tall")


def audit_sections(audit: Audit, meaning: str) -> list[Section]:
    """Show what the checker found, and the certificate of the answer as it was given."""
    messages = [finding.message for finding in audit.findings]
    facts = Facts(list(_certificate_facts(audit.certificate, meaning)))
    return [
        _remarks_section("Findings", messages, "The checker found nothing to report."),
        Section("Certificate", [facts], place="half"),
    ]


def audit_page(audit: Audit, conclusion: str, meaning: str, notes: Sequence[str]) -> str:
    """Return a page that has only an audit's own sections."""
    return Page(
        title="Audit",
        about=(),
        badge=Badge.of_audit(audit),
        headline=f"The answer {'passes' if audit.passed else 'does not pass'} the check",
        answer=(),
        promise=conclusion,
        sections=[*audit_sections(audit, meaning), *reading_section(notes)],
    ).html()


def reading_section(notes: Sequence[str]) -> list[Section]:
    """Show how a file was read, if its reader had anything to say."""
    return [_remarks_section("How the file was read", notes)] if notes else []


def convergence_section(result: Result[Any]) -> Section:
    """Draw the checked bound over time, or say why there is no curve."""
    history = result._history
    if len(history) > 1 and any(bound for _, bound, _ in history):
        intro = (
            f"The checked bound on {result.certificate.measure} each time a better answer was "
            "found, on a logarithmic scale. Lower is better."
        )
        curve = Convergence(history, result.seconds)
        return Section("Convergence", [curve], [intro], place="half")
    if len(history) > 1:
        intro = "There is no curve to draw: every answer on the way already had a bound of 0."
    elif history:
        seconds, bound, method = history[0]
        intro = (
            f"There is no curve to draw: the record holds one answer, from {method}, "
            f"checked after {duration(seconds)} with a bound of {format_bound(bound)}."
        )
    else:
        intro = "There is no curve to draw: this search recorded no bounds along the way."
    return Section("Convergence", intro=[intro], place="half")


def _remarks_section(title: str, remarks: Sequence[str], if_none: str = "") -> Section:
    if not remarks:
        return Section(title, intro=[if_none], place="half")
    hidden = len(remarks) - _MOST_REMARKS
    left_out = f"{counted(hidden, 'more line')}." if hidden > 0 else ""
    return Section(title, [Remarks(remarks[:_MOST_REMARKS])], left_out=left_out, place="half")


def _certificate_facts(certificate: Certificate, meaning: str) -> Iterator[Fact]:
    yield Fact("Measure", certificate.measure, meaning)
    if certificate.bound is None:
        yield Fact("Bound", "none")
    else:
        bound = format_bound(certificate.bound)
        yield Fact("Bound", f"at most {bound}" if certificate.bound else bound)
    yield Fact("Kind", certificate.kind, _KINDS[certificate.kind])
    if certificate.confidence is not None:
        yield Fact("Confidence", f"{100 * certificate.confidence:.10g}%")
    if certificate.assumes:
        yield Fact("Assumes", certificate.assumes, "The checker did not verify this part.")
