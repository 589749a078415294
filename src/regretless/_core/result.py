"""The one type that every question returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import islice
from typing import Any, Generic, Literal, Protocol, TypeVar

from regretless._core.certificate import Certificate

SCHEMA = 1
_NOTEBOOK_ROWS = 40

Status = Literal["solved", "limit", "infeasible", "unbounded", "undecided"]
Row = Sequence[str | int | float]


class Solution(Protocol):
    """What `Result` needs from an answer in order to show and save it."""

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data."""

    def _rows(self) -> Iterator[Row]:
        """Yield the answer as a flat table, header first."""


S_co = TypeVar("S_co", bound=Solution, covariant=True)


@dataclass(frozen=True, repr=False)
class Result(Generic[S_co]):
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
    """

    question: str
    solution: S_co
    certificate: Certificate
    status: Status
    method: str
    seconds: float
    _history: tuple[tuple[float, float, str], ...] = field(default=(), compare=False)
    """Each improvement of the checked bound: seconds, bound and method."""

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
        }

    def _headline(self) -> str:
        return f"{self.status} by {self.method} in {self.seconds:.2g} s, {self.certificate}"

    def __repr__(self) -> str:
        return f"<Result: {self._headline()}\n {self.solution!r}>"

    def _repr_html_(self) -> str:
        header, *rows = islice(self.solution._rows(), _NOTEBOOK_ROWS + 2)
        body = [_html_row(header, "th"), *(_html_row(row, "td") for row in rows[:_NOTEBOOK_ROWS])]
        if len(rows) > _NOTEBOOK_ROWS:
            body.append(_html_row(["..."] * len(header), "td"))
        return f"<table>{''.join(body)}</table><p>{escape(self._headline())}</p>"


def _html_row(row: Row, tag: str) -> str:
    texts = (f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row)
    return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"
