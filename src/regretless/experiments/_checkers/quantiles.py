"""Standard errors of quantiles, from values that may come several to a unit (Woodruff 1952)."""

import math

import numpy as np

from regretless._numerics.arrays import Floats, Indices


def quantile(
    values: Floats, units: Indices, weights: Floats, level: float, z: float
) -> tuple[float, float, float]:
    """Return a quantile of values in rising order, and its standard errors downwards and upwards.

    The share of the values below it is a ratio metric. The ends of that share's interval at `z`
    are taken back to values, outwards, so that ties and skew show as they are.
    """
    reached = weights.cumsum()
    estimate = float(np.interp(level * (reached[-1] - weights[-1]), reached - weights, values))
    below = values <= estimate if estimate < values[-1] else values < estimate
    share, effect = weights @ below / reached[-1], 1.0
    if share:  # By how much the values of one unit, varying together, multiply the variance.
        misfit = np.bincount(units, weights * (below - share))
        effect = max(misfit @ misfit / (share * (1 - share) * (weights @ weights)), 1.0)
    reach = z * math.sqrt(level * (1 - level) * effect * (weights @ weights))
    ends = level * reached[-1] + np.array([-reach, reach]) + weights.mean() * np.array([-0.5, 0.5])
    low, high = np.pad(values, 1, constant_values=(-np.inf, np.inf))[
        np.append(0, reached).searchsorted(ends)
    ]
    return estimate, max(estimate - low, 0) / z, max(high - estimate, 0) / z
