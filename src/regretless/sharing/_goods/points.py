"""What each person makes of each item, held exactly."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from numbers import Rational, Real
from typing import Any

from regretless._core.errors import InputError
from regretless._io.labels import key, listed, quoted

LARGEST, SMALLEST = 1e100, 1e-100


def exact_points(value: object, where: str) -> Fraction:
    """Read a float as the decimal that it prints as, so that 0.1 + 0.2 is 0.3."""
    if hasattr(value, "dtype") and not isinstance(value, Real) and hasattr(value, "item"):
        value = value.item()
    if not isinstance(value, Real | Decimal) or value != value:
        raise InputError(f"{where}: expected a number, not {value!r:.40}.")
    number: Any = value
    if number < 0:
        raise InputError(
            f"{where}: the points are negative. For chores, write how much each is minded as a "
            "positive number and pass --chores (chores= in Python). Goods and chores cannot mix."
        )
    size = number if isinstance(value, Rational) else float(number)
    if number and not SMALLEST <= size <= LARGEST:
        raise InputError(f"{where}: points must be 0, or between 1e-100 and 1e100. Rescale them.")
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    return Fraction(str(value))


def names_of(given: Iterable[object] | None, count: int, kind: str) -> tuple[str, ...]:
    """Validate the names of people or items, or number them."""
    if given is None:
        return tuple(f"{kind} {position}" for position in range(1, count + 1))
    names = tuple(str(name).strip() for name in given)
    if len(names) != count or not all(names):
        raise InputError(f"Each {kind} needs a name, {count} in all; found {listed(names)}.")
    seen: dict[str, str] = {}
    for name in names:
        if key(name) in seen:
            raise InputError(
                f"The {kind} {quoted(seen[key(name)])} appears again as {quoted(name)}. "
                "Remove one, or give them different names."
            )
        seen[key(name)] = name
    return names


@dataclass(frozen=True, init=False)
class Points:
    """How much each person values each good, or minds each chore. A bundle's points add up.

    Parameters
    ----------
    values
        A row of numbers per person, or a mapping from person to a mapping from item to points.
    people, items
        Names for the rows and columns.
    """

    values: tuple[tuple[Fraction, ...], ...]
    people: tuple[str, ...]
    items: tuple[str, ...]
    _notes: tuple[str, ...]

    def __init__(
        self,
        values: Any,
        *,
        people: Iterable[object] | None = None,
        items: Iterable[object] | None = None,
    ) -> None:
        if isinstance(values, Mapping):
            people = list(values) if people is None else people
            values = list(values.values())
            if values and all(isinstance(row, Mapping) for row in values):
                items = list(dict.fromkeys(item for row in values for item in row))
                values = [[row.get(item) for item in items] for row in values]
        try:
            rows = [None if isinstance(row, Mapping | set) else list(row) for row in values]
        except TypeError:
            rows = []
        if not rows or not rows[0] or any(not row or len(row) != len(rows[0]) for row in rows):
            raise InputError("Points need one row per person, each with a number for every item.")
        who, what = names_of(people, len(rows), "person"), names_of(items, len(rows[0]), "item")
        known = lru_cache(None, typed=True)(lambda value: exact_points(value, ""))

        def exact_row(person: str, row: Any) -> tuple[Fraction, ...]:
            try:
                return tuple(map(known, row))
            except (InputError, TypeError):  # Again, to name the cell or for unhashable numbers.
                places = (f"{quoted(person)}, {quoted(item)}" for item in what)
                return tuple(map(exact_points, row, places))

        exact = tuple(map(exact_row, who, rows))
        vars(self).update(values=exact, people=who, items=what, _notes=())

    def _noting(self, *notes: str) -> "Points":
        """Record how a new table was read."""
        vars(self).update(_notes=notes)
        return self

    def _whole(self, chores: bool) -> tuple[list[list[int]], int]:
        """Return whole values, negative for chores, and what to divide them by for points."""
        values, unit = self._integers
        return ([[-value for value in row] for row in values], -unit) if chores else (values, unit)

    @cached_property
    def _integers(self) -> tuple[list[list[int]], int]:
        unit = math.lcm(*{value.denominator for row in self.values for value in row})
        return [[v.numerator * (unit // v.denominator) for v in row] for row in self.values], unit
