"""`regretless divide`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless._core.certificate import Audit
from regretless._io.answers import Answer, audit
from regretless._io.flags import QUESTION, READING, File, Flag, Job, Reading, given
from regretless.sharing._goods import divide
from regretless.sharing._goods.audit import terms_of
from regretless.sharing._goods.tables import read_points, scored

VERIFY = """Audit an allocation of goods or chores from anywhere.

The answer is a table with columns item and person, or the JSON of divide, which says itself whether
the items are chores and by which rule to judge. --tol is a distance from the best allocation.
"""

RuleName = Literal["maximin", "nash_welfare", "online"]


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Layout(Reading):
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


def command(
    file: File,
    /,
    *,
    chores: Flag = False,
    rule: Annotated[RuleName | None, Parameter(group=QUESTION)] = None,
    rankings: Flag = False,
    layout: Layout = Layout(),
) -> Job:
    """Divide goods or chores fairly, from the points that each person gives them.

    Parameters
    ----------
    file
        A row per person and a column per item, or rows of person,item,points.
    chores
        The points say how much each item is minded.
    rule
        maximin (the default): the best ratio of everyone's bundle to their maximin share.
        nash_welfare: the largest product of values. online: give items away in the file's order.
    rankings
        The cells are ranks, 1 for the most welcome item, or the items' names in that order.
    """
    points = read_points(file, rankings=rankings, chores=chores, **given(layout))
    notes = list(points._notes)

    def check(answer: Answer, **limits: Any) -> Audit:
        minded, named = terms_of(answer, chores or None, rule)
        own = points if points._ranks is None else scored(points._ranks, minded)
        notes[:] = f"Judged as {'chores' if minded else 'goods'}, by the {named} rule.", *own._notes
        return audit("divide", own, answer, chores=minded, rule=rule, **limits)

    return Job(partial(divide, points, chores=chores, rule=rule or "maximin"), check, notes)
