"""What splits and allocations are worth, and how much any other could be, in exact arithmetic."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, chain, islice

from regretless._core.certificate import Certificate, Kind
from regretless._numerics.exact import round_up
from regretless.sharing._goods.model import (
    Bundles,
    Division,
    Incumbent,
    MaximinShares,
    Parts,
    Values,
)

MEASURES = {
    "maximin": "distance from the best maximin ratio",
    "nash_welfare": "fraction by which Nash welfare could rise",
    "online": "distance from the promised maximin ratio",
}
_SPLITS = "the search for better splits missed none"
_SEARCH = "the search for better allocations missed none"
_SOLVER = "the bounds of the HiGHS integer solver are right to 1e-6"


def require_partition(parts: Parts, people: int, items: int) -> None:
    """Refuse anything but one bundle per person, with each item in exactly one."""
    if len(parts) != people or sorted(chain(*parts)) != list(range(items)):
        raise ValueError("The bundles must hold every item once, and be one per person.")


def witnessed(values: Sequence[int], parts: Parts, people: int) -> int:
    """Return the worst bundle of a split. The maximin share is no worse."""
    require_partition(parts, people, len(values))
    return min(sum(map(values.__getitem__, part)) for part in parts)


def counting_bound(values: Sequence[int], people: int) -> int:
    """Return a value that the worst bundle of no split can beat."""
    unit = math.gcd(*values) or 1
    sizes = sorted(map(abs, values), reverse=True)
    sizes = sizes if unit == 1 else [size // unit for size in sizes]
    total = sum(sizes)
    if min(values) >= 0:
        # The k largest goods lie in at most k bundles, and the others share the rest.
        largest = islice(accumulate(sizes, initial=0), people)
        return unit * min((total - taken) // (people - k) for k, taken in enumerate(largest))
    # Of the k * people + 1 largest chores, some bundle holds k + 1.
    crowded = (
        sum(sizes[k * people - k : k * people + 1]) for k in range((len(sizes) - 1) // people + 1)
    )
    return -unit * max(-(-total // people), *crowded)


def worth_table(values: Values, parts: Parts) -> list[list[int]]:
    """Return what each person makes of each bundle."""
    require_partition(parts, len(values), len(values[0]))
    return [[sum(row[j] for j in part) for part in parts] for row in values]


def envies(values: Values, parts: Parts) -> list[tuple[int, int, bool]]:
    """List who envies whom, and whether taking one item away would end that."""
    found = []
    for i, (row, worth) in enumerate(zip(values, worth_table(values, parts), strict=True)):
        for k, part in enumerate(parts):
            if worth[k] > worth[i]:
                relief = max([row[j] for j in part] + [-row[j] for j in parts[i]])
                found.append((i, k, worth[k] - relief <= worth[i]))
    return found


def worst_ratio(own: Sequence[int], shares: Sequence[int]) -> Fraction | None:
    """Return the least of value over the size of the share, among shares that are not 0."""
    return min((Fraction(u, abs(s)) for u, s in zip(own, shares, strict=True) if s), default=None)


def attainable(ratio: Fraction, shares: Sequence[int]) -> Fraction:
    """Round a ratio down to one that somebody's bundle could have."""
    return max(Fraction(math.floor(ratio * abs(s)), abs(s)) for s in shares if s)


def _priced(values: Values, weights: Sequence[int]) -> int:
    """No allocation has a larger weighted sum than giving each item to its top bidder."""
    if min(weights) < 0:
        raise ValueError("Weights must not be negative.")
    return sum(
        max(w * v for w, v in zip(weights, column, strict=True))
        for column in zip(*values, strict=True)
    )


def ratio_ceiling(values: Values, shares: Sequence[int], weights: Sequence[int]) -> Fraction:
    """Bound every allocation's `worst_ratio`: a least value is at most a weighted mean."""
    weights = [w if s else 0 for w, s in zip(weights, shares, strict=True)]
    scale = sum(w * abs(s) for w, s in zip(weights, shares, strict=True))
    return attainable(Fraction(_priced(values, weights), scale), shares)


def nash_score(own: Sequence[int]) -> tuple[int, int]:
    """Return how many people get something, and the product of their values."""
    served = [value for value in own if value > 0]
    return len(served), math.prod(served)


