"""Kohlberg's (1971) criterion for the nucleolus, as a bound on the change of the game.

Shares are the nucleolus if there are levels of falling excess such that each level is balanced
over the directions that the earlier ones leave free, no coalition that could still move lies above
it, and in the end nothing can move. Balance and freedom are checked in integers. Equal excesses
cannot be checked in floats, so the result is how far the values must move to make them equal.
"""

import math
from collections.abc import Sequence

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.sharing._checkers.excess import Level, balancing_weights, excess_blocks, rounding
from regretless.sharing._coalitions.masks import (
    column_bits,
    membership,
    null_space,
    split_sums,
)


def distance_to_kohlberg(
    gains: Floats, shares: Floats, levels: Sequence[Level], floors: bool
) -> float | None:
    """Return by how much each value must change, at most, for the shares to be the nucleolus.

    Without `floors`, that is the prenucleolus. None means that the levels prove nothing.
    """
    freedoms = _freedoms(shares.size, levels)
    if freedoms is None or (not floors and any(level.floors for level in levels)):
        return None

    def excess(masks: Sequence[int]) -> Floats:
        return np.asarray(gains[list(masks)] - membership(masks, shares.size) @ shares)

    heights = _heights([excess(level.coalitions) for level in levels], levels, floors)
    changes = [abs(math.fsum(shares) - gains[-1]), _overshoot(gains, shares, heights, freedoms)]
    for level, height in zip(levels, heights, strict=True):
        changes += [*abs(excess(level.coalitions) - height), *abs(excess(level.floors))]
    if floors:
        changes += excess([1 << player for player in range(shares.size)]).tolist()
    change = float(max(changes))
    return change + 2 * rounding(shares, change + abs(heights).max(initial=0))


def _freedoms(players: int, levels: Sequence[Level]) -> list[Indices] | None:
    """Return the directions that are free before each level, if every level is balanced."""
    settled, freedoms = [(1 << players) - 1], []
    free = null_space(membership(settled, players))
    for level in levels:
        masks = [*level.coalitions, *level.floors]
        moves = (membership(masks, players) @ free).any(axis=1)
        single = all(mask.bit_count() == 1 for mask in level.floors)
        if not (level.coalitions and single and moves.all()):
            return None
        if balancing_weights(masks, free) is None:
            return None
        freedoms.append(free)
        settled += masks
        free = null_space(membership(settled, players))
    return None if free.size else freedoms


def _heights(excesses: Sequence[Floats], levels: Sequence[Level], floors: bool) -> Floats:
    """Choose the levels' excesses in the changed game. They must not rise from level to level."""
    heights = np.minimum.accumulate([excess.min() for excess in excesses] or [0.0])[: len(levels)]
    for place, level in enumerate(levels if floors else ()):
        if level.floors:  # Such a player has an excess of 0, and could move until now.
            heights[: place + 1] = np.maximum(heights[: place + 1], 0)
    for place, level in enumerate(levels if floors else ()):
        if any(mask.bit_count() == 1 for mask in level.coalitions):  # Nobody gets less than alone.
            heights[place:] = np.minimum(heights[place:], 0)
    return np.asarray(heights)


def _overshoot(
    gains: Floats, shares: Floats, heights: Floats, freedoms: Sequence[Indices]
) -> float:
    """Return how far a coalition lies above the last level before which it could move."""
    low_bits, worst = column_bits(shares.size), 0.0
    effects = [split_sums(free) for free in freedoms]
    for first, block in excess_blocks(gains, shares) if freedoms else ():
        masks = np.arange(first, first + block.size)
        for height, (high, low) in zip(heights[::-1], effects[::-1], strict=True):
            above = np.flatnonzero(block > height + worst)
            masks, block = masks[above], block[above]
            moves = (high[masks >> low_bits] + low[masks & (1 << low_bits) - 1]).any(axis=1)
            worst = max(worst, float(block.max(where=moves, initial=-np.inf) - height))
            if not masks.size:
                break
    return worst
