"""Where each rule puts the facility."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.sharing._checkers.axioms import claims, remoteness
from regretless.sharing._checkers.globe import Globe
from regretless.sharing._checkers.places import distances
from regretless.sharing._locations.optima import gini_optimum, nash_optimum
from regretless.sharing._locations.setting import Setting


@dataclass(frozen=True, eq=False)
class Outcome:
    """A row of coordinates per site. Without chances or an assignment, people use the nearest."""

    sites: Floats
    chances: Sequence[Fraction] | None = None
    assignment: Indices | None = None
    exact: Sequence[Fraction] | None = None
    witness: Floats | None = None

    def travel(self, points: Floats, distance: str | Globe, who: slice = slice(None)) -> Floats:
        """Return each person's distance; under a lottery, its expectation."""
        if self.assignment is not None:
            return distances(points[who], self.sites[self.assignment[who]], distance)
        ways = np.array([distances(points[who], site, distance) for site in self.sites])
        if self.chances is None:
            return np.asarray(ways.min(axis=0))
        return np.asarray(np.array(self.chances, dtype=float) @ ways)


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


PLACE: dict[str, Callable[[Setting], Outcome]] = {
    "median": median,
    "uniform_phantom": uniform_phantom,
    "mid_or_nearest": mid_or_nearest,
    "nash_welfare": nash_welfare,
    "gini": gini,
    "inner_point": inner_point,
    "unwanted": unwanted,
    "unwanted_lottery": unwanted_lottery,
}
