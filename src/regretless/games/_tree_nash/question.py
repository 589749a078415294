"""Run the methods for trees."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regretless._core.catalogue import choose
from regretless._core.driver import Progress, Seed, Verdict, drive
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import Tolerance
from regretless.games._checkers.tree_regret import judge, judge_exactly, judge_regularised
from regretless.games._tree_nash.catalogue import METHODS, patience
from regretless.games._tree_nash.task import Proposal, Task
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

    def assess(proposal: Proposal) -> Verdict[ExtensiveEquilibrium]:
        weights = proposal.floats if isinstance(proposal, Numbers) else proposal
        if temperature:
            return judge_regularised(tree, weights, allowed, temperature)
        if not exact:
            return judge(tree, weights, allowed)
        verdict = judge_exactly(tree, proposal) if isinstance(proposal, Numbers) else None
        return verdict or replace(judge(tree, weights, allowed), passed=False, final=False)

    return drive(
        "nash",
        task,
        choose(METHODS, method, task),
        assess,
        start=lambda: np.ones(tree.decisions.moves),
        time_limit=time_limit,
        progress=progress,
        rng=rng,
    )


def _thresholds(tree: Tree, allowed: Tolerance) -> tuple[float, float]:
    """Return total regrets, in ranges, below which a profile passes and above which it fails."""
    limits = allowed.each if allowed.total is None else [allowed.total] * len(tree.payoffs)
    pairs = zip(limits, tree.payoffs, strict=True)
    shares = [limit / table.spread for limit, table in pairs if table.spread]
    return min(shares, default=1.0), 2 * sum(shares)
