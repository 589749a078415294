"""A question, and the rows that name its methods."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from regretless._core.errors import InputError

if TYPE_CHECKING:
    from numpy.random import Generator

    from regretless._core.certificate import Audit
    from regretless._core.result import Result
    from regretless._core.view import View

P = TypeVar("P")
C = TypeVar("C")
F_co = TypeVar("F_co", covariant=True)
M = TypeVar("M", bound="Method[Any]")


def always(problem: object) -> bool:
    """Accept every problem."""
    return True


@dataclass(frozen=True, kw_only=True)
class Method(Generic[F_co]):
    """One way to answer one question. Rows are listed in the order in which `auto` tries them."""

    name: str
    question: str
    source: str
    accepts: str
    certifies: str
    follows: Literal["text", "after"] = "after"
    run: F_co
    """The function or class that does the work. The question reaches it only through this row."""
    applies: Callable[[Any], bool] = always
    auto: Callable[[Any], bool] = always

    @property
    def credit(self) -> str:
        """The source, marked "after" where the method was not written from the paper's text."""
        return f"after {self.source}" if self.follows == "after" else self.source

    def to_dict(self) -> dict[str, Any]:
        """Return the descriptive part of the row."""
        keys = ("name", "question", "accepts", "certifies", "source", "follows")
        return {key: getattr(self, key) for key in keys}


Proposer = Method[Callable[[P, "Generator"], Iterator[C]]]
"""A method for `Run.search`. It yields proposals, and returns when it has no more to offer."""


@dataclass(frozen=True, kw_only=True)
class Question:
    """What a question's folder offers to the shared path, as `QUESTION`.

    Its names and its command are in the index, which can be read without loading the folder.
    """

    methods: Sequence[Method[Any]]
    view: "Callable[[Result[Any]], View] | None" = None
    """None if it has no `Result`, as with a learner."""
    check: "Callable[..., Audit] | None" = None
    """Takes the problem, an `Answer`, and keywords: `tol`, its own terms and perhaps `question`."""
    meaning: str = ""
    """The certificate's measure, explained to a newcomer."""
    answers_are_text: bool = False
    """Whether a string given to `check` is the answer itself, and not the name of a file."""


def spelled(name: object) -> str:
    """Return a method's name as the rows have it, whatever its case and hyphens."""
    return str(name).lower().replace("-", "_")


def choose(rows: Sequence[M], name: str, problem: object = None) -> Iterator[M]:
    """Return the methods to try: the named one, or with "auto" all that suit the problem."""
    if name == "auto":
        return (row for row in rows if row.auto(problem) and row.applies(problem))
    named = [row for row in rows if row.name == spelled(name)]
    usable = [row for row in named if row.applies(problem)]
    if usable:
        return iter(usable)
    choices = ", ".join(["auto", *(row.name for row in rows if row.applies(problem))])
    fault = f"accepts only {named[0].accepts}" if named else "is unknown"
    raise InputError(f'Method "{name}" {fault}. For this problem choose one of: {choices}.')
