"""What each person makes of each item, the state of a search, and the answers."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from numbers import Rational, Real
from typing import Any, Protocol

from regretless._core.errors import InputError
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted, key, listed, position_of, quoted

LARGEST, SMALLEST = 1e100, 1e-100

Values = Sequence[Sequence[int]]
"""Points as whole numbers. Those of chores are negative, so more is always better."""
Parts = Sequence[Sequence[int]]
Bundles = tuple[tuple[str, ...], ...]
Score = Callable[[Sequence[int]], Any]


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
class Points(Shown):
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
    _ranks: "Points | None" = field(default=None, repr=False, compare=False)
    """The rankings that these points were scored from, if any."""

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

    def _noting(self, *notes: str, ranks: "Points | None" = None) -> "Points":
        """Record how a new table was read."""
        vars(self).update(_notes=notes, _ranks=ranks)
        return self

    def _view(self) -> View:
        pairs = zip(self.people, self.values, strict=True)
        rows = ([person, *(f"{float(v):.15g}" for v in row)] for person, row in pairs)
        table = Table(["Person", *self.items], rows, title="Points", total=len(self.people))
        who, what = counted(len(self.people), "person", "people"), counted(len(self.items), "item")
        return View(about=f"The points of {who} for {what}", body=[table], notes=self._notes)

    def _whole(self, chores: bool) -> tuple[list[list[int]], int]:
        """Return whole values, negative for chores, and what to divide them by for points."""
        values, unit = self._integers
        return ([[-value for value in row] for row in values], -unit) if chores else (values, unit)

    @cached_property
    def _integers(self) -> tuple[list[list[int]], int]:
        unit = math.lcm(*{value.denominator for row in self.values for value in row})
        return [[v.numerator * (unit // v.denominator) for v in row] for row in self.values], unit


class Partition(Protocol):
    """One person's best split so far, its worst bundle `share`, and a search's `bound` on that."""

    parts: list[list[int]]
    share: int
    bound: int


@dataclass
class Incumbent:
    """The best allocation so far, and the evidence about it. `owners[j]` gets item j.

    `weights` let the checker bound the optimum itself. `claimed` is a search's own bound, and
    `by_solver` says that HiGHS had a part in it or in the tie-break.
    """

    points: Points
    chores: bool
    values: Values
    splits: Sequence[Partition]
    owners: list[int] = field(default_factory=list)
    weights: list[int] = field(default_factory=list)
    claimed: Fraction | None = None
    by_solver: bool = False
    finished: bool = False

    def loads(self) -> list[int]:
        """Return each person's value."""
        return loads_of(self.values, self.owners)

    def offer(self, owners: list[int] | None, score: Score) -> None:
        """Keep an allocation if it is better."""
        if owners is not None and score(loads_of(self.values, owners)) > score(self.loads()):
            self.owners = owners


def loads_of(values: Values, owners: Sequence[int]) -> list[int]:
    """Return each person's value for their own bundle."""
    loads = [0] * len(values)
    for j, i in enumerate(owners):
        loads[i] += values[i][j]
    return loads


@dataclass(frozen=True, kw_only=True)
class MaximinShares(ByLabel):
    """What each person could make sure of by splitting the items and choosing last.

    Every list is in the order of `people`, and `shares["Ana"]` is one person's share.

    Attributes
    ----------
    maximin_shares
        The worst bundle of each person's split, in that person's points.
    share_lower_bounds, share_upper_bounds
        Each true share lies between these, which are equal unless a limit was reached.
    splits
        For each person, the bundles that prove the share.
    """

    people: tuple[str, ...]
    items: tuple[str, ...]
    chores: bool
    maximin_shares: tuple[float, ...]
    share_lower_bounds: tuple[float, ...]
    share_upper_bounds: tuple[float, ...]
    splits: tuple[Bundles, ...]

    def __getitem__(self, person: object) -> Any:
        return self.maximin_shares[position_of(person, self.people, "person")]

    def __repr__(self) -> str:
        return f"MaximinShares({dict(zip(self.people, self.maximin_shares, strict=True))})"

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def _rows(self) -> Iterator[Row]:
        yield "person", "maximin_share", "lower_bound", "upper_bound"
        bounds = self.share_lower_bounds, self.share_upper_bounds
        yield from zip(self.people, self.maximin_shares, *bounds, strict=True)


@dataclass(frozen=True, kw_only=True, repr=False)
class Division(MaximinShares):
    """Who gets what, beside the maximin shares. `division["Ana"]` is one person's bundle.

    Attributes
    ----------
    bundles, values
        Each person's items, and their points for them.
    ratios, ratio
        Value over share, or None for a share of 0; and the worst of these. Where a share is
        known only within a range, its less favourable end is used.
    best_ratio
        For the maximin rule: no allocation has a better ratio than this.
    guarantee
        For the online rule: the ratio promised for any order of arrival, if any is.
    nash_welfare
        For goods: the geometric mean of the values that are above 0.
    envy
        `envy[i][k]` is how many points person i would gain by having k's bundle, or 0.
    envy_free_up_to_one
        Whether every envy ends if one good is taken from the envied, or one chore from the envier.
    """

    rule: str
    bundles: Bundles
    values: tuple[float, ...]
    ratios: tuple[float | None, ...]
    ratio: float | None
    best_ratio: float | None = None
    guarantee: float | None = None
    nash_welfare: float | None
    envy: tuple[tuple[float, ...], ...]
    envy_free: bool
    envy_free_up_to_one: bool

    def __getitem__(self, person: object) -> tuple[str, ...]:
        return self.bundles[position_of(person, self.people, "person")]

    def __repr__(self) -> str:
        return f"Division({dict(zip(self.people, map(list, self.bundles), strict=True))})"

    def _rows(self) -> Iterator[Row]:
        owners = {
            item: p for p, part in zip(self.people, self.bundles, strict=True) for item in part
        }
        yield "item", "person"
        yield from ((item, owners[item]) for item in self.items)


def _plain(value: Any) -> Any:
    return list(map(_plain, value)) if isinstance(value, tuple) else value
