"""The policy whose gain is largest under the worst true reward.

With u the cone's axis and d the move from the uniform policy's visits, the sure gain is
cos(q) u.d - sin(q) |d - (u.d) u|. At its maximum some reward on the cone's edge is normal to the
set of visits. So d is the feasible move nearest to t u for some t, which bisection finds.
"""

from collections.abc import Iterator

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.planning._goodhart.path import optimum
from regretless.planning._mixed import solve
from regretless.planning._model.proxy import Cone, Proposal

_ROUNDS = 100


def worst_case(cone: Cone, rng: object) -> Iterator[Proposal]:
    """Propose policies, each with the reward in the cone for which it is best."""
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
