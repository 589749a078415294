"""Run the methods for trees."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.clock import running
from regretless._core.errors import InputError
from regretless._core.question import Proposer
from regretless._core.result import Result
from regretless._core.run import Interrupted, Progress, Seed, Verdict, drive
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import Tolerance
from regretless.games._checkers.tree_regret import judge, judge_exactly, judge_regularized
from regretless.games._softening import softened, softer_first, without_traces
from regretless.games._tree_nash.catalogue import METHODS, methods_for, patience
from regretless.games._tree_nash.task import Interim, Proposal, Task
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.tree import Tree


def tree_nash(
    tree: Tree,
    allowed: Tolerance,
    *,
    method: str,
    exact: bool,
    temperature: float,
    time_limit: float | None,
    rng: Seed,
    progress: Callable[[Progress], None] | None,
) -> Result[ExtensiveEquilibrium]:
    """Do the work of `nash` on a tree with perfect recall."""

    def posed(own: Tree, allowed: Tolerance) -> Task:
        goal, hopeless = _thresholds(own, allowed)
        task = Task(own, goal, exact, temperature, math.inf if progress is None else hopeless)
        return replace(task, patience=patience(task)) if method == "auto" else task

    def methods(own: Task) -> Iterator[Proposer[Task, Proposal]]:
        suited = own is task or any(row.name == method and row.applies(own) for row in METHODS)
        return methods_for(own, method) if suited or method == "auto" else iter(())

    def sequel(soft: Task, proposal: Proposal) -> Iterator[Proposal] | None:
        verdict = _Referee(soft, replace(allowed, tables=soft.tree.payoffs)).assess(proposal)
        return without_traces(verdict.solution._profile) if verdict.passed else None

    task = posed(tree, allowed)
    softer = (
        posed(replace(tree, payoffs=tables), replace(allowed, tables=tables))
        for tables in (() if exact else softened(tree.payoffs))
    )
    if not any(row.applies(task) for row in METHODS):
        raise InputError(
            "A temperature needs a zero-sum game of two players."
            if temperature
            else "Exact answers need perfect information, or two players and a tree of moderate "
            "size. Ask for a small tolerance instead."
        )

    referee = _Referee(task, allowed)
    try:
        result = drive(
            "nash",
            task,
            softer_first(task, softer, methods, sequel),
            referee.assess,
            start=lambda: np.ones(tree.decisions.moves),
            time_limit=time_limit,
            progress=progress,
            rng=rng,
        )
    except Interrupted as stop:
        raise Interrupted(referee.conclude(stop.result)) from None
    return referee.conclude(result)


class _Referee:
    """Hands each proposal to the checker that the task calls for."""

    def __init__(self, task: Task, allowed: Tolerance) -> None:
        self._task, self._allowed = task, allowed
        self._reserves: list[ExtensiveEquilibrium] = []

    def assess(self, proposal: Proposal) -> Verdict[ExtensiveEquilibrium]:
        """An interim equilibrium is held in reserve while a subgame-perfect one is sought."""
        if not isinstance(proposal, Interim):
            return self._verdict(proposal)
        with running(None):  # It may come just after the limit.
            verdict = self._verdict(proposal.weights)
        if verdict.passed and not verdict.solution.subgame_perfect:
            self._reserves.append(verdict.solution)
            verdict = replace(verdict, passed=False)
        return replace(verdict, final=False)

    def conclude(self, result: Result[Any]) -> Result[Any]:
        """A reserve met the tolerance, so it counts as solved if nothing better came."""
        return replace(result, status="solved") if result.solution in self._reserves else result

    def _verdict(self, proposal: Floats | Numbers) -> Verdict[ExtensiveEquilibrium]:
        tree, allowed = self._task.tree, self._allowed
        weights = proposal.floats if isinstance(proposal, Numbers) else proposal
        if self._task.temperature:
            return judge_regularized(tree, weights, allowed, self._task.temperature)
        if not self._task.exact:
            return judge(tree, weights, allowed)
        verdict = judge_exactly(tree, proposal) if isinstance(proposal, Numbers) else None
        return verdict or replace(judge(tree, weights, allowed), passed=False, final=False)


def _thresholds(tree: Tree, allowed: Tolerance) -> tuple[float, float]:
    """Return total regrets, in ranges, below which a profile passes and above which it fails."""
    tables = [table for table in tree.payoffs if table.spread]
    if allowed.total is not None:
        shares = [allowed.total / table.spread for table in tables]
        return min(shares, default=1.0), 2 * sum(shares)
    least = min((table.ordinary / table.spread for table in tables), default=math.inf)
    return min(allowed.relative * least, 1.0), 2 * allowed.relative * len(tables)
