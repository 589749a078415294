"""The one type that every question returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Generic, Literal, Protocol, TypeVar

from regretless._core import index
from regretless._core.certificate import Certificate
from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._core.view import Convergence, Fact, Section, Shown, View, duration, table_of

SCHEMA = 1

Status = Literal["solved", "limit", "infeasible", "unbounded", "undecided"]
Row = Sequence[str | int | float]

_STATUSES = {
    "solved": "The answer meets what was asked.",
    "limit": "Time, precision or methods ran out before the answer met what was asked. "
    "The bound is still true.",
    "infeasible": "No answer meets the constraints.",
    "unbounded": "Every answer can be bettered.",
    "undecided": "The evidence does not settle the question.",
}


class Solution(Protocol):
    """What `Result` needs from an answer in order to show and save it."""

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data."""

    def _rows(self) -> Iterator[Row]:
        """Yield the answer as a flat table, header first."""


S_co = TypeVar("S_co", bound=Solution, covariant=True)


@dataclass(frozen=True, repr=False)
class Result(Shown, Generic[S_co]):
    """An answer together with its certificate.

    Attributes
    ----------
    question
        The function that was asked, such as "nash".
    solution
        The answer. Its type depends on the question alone.
    certificate
        The checker's bound for this answer. It is true whatever the status.
    status
        "solved" if the answer meets what was asked. "limit" if time, precision or the methods
        ran out first; the solution is then the best found. Some questions can also end
        "infeasible", "unbounded" or "undecided".
    method
        The method that proposed the answer.
    seconds
        Wall-clock time, checking included.
    notes
        How the input was read. JSON has them as `read_as`.
    """

    question: str
    solution: S_co
    certificate: Certificate
    status: Status
    method: str
    seconds: float
    notes: tuple[str, ...] = ()
    _history: tuple[tuple[float, float, str], ...] = field(default=(), compare=False)
    """Each improvement of the checked bound: seconds, bound and method."""
    _stopped_by: str | None = field(default=None, compare=False)
    _problem: Any = field(default=None, compare=False)
    _more: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """What a command adds under further keys, each with a `to_dict` of its own."""

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the JSON-ready data that `--json` prints."""
        return {
            "schema": SCHEMA,
            "question": self.question,
            "method": self.method,
            "status": self.status,
            "seconds": self.seconds,
            "solution": self.solution.to_dict(),
            "certificate": self.certificate.to_dict(),
            **{name: part.to_dict() for name, part in self._more.items()},
            **({"read_as": list(self.notes)} if self.notes else {}),
        }

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """Return the answer as a DataFrame, with the columns that `--output FILE.csv` has."""
        header, *rows = self.solution._rows()
        columns = {name: [row[at] for row in rows] for at, name in enumerate(_distinct(header))}
        if library not in ("pandas", "polars"):
            raise InputError(f'library must be "pandas" or "polars", not {library!r}.')
        if not find_spec(library):
            raise InputError('This needs pandas. Install it, or use to_frame("polars").')
        options = {"strict": False} if library == "polars" else {}
        typed = {name: _one_type(cells) for name, cells in columns.items()}
        return import_module(library).DataFrame(typed, **options)

    def _view(self) -> View:
        """Complete the question's own view with what every result has."""
        entry = index.find(self.question)
        question = entry.load() if entry else None
        if question and question.view:
            own = question.view(self)
        else:
            body = [table_of(self.solution._rows())]
            own = View(headline=self.status.capitalize(), body=body, promise=f"{self.certificate}")
        facts = [
            *own.facts,
            Fact("Status", self.status, _STATUSES[self.status]),
            Fact("Method", self.method),
            Fact("Time", duration(self.seconds)),
        ]
        meaning = own.meaning or (question.meaning if question else "")
        own = replace(own, status=self.status, notes=(*self.notes, *own.notes))
        return self.certificate._added_to(own, meaning, facts, self._convergence())

    def _convergence(self) -> list[Section]:
        if len(self._history) < 2 or not any(bound for _, bound, _ in self._history):
            return []
        intro = (
            f"The checked bound on {self.certificate.measure} each time a better answer was "
            "found, on a logarithmic scale. Lower is better."
        )
        curve = Convergence(self._history, self.seconds)
        return [Section("Convergence", [curve], [intro], place="half")]

    def __repr__(self) -> str:
        view = self._view()
        head = f"{self.status} by {self.method} in {self.seconds:.2g} s, {self.certificate}"
        own = repr(self.solution)
        lines = [head, own, *(line for line in (*view.notes, *view.alarms) if line not in own)]
        return "<Result: " + "\n ".join(lines) + ">"


def why_stopped(result: Result[Any]) -> str:
    """Open the sentence about an answer that falls short."""
    reason = result._stopped_by
    return f"Stopped by {reason}" if reason else "The search could go no further"


def _distinct(header: Row) -> tuple[str, ...]:
    return distinct(list(map(str, header)), "column ")


def _one_type(cells: list[Any]) -> list[Any]:
    """An empty cell among numbers is a missing number."""
    numbers = any(not isinstance(cell, str) for cell in cells)
    return [None if numbers and cell == "" else cell for cell in cells]
