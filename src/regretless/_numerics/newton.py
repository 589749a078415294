"""Newton's method, on smoothed complementarity and along a curve.

`descend` and `polish` seek weights that maximise their values. `follow` traces a curve given by n
equations in n + 1 unknowns (Allgower and Georg 1990, chapter 6).

At a solution each weight, or else its shortfall from the best value, is zero. The smoothing of
Chen and Harker (1993) asks instead that their product be `smoothing ** 2`, and is driven to zero
as the steps settle. Several starts advance together, in the same array operations.
"""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.linear import solve

_CONVERGED = 1e-13
_RIDGE = 1e-12
_POLISHING_STEPS = 30
System = Callable[[Floats], tuple[Floats, Floats]]
"""Maps a point to the equations' residuals and their Jacobian."""
_CORRECTIONS = 6
_ON_CURVE = 1e-7
_NOMINAL_DRIFT = 0.15
_LEAST_COSINE = 0.9
_SHORTEST_STEP = 1e-9


class Problem(Protocol):
    """Weights `x >= 0` with `constraints @ x = bounds`. Points are rows."""

    constraints: Floats
    bounds: Floats

    def at(self, points: Floats, /) -> tuple[Floats, Floats]:
        """Return the weights' values, and their slopes, which are 0 on the diagonal."""

    def levels(self, points: Floats, values: Floats, /) -> Floats:
        """Guess each constraint's multiplier."""


def descend(
    problem: Problem,
    x: Floats,
    smoothing: Floats,
    reach: Floats | float,
    weight: Floats | float,
    steps: int,
) -> Floats:
    """Step from every row of `x`, moving no weight by more than `reach`; return the best point.

    `weight` is the exchange rate between shortfall in value and weight.
    """
    best, least = x[0], np.inf
    for points, errors in descent(problem, x, smoothing, reach, weight, steps):
        if errors.min() < least:
            best, least = points[errors.argmin()], errors.min()
        if least < _CONVERGED:
            break
    return np.asarray(best)


def descent(
    problem: Problem,
    x: Floats,
    smoothing: Floats,
    reach: Floats | float,
    weight: Floats | float,
    steps: int,
) -> Iterator[tuple[Floats, Floats]]:
    """Yield the rows before each step of `descend`, and how far each is from a solution."""
    size, (values, slopes) = x.shape[1], problem.at(x)
    level = problem.levels(x, values) + smoothing.mean(axis=1, keepdims=True)
    for _ in range(steps):
        shortfall = weight * (level @ problem.constraints - values)
        yield _rounded_off(x, shortfall), np.abs(np.minimum(x, shortfall)).max(axis=1)
        if (move := _direction(problem, x, shortfall, slopes, smoothing, weight)) is None:
            break
        length = (np.abs(move[:, :size]) / reach).max(axis=1, keepdims=True)
        move /= np.maximum(length, 1.0)
        x, level = x + move[:, :size], level + move[:, size:]
        smoothing = smoothing * np.where(length < 1, np.clip(length, 0.01, 0.6), 0.93) + 1e-17
        values, slopes = problem.at(x)


def polish(problem: Problem, x: Floats) -> Floats:
    """Converge from near a solution, even where solutions are not isolated, as is usual in trees.

    These are Levenberg-Marquardt steps on the Fischer-Burmeister function, damped by the squared
    residual (after Yamashita and Fukushima 2001).
    """
    constraints, size = problem.constraints, x.size
    (values,), (slopes,) = problem.at(x[None])
    (level,) = problem.levels(x[None], values[None])
    best, least = x, np.inf
    jacobian = np.zeros((size + level.size,) * 2)
    jacobian[size:, :size] = constraints
    for _ in range(_POLISHING_STEPS):
        shortfall = level @ constraints - values
        root = np.hypot(x, shortfall) + 1e-300
        residual = np.concatenate([x + shortfall - root, constraints @ x - problem.bounds])
        if (error := float(np.linalg.norm(residual))) < least:
            best, least = _rounded_off(x, shortfall), error
        if not _CONVERGED / 10 < error < 1e3:
            break
        by_shortfall = (1 - shortfall / root)[:, None]
        jacobian[:size, :size] = np.diag(1 - x / root) - by_shortfall * slopes
        jacobian[:size, size:] = by_shortfall * constraints.T
        damping = (0.01 * error**2 + 1e-14) * np.eye(len(jacobian))
        if (move := solve(jacobian.T @ jacobian + damping, residual @ jacobian)) is None:
            break
        x, level = x - move[:size], level - move[size:]
        (values,), (slopes,) = problem.at(x[None])
    return best


