"""Searches over allocations in whole numbers. `owners[j]` is the person who gets item j."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless.sharing._goods.checker import matching
from regretless.sharing._goods.model import Score, Values, loads_of

Hope = Callable[[list[int], int], bool]
"""Given the most that each person and the weighted sum can still reach: is it worth going on?"""

_ROUNDS = 200
_WORK = 600_000


class TooLarge(Exception):
    """The exact search has used up its steps."""


def opening(values: Values, chores: bool) -> list[int]:
    """Allocate without search, so that as many people as possible get something of value."""
    totals = [abs(sum(row)) or 1 for row in values]
    people, held, owners = range(len(values)), [0.0] * len(values), [0] * len(values[0])
    parts = [[row[j] / totals[i] for i, row in enumerate(values)] for j in range(len(owners))]
    for j in sorted(range(len(owners)), key=lambda j: -max(map(abs, parts[j]))):
        part = parts[j]
        if chores:
            gains = [part[i] * -(2 * held[i] + part[i]) for i in people]
        else:
            gains = [part[i] / (held[i] + 1e-300) for i in people]
        owners[j] = owner = gains.index(max(gains))
        held[owner] += part[owner]
    if not chores and any(any(row) and not load for row, load in zip(values, held, strict=True)):
        for i, j in enumerate(matching(values)):
            if j >= 0:
                owners[j] = i
    return owners


def climb(values: Values, owners: list[int], score: Score) -> None:
    """Move and swap items, in place, while that raises the score."""
    loads = loads_of(values, owners)
    best, improved = score(loads), True
    while improved:
        improved = False
        for j in range(len(owners)):
            moves = [(k, -1) for k in range(len(values))]
            for k, other in moves + [(owners[other], other) for other in range(j)]:
                checkpoint()
                i = owners[j]
                if k == i or (other >= 0 and owners[other] != k):
                    continue
                trial = loads.copy()
                trial[i] += (values[i][other] if other >= 0 else 0) - values[i][j]
                trial[k] += values[k][j] - (values[k][other] if other >= 0 else 0)
                if (found := score(trial)) > best:
                    best, loads, improved = found, trial, True
                    owners[j], owners[j if other < 0 else other] = k, k if other < 0 else i


def _as_whole(weights: Any, scales: Sequence[int]) -> list[int]:
    top = max(map(abs, scales)) << 40
    pairs = zip((weights / weights.max()).tolist(), scales, strict=True)
    return [max(int(w * 2**30), 1) * (top // abs(s)) >> 30 if s else 0 for w, s in pairs]


def ratio_weights(values: Values, shares: Sequence[int]) -> list[int]:
    """Seek the weights that bound the ratio best. Any weights give a true bound."""
    live = np.array([s != 0 for s in shares])
    rows = zip(values, shares, strict=True)
    table = np.array([[v / abs(s) if s else 0.0 for v in row] for row, s in rows])
    weights = live / live.sum()
    best, columns = (np.inf, weights), np.arange(table.shape[1])
    for step in range(_ROUNDS):
        checkpoint()
        top = (weights[:, None] * table).argmax(axis=0)
        won = np.bincount(top, table[top, columns], len(table))
        mean = float(weights @ won)
        if mean < best[0]:
            best = mean, weights
        weights = weights * np.exp(np.clip((mean - won) / (abs(mean) or 1), -1, 1) * 2 / (step + 4))
        weights /= weights.sum()
    return _as_whole(best[1], shares)


def nash_weights(values: Values) -> list[int]:
    """Weigh each person by one over their value in a market for divisible items."""
    totals = list(map(sum, values))
    table = np.array([[v / (t or 1) for v in row] for row, t in zip(values, totals, strict=True)])
    bids, worth = table, np.ones(len(table))
    for _ in range(_ROUNDS):
        checkpoint()
        gains = table * bids / np.maximum(bids.sum(axis=0), 1e-300)
        worth = np.where(table.any(axis=1), np.maximum(gains.sum(axis=1), 1e-300), 1.0)
        bids = gains / worth[:, None]
    return _as_whole(1 / worth, totals)


def allocations(values: Values, weights: Sequence[int], hope: Hope) -> Iterator[list[int]]:
    """Yield every allocation that `hope` allows at each step, up to swapping like people.

    Goods go only to those who value them, since nobody gains by anything else.
    """
    people, count = range(len(values)), len(values[0])
    bids = [[w * row[j] for w, row in zip(weights, values, strict=True)] for j in range(count)]
    order = sorted(range(count), key=lambda j: -abs(max(bids[j])))
    prices = [*accumulate((max(bids[j]) for j in reversed(order)), initial=0)][::-1]
    rest = [[*accumulate((max(row[j], 0) for j in reversed(order)), initial=0)] for row in values]
    ahead = [*zip(*rest, strict=True)][::-1]
    kinds = [values.index(row) for row in values]
    takers = []
    for j in order:
        keen = [i for i in people if values[i][j] > 0] or [i for i in people if not values[i][j]][
            :1
        ]
        takers.append(sorted(keen or people, key=bids[j].__getitem__, reverse=True))
    stack, owners, work = [(0, 0, [0] * len(values), 0)], [0] * count, 0
    while stack:
        depth, owner, loads, weighted = stack.pop()
        work += len(values)
        if work > _WORK:
            raise TooLarge
        checkpoint()
        if depth:
            owners[order[depth - 1]] = owner
        most = [load + more for load, more in zip(loads, ahead[depth], strict=True)]
        if not hope(most, weighted + prices[depth]):
            continue
        if depth == count:
            yield owners.copy()
            continue
        j = order[depth]
        unlike = {(kinds[i], loads[i]): i for i in reversed(takers[depth])}
        for i in sorted(unlike.values(), key=lambda i: (bids[j][i], -abs(loads[i]), -i)):
            after = loads.copy()
            after[i] += values[i][j]
            stack.append((depth + 1, i, after, weighted + bids[j][i]))