def matching(values: Values) -> list[int]:
    """Give as many people as possible one item that they value. The others get -1."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    wanted = csr_array([[value > 0 for value in row] for row in values])
    return list(maximum_bipartite_matching(wanted, perm_type="column").tolist())


def nash_ceiling(
    values: Values, own: Sequence[int], weights: Sequence[int]
) -> tuple[int, Fraction]:
    """Return how many can be served, and a bound on the product of their values."""
    totals = sorted(filter(None, map(sum, values)), reverse=True)
    most = len(totals)
    if nash_score(own)[0] < most:
        most = sum(item >= 0 for item in matching(values))
    ceiling = Fraction(math.prod(totals[:most]))
    if most and most == len(totals):  # A geometric mean is at most the arithmetic one.
        scale = math.prod(w for w, row in zip(weights, values, strict=True) if any(row))
        ceiling = min(ceiling, Fraction(_priced(values, weights), most) ** most / scale)
    return most, ceiling


def mean_gain(product: int, ceiling: Fraction, people: int) -> float:
    """Bound the fraction by which a geometric mean rises if the product reaches `ceiling`."""
    if ceiling <= product:
        return 0.0
    above, below = math.log(ceiling.numerator), math.log(ceiling.denominator * product)
    return math.expm1(min((above - below + 1e-14 * (1 + above)) / people, 700))


def promised(people: int, chores: bool) -> Fraction | None:
    """Return the maximin ratio that holds in any order. The float for sqrt 2 lies above it."""
    if chores:
        return Fraction(math.sqrt(2)) if people == 2 else 2 - Fraction(1, people)
    return Fraction(1, people) if people <= 2 else None


class Judge:
    """Verifies the splits as they stand, and measures allocations against them."""

    def __init__(self, found: Incumbent) -> None:
        self._found, self._points, self._chores = found, found.points, found.chores
        (self._values, self._unit), splitters = found.points._whole(found.chores), found.splits
        self._splits = [splitter.parts for splitter in splitters]
        people, pairs = len(splitters), list(zip(self._values, splitters, strict=True))
        self._shares = [witnessed(row, each.parts, people) for row, each in pairs]
        self._counted = [counting_bound(row, people) for row in self._values]
        self._bounds = [
            min(c, each.bound) for c, each in zip(self._counted, splitters, strict=True)
        ]
        self._assumed = [_SPLITS] * (self._bounds != self._counted)
        self.shares_known = self._shares == self._bounds

    def _in_points(self, value: int) -> float:
        return abs(value / self._unit)

    def _named(self, parts: Parts) -> Bundles:
        return tuple(tuple(self._points.items[j] for j in sorted(part)) for part in parts)

    def shares(self) -> tuple[MaximinShares, Certificate]:
        """Return the shares, with the widest gap between a split and its bound."""
        pairs = list(zip(self._shares, self._bounds, strict=True))
        ends = [list(map(self._in_points, pair)) for pair in pairs]
        solution = MaximinShares(
            people=self._points.people,
            items=self._points.items,
            chores=self._chores,
            maximin_shares=tuple(map(self._in_points, self._shares)),
            share_lower_bounds=tuple(map(min, ends)),
            share_upper_bounds=tuple(map(max, ends)),
            splits=tuple(map(self._named, self._splits)),
        )
        gap = round_up(Fraction(max(bound - share for share, bound in pairs), abs(self._unit)))
        assumes = "; ".join(self._assumed) or None
        return solution, Certificate("error in any maximin share", gap, "exact", None, assumes)

    def division(self, rule: str, owners: Sequence[int]) -> tuple[Division, Certificate]:
        """Measure an allocation, using the incumbent only for its evidence on the optimum."""
        people = range(len(self._values))
        parts = [[j for j, owner in enumerate(owners) if owner == i] for i in people]
        worth = worth_table(self._values, parts)
        own = [worth[i][i] for i in people]
        envious = envies(self._values, parts)
        ratio = worst_ratio(own, self._bounds)
        served, product = nash_score(own)
        welfare = math.exp(math.log(product) / served - math.log(self._unit)) if served else 0.0
        guarantee = promised(len(people), self._chores) if rule == "online" else None
        best = None
        if rule == "nash_welfare":
            certificate = self._nash(own)
        elif rule == "online":
            certificate = self._online(own, guarantee)
        else:
            best, certificate = self._maximin(ratio)
        solution = Division(
            **vars(self.shares()[0]),
            rule=rule,
            bundles=self._named(parts),
            values=tuple(map(self._in_points, own)),
            ratios=tuple(abs(u / s) if s else None for u, s in zip(own, self._bounds, strict=True)),
            ratio=_size(ratio),
            best_ratio=_size(best),
            guarantee=_size(guarantee),
            nash_welfare=None if self._chores else welfare,
            envy=tuple(
                tuple(self._in_points(max(w - own[i], 0)) for w in worth[i]) for i in people
            ),
            envy_free=not envious,
            envy_free_up_to_one=all(mild for *_, mild in envious),
        )
        return solution, certificate

    def _certificate(self, rule: str, bound: float, trusts: bool) -> Certificate:
        assumed = self._assumed + ([_SEARCH] + [_SOLVER] * self._found.by_solver) * trusts
        rounded = (trusts and self._found.by_solver) or (rule == "nash_welfare" and bound > 0)
        kind: Kind = "numerical" if rounded else "exact"
        return Certificate(MEASURES[rule], bound, kind, None, "; ".join(assumed) or None)

    def _maximin(self, ratio: Fraction | None) -> tuple[Fraction | None, Certificate]:
        if ratio is None:
            return None, self._certificate("maximin", 0.0, self._found.by_solver)
        best = ratio_ceiling(self._values, self._shares, self._weights())
        claimed, trusts = self._found.claimed, self._found.by_solver
        if claimed is not None and ratio <= claimed < best:
            best, trusts = claimed, True
        return best, self._certificate("maximin", round_up(best - ratio), trusts)

    def _weights(self) -> list[int]:
        totals = [abs(sum(row)) or 1 for row in self._values]
        return self._found.weights or [(max(totals) << 30) // total for total in totals]

    def _nash(self, own: Sequence[int]) -> Certificate:
        served, product = nash_score(own)
        most, best = nash_ceiling(self._values, own, self._weights())
        if served < most:
            return Certificate(MEASURES["nash_welfare"], None, "none")
        claimed, trusts = self._found.claimed, False
        if claimed is not None and product <= claimed < best:
            best, trusts = claimed, True
        return self._certificate("nash_welfare", mean_gain(product, best, most), trusts)

    def _online(self, own: Sequence[int], guarantee: Fraction | None) -> Certificate:
        if guarantee is None:
            return Certificate(MEASURES["online"], None, "none")
        wanted = -guarantee if self._chores else guarantee
        ratio = worst_ratio(own, self._bounds)
        gap = 0.0 if ratio is None else round_up(max(wanted - ratio, Fraction(0)))
        return Certificate(MEASURES["online"], gap, "exact", None, "; ".join(self._assumed) or None)


def _size(ratio: Fraction | None) -> float | None:
    return None if ratio is None else float(abs(ratio))
