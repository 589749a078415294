"""Search for everyone's share and run a rule. Both improve in place, and can be judged any time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from regretless._core.errors import InputError
from regretless._core.question import Method
from regretless._core.result import Result
from regretless._core.run import Run, S, Verdict
from regretless._io.options import require_choice
from regretless.sharing._goods.checker import Judge
from regretless.sharing._goods.methods import RULES, SHARES
from regretless.sharing._goods.methods.search import opening
from regretless.sharing._goods.methods.splitting import Splitter
from regretless.sharing._goods.model import Division, Incumbent, MaximinShares, Points

SOLVER_TOL = 1e-5
"""The gap that counts as closed where HiGHS, which rounds, did the search."""


def _set_up(run: Run, points: Points, chores: bool) -> tuple[Incumbent, Iterator[None], float]:
    """Return a start, the turns of the search for shares, and the part of the time to search in."""
    values, _ = points._whole(chores)
    rows = list(map(tuple, values))
    distinct = {row: Splitter(row, len(rows)) for row in set(rows)}
    splitters = [distinct[row] for row in rows]
    # The last check takes about as long as this did.
    part = left / (left + run.seconds) if (left := run.left()) else 1.0
    return Incumbent(points, chores, values, splitters), SHARES.run(splitters), part


def _latest(
    run: Run, row: Method[Any], steps: Iterator[None], judge: Callable[[], Verdict[S]], part: float
) -> Verdict[S]:
    """Judge after each step. Steps only improve the answer, so the latest verdict is the best."""
    later, stepping = count(0, -1), replace(row, run=lambda *_: steps)
    verdict = run.search(
        None,
        [stepping],
        lambda _: replace(judge(), shortfall=next(later)),
        start=lambda: None,
        share=part,
    )
    run.method = row.name
    return verdict


def find_shares(run: Run, points: Points, chores: bool) -> Result[MaximinShares]:
    """Close the gap around each share."""
    found, turns, part = _set_up(run, points, chores)

    def steps() -> Iterator[None]:
        for _ in turns:
            pass
        yield

    def judge() -> Verdict[MaximinShares]:
        checked = Judge(found)
        return Verdict(*checked.shares(), checked.shares_known, 0)

    return run.conclude(_latest(run, SHARES, steps(), judge, part))


def allocate(
    run: Run, points: Points, chores: bool, rule: str
) -> tuple[Result[Division], Incumbent]:
    """Run a rule, and return its evidence too."""
    require_choice("rule", rule, list(RULES))
    if chores and rule == "nash_welfare":
        raise InputError(
            "Nash welfare is for goods: the least product of burdens is 0 whenever one person "
            "does nothing. For chores use the maximin rule."
        )
    (found, turns, part), row, online = _set_up(run, points, chores), RULES[rule], rule == "online"
    if online:
        with run.spending(part):
            row.run(found)
    found.owners = found.owners or opening(found.values, chores)

    def steps() -> Iterator[None]:
        # Hard shares must leave time to allocate. With no limit, Ctrl-C may come at any moment.
        pause = run.seconds + (1.0 if (left := run.left()) is None else part * left / 2)
        for _ in turns:
            if run.seconds >= pause:
                break
        yield
        if not online:
            row.run(found)
        yield
        if not Judge(found).shares_known:
            for _ in turns:
                pass
            if rule == "maximin":
                row.run(found)
            yield

    def judge() -> Verdict[Division]:
        checked = Judge(found)
        solution, certificate = checked.division(rule, found.owners)
        bound = certificate.bound
        close = online if bound is None else bound <= SOLVER_TOL * found.by_solver
        return Verdict(solution, certificate, close and found.finished and checked.shares_known, 0)

    verdict = _latest(run, row, steps(), judge, part)
    unbounded = verdict.certificate.bound is None
    return run.conclude(verdict, "undecided" if unbounded else "solved"), found
