"""How far a sum of steps, each at least -1, can run above its expectation at any time.

For a step Z, a stake 0 < l < 1 and c at least the size of Z's negative part, with c <= 1,

    ln(1 + l Z) >= l Z - l^2 Z^2 / 2 - (-ln(1 - l) - l - l^2 / 2) c Z^2.

Averaging the resulting supermartingales over stakes gives the boundary; docs/evidence.md has the
proof. Below, `squares` is the sum of Z^2 and `cubes` the sum of c Z^2.
"""

import numpy as np
from numpy.typing import ArrayLike

from regretless._numerics.arrays import Flags, Floats

_RUNGS = np.arange(32)
STAKES = 0.9 * 2.0 ** (-_RUNGS / 2)
# The best stake is near gap / variance, which for conversions is the relative lift whatever the
# base rate. So the weights peak at a lift of a tenth, with heavy tails for all others.
_SHAPE = 1 / (1 + ((_RUNGS - 6) / 4) ** 2)
_LOG_WEIGHTS = np.log(_SHAPE / _SHAPE.sum())
_REMAINDERS = -np.log1p(-STAKES) - STAKES - STAKES**2 / 2
_NEWTON_STEPS = 6
_ROUNDING = 1 + 1e-9


def log_wealth(total: ArrayLike, squares: ArrayLike, cubes: ArrayLike) -> Floats:
    """Return the logarithm of the mixture, given the sum less its expectation."""
    terms = np.asarray(total)[..., None] * STAKES + _offsets(squares, cubes)
    top = terms.max(axis=-1)
    return np.asarray(top + np.log(np.exp(terms - top[..., None]).sum(axis=-1)))


def crossed(total: Floats, squares: Floats, cubes: Floats, level: ArrayLike) -> Flags:
    """Say where `total` is beyond the boundary, at a fraction of the cost of finding it."""
    total, squares, cubes, needed = np.broadcast_arrays(total, squares, cubes, -np.log(level))
    # No stake earns more than total^2 / (2 squares).
    found = (total > 0) & (total**2 > 2 * squares * needed)
    wealth = log_wealth(total[found], squares[found], cubes[found])
    found[found] = wealth > needed[found] * _ROUNDING
    return np.asarray(found)


def boundary(squares: ArrayLike, cubes: ArrayLike, level: ArrayLike) -> Floats:
    """Return the excess that is ever passed with probability at most `level`."""
    offsets = _offsets(squares, cubes) + np.log(level)[..., None]
    # Any one stake gives a start above the root, and on a convex curve Newton stays above it.
    excess = (-offsets / STAKES).min(axis=-1)
    for _ in range(_NEWTON_STEPS):
        terms = np.exp(excess[..., None] * STAKES + offsets)
        wealth = terms.sum(axis=-1)
        excess = excess - np.log(wealth) * wealth / (terms @ STAKES)
    return np.asarray(excess * _ROUNDING)


def _offsets(squares: ArrayLike, cubes: ArrayLike) -> Floats:
    second, third = np.asarray(squares)[..., None], np.asarray(cubes)[..., None]
    return np.asarray(_LOG_WEIGHTS - second * STAKES**2 / 2 - third * _REMAINDERS)