def random_scales(rng: np.random.Generator, starts: int, restart: int) -> Floats:
    """Draw factors for `smoothing` and `weight`. No one scale suits all, so restarts vary more."""
    return np.exp(rng.normal(size=(2, starts, 1)) * min(0.2 + restart / 4, 1.0))


def _rounded_off(x: Floats, shortfall: Floats) -> Floats:
    """Make exactly zero the weights that smoothing alone keeps in play."""
    return np.where((x < 1e-11) & (shortfall > x), 0.0, x)


def _direction(
    problem: Problem,
    x: Floats,
    shortfall: Floats,
    slopes: Floats,
    smoothing: Floats,
    weight: Floats | float,
) -> Floats | None:
    constraints, (count, size) = problem.constraints, x.shape
    root = np.hypot(x - shortfall, 2 * smoothing)
    by_weight = (1 - (x - shortfall) / root) / 2
    by_shortfall = ((1 - by_weight) * weight)[:, :, None]
    order, diagonal = size + len(constraints), np.arange(size)
    jacobian = np.zeros((count, order, order))
    np.multiply(slopes, -by_shortfall, out=jacobian[:, :size, :size])
    jacobian[:, diagonal, diagonal] = by_weight + _RIDGE
    jacobian[:, :size, size:] = by_shortfall * constraints.T
    jacobian[:, size:, :size] = constraints
    excess = problem.bounds - x @ constraints.T
    move = solve(jacobian, np.concatenate([(root - x - shortfall) / 2, excess], axis=1)[:, :, None])
    return None if move is None else move[:, :, 0]


def follow(system: System, point: Floats, steps: int) -> Iterator[Floats]:
    """Yield points along the curve, setting out in the direction in which the last unknown grows.

    It ends after `steps` attempts, or where no step is short enough, as at a singular point.
    """
    ahead = np.zeros(point.size)
    ahead[-1] = 1.0
    if (start := corrected(system, point, ahead)) is None:
        return
    point, tangent, _ = start
    length = 0.3
    for _ in range(steps):
        found = corrected(system, point + length * tangent, tangent)
        if found is None or found[1] @ tangent < _LEAST_COSINE:
            if (length := length / 2) < _SHORTEST_STEP:
                return
            continue
        point, tangent, drift = found
        length *= min(2.0, max(0.5, (_NOMINAL_DRIFT / (drift + 1e-12)) ** 0.5))
        yield point


def corrected(
    system: System, point: Floats, tangent: Floats
) -> tuple[Floats, Floats, float] | None:
    """Return to the curve across the tangent. Give the point, its tangent and the first move."""
    right = np.zeros((point.size, 2))
    right[-1, 1] = 1.0
    drift, allowed = 0.0, 4 * _NOMINAL_DRIFT
    for _ in range(_CORRECTIONS):
        right[:-1, 0], jacobian = system(point)
        if (solved := solve(np.vstack([jacobian, tangent]), right)) is None:
            return None
        move = float(np.abs(solved[:, 0]).max())
        close = _ON_CURVE + 1e-13 * abs(point[-1])
        if move > max(allowed, close):
            return None
        point, drift, allowed = point - solved[:, 0], drift or move, move / 2
        if move <= close:
            return point, solved[:, 1] / np.linalg.norm(solved[:, 1]), drift
    return None
