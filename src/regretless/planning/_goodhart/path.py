"""Push a proxy ever harder, and stop before the first step that a true reward could dislike.

After Karwowski and others 2024, "Goodhart's Law in Reinforcement Learning" (arXiv:2310.09144).
"""

from collections.abc import Iterator

import numpy as np

from regretless._core.clock import OutOfTime
from regretless._numerics.arrays import Floats
from regretless.planning._mixed import ahead, best_pairs, discounted_sum, highest, totals
from regretless.planning._model.mdp import MDP
from regretless.planning._model.proxy import Cone, Proposal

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
