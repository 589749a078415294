"""What an allocation is worth, and how much any other could be, in exact arithmetic.

Values are whole numbers, and those of chores are negative, so more is always better.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from regretless.sharing._checkers.maximin import Parts, require_partition

Values = Sequence[Sequence[int]]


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
