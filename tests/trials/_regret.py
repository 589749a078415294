"""What the trials of tables and of trees share. Their truths are in FLINT's rationals."""

from fractions import Fraction
from itertools import product

import numpy as np
from flint import fmpq

from . import Case
from ._awkward import numbers, weights


def rational(value):
    return fmpq(*(Fraction(value) if isinstance(value, str) else value).as_integer_ratio())


def rationals(array):
    array = np.asarray(array)
    return np.array(list(map(rational, array.ravel().tolist())), object).reshape(array.shape)


def fraction(value):
    return Fraction(int(value.p), int(value.q))


def normalized(strategy):
    mix = [max(weight, fmpq()) for weight in rationals(strategy)]
    return np.array(mix, object) / sum(mix)


def worst(pairs):
    """Of several bounds, each with its truth, return one that fails, or else the first."""
    cases = [Case(bound, fraction(truth)) for bound, truth in pairs]
    return next((case for case in cases if not case.bound >= case.truth), cases[0])


def bracketed(found, truths):
    """Pair both ends of each player's bounds with the truth."""
    for regret, truth in zip(found, truths, strict=True):
        yield regret.most, truth
        yield -regret.least, -truth


def payoffs(rng, shape):
    """Draw floats, which may lie at either end of the range that games accept."""
    match rng.integers(8):
        case 0:
            return rng.uniform(-1, 1, shape) * 1e289
        case 1:
            return rng.uniform(-1, 1, shape) * rng.choice([1e-289, 1e-300, 1e-320], shape)
        case 2:
            return rng.normal(size=shape) * 10.0 ** rng.integers(-320, 288, shape)
        case 3:  # Offsets on both sides of the size at which they are taken out.
            return rng.random(shape) + rng.choice([-1, 1]) * rng.uniform(5, 20)
        case _:
            return numbers(rng, shape, decades=280)


def beyond_floats(rng, table):
    """Turn floats into nearby fractions or decimal text, shifted by many times their size."""
    size = Fraction(float(np.abs(table).max()) or 1.0)
    shift = size * int(rng.choice([0, 0, 9000, 16000, 10**9, 10**18])) * (size < 1e270)
    if rng.random() < 0.3:
        items = [f"{value + float(shift):.{rng.integers(14, 25)}e}" for value in table.flat]
    else:
        unit, step = Fraction(1, 3), size / 10 ** int(rng.integers(15, 40))
        nudges = rng.integers(-1, 2, table.size).tolist()
        pairs = zip(map(Fraction, table.flat), nudges, strict=True)
        items = [(x + shift + k * step) * unit for x, k in pairs]
    return np.array(items, object).reshape(table.shape)


def strategy(rng, count):
    """Draw weights that may be tiny, miss a sum of 1 as printed ones do, or be no floats."""
    mix = weights(rng, count)
    match rng.integers(8):
        case 0:
            return mix * (1 + rng.uniform(-9e-7, 9e-7))
        case 1:
            return np.where(mix > 0, mix, 10.0 ** rng.integers(-323, -100, count))
        case 2:
            return np.array([f"{weight:.20e}" if weight else "1e-400" for weight in mix], object)
        case _:
            return mix


def floats(strategy):
    return np.array([float(weight) for weight in strategy])


def tolerance_near(rng, truth):
    """Draw a tolerance that only just holds or only just fails."""
    return (
        float(fraction(truth)) * (1 + rng.choice([0, 1e-16, 3e-16, 1e-14, 1]) * rng.normal()) ** 2
    )


def printed(rng, mixes, decimals):
    """Round the probabilities, often after moving some by about one unit in the last place."""
    moved = [mix.copy() for mix in mixes]
    if rng.random() < 0.6 and (mix := moved[rng.integers(len(moved))]).size > 1:
        gives = mix.argmax()
        amount = rng.choice([0.6, 1, 1.5, 30]) * 0.1**decimals
        mix[gives] -= amount
        mix[gives - rng.integers(1, mix.size)] += amount
    return [mix.round(decimals) for mix in moved]


def could_be_rounded(excesses, mixes, decimals):
    """Return False if provably no profile that rounds to `mixes` is within the tolerance.

    `excesses` gives each deviation's gain less the tolerance. That is linear in each mix, so if it
    is positive at all corners of the profiles that round to the answer, it is so throughout.
    """
    radius = fmpq(1, 2 * 10**decimals) * fmpq(1_000_002, 1_000_000)
    corners = [_corners(rationals(mix), radius) for mix in mixes]
    least = np.array([excesses(profile) for profile in product(*corners)], object)
    return bool(least.size) and bool(max(least.min(axis=0)) <= 0)


def _corners(mix, radius):
    """At a corner, all weights but one are at a limit."""
    limits, found = [(max(weight - radius, fmpq()), weight + radius) for weight in mix], set()
    for free, (low, high) in enumerate(limits):
        for rest in product(*limits[:free], *limits[free + 1 :]):
            if low <= (left := fmpq(1) - sum(rest)) <= high:
                found.add((*rest[:free], left, *rest[free:]))
    return [np.array(corner, object) for corner in found]
