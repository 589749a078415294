"""Numbers of the kinds that break floating-point code."""

from fractions import Fraction

import numpy as np


def numbers(rng, shape, decades=150):
    """Draw an array that is plain, tied, constant, scaled, offset, mixed in size or nearly tied."""
    plain = rng.normal(size=shape)
    tied = rng.integers(-2, 3, size=shape).astype(float)
    base = plain if rng.random() < 0.5 else tied
    match rng.integers(9):
        case 0:
            return plain
        case 1:
            return tied
        case 2:
            return np.full(shape, rng.choice([0.0, 0.1, -1e9]))
        case 3:
            return base * 10.0 ** rng.integers(-decades, decades + 1)
        case 4:
            return base + rng.choice([-1, 1]) * 10.0 ** rng.integers(3, 17)
        case 5:
            return base * 10.0 ** rng.integers(-15, 16, size=shape)
        case 6:
            return tied + plain * 10.0 ** rng.integers(-17, -6)
        case 7:
            return base * (rng.random(shape) < 0.3)
        case _:
            return np.round(plain, 1)


def weights(rng, count):
    """Draw probabilities that are mixed, pure, even, sparse or spread over many decades."""
    match rng.integers(5):
        case 0:
            drawn = rng.random(count)
        case 1:
            drawn = np.zeros(count)
        case 2:
            drawn = np.ones(count)
        case 3:
            drawn = rng.random(count) * (rng.random(count) < 0.4)
        case _:
            drawn = 10.0 ** rng.uniform(-30, 0, count)
    if not drawn.any():
        drawn[rng.integers(count)] = 1
    return drawn / drawn.sum()


def exact(array):
    """Return the floats' own values, as an array of fractions."""
    array = np.asarray(array, dtype=float)
    return np.array([Fraction(x) for x in array.ravel().tolist()], object).reshape(array.shape)


def amounts(rng, shape, decades=95):
    """Draw `numbers` below about 10^decades, which are now and then so small as to underflow."""
    if rng.random() < 0.1:
        return rng.uniform(-1, 1, shape) * rng.choice([1e-160, 1e-300, 1e-320])
    return numbers(rng, shape, decades)
