"""The rules. Each improves one `Incumbent` in place, so that a limit always finds an answer."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

from regretless._core.question import Method
from regretless.sharing._goods.checker import attainable, nash_score, ratio_ceiling, worst_ratio
from regretless.sharing._goods.methods import programs
from regretless.sharing._goods.methods.online import in_order
from regretless.sharing._goods.methods.search import (
    TooLarge,
    allocations,
    climb,
    nash_weights,
    ratio_weights,
)
from regretless.sharing._goods.methods.splitting import bin_completion
from regretless.sharing._goods.model import Incumbent, Score, Values, loads_of

_NASH_GAP = 2 * programs.SLACK
_TANGENTS = 40


def best_ratio(found: Incumbent) -> None:
    """Raise the worst ratio as far as it goes, then break ties."""
    found.claimed, found.finished, found.by_solver = None, False, False
    shares = [split.share for split in found.splits]
    floors = [0] * len(shares)
    if any(shares):
        _raise_ratio(found, shares)
        floors = _floors(worst_ratio(found.loads(), shares) or Fraction(0), shares)
    _break_ties(found, floors)


def _break_ties(found: Incumbent, floors: Sequence[int]) -> None:
    """Within the floors, seek the most Nash welfare or the least burden. Both are efficient."""
    values, chores = found.values, found.chores
    scales = [abs(sum(row)) for row in values]
    weights = [math.lcm(*filter(None, scales)) // (scale or 1) for scale in scales]

    def meets(loads: Sequence[int]) -> bool:
        return all(map(operator.ge, loads, floors))

    def burden(loads: Sequence[int]) -> int:
        return sum(map(operator.mul, weights, loads))

    def hope(most: list[int], weighted: int) -> bool:
        return weighted > best and meets(most)

    score: Score = burden if chores else nash_score
    climb(values, found.owners, lambda loads: (meets(loads), score(loads)))
    best = burden(found.loads())
    try:
        if chores:
            for owners in allocations(values, weights, hope):
                found.owners, best = owners, burden(loads_of(values, owners))
        elif any(scales):
            _search_nash(found, nash_weights(values), floors)
        found.finished = True
    except TooLarge:
        found.finished = _make_efficient(found)


def _floors(ratio: Fraction, shares: Sequence[int], strictly: bool = False) -> list[int]:
    levels = [ratio * abs(share) for share in shares]
    least = [math.floor(level) + 1 if strictly else math.ceil(level) for level in levels]
    return [floor if share else 0 for floor, share in zip(least, shares, strict=True)]


def _raise_ratio(found: Incumbent, shares: Sequence[int]) -> None:
    values, splits = found.values, found.splits
    common = math.lcm(*filter(None, shares))
    factors = [(i, common // abs(share)) for i, share in enumerate(shares) if share]

    def score(loads: Sequence[int]) -> list[int]:
        return sorted([loads[i] * factor for i, factor in factors])

    def ratio() -> Fraction:
        return Fraction(score(found.loads())[0], common)

    if _alike(values) and all(shares):  # Then the best allocation is a maximin split.
        holders = {j: k for k, part in enumerate(splits[0].parts) for j in part}
        found.offer([holders[j] for j in sorted(holders)], score)
        found.claimed = max(Fraction(each.bound, abs(each.share)) for each in splits)
        return
    weights = found.weights = ratio_weights(values, shares)
    climb(values, found.owners, score)
    if ratio() == ratio_ceiling(values, shares, weights):
        return

    def targets() -> tuple[list[int], int]:
        floors = _floors(ratio(), shares, strictly=True)
        return floors, sum(map(operator.mul, weights, floors))

    def hope(most: list[int], weighted: int) -> bool:
        return weighted >= needed and all(map(operator.ge, most, floors))

    def report(owners: list[int] | None, bound: float) -> None:
        found.offer(owners, score)
        if math.isfinite(bound) and bound >= ratio():
            found.claimed, found.by_solver = attainable(Fraction(bound), shares), True

    floors, needed = targets()
    try:
        for owners in allocations(values, weights, hope):
            found.owners = owners
            floors, needed = targets()
        found.claimed = ratio()
    except TooLarge:
        programs.ratio_program(values, shares).solve(report)


def _alike(values: Values) -> bool:
    """Whether everyone has the same points, up to scale."""
    units = [math.gcd(*row) or 1 for row in values]
    return (
        len({tuple(v // unit for v in row) for row, unit in zip(values, units, strict=True)}) == 1
    )


def _make_efficient(found: Incumbent) -> bool:
    if _alike(found.values):
        return True
    before, bounds = found.loads(), []

    def report(owners: list[int] | None, bound: float) -> None:
        found.offer(owners, lambda loads: (all(map(operator.ge, loads, before)), sum(loads)))
        bounds.append(bound)

    found.by_solver = True
    solved = programs.pareto_program(found.values, before).solve(report)
    changes = zip(found.loads(), before, found.values, strict=True)
    gained = sum((new - old) / (abs(sum(row)) or 1) for new, old, row in changes)
    return solved and bounds[-1] - gained <= 2 * programs.SLACK


def _search_nash(found: Incumbent, weights: Sequence[int], floors: Sequence[int]) -> None:
    keen = sum(map(any, found.values))
    scale = math.prod(filter(None, weights)) * keen**keen
    best = nash_score(found.loads())

    def hope(most: list[int], weighted: int) -> bool:
        if best[0] == keen and weighted**keen <= best[1] * scale:
            return False
        top = sorted(most)[-len(found.owners) :]  # No more can be served than there are items.
        return all(map(operator.ge, most, floors)) and nash_score(top) > best

    for owners in allocations(found.values, weights, hope):
        found.owners = owners
        best = nash_score(found.loads())


def most_nash_welfare(found: Incumbent) -> None:
    """Serve as many people as possible, then maximise the product of their values."""
    values = found.values
    if any(map(any, values)):
        found.weights = nash_weights(values)
        climb(values, found.owners, nash_score)
        try:
            _search_nash(found, found.weights, [0] * len(values))
            found.claimed = Fraction(nash_score(found.loads())[1])
        except TooLarge:
            _program_nash(found)
    found.finished = True


def _program_nash(found: Incumbent) -> None:
    """Add tangents where the solver's answer lies, until they hide no error there."""
    values, served = found.values, nash_score(found.loads())[0]
    touches = []
    for row, load in zip(values, found.loads(), strict=True):
        near = {load * (100 + step) // 100 for step in range(-_TANGENTS, _TANGENTS + 1, 4)}
        far = {sum(row) >> step for step in range(24)}
        touches.append((near | far | (set() if near - {0} else set(row))) - {0})
    gap = math.inf

    def report(owners: list[int] | None, bound: float) -> None:
        nonlocal gap
        found.offer(owners, nash_score)
        product = nash_score(found.loads())[1]
        if 0 <= bound - math.log(product) < min(gap, 700):
            gap = bound - math.log(product)
            found.claimed, found.by_solver = product * Fraction(math.exp(gap)), True
        for points, load in zip(touches, loads_of(values, owners or found.owners), strict=True):
            points.update([load] if load else [])

    known = 0
    while gap > _NASH_GAP and known < (known := sum(map(len, touches))):
        programs.nash_program(values, served, touches).solve(report)


SHARES = Method(
    name="bin_completion",
    question="maximin_shares",
    run=bin_completion,
    source="Korf 2003",
    accepts="goods or chores",
    certifies="the maximin shares",
)
_rule = partial(Method, question="divide")
RULES: dict[str, Method[Callable[[Incumbent], None]]] = {
    "maximin": _rule(
        name="maximin_ratio",
        run=best_ratio,
        source="Botan et al. 2023",
        accepts="goods or chores",
        certifies="the best maximin ratio",
    ),
    "nash_welfare": _rule(
        name="nash_welfare",
        run=most_nash_welfare,
        source="Caragiannis et al. 2016",
        accepts="goods",
        certifies="the most Nash welfare",
    ),
    "online": _rule(
        name="online_maximin",
        run=in_order,
        source="Zhou, Bai and Wu 2023",
        accepts="items in order",
        certifies="a maximin ratio",
    ),
}
