"""A question about one facility: the people, the rule and its options, validated."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._numerics.arrays import Floats, Objects
from regretless._numerics.exact import Numbers
from regretless._io.labels import counted, quoted
from regretless._io.options import flag, require_choice
from regretless.sharing._checkers.globe import Globe
from regretless.sharing._checkers.places import COSTS, WELFARES
from regretless.sharing._locations.catalogue import RULES, Rule
from regretless.sharing._locations.people import LARGEST, People

_RANGE = "--range LO HI (range=(LO, HI) in Python)"


@dataclass(frozen=True, eq=False)
class Setting:
    """Everything that a rule and its checker need."""

    people: People
    rule: Rule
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


def setting_of(
    people: People,
    rule: str,
    ends: Any,
    objective: str | None = None,
    distance: str = "euclidean",
    fairness: str | None = None,
    capacities: Sequence[int] | None = None,
) -> Setting:
    """Refuse what a rule cannot do, and say what would work."""
    row, width = rule_named(rule), people.points.shape[1]
    objective = str(objective or row.objective).replace("-", "_")
    allowed = COSTS if row.name == "inner_point" else (*COSTS, *WELFARES)
    require_choice("objective", objective, ("remoteness",) if row.unwanted else allowed)
    require_choice("distance", str(distance), ("euclidean", "manhattan"))
    require_choice("fairness", fairness, ("proportional", "unanimous"))
    if fairness is not None and row.name != "unwanted":
        raise InputError(f'{flag("fairness")} applies only to the rule "unwanted".')
    user = f'The rule "{row.name}"' if row.name != "median" else f'The objective "{objective}"'
    if width > 1 and (row.name != "median" or objective in WELFARES):
        raise InputError(
            f"{user} is for people on a line, but they have {width} coordinates. "
            f"Choose one with {flag('columns')}, or use the median and a distance."
        )
    if width > 2 and (objective, distance) == ("largest_distance", "manhattan"):
        raise InputError("The largest Manhattan distance is judged only on a line or a plane.")
    if ends is None and (row.needs_range or objective in WELFARES):
        user = f'The rule "{row.name}"' if row.needs_range else f'The objective "{objective}"'
        raise InputError(
            f"{user} needs {_RANGE}: the interval in which the facility may stand. "
            "One taken from the people's reports could be gamed."
        )
    _require_capacities(row, len(people.names), capacities)
    fairness = fairness or ("unanimous" if row.name == "unwanted_lottery" else "proportional")
    metric = people.metric(distance)
    return Setting(people, row, checked_range(people, ends), objective, metric, fairness)


def rule_named(name: object) -> Rule:
    """Find a rule, spelled with hyphens or underscores."""
    spelled = str(name).lower().replace("-", "_")
    require_choice("rule", spelled, list(RULES))
    return RULES[spelled]


def checked_range(people: People, ends: Any) -> tuple[Any, Any] | None:
    """Validate an interval, which holds for every coordinate."""
    if ends is None:
        return None
    try:
        first, second = ends
    except (TypeError, ValueError):
        raise InputError(f"{_RANGE} takes two numbers, not {ends!r:.60}.") from None
    low, high = (number("Each end of the range", end, -LARGEST, LARGEST) for end in (first, second))
    if low >= high:
        raise InputError(f"The range runs from {low:.15g} to {high:.15g}. Make LO less than HI.")
    outside = np.argwhere((people.points < low) | (people.points > high))
    if len(outside):
        raise InputError(
            f"{quoted(people.names[outside[0, 0]])} is at {people.points[tuple(outside[0])]:.15g}, "
            f"outside the range {low:.15g} to {high:.15g}. Correct the position or widen the range."
        )
    return first, second


def _require_capacities(rule: Rule, count: int, capacities: Sequence[int] | None) -> None:
    if rule.name != "inner_point":
        if capacities is not None:
            raise InputError(f'{flag("capacities")} applies only to the rule "inner_point".')
        return
    given = [count // 2] * 2 if capacities is None else np.ravel(capacities).tolist()
    if count % 2 or [whole("A capacity", size) for size in given] != [count // 2] * 2:
        raise InputError(
            f"InnerPoint needs two equal facilities with no place to spare, but there are "
            f"{counted(count, 'person', 'people')}"
            + ("" if capacities is None else f" and capacities {given}")
            + ". With unequal sizes or spare places, no rule is at once anonymous, Pareto optimal "
            "and strategyproof (Walsh 2022)."
        )
