"""Bound what a location loses against the best one. Witnesses sharpen a bound, never break it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import ROUNDOFF, Floats, Objects, error_scale
from regretless.sharing._locations.people import RADIUS, Globe

COSTS = ("total_distance", "largest_distance")
WELFARES = ("total_utility", "nash_welfare", "equality")
_ULPS = 8 * ROUNDOFF


class Verdict(NamedTuple):
    """An answer's value, a value that nothing betters, and a bound on the gap between them."""

    value: float
    optimum: float
    loss: float


def distances(points: Floats, sites: Floats, distance: str | Globe = "euclidean") -> Floats:
    """Return how far each point is from one site, or from its own."""
    if isinstance(distance, Globe):
        return distance.between(points, sites)
    gaps = np.abs(points - sites)
    found = gaps.sum(axis=-1) if distance == "manhattan" else np.hypot.reduce(gaps, axis=-1)
    return np.asarray(found, dtype=float)


def _rounding(count: int) -> float:
    return _ULPS * (count + 4)


def least_total(points: Floats, distance: str, witness: Floats | None) -> float:
    """Bound the total distance from below. In Euclidean space the witness is a good location."""
    if distance == "manhattan" or points.shape[1] == 1:
        # Along each axis, two people together travel at least the way between them.
        ordered, half = np.sort(points, axis=0), len(points) // 2
        return float((ordered[::-1][:half] - ordered[:half]).sum())
    if witness is None:
        return 0.0
    # For any u_i no longer than 1, sum |x_i - y| >= sum u_i (x_i - z) - |sum u_i| |y - z|,
    # and the best y lies in the people's hull.
    offsets, lengths = points - witness, distances(points, witness)
    units = offsets / np.where(lengths > 0, lengths, 1)[:, None]
    nearest = (points == points[lengths.argmin()]).all(axis=1)
    balanced = units.copy()
    pull = units[~nearest].sum(axis=0)
    balanced[nearest] = -pull / max(np.linalg.norm(pull), nearest.sum())
    bounds = [
        (u * offsets).sum() - np.linalg.norm(u.sum(axis=0)) * lengths.max()
        for u in (units, balanced)
    ]
    return max(0.0, float(max(bounds) - _rounding(points.size) * len(points) * lengths.max()))


def least_largest(points: Floats, distance: str, witness: Floats | None) -> float:
    """Bound the largest distance from below. In Euclidean space the witness weighs the people."""
    offsets = points - points[0]
    scale = float(np.abs(offsets).max())
    if points.shape[1] == 1:
        return float(np.ptp(points)) / 2
    if distance == "manhattan":
        return max(float(np.ptp(offsets[:, 0] + s * offsets[:, 1])) for s in (1, -1)) / 2
    if witness is None or not scale or not (witness > 0).any():
        return 0.0
    # No point has a smaller weighted mean of squared distances than the weighted mean.
    kept = witness > 0
    weights, offsets = witness[kept] / witness[kept].sum(), offsets[kept] / scale
    variance = weights @ ((offsets - weights @ offsets) ** 2).sum(axis=1)
    return scale * math.sqrt(max(0.0, variance - _rounding(offsets.size)))


def judge_cost(
    points: Floats, travel: Floats, objective: str, distance: str, witness: Floats | None
) -> Verdict:
    """Judge one facility, to which each person has the way `travel`."""
    if objective == "total_distance":
        return _cost_verdict(travel.sum(), least_total(points, distance, witness), points.size)
    return _cost_verdict(travel.max(), least_largest(points, distance, witness), points.shape[1])


def judge_on_globe(
    points: Floats, travel: Floats, objective: str, globe: Globe, witness: Floats
) -> Verdict:
    """Judge one facility on the globe, by the same problem in space, for which the witness is."""
    inside = globe.in_space(points)
    if objective == "total_distance":
        value, slack = float(travel.sum()), _rounding(4) * RADIUS * len(points)
        least = least_total(inside, "euclidean", witness)
        least = max(least, globe.least_manhattan(points)) if globe.manhattan else least
    else:
        value, slack = float(travel.max()), _rounding(4) * RADIUS
        # A cap of the angle t, up to a right angle, lies within a ball of the radius R sin t.
        ball = max(0.0, least_largest(inside, "euclidean", witness) - slack)
        least = RADIUS * math.asin(min(1.0, ball / RADIUS))
    verdict = _cost_verdict(value, least, points.size)
    return verdict._replace(loss=verdict.loss + slack)  # Every coordinate is rounded at size R.


def judge_halves(line: Floats, travel: Floats, objective: str) -> Verdict:
    """Judge two facilities that serve half of the people each. Crossing ways never pays."""
    halves = np.split(np.sort(line)[:, None], 2)
    if objective == "total_distance":
        least = sum(least_total(half, "manhattan", None) for half in halves)
        return _cost_verdict(travel.sum(), least, len(line))
    least = max(least_largest(half, "manhattan", None) for half in halves)
    return _cost_verdict(travel.max(), least, 1)


def _cost_verdict(value: float, least: float, terms: int) -> Verdict:
    value = float(value)
    return Verdict(
        value, min(least, value), max(0.0, value - least) + _rounding(terms) * error_scale(value)
    )


