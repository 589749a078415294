"""The row that describes a method, and the choice among rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from regretless._core.errors import InputError

if TYPE_CHECKING:
    from numpy.random import Generator

P = TypeVar("P")
C = TypeVar("C")


def always(problem: object) -> bool:
    """Accept every problem."""
    return True


@dataclass(frozen=True, kw_only=True)
class Listing:
    """What `regretless methods` and the manual say about a method."""

    name: str
    question: str
    source: str
    follows: Literal["text", "after"]
    accepts: str
    certifies: str

    @property
    def credit(self) -> str:
        """The source, marked "after" where the method was not written from the paper's text."""
        return f"after {self.source}" if self.follows == "after" else self.source

    def to_dict(self) -> dict[str, Any]:
        """Return the descriptive part of the row."""
        keys = ("name", "question", "accepts", "certifies", "source", "follows")
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True, kw_only=True)
class Method(Listing, Generic[P, C]):
    """One way to answer one question. Rows are listed in the order in which `auto` tries them."""

    propose: Callable[[P, "Generator"], Iterator[C]]
    applies: Callable[[P], bool] = always
    auto: Callable[[P], bool] = always


def choose(rows: Sequence[Method[P, C]], name: str, problem: P) -> Iterator[Method[P, C]]:
    """Return the methods to try: the named one, or with "auto" all that suit the problem."""
    if name == "auto":
        return (row for row in rows if row.auto(problem) and row.applies(problem))
    named = [row for row in rows if row.name == name]
    usable = [row for row in named if row.applies(problem)]
    if usable:
        return iter(usable)
    choices = ", ".join(["auto", *(row.name for row in rows if row.applies(problem))])
    fault = f"accepts only {named[0].accepts}" if named else "is unknown"
    raise InputError(f'Method "{name}" {fault}. For this problem choose one of: {choices}.')
