"""`divide` and `maximin_shares`: the questions about indivisible goods or chores."""

from collections.abc import Callable
from typing import Any

from regretless._core.question import Question, spelled
from regretless._core.result import Result
from regretless._core.run import Progress, Run
from regretless.sharing._goods.audit import check
from regretless.sharing._goods.methods import RULES, SHARES
from regretless.sharing._goods.model import Division, MaximinShares
from regretless.sharing._goods.solving import allocate, find_shares
from regretless.sharing._goods.tables import as_points
from regretless.sharing._goods.view import view

Watcher = Callable[[Progress], None] | None

QUESTION = Question(methods=(SHARES, *RULES.values()), view=view, check=check)


def maximin_shares(
    points: Any, *, chores: bool = False, time_limit: float | None = None, progress: Watcher = None
) -> Result[MaximinShares]:
    """Find the most that each person could make sure of by splitting the items and choosing last.

    Parameters
    ----------
    points
        A row of points per person: `Points`, an array, a mapping, a DataFrame or a file's name.
    chores
        The points say how much an item is minded, and a share is the least such burden.
    time_limit
        Seconds. At the limit, each share has a lower and an upper bound.

    Examples
    --------
    >>> maximin_shares({"Ana": [3, 3, 2, 2, 2], "Ben": [9, 1, 1, 1, 0]}).solution
    MaximinShares({'Ana': 6.0, 'Ben': 3.0})
    """
    points = as_points(points)
    run = Run("maximin_shares", time_limit=time_limit, progress=progress, notes=points._notes)
    run.problem = points
    return find_shares(run, points, bool(chores))


def divide(
    points: Any,
    *,
    chores: bool = False,
    rule: str = "maximin",
    time_limit: float | None = None,
    progress: Watcher = None,
) -> Result[Division]:
    """Give every item to one person, and compare each bundle with that person's maximin share.

    Parameters
    ----------
    points, chores
        As for `maximin_shares`. For rankings, pass `read_points(..., rankings=True)`.
    rule
        "maximin" makes the worst ratio of value to share as good as it can be, and is Pareto
        efficient. "nash_welfare", for goods, serves as many people as possible and maximises the
        product of their values. "online" gives the items away in order, as `OnlineDivider` does.
    time_limit
        Seconds. At the limit the result holds the best allocation so far, with true bounds.

    Examples
    --------
    >>> divide({"Ana": {"car": 7, "cat": 3}, "Ben": {"car": 4, "cat": 6}}).solution
    Division({'Ana': ['car'], 'Ben': ['cat']})
    """
    points = as_points(points)
    run = Run("divide", time_limit=time_limit, progress=progress, notes=points._notes)
    run.problem = points
    return allocate(run, points, bool(chores), spelled(rule))[0]
