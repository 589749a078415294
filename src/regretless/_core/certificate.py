"""What a checker says about an answer."""

from dataclasses import asdict, dataclass
from decimal import ROUND_CEILING, Context
from typing import Any, Literal

Kind = Literal["exact", "numerical", "statistical", "none"]


def format_bound(bound: float) -> str:
    """Write an upper bound with three digits, rounding up so that it stays an upper bound."""
    digits = Context(prec=3, rounding=ROUND_CEILING).create_decimal(repr(float(bound)))
    return f"{float(digits):.3g}"


@dataclass(frozen=True)
class Certificate:
    """A promise about an answer, computed by a checker that is independent of the solver.

    Attributes
    ----------
    measure
        What is bounded, in words.
    bound
        An upper bound on the measure, in the problem's units. None if `kind` is "none".
    kind
        "exact" (rational arithmetic), "numerical" (rounding is included in the bound),
        "statistical" (holds with probability `confidence`) or "none" (no honest bound exists).
    confidence
        The probability with which a statistical bound holds.
    assumes
        Any part of the claim that the checker did not verify itself.
    """

    measure: str
    bound: float | None
    kind: Kind
    confidence: float | None = None
    assumes: str | None = None

    def __post_init__(self) -> None:
        if (self.bound is None) != (self.kind == "none"):
            raise ValueError('A certificate has a bound unless its kind is "none".')

    def __str__(self) -> str:
        if self.bound is None:
            return f"no bound on {self.measure}"
        return f"{self.measure} <= {format_bound(self.bound)} ({self.kind})"

    def to_dict(self) -> dict[str, Any]:
        """Return the certificate as JSON-ready data."""
        return asdict(self)


@dataclass(frozen=True)
class Finding:
    """One thing that a checker noticed. `str(finding)` is its message.

    Attributes
    ----------
    message
        A sentence in the user's own labels.
    who, alternative, gain
        Where the finding is a better choice: who has it, what it is and how much it gains.
    """

    message: str
    who: str | None = None
    alternative: str | None = None
    gain: float | None = None

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Audit:
    """A checker's judgement of an answer from anywhere.

    Attributes
    ----------
    certificate
        The bound that holds for the answer as given, whether or not it passed.
    passed
        Whether the answer is well formed and within the tolerance.
    findings
        What is wrong with it, or worth knowing.
    """

    certificate: Certificate
    passed: bool
    findings: tuple[Finding, ...] = ()

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as JSON-ready data."""
        return {
            "passed": self.passed,
            "certificate": self.certificate.to_dict(),
            "findings": [asdict(finding) for finding in self.findings],
        }


def malformed(error: Exception) -> Audit:
    """Fail an answer that could not be read as one, with the reason as its finding."""
    return Audit(Certificate("a malformed answer", None, "none"), False, (Finding(str(error)),))
