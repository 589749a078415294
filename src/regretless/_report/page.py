"""The shell that every report shares: a verdict, then sections made of figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

from regretless import __version__
from regretless._core.certificate import Audit
from regretless._core.result import Status
from regretless._report.text import Label, Sentence, shortened
from regretless._io.display import visible

if TYPE_CHECKING:
    from jinja2 import Environment

_COLOURS = 6
_LONGEST_TEXT = 1000


class Figure(Protocol):
    """Data that one template draws. The template sees it as `figure`."""

    template: ClassVar[str]


@dataclass(frozen=True)
class Section:
    """A heading, a paragraph on how to read it, the figures, and what they leave out."""

    title: str
    figures: Sequence[Figure] = ()
    intro: Sentence = ()
    left_out: str = ""
    place: Literal["full", "half", "tall"] = "full"
    """On a wide screen, two halves share a row, and a tall section stands beside two halves."""


@dataclass(frozen=True)
class Badge:
    """The outcome at a glance. Its tone colours the top of the page."""

    tone: Literal["good", "warning", "bad"]
    text: str

    @classmethod
    def of_status(cls, status: Status) -> "Badge":
        """Only a solved problem looks like a success."""
        if status == "solved":
            return cls("good", "Solved")
        return cls("warning", "Stopped at a limit" if status == "limit" else status.capitalize())

    @classmethod
    def of_audit(cls, audit: Audit) -> "Badge":
        """Say whether an answer passed."""
        return cls("good", "Passed") if audit.passed else cls("bad", "Failed")


@dataclass(frozen=True, kw_only=True)
class Page:
    """A whole report. A reader who stops after `promise` has the answer and its worth."""

    title: str
    about: Sentence
    badge: Badge
    headline: str
    answer: Sequence[Sentence]
    promise: str
    sections: Sequence[Section]

    def html(self) -> str:
        """Return the page as one self-contained document."""
        return _templates().get_template("page.html").render(page=self, version=__version__)


def colour(position: int) -> str:
    """Return the CSS class that colours everything about one player, arm or method."""
    return f"c{position % _COLOURS}"


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("regretless._report"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shortened"] = shortened
    environment.tests["label"] = lambda piece: isinstance(piece, Label)
    return environment


def _printable(value: object) -> object:
    """Every value passes through here and is then escaped, so no template can forget either."""
    if isinstance(value, float):
        return f"{round(value, 2):g}"
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return visible(shortened(value, _LONGEST_TEXT))
    return value
