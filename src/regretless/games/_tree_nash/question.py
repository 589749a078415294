"""Run the methods for trees."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.clock import running
from regretless._core.driver import Interrupted, Progress, Seed, Verdict, drive
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import Tolerance
from regretless.games._checkers.tree_regret import judge, judge_exactly, judge_regularized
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
    goal, hopeless = _thresholds(tree, allowed)
    task = Task(tree, goal, exact, temperature, math.inf if progress is None else hopeless)
    if method == "auto":
        task = replace(task, patience=patience(task))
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
            methods_for(task, method),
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
    limits = allowed.each if allowed.total is None else [allowed.total] * len(tree.payoffs)
    pairs = zip(limits, tree.payoffs, strict=True)
    shares = [limit / table.spread for limit, table in pairs if table.spread]
    return min(shares, default=1.0), 2 * sum(shares)
