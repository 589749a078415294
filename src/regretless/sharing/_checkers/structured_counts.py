"""Average contributions by counting coalitions of each size and weight.

Only positive numbers are added and multiplied, so the relative error is known in advance.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Floats

_BLOCK = 256


def counted_means(
    weights: Sequence[int], needed: int, rule: str, divisible: bool
) -> tuple[Floats, float]:
    """Return each player's mean contribution, and a bound on the relative error of each.

    A player contributes 1 by bringing the weight up to `needed`, or if `divisible`, every unit
    that it adds up to there.
    """
    players, copies = len(weights), Counter(weights)
    if not divisible:  # Blocking a vote gives the same power as passing one.
        needed = min(needed, sum(weights) - needed + 1)
    if not needed:
        return np.zeros(players), 0.0
    chances = np.array([2.0 ** (1 - players)])
    if rule == "shapley":
        most = min(sum(total < needed for total in accumulate(sorted(weights))), players - 1)
        chances = np.array([1 / (players * math.comb(players - 1, k)) for k in range(most + 1)])
    table = np.zeros((chances.size, needed))
    table[0, 0] = 1
    table = _joined(table, list((copies - Counter(set(copies))).elements()), rule)
    room = needed - np.arange(needed)
    means = {}
    for weight, counts in _without_each(table, sorted(copies), rule):
        adds = np.minimum(room, weight) if divisible else room <= weight
        terms = (chances @ counts) * adds
        means[weight] = math.fsum(np.add.reduceat(terms, np.arange(0, needed, _BLOCK)))
    # Each term is rounded at most this often, in whatever order the sums are taken.
    steps = 2 * players + min(needed, _BLOCK) + 8
    return np.array([means[weight] for weight in weights]), 2 * steps * ROUNDOFF


def _without_each(table: Floats, weights: list[int], rule: str) -> Iterator[tuple[int, Floats]]:
    """Yield each weight, and the counts once all the others have joined."""
    if len(weights) == 1:
        yield weights[0], table
        return
    left, right = weights[: len(weights) // 2], weights[len(weights) // 2 :]
    yield from _without_each(_joined(table.copy(), right, rule), left, rule)
    yield from _without_each(_joined(table, left, rule), right, rule)


def _joined(table: Floats, weights: Sequence[int], rule: str) -> Floats:
    """Add players in place. For Shapley's rule there is a row per size, else one for all."""
    width = table.shape[1]
    pairs = list(zip(table[:0:-1], table[-2::-1], strict=False))
    for weight in weights:
        checkpoint()
        if weight < width:
            for larger, smaller in pairs if rule == "shapley" else [(table[0], table[0])]:
                target = larger[weight:]
                target += smaller[: width - weight]
    return table
