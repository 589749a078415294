"""How far a proposed path lies from the exact solution of the replicator equation.

Each step is taken again by collocation, whose error is bounded in advance. An ellipsoid that holds
the error so far is then carried along by the step's derivative. So the bound grows as nearby paths
really part, and not exponentially, as by Gronwall's inequality.

The constants are for the scale of `Field`, with d opponents, in the maximum norm. Growth is a mean
payoff, so its first derivative is a covariance, at most 1/2, and its second a third moment, at
most d. Within 1/d of real logarithms, complex growth is at most 1 / (2 d cos 1) < 1/d. So a path
is analytic within 1 of any real time, and the Taylor coefficients of its growth are at most 1.
"""

import math
from functools import cache

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Floats, row_blocks
from regretless.games._evolution.populations import Field

MEASURE = "error in any share"
LONGEST_STEP = 0.5

_NODES = 16
_SWEEPS = 12
_TRUNCATION = LONGEST_STEP * 5 * (LONGEST_STEP / 4) ** _NODES
"""Over a step h, the product of the distances to m Chebyshev extrema is at most 4 (h/4)^m."""
_NUDGE = 2.0**-22


@cache
def integrals() -> Floats:
    """Return the weights that integrate from 0 to each node. A row's sizes add up to under 9/8."""
    from flint import fmpq, fmpq_mat

    places = ((1 - math.cos(math.pi * at / (_NODES - 1))) / 2 for at in range(_NODES))
    nodes = [fmpq(*place.as_integer_ratio()) for place in places]
    powers = fmpq_mat([[node**k for k in range(_NODES)] for node in nodes])
    areas = fmpq_mat([[node ** (k + 1) / (k + 1) for k in range(_NODES)] for node in nodes])
    return np.array([[int(w.p) / int(w.q) for w in row] for row in (areas * powers.inv()).tolist()])


def enclosure(field: Field, times: Floats, logs: Floats) -> tuple[Floats, Floats]:
    """Return the shares that `logs` stand for, and for each time a bound on their error."""
    first = np.concatenate(field.start).astype(float)
    slack = (first.size + 16) * ROUNDOFF
    if field.problem.at_rest(field.start):  # If that is unstable, floats could not show it.
        return np.tile(first, (len(times), 1)), np.full(len(times), slack)
    steps = np.diff(times) * field.rate
    if times[0] != 0 or not ((steps >= 0) & (steps <= 0.999 * LONGEST_STEP)).all():
        raise ValueError("The times must start at 0, and rise by short steps.")
    logs, exact = field.levelled(logs), field.first[0]
    size, count = exact.size, len(steps)
    radii = np.full(len(times), np.inf)
    radii[0] = _length(field, logs[0] - exact) + 8 * size * ROUNDOFF * (1 - exact.min())
    ellipsoid, eye = radii[0] ** 2 * np.eye(size), np.eye(size)
    for block in row_blocks(count, (size + 1) * _NODES * (size + field.problem.game._cells // 8)):
        parts = _steps(field, logs[block], logs[1:][block], steps[block])
        for at, (slope, miss, doubt) in enumerate(zip(*parts, strict=True), start=block.start):
            if not (radius := radii[at]) < 1:
                break
            # The flow's second derivative is at most d over a step.
            added = miss + doubt * radius + math.sqrt(size) * field.opponents * radius**2 / 2
            rounding = 8 * (size + 2) * ROUNDOFF * (slope**2).sum() * ellipsoid.trace()
            # (a + b)^2 <= (1 + 1/n) a^2 + (1 + n) b^2, which costs a factor of e over n steps.
            ellipsoid = (1 + 1 / count) * (slope @ ellipsoid @ slope.T)
            ellipsoid += 1.01 * ((1 + count) * added**2 + rounding) * eye
            radii[at + 1] = 1.01 * math.sqrt(ellipsoid.trace())
    # Log-odds are off by at most sqrt 2 radii, and a share by at most a quarter of that.
    return field.shares(logs), np.fmin(0.36 * radii + slack, 1.0)


def _length(field: Field, errors: Floats) -> Floats:
    """Bound Euclidean lengths, leaving out each population's common shift, which moves no share."""
    centred = errors - field.within(np.add, errors) / np.repeat(field.sizes, field.sizes)
    lengths: Floats = 1.01 * np.linalg.norm(centred, axis=-1)
    return lengths


def _steps(field: Field, before: Floats, after: Floats, steps: Floats) -> tuple[Floats, ...]:
    """Return each step's derivative, and bounds on how far it lands from `after` and on the
    derivative's error. The derivative is by differences, with each logarithm nudged in turn.
    """
    size = before.shape[1]
    nudges = np.vstack([np.zeros(size), _NUDGE * np.eye(size)])
    weights = np.exp(before)[:, None] * np.exp(nudges)
    rises = last = np.zeros((_NODES, *weights.shape))
    for _ in range(_SWEEPS):
        checkpoint()
        growth = field.growth((weights * np.exp(rises)).reshape(-1, size)).reshape(_NODES, -1)
        last, rises = rises, (integrals() @ growth).reshape(rises.shape) * steps[:, None, None]
    # Growth takes two roundings for each action, and at most 32 for each population's exponentials,
    # which are good to 2 ulps, and for the integral. A sweep contracts by (9/8) (1/2) (1/2), so
    # errors less than double.
    rounding = 2 * (size + 16 * len(field.sizes) + 16) * ROUNDOFF
    error = 2 * (np.abs(rises - last).max(axis=(0, 2, 3)) + _TRUNCATION + rounding)
    moved, apart = rises[-1, :, 0], before - after
    spoilt = error + 4 * ROUNDOFF * (1 + np.abs(apart).max(axis=1))
    misses = _length(field, apart + moved) + math.sqrt(size) * spoilt
    columns = np.eye(size) + (rises[-1, :, 1:] - moved[:, None]) / _NUDGE
    columns -= field.within(np.add, columns) / np.repeat(field.sizes, field.sizes)
    doubts = size * (2 * error / _NUDGE + field.opponents * _NUDGE / 2 + rounding)
    return columns.transpose(0, 2, 1), misses, doubts
