"""One person's maximin share, by bin completion (after Korf 2003) in whole numbers."""

import heapq
import math
from bisect import bisect_left
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from itertools import accumulate

from regretless._core.clock import checkpoint
from regretless.sharing._goods.checker import counting_bound

Sizes = tuple[int, ...]

_STEPS_PER_TURN = 2000
_REMEMBERED_SIZES = 5_000_000


class Splitter:
    """The best split so far, its worst bundle `share`, and a `bound` that no split beats."""

    def __init__(self, values: Sequence[int], people: int) -> None:
        self._values, self._people = values, people
        self._unit = math.gcd(*values) or 1
        self._chores = min(values) < 0
        self.bound = counting_bound(values, people)
        parts: list[list[int]] = [[] for _ in range(people)]
        loads = [(0, k) for k in range(people)]
        for j in sorted(range(len(values)), key=lambda j: -abs(values[j])):
            load, k = loads[0]
            parts[k].append(j)
            heapq.heapreplace(loads, (load + abs(values[j]), k))
        self._keep(parts)

    def _keep(self, parts: list[list[int]]) -> None:
        self.parts = parts
        self.share = min(sum(self._values[j] for j in part) for part in parts)

    def turns(self) -> Iterator[bool]:
        """Close the gap by bisection, pausing often so that everyone's search gets time."""
        while self.share < self.bound and self._exchange():
            yield True
        unit = self._unit
        sizes = tuple(sorted((abs(v) // unit for v in self._values if v), reverse=True))
        while self.share < self.bound:
            target = (self.share // unit + self.bound // unit + 1) // 2
            bins = yield from _fill(sizes, self._people, abs(target), self._chores)
            if bins is None:
                self.bound = (target - 1) * unit
            else:
                self._keep(self._items_of(bins))

    def _items_of(self, bins: list[Sizes]) -> list[list[int]]:
        stock: dict[int, list[int]] = {}
        for j, value in enumerate(self._values):
            stock.setdefault(abs(value) // self._unit, []).append(j)
        parts = [[stock[size].pop() for size in sizes] for sizes in bins]
        parts[-1] += stock.get(0, [])
        return parts + [[] for _ in range(self._people - len(parts))]

    def _exchange(self) -> bool:
        """Make the move or swap that helps the worst bundle most. Item -1 is no item."""
        values = [*self._values, 0]
        loads = [sum(values[j] for j in part) for part in self.parts]
        worst = loads.index(self.share)
        own = sorted([-1, *self.parts[worst]], key=values.__getitem__)
        doubled = [2 * values[j] for j in own]
        best = 0, 0, 0, 0
        for k, part in enumerate(self.parts):
            gap = loads[k] - self.share
            for taken in [-1, *part] if gap else ():
                place = bisect_left(doubled, 2 * values[taken] - gap)
                for given in own[max(place - 1, 0) : place + 1]:
                    gain = values[taken] - values[given]
                    best = max(best, (min(gain, gap - gain), k, taken, given))
        gain, k, taken, given = best
        if gain > 0:
            parts = list(self.parts)
            parts[worst] = [j for j in [*parts[worst], taken] if j not in (given, -1)]
            parts[k] = [j for j in [*parts[k], given] if j not in (taken, -1)]
            self._keep(parts)
        return gain > 0


def bin_completion(splitters: Sequence[Splitter]) -> Iterator[None]:
    """Search for everyone's share in turn, pausing after each turn."""
    waiting = deque(splitter.turns() for splitter in dict.fromkeys(splitters))
    while waiting:
        checkpoint()
        if next(turns := waiting.popleft(), False):
            waiting.append(turns)
        yield


def _fill(
    sizes: Sizes, bins: int, target: int, chores: bool
) -> Generator[bool, None, list[Sizes] | None]:
    """Find bins that all reach the target, or for chores all stay within it."""
    failed: set[tuple[Sizes, int]] = set()
    stack = [(sizes, _completions(sizes, bins, target, chores))]
    chosen: list[Sizes] = []
    while stack:
        left = bins - len(stack)
        places = next(stack[-1][1], ())
        if places is None:
            yield True
        elif not places:
            if len(failed) * len(sizes) < _REMEMBERED_SIZES:
                failed.add((stack[-1][0], left + 1))
            stack.pop()
        else:
            pool, used = stack[-1][0], set(places)
            chosen[len(stack) - 1 :] = [tuple(pool[j] for j in places)]
            rest = tuple(size for j, size in enumerate(pool) if j not in used)
            if left == 1 or not rest:
                return [*chosen, rest]
            if (rest, left) not in failed:
                stack.append((rest, _completions(rest, left, target, chores)))
                yield True
    return None


def _completions(sizes: Sizes, bins: int, target: int, chores: bool) -> Iterator[Sizes | None]:
    """Yield ways to fill the largest item's bin that leave the others a chance; None to pause.

    A bin of goods needs nothing after it reaches the target. A bin of chores may as well take
    any item that still fits.
    """
    rest = [*accumulate(reversed(sizes), initial=0)][::-1]
    rising = [-size for size in sizes]
    other_end = rest[0] - (bins - 1) * target
    low, high = (other_end, target) if chores else (target, other_end)
    stack: list[tuple[int, Sizes, int]] = [(sizes[0], (0,), 1)] if sizes[0] <= high else []
    steps = 0
    while stack:
        steps += 1
        if not steps % _STEPS_PER_TURN:
            yield None
        load, places, start = stack.pop()
        j = bisect_left(rising, load - high, start)
        if load >= low and (not chores or j == len(sizes)):
            yield places
        elif j < len(sizes) and load + rest[j] >= low:
            if not chores and load + sizes[j] >= low:  # The least good that suffices is enough.
                j = bisect_left(rising, load - low + 1, j) - 1
            smaller = bisect_left(rising, 1 - sizes[j], j)
            if smaller < len(sizes):
                stack.append((load, places, smaller))
            stack.append((load + sizes[j], (*places, j), j + 1))
