"""The rules. Each improves one `Draft` in place, so that a limit always finds an answer."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from regretless.sharing._checkers.bundles import (
    Values,
    attainable,
    nash_score,
    ratio_ceiling,
    worst_ratio,
)
from regretless.sharing._goods import programs
from regretless.sharing._goods.search import (
    Score,
    TooLarge,
    allocations,
    climb,
    loads_of,
    nash_weights,
    ratio_weights,
)
from regretless.sharing._goods.splitting import Splitter

_NASH_GAP = 2 * programs.SLACK
_TANGENTS = 40


@dataclass
class Draft:
    """An allocation, and the evidence about it.

    `weights` let the checker bound the optimum itself. `claimed` is a search's own bound, and
    `by_solver` says that HiGHS had a part in it or in the tie-break.
    """

    values: Values
    owners: list[int]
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


def best_ratio(draft: Draft, splitters: Sequence[Splitter], chores: bool) -> None:
    """Raise the worst ratio as far as it goes, then break ties."""
    shares = [splitter.share for splitter in splitters]
    floors = [0] * len(shares)
    if any(shares):
        _raise_ratio(draft, splitters)
        floors = _floors(worst_ratio(draft.loads(), shares) or Fraction(0), shares)
    _break_ties(draft, floors, chores)


def _break_ties(draft: Draft, floors: Sequence[int], chores: bool) -> None:
    """Within the floors, seek the most Nash welfare or the least burden. Both are efficient."""
    values = draft.values
    scales = [abs(sum(row)) for row in values]
    weights = [math.lcm(*filter(None, scales)) // (scale or 1) for scale in scales]

    def meets(loads: Sequence[int]) -> bool:
        return all(map(operator.ge, loads, floors))

    def burden(loads: Sequence[int]) -> int:
        return sum(map(operator.mul, weights, loads))

    def hope(most: list[int], weighted: int) -> bool:
        return weighted > best and meets(most)

    score: Score = burden if chores else nash_score
    climb(values, draft.owners, lambda loads: (meets(loads), score(loads)))
    best = burden(draft.loads())
    try:
        if chores:
            for owners in allocations(values, weights, hope):
                draft.owners, best = owners, burden(loads_of(values, owners))
        elif any(scales):
            _search_nash(draft, nash_weights(values), floors)
        draft.finished = True
    except TooLarge:
        draft.finished = _make_efficient(draft)


def _floors(ratio: Fraction, shares: Sequence[int], strictly: bool = False) -> list[int]:
    levels = [ratio * abs(share) for share in shares]
    least = [math.floor(level) + 1 if strictly else math.ceil(level) for level in levels]
    return [floor if share else 0 for floor, share in zip(least, shares, strict=True)]


def _raise_ratio(draft: Draft, splitters: Sequence[Splitter]) -> None:
    values, shares = draft.values, [splitter.share for splitter in splitters]
    common = math.lcm(*filter(None, shares))
    factors = [(i, common // abs(share)) for i, share in enumerate(shares) if share]

    def score(loads: Sequence[int]) -> list[int]:
        return sorted([loads[i] * factor for i, factor in factors])

    def ratio() -> Fraction:
        return Fraction(score(draft.loads())[0], common)

    if _alike(values) and all(shares):  # Then the best allocation is a maximin split.
        holders = {j: k for k, part in enumerate(splitters[0].parts) for j in part}
        draft.offer([holders[j] for j in sorted(holders)], score)
        draft.claimed = max(Fraction(each.bound, abs(each.share)) for each in splitters)
        return
    weights = draft.weights = ratio_weights(values, shares)
    climb(values, draft.owners, score)
    if ratio() == ratio_ceiling(values, shares, weights):
        return

    def targets() -> tuple[list[int], int]:
        floors = _floors(ratio(), shares, strictly=True)
        return floors, sum(map(operator.mul, weights, floors))

    def hope(most: list[int], weighted: int) -> bool:
        return weighted >= needed and all(map(operator.ge, most, floors))

    def report(owners: list[int] | None, bound: float) -> None:
        draft.offer(owners, score)
        if math.isfinite(bound) and bound >= ratio():
            draft.claimed, draft.by_solver = attainable(Fraction(bound), shares), True

    floors, needed = targets()
    try:
        for owners in allocations(values, weights, hope):
            draft.owners = owners
            floors, needed = targets()
        draft.claimed = ratio()
    except TooLarge:
        programs.ratio_program(values, shares).solve(report)


def _alike(values: Values) -> bool:
    """Whether everyone has the same points, up to scale."""
    units = [math.gcd(*row) or 1 for row in values]
    return (
        len({tuple(v // unit for v in row) for row, unit in zip(values, units, strict=True)}) == 1
    )


def _make_efficient(draft: Draft) -> bool:
    if _alike(draft.values):
        return True
    before, bounds = draft.loads(), []

    def report(owners: list[int] | None, bound: float) -> None:
        draft.offer(owners, lambda loads: (all(map(operator.ge, loads, before)), sum(loads)))
        bounds.append(bound)

    draft.by_solver = True
    solved = programs.pareto_program(draft.values, before).solve(report)
    changes = zip(draft.loads(), before, draft.values, strict=True)
    gained = sum((new - old) / (abs(sum(row)) or 1) for new, old, row in changes)
    return solved and bounds[-1] - gained <= 2 * programs.SLACK


def _search_nash(draft: Draft, weights: Sequence[int], floors: Sequence[int]) -> None:
    keen = sum(map(any, draft.values))
    scale = math.prod(filter(None, weights)) * keen**keen
    best = nash_score(draft.loads())

    def hope(most: list[int], weighted: int) -> bool:
        if best[0] == keen and weighted**keen <= best[1] * scale:
            return False
        top = sorted(most)[-len(draft.owners) :]  # No more can be served than there are items.
        return all(map(operator.ge, most, floors)) and nash_score(top) > best

    for owners in allocations(draft.values, weights, hope):
        draft.owners = owners
        best = nash_score(draft.loads())


def most_nash_welfare(draft: Draft) -> None:
    """Serve as many people as possible, then maximise the product of their values."""
    values = draft.values
    if any(map(any, values)):
        draft.weights = nash_weights(values)
        climb(values, draft.owners, nash_score)
        try:
            _search_nash(draft, draft.weights, [0] * len(values))
            draft.claimed = Fraction(nash_score(draft.loads())[1])
        except TooLarge:
            _program_nash(draft)
    draft.finished = True


def _program_nash(draft: Draft) -> None:
    """Add tangents where the solver's answer lies, until they hide no error there."""
    values, served = draft.values, nash_score(draft.loads())[0]
    touches = []
    for row, load in zip(values, draft.loads(), strict=True):
        near = {load * (100 + step) // 100 for step in range(-_TANGENTS, _TANGENTS + 1, 4)}
        far = {sum(row) >> step for step in range(24)}
        touches.append((near | far | (set() if near - {0} else set(row))) - {0})
    gap = math.inf

    def report(owners: list[int] | None, bound: float) -> None:
        nonlocal gap
        draft.offer(owners, nash_score)
        product = nash_score(draft.loads())[1]
        if 0 <= bound - math.log(product) < min(gap, 700):
            gap = bound - math.log(product)
            draft.claimed, draft.by_solver = product * Fraction(math.exp(gap)), True
        for points, load in zip(touches, loads_of(values, owners or draft.owners), strict=True):
            points.update([load] if load else [])

    known = 0
    while gap > _NASH_GAP and known < (known := sum(map(len, touches))):
        programs.nash_program(values, served, touches).solve(report)
