"""A question about a facility, what a rule makes of it, and the answer."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.labels import ByLabel
from regretless._core.question import Method
from regretless._core.result import Row
from regretless._io.labels import position_of
from regretless._numerics.arrays import Floats, Indices, Objects
from regretless._numerics.exact import Numbers, fraction_text
from regretless.sharing._locations.checker import distances
from regretless.sharing._locations.people import Globe, People


@dataclass(frozen=True, eq=False)
class Setting:
    """Everything that a rule and its checker need."""

    people: People
    rule: "Mechanism"
    ends: tuple[Any, Any] | None
    objective: str
    distance: str | Globe
    fairness: str

    @property
    def range(self) -> tuple[float, float]:
        """The stated interval. Only rules and objectives that demand one ask for it."""
        assert self.ends is not None
        return float(self.ends[0]), float(self.ends[1])

    @property
    def searches(self) -> bool:
        """Whether the rule or the bound on the optimum takes a search, which a limit can cut."""
        in_space = self.people.points.shape[1] > 1 and self.distance != "manhattan"
        return self.rule.optimizes or in_space or self.objective in ("nash_welfare", "equality")

    def to_unit(self, values: Any) -> Floats:
        """Map the range onto [0, 1]."""
        low, high = self.range
        return np.asarray((np.asarray(values, dtype=float) - low) / (high - low))

    @cached_property
    def integers(self) -> tuple[Objects, int, int, int]:
        """The sorted positions, the range's ends and their denominator, a multiple of 2n.

        A float stands for the decimal that it prints as.
        """
        assert self.ends is not None
        numbers = self.people.numbers
        items = (numbers.floats if numbers.source is None else numbers.source).ravel().tolist()
        ends = [end if isinstance(end, Fraction) else float(end) for end in self.ends]
        source = [repr(item) if isinstance(item, float) else item for item in [*items, *ends]]
        values, common = Numbers(np.empty(len(source)), np.array(source, dtype=object)).integers()
        *line, low, high = (values * (2 * len(items))).tolist()
        return np.array(sorted(line), dtype=object), low, high, common * 2 * len(items)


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


@dataclass(frozen=True, kw_only=True)
class Mechanism(Method[Callable[[Setting], Outcome]]):
    """A rule, the objective it is judged by unless another is named, and what it promises."""

    objective: str
    strategyproof: bool = True
    needs_range: bool = True
    unwanted: bool = False

    @property
    def optimizes(self) -> bool:
        """Whether the rule searches for the optimum of its objective."""
        return self.name in ("nash_welfare", "gini")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Placement(ByLabel):
    """Where the facility goes, in the units of the positions. `placement["Ann"]` is her distance.

    Attributes
    ----------
    locations
        An entry per site: a number on a line, otherwise a row with a number for each of `axes`.
    exact
        For an unwanted facility, the locations as fractions.
    chances
        For a lottery, the chance of each site.
    assignment
        Under capacities, the index of the site that each person must use.
    people, positions, distances
        Names, places and ways to the facility (expected, under a lottery), in the input's order.
    objective, value, optimum
        What the answer is judged by, what it reaches, and a checked value that no location betters.
    ratio
        The larger of `value` and `optimum` over the smaller. JSON writes infinity as null.
    strategyproof
        Whether the rule is known to reward no lie about one's own position.
    fair
        Which fairness axioms this outcome meets. Empty unless it is one facility within a range.
    """

    locations: Floats
    exact: tuple[Fraction, ...] | None
    chances: tuple[Fraction, ...] | None
    assignment: Indices | None
    axes: tuple[str, ...]
    people: tuple[str, ...]
    positions: Floats
    distances: Floats
    range: tuple[float, float] | None
    objective: str
    value: float
    optimum: float
    ratio: float
    strategyproof: bool
    fair: dict[str, bool]
    _globe: Globe | None = None

    @property
    def unit(self) -> str | None:
        """The unit of distances: "km" between latitudes and longitudes, otherwise None."""
        return "km" if self._globe else None

    def __getitem__(self, person: object) -> float:
        return float(self.distances[position_of(person, self.people, "person")])

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data."""
        fractions = {"locations": self.exact, "chances": self.chances}
        exact = {name: list(map(fraction_text, v)) for name, v in fractions.items() if v}
        return {
            "locations": self.locations.tolist(),
            "chances": self.chances and list(map(float, self.chances)),
            "exact": exact or None,
            "axes": list(self.axes),
            "unit": self.unit,
            "range": self.range and list(self.range),
            "objective": self.objective,
            "value": self.value,
            "optimum": self.optimum,
            "ratio": self.ratio if math.isfinite(self.ratio) else None,
            "strategyproof": self.strategyproof,
            "fair": dict(self.fair),
            "people": list(self.people),
            "distances": self.distances.tolist(),
            "assignment": None if self.assignment is None else self.assignment.tolist(),
        }

    def _sites(self) -> Floats:
        return self.locations.reshape(len(self.locations), -1)

    def _rows(self) -> Iterator[Row]:
        yield ("facility", *self.axes, *["chance"] * bool(self.chances))
        for place, site in enumerate(self._sites().tolist()):
            yield (place + 1, *site, *([float(self.chances[place])] if self.chances else []))

    def __repr__(self) -> str:
        sites = (" or " if self.chances else " and ").join(map(site_text, self._sites()))
        return f"Placement(at {sites}, ratio {self.ratio:.6g} on {self.objective})"


def site_text(site: Floats) -> str:
    """Write a number, or coordinates in brackets."""
    text = ", ".join(f"{value:.{10 if abs(value) < 1e4 else 15}g}" for value in site.tolist())
    return text if len(site) == 1 else f"({text})"
