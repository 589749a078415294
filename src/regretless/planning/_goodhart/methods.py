"""Two ways to pursue a proxy: stop early on a path of soft optima, or plan for the worst case.

After Karwowski and others 2024, "Goodhart's Law in Reinforcement Learning" (arXiv:2310.09144).
"""

from collections.abc import Iterator

import numpy as np

from regretless._core.clock import OutOfTime
from regretless._core.question import Method
from regretless._numerics.arrays import Floats
from regretless.planning._goodhart.model import Cone, Proposal
from regretless.planning._model.mdp import MDP
from regretless.planning._model.stochastic_policies import (
    ahead,
    best_pairs,
    discounted_sum,
    highest,
    solve,
    totals,
)

_PRESSURES = np.concatenate([np.geomspace(0.01, 1e3, 101), np.geomspace(2e3, 1e11, 26)])
"""Inverse temperatures, in units of the largest advantage under the uniform policy."""
_SMALLEST_MOVE = 1e-9
_MOST_ROUNDS = 1000


def optimum(mdp: MDP, rewards: Floats) -> tuple[Floats, Floats]:
    """Return the best policy for other rewards than the model's, and its values."""
    values = np.zeros(mdp.n_states)
    for _ in range(_MOST_ROUNDS):
        best, policy = best_pairs(mdp, ahead(mdp, rewards, values)), np.zeros(len(rewards))
        policy[best] = 1.0
        before, values = values, discounted_sum(mdp, policy, rewards[best])
        if np.abs(values - before).max() <= 1e-12 * np.abs(values).max():
            break
    return policy, values


def soft_policies(cone: Cone) -> Iterator[Floats]:
    """Yield the best policies under a falling penalty for straying from the uniform one."""
    mdp, states = cone.mdp, cone.mdp.pair_states
    values = discounted_sum(mdp, cone.uniform, totals(mdp, cone.uniform * cone.axis))
    scale = float(np.abs(ahead(mdp, cone.axis, values) - values[states]).max())
    for temperature in scale / _PRESSURES if scale else ():
        for _ in range(_MOST_ROUNDS):  # Newton's method on the soft Bellman equation.
            worth = ahead(mdp, cone.axis, values)
            top = highest(mdp, worth)
            weights = cone.uniform * np.exp((worth - top[states]) / temperature)
            sums = totals(mdp, weights)
            policy, residual = weights / sums[states], top + temperature * np.log(sums) - values
            if np.abs(residual).max() <= 1e-13 * (np.abs(values).max() + temperature):
                break
            values = values + discounted_sum(mdp, policy, residual)
        yield policy


def early_stop(cone: Cone, rng: object) -> Iterator[Proposal]:
    """Accept steps while the proxy gains at least the sine of the angle per unit of distance."""
    path, here = [cone.uniform], cone.visits(cone.uniform)
    try:
        for policy in soft_policies(cone):
            there = cone.visits(policy)
            distance = np.linalg.norm(there - here)
            if distance > _SMALLEST_MOVE * here.sum():  # The direction of a shorter move is noise.
                if cone.axis @ (there - here) < cone.sin * distance:
                    break
                path.append(policy)
                here = there
    except OutOfTime:
        yield Proposal(tuple(path), cut_short=True)
        raise
    yield Proposal(tuple(path))


_ROUNDS = 100


def worst_case(cone: Cone, rng: object) -> Iterator[Proposal]:
    """Propose policies, each with the reward in the cone for which it is best.

    With u the cone's axis and d the move from the uniform policy's visits, the sure gain is
    cos(q) u.d - sin(q) |d - (u.d) u|. At its maximum some reward on the cone's edge is normal to
    the set of visits. So d is the feasible move nearest to t u for some t, which bisection finds.
    """
    yield Proposal((cone.uniform, optimum(cone.mdp, cone.axis)[0]), cone.cos * cone.proxy)
    origin, prices = cone.visits(cone.uniform), np.zeros(cone.mdp.n_states)
    low, high, reach = 0.0, np.inf, float(np.linalg.norm(origin))
    for _ in range(_ROUNDS if cone.sin else 0):
        visits, prices = _nearest(cone, origin + reach * cone.axis, prices)
        along = float(cone.axis @ (visits - origin))
        sideways, short = visits - origin - along * cone.axis, reach - along
        if short > 1e-12 * origin.sum() and cone.cos * np.linalg.norm(sideways) <= cone.sin * short:
            high = reach
            rival = cone.cos * cone.length * (cone.axis - sideways / short)
            yield Proposal((cone.uniform, cone.policy(visits)), rival)
        else:
            low = reach
        if high - low <= 1e-13 * origin.sum():
            return
        reach = min(2 * reach, (low + high) / 2)


def _nearest(cone: Cone, target: Floats, prices: Floats) -> tuple[Floats, Floats]:
    """Project on the set of visits, by Newton's method on the prices of the flow constraints."""
    from scipy.sparse import eye_array

    flow, size = cone.flow, float(np.abs(target).max())
    for _ in range(_ROUNDS):
        free = target + flow.T @ prices
        visits = np.maximum(free, 0)
        excess = flow @ visits - cone.start
        if np.abs(excess).max() <= 1e-14 * (size + np.abs(prices).max()):
            break
        used = flow[:, np.flatnonzero(free > 0)]
        step = -solve(used @ used.T + 1e-11 * eye_array(len(prices)), excess)
        prices = prices + _stride(free, flow.T @ step, float(cone.start @ step)) * step
    return visits, prices


def _stride(free: Floats, change: Floats, pull: float) -> float:
    """Minimise the convex dual along a step, going no further than the whole step."""
    from scipy.optimize import brentq

    def slope(stride: float) -> float:
        return float(np.maximum(free + stride * change, 0) @ change) - pull

    if slope(1.0) <= 0 or slope(0.0) >= 0:
        return 1.0
    return float(brentq(slope, 0.0, 1.0, xtol=1e-30, rtol=1e-6, disp=False))


FALL = "fall in any true return along the path"
SHORTFALL = "sure gain below the best policy's"

EARLY_STOP, WORST_CASE = METHODS = tuple(
    Method(
        name=propose.__name__,
        question=question,
        source="Karwowski and others 2024",
        accepts="a discount",
        certifies=certifies,
        run=propose,
    )
    for propose, question, certifies in (
        (early_stop, "optimize_proxy", FALL),
        (worst_case, "worst_case_policy", SHORTFALL),
    )
)
