"""What coalitions could gain by leaving, and proofs that some always can."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, error_scale, row_blocks
from regretless.sharing._coalitions.masks import membership, null_space, player_count, split_sums

INDIFFERENT = 1e-12
"""A gain below this share of the amounts involved counts as none: it is the data's rounding."""
RELATIVE_TOLERANCE = 1e-9
"""By default, a bound below this share of the amounts involved is good enough."""


class Level(NamedTuple):
    """A witness: coalitions whose excesses cannot all be lowered together.

    `floors` are players, given as masks, who get no more than their own value and cannot get less.
    """

    coalitions: tuple[int, ...]
    floors: tuple[int, ...] = ()


def excess_blocks(gains: Floats, shares: Floats) -> Iterator[tuple[int, Floats]]:
    """Yield blocks of excesses, each with its first mask. Nobody and everyone are left out."""
    high, low = split_sums(shares)
    matrix = gains.reshape(high.size, low.size)
    for block in row_blocks(*matrix.shape):
        checkpoint()
        excess = matrix[block] - low
        excess -= high[block, None]
        first, last = block.start == 0, block.stop == high.size
        yield block.start * low.size + first, excess.ravel()[first : excess.size - last]


def rounding(shares: Floats, excess: float) -> float:
    """Bound the error of any computed excess of about this size, that of the data included."""
    return (shares.size + 6) * ROUNDOFF * error_scale(float(abs(shares).sum()) + abs(excess))


def largest_excess(gains: Floats, shares: Floats) -> tuple[float, int]:
    """Return the largest excess and its coalition. A single player has none: minus infinity."""
    blocks = ((first, block) for first, block in excess_blocks(gains, shares) if block.size)
    tops = [(float(block.max()), first + int(block.argmax())) for first, block in blocks]
    return max(tops, key=lambda top: top[0], default=(-np.inf, 0))


def is_stable(shares: Floats, excess: float) -> bool:
    """Whether a split with this largest excess leaves no group a reason to go."""
    return excess <= INDIFFERENT * float(abs(shares).sum())


def balancing_weights(masks: Sequence[int], free: Indices) -> Indices | None:
    """Return positive weights under which no free direction changes the coalitions' total.

    The columns of `free` span the directions in which the shares may still move.
    """
    weights = null_space((membership(masks, len(free)) @ free).T)
    if weights.shape[1] != 1 or not ((weights > 0).all() or (weights < 0).all()):
        return None
    return abs(weights[:, 0])


def unavoidable_excess(gains: Floats, level: Level) -> tuple[Fraction, list[Fraction]] | None:
    """Return an excess that some coalition has under every split, and the weights that show it.

    The weights give every player a total of 1, so the weighted shares add up to the whole.
    """
    players, masks = player_count(gains), [*level.coalitions, *level.floors]
    counts = balancing_weights(masks, null_space(np.ones((1, players), np.int64)))
    if counts is None or not (cover := int(counts @ membership(masks, players)[:, 0])):
        return None
    weights = [Fraction(count, cover) for count in counts.tolist()]
    claimed = sum(w * Fraction(gains[mask]) for w, mask in zip(weights, masks, strict=True))
    return (claimed - Fraction(gains[-1])) / sum(weights), weights
