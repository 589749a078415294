"""The flags that `divide` and its `verify` share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from regretless import sharing
from regretless._io import flags as options

Rule = Annotated[
    Literal["maximin", "nash_welfare", "online"] | None, Parameter(group=options.QUESTION)
]
Seconds = Annotated[float | None, Parameter(group=options.SEARCH)]


@Parameter(name="*", group=options.READING)
@dataclass(frozen=True, kw_only=True)
class Reading(options.Reading):
    """How to read points.

    Parameters
    ----------
    sheet
        The worksheet that holds the table.
    transpose
        The rows are items and the columns people.
    keep_all
        Take a row or column that may be a total or an id as a person or an item.
    """

    transpose: bool = False
    keep_all: bool = False

    def points(self, file: str, rankings: bool, chores: bool) -> sharing.Points:
        """Read the file."""
        return sharing.read_points(file, rankings=rankings, chores=chores, **options.given(self))
