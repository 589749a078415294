"""Place a facility by a rule, and say how far that is from the best."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Any

from regretless._core.catalogue import Listing, Method
from regretless._core.driver import Interrupted, Progress, Verdict, drive
from regretless._core.result import Result, Row
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless._numerics.exact import fraction_text
from regretless._io.options import MAX_CELLS
from regretless.sharing._checkers.axioms import AXIOMS
from regretless.sharing._checkers.globe import Globe
from regretless.sharing._limits import time_left, within
from regretless.sharing._locations.judging import (
    judge,
    ratio_of,
    rounding_of,
    site_text,
    unfairness,
)
from regretless.sharing._locations.people import read_people
from regretless.sharing._locations.rules import PLACE, Outcome
from regretless.sharing._locations.setting import Setting, setting_of

_OPTIMAL = 1e-7


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Placement:
    """Where the facility goes, in the units of the positions.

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


def locate(
    positions: Any,
    *,
    rule: str = "median",
    range: tuple[float, float] | None = None,
    objective: str | None = None,
    distance: str = "euclidean",
    fairness: str | None = None,
    capacities: Sequence[int] | None = None,
    columns: Sequence[str] | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Result[Placement]:
    """Place a facility by a rule, with a checked bound on what it loses against the best place.

    Parameters
    ----------
    positions
        A number or a row of coordinates per person: a sequence, a mapping from names, a
        DataFrame or a file's name.
    rule
        "median", "uniform_phantom", "mid_or_nearest", "nash_welfare", "gini", "inner_point",
        "unwanted" or "unwanted_lottery".
    range
        The interval in which the facility may stand. All rules but the median and InnerPoint need
        it, and it must not depend on the reports.
    objective
        What to judge by, if not the rule's own: "total_distance", "largest_distance",
        "total_utility", "nash_welfare" (the geometric mean of the utilities) or "equality"
        (1 less their Gini index). A utility is 1 - distance / the range's length.
    distance
        "euclidean" or "manhattan". Between latitudes and longitudes, both are in km on the globe.
    fairness
        For "unwanted": "proportional" (the default) or the weaker "unanimous".
    capacities
        For "inner_point": the two facilities' sizes. Any but equal halves are refused.
    columns
        The columns of a table that hold the coordinates.
    time_limit
        Seconds, after which the searches for an optimum stop. The bound then holds but is wider,
        and "nash_welfare" and "gini" give the best site so far.
    decimal, sheet, max_cells
        How to read a file.

    Examples
    --------
    >>> found = locate([0, 0, 30], rule="uniform_phantom", range=(0, 30)).solution
    >>> found.locations.tolist(), round(found.ratio, 6), found.strategyproof
    ([10.0], 1.2, True)
    """
    people = read_people(
        positions, columns=columns, decimal=decimal, sheet=sheet, max_cells=max_cells
    )
    setting = setting_of(people, rule, range, objective, distance, fairness, capacities)
    name, found = setting.rule.name, list[Verdict[Placement]]()

    def attempt(*_: object) -> Iterator[Verdict[Placement]]:
        found.append(_placed(setting))
        yield found[0]

    def without_search() -> Verdict[Placement]:
        with within(0):
            return found[0] if found else _placed(setting)

    listing = {field.name: getattr(setting.rule, field.name) for field in fields(Listing)}
    try:
        result = drive(
            "locate",
            None,
            [Method(**listing, propose=attempt)],
            lambda verdict: verdict,
            start=without_search,
            time_limit=time_limit,
            progress=progress,
        )
    except Interrupted as stop:
        raise Interrupted(replace(stop.result, method=name)) from None
    return replace(result, method=name)


def _placed(setting: Setting) -> Verdict[Placement]:
    people, distance = setting.people, setting.distance
    outcome = PLACE[setting.rule.name](setting)
    verdict, certificate = judge(setting, outcome)
    travel = outcome.travel(people.points, distance)
    line = len(people.axes) == 1
    placement = Placement(
        locations=frozen(outcome.sites[:, 0] if line else outcome.sites),
        exact=tuple(outcome.exact) if outcome.exact else None,
        chances=tuple(outcome.chances) if outcome.chances else None,
        assignment=None if outcome.assignment is None else frozen(outcome.assignment),
        axes=people.axes,
        people=people.names,
        positions=people.points[:, 0] if line else people.points,
        distances=frozen(travel),
        _globe=people.globe,
        range=None if setting.ends is None else setting.range,
        objective=setting.objective,
        value=verdict.value,
        optimum=verdict.optimum,
        ratio=ratio_of(verdict),
        strategyproof=setting.rule.strategyproof and not people.globe,
        fair=_axioms_met(setting, outcome, travel),
    )
    finished = not setting.searches or time_left()
    if setting.rule.optimizes and setting.objective == setting.rule.objective:
        finished = verdict.loss <= _OPTIMAL
    return Verdict(placement, certificate, finished, verdict.loss, final=True)


def _axioms_met(setting: Setting, outcome: Outcome, travel: Floats) -> dict[str, bool]:
    people = setting.people
    if setting.ends is None or len(people.axes) > 1 or outcome.assignment is not None:
        return {}
    (low, high), tol = setting.range, rounding_of(people, setting.range)
    broken = dict(unfairness(people, travel, high - low, setting.rule.unwanted, tol))
    return {axiom: axiom not in broken for axiom in AXIOMS}
