"""Lower the largest excess, settle what cannot go lower, and repeat (Maschler et al. 1979).

Only coalitions with a positive multiplier are settled. Settling all that happen to be tight is the
classic mistake. Each linear program has a variable per free direction, and takes in coalitions
only as they are found to object.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, row_blocks
from regretless.sharing._checkers.excess import Level
from regretless.sharing._coalitions.masks import membership, null_space, player_count, split_sums
from regretless.sharing._rules.minimax import Minimax

_NEW_PER_PLAYER = 6


def even_surplus(alone: Floats, total: float) -> Floats:
    """Give each player its own value and an equal part of the rest."""
    return alone + (total - float(alone.sum())) / alone.size


def settle_levels(gains: Floats, floors: bool) -> Iterator[tuple[Floats, Level]]:
    """Yield each level with shares that reach it. With `floors`, nobody gets less than alone."""
    players, rng = player_count(gains), np.random.default_rng(0)
    singles, settled = 1 << np.arange(players), [gains.size - 1]
    shares = even_surplus(gains[singles], gains[-1])
    pool = np.unique(np.concatenate([singles, gains.size - 1 - singles]))
    reach = 8 * players * max(gains.max(), -gains.min())
    unsettled = gains.copy()
    while (free := null_space(membership(settled, players))).size:
        _strike_out(unsettled, free @ rng.integers(-(1 << 63), 1 << 63, free.shape[1]))
        pool = pool[unsettled[pool] > -np.inf]
        bounded = singles[free.any(axis=1) & floors]
        program = Minimax(shares, free, reach, rng)
        program.add(bounded, gains[bounded], is_floor=True)
        new = pool
        while new.size:
            program.add(new, gains[new], is_floor=False)
            shares, allowed = program.solve()
            new = np.setdiff1d(_objectors(unsettled, shares, allowed), pool)
            pool = np.append(pool, new)
        level = program.level()
        settled += [*level.coalitions, *level.floors]
        yield shares, level


def _strike_out(unsettled: Floats, direction: Indices) -> None:
    """A coalition that a random free direction leaves unchanged, modulo 2**64, cannot move."""
    high, low = split_sums(direction)
    matrix = unsettled.reshape(high.size, low.size)
    for block in row_blocks(*matrix.shape):
        checkpoint()
        np.putmask(matrix[block], low == -high[block, None], -np.inf)


def _objectors(unsettled: Floats, shares: Floats, allowed: float) -> Indices:
    """Return coalitions with too high an excess. One from each row keeps them varied."""
    high, low = split_sums(shares)
    matrix = unsettled.reshape(high.size, low.size)
    columns = np.empty(high.size, np.int64)
    for block in row_blocks(*matrix.shape):
        checkpoint()
        columns[block] = (matrix[block] - low).argmax(axis=1)
    masks = np.arange(high.size) * low.size + columns
    excess = unsettled[masks] - low[columns] - high
    worst = np.argsort(-excess)[: _NEW_PER_PLAYER * shares.size]
    return np.asarray(masks[worst[excess[worst] > allowed]])


def exact_shares(gains: Floats, levels: Sequence[Level]) -> Floats:
    """Solve the levels' equations in fractions, so that round answers come out round."""
    import flint

    players, rounds = player_count(gains), np.eye(len(levels) + 1, len(levels), dtype=np.int64)
    pairs = [(gains.size - 1, -1), *((mask, -1) for level in levels for mask in level.floors)]
    pairs += [(mask, place) for place, level in enumerate(levels) for mask in level.coalitions]
    masks, places = map(list, zip(*pairs, strict=True))
    matrix = np.hstack([membership(masks, players), rounds[places]])
    values = [Fraction(repr(value)).as_integer_ratio() for value in gains[masks].tolist()]
    found = flint.fmpq_mat(matrix.tolist()).solve(
        flint.fmpq_mat([[flint.fmpq(*v)] for v in values])
    )
    return np.array([int(share.p) / int(share.q) for share in found.entries()[:players]])
