"""Magnetic mirror descent with dilated entropy (after Sokota et al. 2023), players taking turns.

At a fixed temperature it converges to the logit equilibrium of the reduced table, not to the agent
logit equilibrium. It starts hot and cools in stages. With no temperature to stop at, the magnet
also follows the strategies, which anneals toward Nash.
"""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.games._tree_nash.iteration import Iteration
from regretless.games._tree_nash.sweeps import Rule
from regretless.games._tree_nash.task import Task

# Payoffs have range 1, which makes this step stable in every game.
_SAFE_STEP = 1.0
_LONGEST_STEP = 1e6
_MARGIN = 0.5
_CREEP = 1.001
_STAGE = 20
_FIRST_HEAT = 0.1
_COOLING = 0.7
_SETTLED = 3.0
_LEAST_PULL = 0.003
_LOWEST_MAGNET = -12.0  # A floor on its logarithm, so that a discarded action can come back.
_MOST_ITERATIONS = 1_000_000
_AT_REST = 1e-11


def mmd(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield the latest strategies when they should pass, and now and then in case of a limit."""
    run = Iteration(task.tree)
    state, step = run.state, _SAFE_STEP
    wanted = task.temperature / np.array([table.spread or 1.0 for table in task.tree.payoffs])
    heat, settled, ceiling = _FIRST_HEAT, 0.0, _LONGEST_STEP
    while run.count < _MOST_ITERATIONS:
        np.maximum(wanted, heat, out=state.temperatures)
        gap, movement, turn = _stage(run, Rule(step=step))
        pull = min(1.0, step * state.temperatures.min())
        at_rest = heat <= wanted.min() and movement <= _AT_REST * pull
        done = at_rest if task.temperature else gap <= task.goal
        if done or run.worth_offering(gap > task.watch_above and not task.temperature):
            yield run.by_move(state.strategy)
        if at_rest:
            return
        # Each iteration shrinks the distance to this temperature's equilibrium by 1 + pull.
        if (settled := settled + _STAGE * pull) >= _SETTLED:
            heat, settled = heat * _COOLING, 0.0
            if not task.temperature:
                np.maximum(state.memory, _LOWEST_MAGNET, out=state.magnet)
                heat = max(heat, _LEAST_PULL / step)
        # Successive moves turn further as the step nears the limit of stability.
        # Passing that limit undoes much annealing, so the step returns to it only slowly.
        if turn < 0.2:
            step, ceiling = 0.6 * step, _MARGIN * step
        elif turn > 0.7:
            step *= 1.1 if task.temperature or step < ceiling else _CREEP
        step = min(max(step, _SAFE_STEP), _LONGEST_STEP)
    yield run.by_move(state.strategy)


def _stage(run: Iteration, rule: Rule) -> tuple[float, float, float]:
    """Return the gap, the length of the last move, and the cosine between the last two."""
    plans = []
    for iterations in (_STAGE, 1, 1):
        gap = run.advance(rule, iterations)
        plans.append(run.state.plan.copy())
    first, second = np.diff(plans, axis=0)
    lengths = float(np.linalg.norm(first)), float(np.linalg.norm(second))
    return gap, lengths[1], float(first @ second) / (lengths[0] * lengths[1] or 1.0)
