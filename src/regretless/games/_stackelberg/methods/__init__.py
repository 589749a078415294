"""The methods for `stackelberg` in the order of `auto`, and how they meet huge penalties."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from regretless._core.question import Method, Proposer, always, choose
from regretless.games._softening import softened, softer_first
from regretless.games._stackelberg.checker import (
    RELATIVE_TOLERANCE,
    Proposal,
    assess_commitment,
    ordinary_share,
)
from regretless.games._stackelberg.methods.branching import Task, exact_multiple_lps, multiple_lps
from regretless.games._stackelberg.methods.mixed_integer import dobss
from regretless.games._stackelberg.methods.origami import origami
from regretless.games._stackelberg.model import Leading

_TABLES = "two-player tables, one per type of follower"
_SECURITY = "security games"
_TINY_CELLS = 64
_MOST_EXACT_CELLS = 100_000
_FEW_TYPES = 12
_MOST_ENTRIES = 5_000_000


def _row(
    propose: Callable[[Any, Any], Iterator[Any]],
    accepts: str,
    source: str,
    auto: Callable[[Task], bool] = always,
) -> Proposer[Any, Any]:
    return Method(
        name=propose.__name__,
        question="stackelberg",
        run=propose,
        source=source,
        accepts=accepts,
        certifies="the leader's shortfall",
        applies=lambda task: isinstance(task, Task) == (accepts == _TABLES),
        auto=lambda task: not isinstance(task, Task) or auto(task),
    )


def _many_types(task: Task) -> bool:
    size, *counts = map(len, task.problem.actions)
    entries = size * sum(count**2 for count in counts)
    return len(counts) > _FEW_TYPES and entries <= _MOST_ENTRIES


def _not_tiny(task: Task) -> bool:
    return task.problem.cells > _TINY_CELLS


def _not_large(task: Task) -> bool:
    return task.problem.cells <= _MOST_EXACT_CELLS


METHODS = (
    _row(dobss, _TABLES, "Paruchuri et al. 2008", _many_types),
    _row(multiple_lps, _TABLES, "Conitzer and Sandholm 2006", _not_tiny),
    _row(exact_multiple_lps, _TABLES, "Conitzer and Sandholm 2006", _not_large),
    _row(origami, _SECURITY, "Kiekintveld et al. 2009"),
)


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
        return () if assess_commitment(soft.problem, proposal).passes(tol) else None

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
