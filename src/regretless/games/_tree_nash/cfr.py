"""Counterfactual regret minimisation. The variants are rules for one loop."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.games._tree_nash.iteration import Iteration
from regretless.games._tree_nash.sweeps import Rule
from regretless.games._tree_nash.task import Task

CFR_PLUS = Rule(averaging=2.0)
DCFR = Rule(positive_decay=1.5, negative_share=0.5, averaging=2.0)
# A third of the prediction did better than all of it on Leduc, Goofspiel and liar's dice.
PCFR_PLUS = Rule(prediction=1 / 3, averaging=3.0)

_MOST_ITERATIONS = 2_000_000
_FIRST_REVIEW = 32
_NIL = 1e-300


def with_rule(
    rule: Rule, *, last_resort: bool = False
) -> Callable[[Task, np.random.Generator], Iterator[Floats]]:
    """Make the method that follows one rule. A last resort never leaves off for another method."""
    return lambda task, rng: _minimise_regret(
        replace(task, patience=None) if last_resort else task, rule
    )


def _minimise_regret(task: Task, rule: Rule) -> Iterator[Floats]:
    """Yield the mean plan when it should pass, and now and then in case a limit comes."""
    run = Iteration(task.tree)
    gaps: list[float] = []
    least, review = np.inf, _FIRST_REVIEW
    while run.count < _MOST_ITERATIONS:
        gap = run.advance(rule, 1 + run.count // 4 if run.count < 32 else 8 + run.count // 32)
        least = min(least, max(gap, 0.0))
        if gap <= task.goal or run.worth_offering(gap > task.watch_above):
            yield run.answer()
        if run.count >= review:
            gaps, review = [*gaps, least], 2 * review
            if _hopeless(task, gaps, run.count):
                break
    yield run.answer()


def _hopeless(task: Task, gaps: list[float], count: int) -> bool:
    """`gaps` has the least gap so far at each doubling of the number of iterations."""
    if len(gaps) < 3:
        return False
    if task.patience is not None:
        # The gap falls as a power of the iterations, so the recent rate foretells the rest.
        # Without chance moves the fall steepens later on.
        rate = np.log2(max(gaps[-3], _NIL) / max(gaps[-1], _NIL)) / 2
        power = np.clip(rate, 1.0 if task.tree.chance.floats.size else 2.5, 3.0)
        return bool(gaps[-1] * (count / (count + task.patience)) ** power > task.goal)
    # Without zero-sum payoffs nothing promises convergence. With them, rounding sets a floor.
    return len(gaps) > 6 and gaps[-1] >= 0.7 * gaps[-6 if task.tree.is_zero_sum else -3]