def judge_welfare(line: Floats, site: float, objective: str, witness: Floats) -> Verdict:
    """Judge a site in [0, 1], where a person's utility is 1 less the distance.

    For Nash welfare the witness is a good location, and for equality any cuts of the line.
    """
    line = np.sort(line)
    utilities, slack = 1 - np.abs(line - site), _rounding(len(line))
    if objective == "total_utility":
        value = float(utilities.sum())
        best, floor = len(line) - least_total(line[:, None], "manhattan", None), value
        slack *= len(line)
    elif objective == "nash_welfare":
        value, floor = _geometric_mean(utilities), _geometric_mean(utilities - _ULPS)
        best = _most_nash(line, float(witness[0]))
    else:
        value = floor = equality(line, site)
        cuts = np.unique(np.r_[line[0], np.clip(witness, line[0], line[-1]), line[-1]])
        probes = [probe(line, cut) for cut in cuts.tolist()]
        cells = pairwise(probes)
        best = 1 - min((least_gini(left, right)[0] for left, right in cells), default=0.0)
        slack *= 8 / min(1.0, float(utilities.sum()) or 1.0)
    return Verdict(value, max(best, value), max(0.0, best - floor) + slack)


def _geometric_mean(values: Floats) -> float:
    return float(np.exp(np.log(values).mean())) if (values > 0).all() else 0.0


def _most_nash(line: Floats, site: float) -> float:
    """Each log utility lies below its tangent, and the optimum lies between the extremes."""
    utilities = np.maximum(1 - np.abs(line - site), 0) + _ULPS
    rightward = float((np.where(line > site, 1, -1) / utilities).mean())
    leftward = float((np.where(line < site, 1, -1) / utilities).mean())
    rise = max(0.0, rightward * (line[-1] - site), leftward * (site - line[0]))
    rise += _rounding(len(line)) * float((1 / utilities).mean())
    return math.exp(min(0.0, float(np.log(utilities).mean()) + rise))


def _differences(travel: Floats) -> float:
    """Sum |d_i - d_j| over pairs, from the gaps between neighbours so that nothing cancels."""
    below = np.arange(1.0, len(travel))
    return float((np.diff(np.sort(travel)) * below * below[::-1]).sum())


def equality(line: Floats, site: float) -> float:
    """Return 1 less the Gini index of the utilities."""
    travel = np.abs(line - site)
    differences = _differences(travel)
    return 1 - differences / (len(line) * float((1 - travel).sum())) if differences else 1.0


@dataclass(frozen=True)
class Probe:
    """What the Gini index is made of at one site.

    With D the total distance, the sum of |u_i - u_j| over pairs is C - (n - 1) D, where C is a
    constant plus twice the sum of the distances to the pairs' midpoints. C and D are convex.
    """

    site: float
    people: int
    convex: float
    slope: float
    total: float

    def gini(self, convex: float, total: float) -> float:
        """Return the index for these values of C and D. It rises with C and falls with D."""
        return (convex - (self.people - 1) * total) / (self.people * (self.people - total))


def probe(line: Floats, site: float) -> Probe:
    """Measure C, a subgradient of it, and D. The line is sorted."""
    n, travel = len(line), np.abs(line - site)
    ordered_pairs = int(np.searchsorted(line, (2 * site - line)[::-1]).sum())
    to_the_left = ordered_pairs - int((line < 2 * site - line).sum())
    total = float(travel.sum())
    convex = _differences(travel) + (n - 1) * total
    return Probe(site, n, convex, 2.0 * to_the_left - n * (n - 1), total)


def least_gini(left: Probe, right: Probe) -> tuple[float, float]:
    """Bound the index between two probes, and say where the bound bends.

    C lies above both tangents and D below its chord. A ratio of linear functions is monotone,
    so the ends and the tangents' crossing are all that need trying.
    """
    width, turn = right.site - left.site, right.slope - left.slope
    step = (left.convex - right.convex + right.slope * width) / turn if turn > 0 else 0.0
    step = min(max(step, 0.0), width)
    convex = min(left.convex + left.slope * step, right.convex - right.slope * (width - step))
    chord = left.total + (right.total - left.total) * (step / width)
    ends = (left.gini(end.convex, end.total) for end in (left, right))
    return max(0.0, min(left.gini(convex, chord), *ends)), left.site + step


AXIOMS = {
    "individual": "individual fair share",
    "unanimous": "unanimous fair share",
    "proportional": "proportional fairness",
}
"""Each implies those before it."""


def claims(line: NDArray[Any], share: float, axiom: str) -> NDArray[Any]:
    """Return each person's largest `share` * size - spread over the groups that the axiom counts.

    Those are single people, people at one spot, or any group. The line is sorted. A wanted
    facility must be within the range's length less the claim; an unwanted one, beyond the claim.
    """
    if axiom == "individual":
        return np.full(len(line), share, dtype=line.dtype)
    if axiom == "unanimous":
        starts = np.flatnonzero(np.r_[True, line[1:] != line[:-1], True])
        sizes = np.diff(starts)
        return np.asarray(np.repeat(sizes, sizes).astype(line.dtype) * share)
    # A group gains by taking in everyone between its ends, so only runs matter.
    lead = np.arange(len(line)).astype(line.dtype) * share - line
    best_end = np.maximum.accumulate(lead[::-1])[::-1]
    return np.asarray(best_end - np.minimum.accumulate(lead) + share)


def remoteness(line: Objects, sites: Sequence[int], chances: Sequence[Fraction]) -> Fraction:
    """Return the expected total distance. It is convex, so no site beats both ends of a range."""
    totals = (int(np.abs(line - site).sum()) for site in sites)
    return sum((c * total for c, total in zip(chances, totals, strict=True)), Fraction())
