"""How every area's `verify` reports."""

from collections.abc import Iterator, Sequence

from regretless._cli.exits import Exit
from regretless._cli.terminal import say
from regretless._core.certificate import Audit
from regretless._core.result import SCHEMA, Row
from regretless._io.flags import Output


def audit_rows(audit: Audit) -> Iterator[Row]:
    """Yield the findings as a table."""
    yield ("who", "alternative", "gain", "message")
    for finding in audit.findings:
        gain = "" if finding.gain is None else finding.gain
        yield (finding.who or "", finding.alternative or "", gain, finding.message)


def deliver_audit(
    question: str,
    audit: Audit,
    conclusion: str,
    meaning: str,
    output: Output,
    notes: Sequence[str] = (),
) -> int:
    """Print and write an audit, and return the exit code. `meaning` explains its measure."""

    def show() -> None:
        for paragraph in (notes, [finding.message for finding in audit.findings]):
            for line in [*paragraph, ""] if paragraph else ():
                say(line)
        say(conclusion)

    def page() -> str:
        from regretless._report.sections import audit_page

        return audit_page(audit, conclusion, meaning, notes)

    data = {"schema": SCHEMA, "question": question, **audit.to_dict(), "read_as": list(notes)}
    output.deliver(lambda: data, lambda: audit_rows(audit), show, page)
    return Exit.ANSWERED if audit.passed else Exit.FOUND_WANTING
