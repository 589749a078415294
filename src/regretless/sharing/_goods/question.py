"""The questions about indivisible items."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

from regretless._core.clock import OutOfTime, checkpoint
from regretless._core.errors import InputError, non_negative
from regretless._core.question import Method, Proposer
from regretless._core.result import Result
from regretless._core.run import Progress, S, Verdict, drive
from regretless._io.options import require_choice
from regretless.sharing._goods.allocating import Draft, best_ratio, most_nash_welfare
from regretless.sharing._goods.answers import Division, MaximinShares
from regretless.sharing._goods.catalogue import METHODS, RULES
from regretless.sharing._goods.judging import Judge
from regretless.sharing._goods.online import in_order
from regretless.sharing._goods.points import Points
from regretless.sharing._goods.search import opening
from regretless.sharing._goods.splitting import Splitter
from regretless.sharing._goods.tables import as_points
from regretless.sharing._limits import within

Watcher = Callable[[Progress], None] | None

SOLVER_TOL = 1e-5
"""The gap that counts as closed where HiGHS, which rounds, did the search."""


class Work:
    """The searches for one problem. They can be judged at any moment."""

    def __init__(self, points: Points, chores: bool) -> None:
        self.points, self.chores, self._started = points, bool(chores), time.perf_counter()
        self.values, _ = points._whole(self.chores)
        rows = list(map(tuple, self.values))
        distinct = {row: Splitter(row, len(rows)) for row in set(rows)}
        self.splitters = [distinct[row] for row in rows]
        self._turns = [splitter.turns() for splitter in dict.fromkeys(self.splitters)]
        self._set_up = time.perf_counter() - self._started

    def left(self, time_limit: float | None) -> float | None:
        """Return the seconds left to search. The last check takes about as long as setting up."""
        limit = non_negative("time_limit", time_limit)
        spent = time.perf_counter() - self._started + self._set_up
        return None if limit is None else max(0.0, limit - spent)

    def split(self, seconds: float = math.inf) -> None:
        """Search for everyone's share in turn."""
        deadline = time.perf_counter() + seconds
        while self._turns and time.perf_counter() < deadline:
            checkpoint()
            turns = self._turns.pop(0)
            if next(turns, False):
                self._turns.append(turns)

    def judge(self) -> Judge:
        """Have the splits verified."""
        return Judge(self.points, self.chores, self.splitters)


def _driven(
    name: str,
    steps: Callable[[], Iterator[None]],
    judge: Callable[[], Verdict[S]],
    time_limit: float | None,
    progress: Watcher,
) -> Result[S]:
    """Run steps that improve their answer in place, so the latest verdict is the best."""
    row = next(row for row in METHODS if row.name == name)
    method: Proposer[None, None] = Method(**vars(row), run=lambda *_: steps())
    later = count(0, -1)
    result = drive(
        row.question,
        None,
        [method],
        lambda _: replace(judge(), shortfall=next(later)),
        start=lambda: None,
        time_limit=time_limit,
        progress=progress,
    )
    return replace(result, method=name)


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
    work = Work(as_points(points), chores)

    def steps() -> Iterator[None]:
        work.split()
        yield

    def judge() -> Verdict[MaximinShares]:
        checked = work.judge()
        return Verdict(*checked.shares(), checked.shares_known, 0)

    return _driven("bin_completion", steps, judge, work.left(time_limit), progress)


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
    return solved(Work(as_points(points), chores), rule, time_limit, progress)[0]


def solved(
    work: Work, rule: str, time_limit: float | None, progress: Watcher = None
) -> tuple[Result[Division], Draft]:
    """Run a rule, and return its evidence too."""
    require_choice("rule", str(rule), list(RULES))
    if work.chores and rule == "nash_welfare":
        raise InputError(
            "Nash welfare is for goods: the least product of burdens is 0 whenever one person "
            "does nothing. For chores use the maximin rule."
        )
    online, first = rule == "online", None
    if online:
        with suppress(OutOfTime), within(work.left(time_limit)):
            first = in_order(work.points.values, work.chores)
    draft = Draft(work.values, first or opening(work.values, work.chores), finished=bool(first))
    limit = work.left(time_limit)

    def allocate() -> None:
        draft.claimed, draft.finished, draft.by_solver = None, False, False
        best_ratio(draft, work.splitters, work.chores)

    def steps() -> Iterator[None]:
        # Hard shares must leave time to allocate. With no limit, Ctrl-C may come at any moment.
        work.split(1.0 if limit is None else limit / 2)
        yield
        if rule == "nash_welfare":
            most_nash_welfare(draft)
        elif rule == "maximin":
            allocate()
        yield
        if not work.judge().shares_known:
            work.split()
            if rule == "maximin":
                allocate()
            yield

    def judge() -> Verdict[Division]:
        checked = work.judge()
        solution, certificate = checked.division(rule, draft.owners, draft)
        bound = certificate.bound
        close = online if bound is None else bound <= SOLVER_TOL * draft.by_solver
        return Verdict(solution, certificate, close and draft.finished and checked.shares_known, 0)

    result = _driven(RULES[rule], steps, judge, limit, progress)
    if result.status == "solved" and result.certificate.bound is None:
        result = replace(result, status="undecided")
    return result, draft
