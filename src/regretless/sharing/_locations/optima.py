"""Search for the best location under each objective. What is found serves as a witness."""

import heapq
from typing import Any

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.sharing._checkers.places import Probe, distances, least_gini, probe
from regretless.sharing._limits import time_left

_MOST_STEPS = 200
_MOST_CUTS = 2000
_GINI_GAP = 1e-13


def geometric_median(points: Floats) -> Floats:
    """Take the best of Weiszfeld's step, Newton's and the nearest person, until none gains."""
    site = np.asarray(points.mean(axis=0))
    for _ in range(_MOST_STEPS):
        if not time_left():
            break
        lengths = distances(points, site)
        away = lengths > 1e-100 * lengths.max()
        if not away.any():
            break
        units = (points[away] - site) / lengths[away, None]
        scale, pull = lengths.max(), units.sum(axis=0)
        weights, force, held = scale / lengths[away], float(np.linalg.norm(pull)), (~away).sum()
        if force <= held + 1e-14 * len(points):
            break
        curvature = weights.sum() * np.eye(len(site)) - (units.T * weights) @ units
        newton = scale * np.linalg.lstsq(curvature, pull, rcond=None)[0]
        steps = [newton, newton / 4, newton / 32, scale * (1 - held / force) * pull / weights.sum()]
        trials = [points[lengths.argmin()], *(site + step for step in steps)]
        totals = [distances(points, trial).sum() for trial in trials]
        if min(totals) >= lengths.sum():
            # Totals no longer tell sites apart, but one more Newton step still shrinks the slope.
            return np.asarray(trials[1] if totals[1] <= lengths.sum() * (1 + 1e-14) else site)
        site = trials[int(np.argmin(totals))]
    return site


def enclosing_weights(points: Floats) -> Floats:
    """Weigh the people on the smallest enclosing sphere, adding the farthest one at a time."""
    offsets = points - points[0]
    offsets /= np.abs(offsets).max() or 1.0
    chosen, weights = [0], np.ones(1)
    for _ in range(_MOST_STEPS):
        if not time_left():
            break
        lengths = distances(offsets, weights @ offsets[chosen])
        if lengths.max() <= lengths[chosen].max() * (1 + 1e-12):
            break
        chosen.append(int(lengths.argmax()))
        weights = _widest_spread(offsets[chosen])
    return np.bincount(chosen, weights, len(points)).astype(float)


def _widest_spread(points: Floats) -> Floats:
    from scipy.optimize import minimize

    squares, count = (points**2).sum(axis=1), len(points)

    def cost(weights: Floats) -> tuple[float, Floats]:
        centre = weights @ points
        return float(centre @ centre - weights @ squares), 2 * points @ centre - squares

    whole: Any = {"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like}
    start, bounds = np.full(count, 1 / count), [(0, 1)] * count
    options: Any = {"ftol": 1e-15}
    found = minimize(
        cost, start, jac=True, method="SLSQP", bounds=bounds, constraints=whole, options=options
    )
    return np.asarray(np.maximum(found.x, 0))


def nash_optimum(line: Floats) -> float:
    """Bisect on the slope of the sum of log utilities, which is concave. The range is [0, 1]."""
    low, high = float(line.min()), float(line.max())
    while high - low > 2e-16 and time_left():
        middle = (low + high) / 2
        slope = (np.sign(line - middle) / np.maximum(1 - np.abs(line - middle), 1e-300)).sum()
        low, high = (middle if slope >= 0 else low), (middle if slope <= 0 else high)
    kinks = line[(line >= low) & (line <= high)]
    return float(kinks[0]) if len(kinks) else low


def gini_optimum(line: Floats) -> tuple[float, Floats]:
    """Return the site of least Gini index in [0, 1], and the cuts that prove it.

    Branch and bound spares trying the midpoints of all pairs. Beyond the extremes the differences
    stay and the utilities fall, so the optimum lies between them.
    """
    line = np.sort(line)
    probes = [probe(line, site) for site in sorted({float(line[0]), float(line[-1])})]
    cells: list[tuple[float, float, float, Probe, Probe]] = []

    def index(at: Probe) -> float:
        return at.gini(at.convex, at.total)

    def add(left: Probe, right: Probe) -> None:
        bound, bend = least_gini(left, right)
        heapq.heappush(cells, (bound, left.site, bend, left, right))

    if len(probes) > 1:
        add(*probes)
    best = min(probes, key=index)
    while cells and cells[0][0] < index(best) - _GINI_GAP and len(probes) < _MOST_CUTS:
        if not time_left():
            break
        _, _, bend, left, right = heapq.heappop(cells)
        first, last = np.searchsorted(line, left.site, "right"), np.searchsorted(line, right.site)
        cut = float(line[(first + last) // 2]) if first < last else bend
        if left.site < cut < right.site:
            probes.append(probe(line, cut))
            best = min(best, probes[-1], key=index)
            add(left, probes[-1])
            add(probes[-1], right)
    return best.site, np.array([at.site for at in probes])
