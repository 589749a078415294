"""What a checker says about an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from decimal import ROUND_CEILING, Context
from typing import Any, Literal

from regretless._core.view import Fact, Facts, Section, Shown, Table, View

Kind = Literal["exact", "numerical", "statistical", "none"]

_KINDS = {
    "exact": "Shown in rational arithmetic, with no rounding.",
    "numerical": "The bound is true with all rounding counted in.",
    "statistical": "The bound holds with the stated confidence, not with certainty.",
    "none": "No honest bound exists, so nothing is promised.",
}
_AUDITED = {
    "passed": "The answer passes the check",
    "failed": "The answer does not pass the check",
    "undecided": "The check could not settle the answer",
}


def format_bound(bound: float) -> str:
    """Write an upper bound with three digits, rounding up so that it stays an upper bound."""
    above = float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(repr(float(bound))))
    return f"{above:,.0f}" if 1000 <= above < 1e9 else f"{above:.3g}"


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
        return dict(vars(self))  # `asdict` would take a tenth of a small task's time.

    def _added_to(
        self, view: View, meaning: str, more: Sequence[Fact] = (), after: Sequence[Section] = ()
    ) -> View:
        """Give a view this certificate's section, and its assumptions as an alarm."""

        def sections() -> Iterator[Section]:
            bound = "none" if self.bound is None else format_bound(self.bound)
            facts = [
                Fact("Measure", self.measure, meaning),
                Fact("Bound", f"at most {bound}" if self.bound else bound),
                Fact("Kind", self.kind, _KINDS[self.kind]),
            ]
            if self.confidence is not None:
                facts.append(Fact("Confidence", f"{100 * self.confidence:.10g}%"))
            yield Section("Certificate", [Facts([*facts, *more])], place="tall")
            yield from after

        assumed = [f"This assumes: {self.assumes.rstrip('.')}."] if self.assumes else []
        return replace(view, alarms=(*view.alarms, *assumed), closing=sections)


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
class Audit(Shown):
    """A checker's judgement of an answer from anywhere.

    Attributes
    ----------
    certificate
        The bound that holds for the answer as given, whether or not it passed.
    passed
        Whether the answer is well formed and within the tolerance.
    findings
        What is wrong with it, or worth knowing.
    undecided
        Whether it failed only because time or data ran out before it was shown right or wrong.
    """

    certificate: Certificate
    passed: bool
    findings: tuple[Finding, ...] = ()
    undecided: bool = False
    _conclusion: str = field(default="", compare=False, repr=False)
    """The closing sentence, if the question has a better one than the usual."""
    _question: str = field(default="", compare=False, repr=False)
    _meaning: str = field(default="", compare=False, repr=False)
    _problem: Any = field(default=None, compare=False, repr=False)
    """The problem, if the page is to draw it."""
    _body: Sequence[str | Table] = field(default=(), compare=False, repr=False)
    """A part of the answer that the user asked to see."""

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as JSON-ready data."""
        return {
            "passed": self.passed,
            "undecided": self.undecided,
            "certificate": self.certificate.to_dict(),
            "findings": [asdict(finding) for finding in self.findings],
        }

    def _rows(self) -> Iterator[Sequence[str | float]]:
        yield ("who", "alternative", "gain", "message")
        for finding in self.findings:
            gain = "" if finding.gain is None else finding.gain
            yield (finding.who or "", finding.alternative or "", gain, finding.message)

    def _view(self) -> View:
        status = "passed" if self.passed else "undecided" if self.undecided else "failed"
        bound, measure = self.certificate.bound, self.certificate.measure
        found = f"there is no bound on {measure}"
        if bound is not None:
            found = f"{measure} is at most {format_bound(bound)}"
        drawn = self._problem._view() if isinstance(self._problem, Shown) else View()
        view = View(
            title=drawn.title,
            about=drawn.about,
            status=status,
            headline=_AUDITED[status],
            body=[*self._body, *map(str, self.findings), *[""] * bool(self.findings)],
            promise=self._conclusion or f"{status.capitalize()}: {found}.",
            charts=drawn.charts,
        )
        return self.certificate._added_to(view, self._meaning)


MALFORMED = Certificate("a malformed answer", None, "none")
