"""Where each rule puts the facility, and the searches for the best place."""

import heapq
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.clock import time_left
from regretless._numerics.arrays import Floats
from regretless.sharing._locations.checker import (
    Probe,
    claims,
    distances,
    least_gini,
    probe,
    remoteness,
)
from regretless.sharing._locations.model import Mechanism, Outcome, Setting


def median(setting: Setting) -> Outcome:
    """Take the lower median of each coordinate."""
    points = setting.people.points
    middle = np.argsort(setting.people.flat(points), axis=0)[[(len(points) - 1) // 2]]
    return Outcome(np.take_along_axis(points, middle, axis=0))


def uniform_phantom(setting: Setting) -> Outcome:
    """Take the median of the people and n - 1 evenly spaced phantoms."""
    line, (low, high) = setting.people.points[:, 0], setting.range
    phantoms = low + (high - low) * np.arange(1, len(line)) / len(line)
    return Outcome(np.sort(np.r_[line, phantoms])[[len(line) - 1], None])


def mid_or_nearest(setting: Setting) -> Outcome:
    """Take the middle of the range, or the nearest person if all are on one side of it."""
    line = setting.people.points
    return Outcome(np.clip([[sum(setting.range) / 2]], line.min(), line.max()))


def nash_welfare(setting: Setting) -> Outcome:
    """Maximise the product of the utilities."""
    site = nash_optimum(setting.to_unit(setting.people.points[:, 0]))
    return Outcome(_from_unit(setting, site), witness=np.array([site]))


def gini(setting: Setting) -> Outcome:
    """Minimise the Gini index of the utilities."""
    site, cuts = gini_optimum(setting.to_unit(setting.people.points[:, 0]))
    return Outcome(_from_unit(setting, site), witness=cuts)


def _from_unit(setting: Setting, site: float) -> Floats:
    """Keep a person's own digits where the site is that person's position."""
    points, (low, high) = setting.people.points, setting.range
    there = points[setting.to_unit(points[:, 0]) == site]
    return there[:1] if len(there) else np.clip([[low + site * (high - low)]], low, high)


def inner_point(setting: Setting) -> Outcome:
    """Serve the left half at its rightmost person, and the right half at its leftmost."""
    points = setting.people.points
    order, half = np.argsort(points[:, 0], kind="stable"), len(points) // 2
    assignment = np.zeros(len(points), dtype=np.int64)
    assignment[order[half:]] = 1
    return Outcome(points[order[half - 1 : half + 1]], assignment=assignment)


def fair_intervals(setting: Setting) -> list[tuple[int, int]]:
    """Return what is left of the range once each person's forbidden open interval is gone."""
    line, low, high, _ = setting.integers
    radii = claims(line, (high - low) // (2 * len(line)), setting.fairness)
    left: list[tuple[int, int]] = []
    for start, end in sorted(zip(line - radii, line + radii, strict=True)):
        if low <= min(start, high):
            left.append((low, min(start, high)))
        low = max(low, end)
    return [*left, (low, high)] if low <= high else left


def unwanted(setting: Setting) -> Outcome:
    """Keep the greatest total distance among fair sites. It is convex, so an outermost one wins."""
    line, _, _, denominator = setting.integers
    fair = fair_intervals(setting)
    best = max(fair[0][0], fair[-1][1], key=lambda site: remoteness(line, [site], [Fraction(1)]))
    return Outcome(np.array([[best / denominator]]), exact=[Fraction(best, denominator)])


def unwanted_lottery(setting: Setting) -> Outcome:
    """Draw an end of the range, favouring the one with fewer people in its half."""
    line, low, high, denominator = setting.integers
    a = int((2 * line <= low + high).sum())
    b = len(line) - a
    chance = Fraction(2 * a * b + b * b, a * a + b * b + 4 * a * b)
    ends = [Fraction(end, denominator) for end in (low, high)]
    return Outcome(np.array(ends, dtype=float)[:, None], (chance, 1 - chance), exact=ends)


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


def _row(
    run: Callable[[Setting], Outcome], source: str, objective: str, accepts: str = "", **traits: Any
) -> Mechanism:
    return Mechanism(
        name=run.__name__,
        run=run,
        question="locate",
        source=source,
        accepts=accepts or "a line with a range",
        certifies=f"loss of {objective.replace('_', ' ')}",
        objective=objective,
        **traits,
    )


_OBNOXIOUS = "Lam, Aziz, Li, Ramezani and Walsh 2023"

METHODS = (
    _row(median, "Walsh 2020", "total_distance", "any number of coordinates", needs_range=False),
    _row(uniform_phantom, "Aziz, Lam, Lee and Walsh 2021", "total_utility"),
    _row(mid_or_nearest, "Lam, Aziz and Walsh 2021", "nash_welfare"),
    _row(nash_welfare, "Lam, Aziz and Walsh 2021", "nash_welfare", strategyproof=False),
    _row(gini, "Walsh 2025", "equality", strategyproof=False),
    _row(inner_point, "Walsh 2022", "total_distance", "two equal halves", needs_range=False),
    _row(unwanted, _OBNOXIOUS, "remoteness", strategyproof=False, unwanted=True),
    _row(unwanted_lottery, _OBNOXIOUS, "remoteness", unwanted=True),
)
RULES = {rule.name: rule for rule in METHODS}
