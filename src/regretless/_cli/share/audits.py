"""How the audits of splits, allocations and locations end."""

from collections.abc import Sequence

from regretless._cli.audits import deliver_audit
from regretless._cli.exits import Exit
from regretless._core.certificate import Audit
from regretless._io.flags import Output
from regretless.sharing._limits import OUT_OF_TIME


def deliver(
    question: str, audit: Audit, conclusion: str, meaning: str, output: Output, notes: Sequence[str]
) -> int:
    """As `deliver_audit`, but an audit that ran out of time is undecided, not failed."""
    if OUT_OF_TIME not in audit.findings:
        return deliver_audit(question, audit, conclusion, meaning, output, notes)
    conclusion = f"Undecided: {audit.certificate}. Raise --time-limit."
    deliver_audit(question, audit, conclusion, meaning, output, notes)
    return Exit.LIMIT
