"""Bound true returns over all rewards within an angle of a proxy.

Visits, values and the projected proxy are taken as guesses, and their residuals widen each bound.
True rewards are scaled to the length of the projected proxy.
"""

import math
from collections.abc import Sequence

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats, error_scale, euclidean
from regretless.planning._goodhart.model import NEGLIGIBLE, Cone
from regretless.planning._model.stochastic_policies import ahead, highest, step_rounding


def visit_error(cone: Cone, visits: Floats) -> float:
    """Bound the total error in visits that are in a policy's proportions within each state."""
    mdp = cone.mdp
    inflow = int(np.diff(cone.flow.indptr).max())
    rounding = (step_rounding(mdp) + 2 * inflow * ROUNDOFF) * np.abs(visits).sum()
    return float(np.abs(cone.flow @ visits - cone.start).sum() + rounding) / (1 - mdp.discount)


def _proxy_error(cone: Cone) -> float:
    """Bound the distance to the exact projection, and the rounding of products with it."""
    mdp = cone.mdp
    # The flow matrix has no singular value below (1 - discount) / sqrt(states).
    left = euclidean(cone.flow @ cone.proxy) + step_rounding(mdp) * euclidean(
        abs(cone.flow) @ np.abs(cone.proxy)
    )
    size = error_scale(euclidean(mdp.rewards))
    removed = size * (step_rounding(mdp) / (1 - mdp.discount) + NEGLIGIBLE * (not cone.length))
    products = len(mdp.rewards) * ROUNDOFF * cone.length
    return left * math.sqrt(mdp.n_states) / (1 - mdp.discount) + removed + products


def least_gain(cone: Cone, before: Floats, after: Floats) -> float:
    """Bound from below what any true reward gains between two policies' visits."""
    move = after - before
    along = float(cone.axis @ move)
    gain = cone.cos * along - cone.sin * euclidean(move - along * cone.axis)
    if along < -cone.cos * euclidean(move):  # The cone holds the reward opposite to the move.
        gain = -euclidean(move)
    error = visit_error(cone, before) + visit_error(cone, after)
    return cone.length * (gain - error) - 4 * _proxy_error(cone) * (euclidean(move) + error)


def largest_fall(cone: Cone, path: Sequence[Floats]) -> float:
    """Bound how far a true return can fall between any policy of a path and any later one."""
    return math.fsum(max(0.0, -least_gain(cone, path[i - 1], path[i])) for i in range(1, len(path)))


def most_gain(cone: Cone, rewards: Floats, values: Floats, visits: Floats) -> float:
    """Bound from above what any policy gains on these visits under one reward."""
    mdp, size = cone.mdp, float(np.abs(rewards).max())
    residual = float((highest(mdp, ahead(mdp, rewards, values)) - values).max())
    scale = size + float(np.abs(values).max())
    rounding = (step_rounding(mdp) + len(rewards) * ROUNDOFF) * scale
    best = float(cone.start @ values) + (residual + 2 * rounding) / (1 - mdp.discount)
    return best - float(rewards @ visits) + size * visit_error(cone, visits)


def best_sure_gain(cone: Cone, rival: Floats, values: Floats, uniform: Floats) -> float:
    """Bound every policy's sure gain by its gain under one rival reward."""
    along = float(cone.axis @ rival)
    sideways = euclidean(rival - along * cone.axis)
    outside = abs(along - cone.cos * cone.length) + max(0.0, sideways - cone.sin * cone.length)
    widest_move = math.sqrt(2) / (1 - cone.mdp.discount)
    return (
        most_gain(cone, rival, values, uniform) + (outside + 4 * _proxy_error(cone)) * widest_move
    )
