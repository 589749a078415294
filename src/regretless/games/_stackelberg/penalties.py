"""The methods for tables that may hold huge penalties."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from regretless._core.question import Proposer, choose
from regretless.games._checkers.commitment import (
    RELATIVE_TOLERANCE,
    Proposal,
    ordinary_share,
    standing,
)
from regretless.games._leading import Leading
from regretless.games._softening import softened, softer_first
from regretless.games._stackelberg.branching import Task
from regretless.games._stackelberg.catalogue import METHODS


def task_for(problem: Leading, tol: float | None) -> Task:
    """Say how small a gain is not worth a search."""
    if tol is None:
        return Task(problem, RELATIVE_TOLERANCE / 10 * ordinary_share(problem))
    return Task(problem, min(tol / 2 / (problem.spread or 1.0), 1.0))


def methods_for(task: Task, name: str, tol: float | None) -> Iterator[Proposer[Task, Proposal]]:
    """Return the methods to try. Those in floats meet a huge penalty in softer games first."""
    problem = task.problem

    def methods(posed: Task) -> Iterator[Proposer[Any, Any]]:
        rows = choose(METHODS, name, posed)
        return rows if posed is task else (row for row in rows if row.name == "multiple_lps")

    def sequel(soft: Task, proposal: Proposal) -> tuple[()] | None:
        return () if standing(soft.problem, proposal).passes(tol) else None

    def convert(soft: Task, proposal: Proposal) -> Proposal:
        """A multiplier is the leader's range per the follower's, and both have changed."""
        leader = soft.problem.spread / (problem.spread or 1.0)
        pairs = zip(problem.followers, soft.problem.followers, strict=True)
        factors = [leader * true.spread / (softer.spread or 1.0) for true, softer in pairs]
        witnesses = {
            path: tuple((actions, weights * factors[k]) for k, (actions, weights) in enumerate(own))
            for path, own in proposal.witnesses.items()
        }
        return replace(proposal, witnesses=witnesses)

    tables = softened([*problem.leaders, *problem.followers])
    softer = (task_for(problem.paying(own), tol) for own in tables)
    return softer_first(task, softer, methods, sequel, convert)
