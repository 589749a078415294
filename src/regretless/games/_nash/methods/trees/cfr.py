"""Counterfactual regret minimisation and mirror descent. The variants are rules for one loop.

Magnetic mirror descent uses dilated entropy (after Sokota et al. 2023). At a fixed temperature it
converges to the logit equilibrium of the reduced table, not to the agent logit equilibrium. It
starts hot and cools in stages. With no temperature to stop at, the magnet also follows the
strategies, which anneals toward Nash.

The opening is a short run of DCFR ahead of a long search, so that a limit finds a good answer
waiting.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.games._nash.methods.trees.subgames import Interim, Task, fits
from regretless.games._nash.methods.trees.sweeps import Iteration, UpdateRule
from regretless.games._trees.tree import Tree

CFR_PLUS = UpdateRule(averaging=2.0)
DCFR = UpdateRule(positive_decay=1.5, negative_share=0.5, averaging=2.0)
# A third of the prediction did better than all of it on Leduc, Goofspiel and liar's dice.
PCFR_PLUS = UpdateRule(prediction=1 / 3, averaging=3.0)
_FEW_MOVES = 6


def pdcfr_rule(tree: Tree) -> UpdateRule:
    """Discount and predict (after Xu et al. 2024).

    Poker bears less prediction than Goofspiel, and in liar's dice, with its many bids, none pays.
    """
    if tree.chance.floats.size:
        if tree.decisions.sizes.max(initial=0) > _FEW_MOVES:
            return DCFR
        return UpdateRule(2.0, negative_share=0.3, prediction=0.05, averaging=10.0, taper=2)
    return UpdateRule(2.0, prediction=0.15, averaging=10.0, taper=2)


def pdcfr(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Follow the rule that was quickest to tight tolerances on Leduc, liar's dice and Goofspiel."""
    return _minimise_regret(task, pdcfr_rule(task.tree))


_MOST_ITERATIONS = 2_000_000
_FIRST_REVIEW = 32
_FAIR_TRIAL = 5_000_000
"""Iterations times nodes, or some milliseconds. The first few iterations foretell little."""
_NIL = 1e-300


def with_rule(
    rule: UpdateRule, *, last_resort: bool = False
) -> Callable[[Task, np.random.Generator], Iterator[Floats]]:
    """Make the method that follows one rule. A last resort never leaves off for another method."""
    return lambda task, rng: _minimise_regret(
        replace(task, patience=None) if last_resort else task, rule
    )


def _minimise_regret(task: Task, rule: UpdateRule) -> Iterator[Floats]:
    """Yield the mean plan when it should pass, and now and then in case a limit comes."""
    run = Iteration(task.tree)
    gaps: list[float] = []
    least, review = np.inf, _FIRST_REVIEW
    while run.count < _MOST_ITERATIONS:
        gap = run.advance(rule, 1 + run.count // 2 if run.count < 24 else 12 + run.count // 32)
        least = min(least, max(gap, 0.0))
        if task.reached(run.regrets) or run.worth_offering(gap > task.watch_above):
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
        if count * task.tree.infoset.size < _FAIR_TRIAL:
            return False
        # The gap falls as a power of the iterations, so the recent rate foretells the rest.
        # Without chance moves the fall steepens later on.
        rate = np.log2(max(gaps[-3], _NIL) / max(gaps[-1], _NIL)) / 2
        power = np.clip(rate, 1.0 if task.tree.chance.floats.size else 2.5, 3.0)
        return bool(gaps[-1] * (count / (count + task.patience)) ** power > task.goal)
    # Without zero-sum payoffs nothing promises convergence. With them, rounding sets a floor.
    return len(gaps) > 6 and gaps[-1] >= 0.7 * gaps[-6 if task.tree.is_zero_sum else -3]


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
_MOST_MIRROR_STEPS = 1_000_000
_AT_REST = 1e-11


def mmd(task: Task, rng: np.random.Generator) -> Iterator[Floats]:
    """Yield the latest strategies when they should pass, and now and then in case of a limit."""
    run = Iteration(task.tree, entropy=True)
    state, step = run.state, _SAFE_STEP
    wanted = task.temperature / np.array([table.spread or 1.0 for table in task.tree.payoffs])
    heat, settled, ceiling = _FIRST_HEAT, 0.0, _LONGEST_STEP
    while run.count < _MOST_MIRROR_STEPS:
        np.maximum(wanted, heat, out=state.temperatures)
        gap, movement, turn = _stage(run, UpdateRule(step=step))
        pull = min(1.0, step * state.temperatures.min())
        at_rest = heat <= wanted.min() and movement <= _AT_REST * pull
        done = at_rest if task.temperature else task.reached(run.regrets)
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


def _stage(run: Iteration, rule: UpdateRule) -> tuple[float, float, float]:
    """Return the gap, the length of the last move, and the cosine between the last two."""
    plans = []
    for iterations in (_STAGE, 1, 1):
        gap = run.advance(rule, iterations)
        plans.append(run.state.plan.copy())
    first, second = np.diff(plans, axis=0)
    lengths = float(np.linalg.norm(first)), float(np.linalg.norm(second))
    return gap, lengths[1], float(first @ second) / (lengths[0] * lengths[1] or 1.0)


# Smaller parts are solved in about the time that it takes to load the compiled loop.
_QUICK_MOVES = {"lemke": 600, "logit": 200}
# An iteration costs less than a pivot, and Lemke's path has several pivots per move.
_ITERATIONS_PER_MOVE = 2
# Those methods read the nodes in plain Python, which takes as long as thousands of iterations.
QUICK_NODES = 10_000
_ITERATIONS_FOR_MANY_NODES = 4096
_FIRST_ITERATIONS = 16
_PROGRESS = 0.7


def needs_opening(task: Task, method: str) -> bool:
    """Whether the tree or some part is so large that this method could long offer nothing."""
    if method not in _QUICK_MOVES:
        return False
    return task.tree.infoset.size > QUICK_NODES or not fits(task.tree, _QUICK_MOVES[method])


def opening(task: Task, rng: np.random.Generator) -> Iterator[Interim]:
    """Yield the mean plan at each doubling of the iterations, for as long as its regret falls."""
    run, gaps = Iteration(task.tree), [np.inf, np.inf]
    least = _ITERATIONS_FOR_MANY_NODES if task.tree.infoset.size > QUICK_NODES else 0
    while run.count < max(_ITERATIONS_PER_MOVE * task.tree.decisions.moves, least):
        gaps.append(run.advance(DCFR, run.count or _FIRST_ITERATIONS))
        yield Interim(run.answer())
        if gaps[-1] <= task.goal or gaps[-1] > _PROGRESS * gaps[-3]:
            return
