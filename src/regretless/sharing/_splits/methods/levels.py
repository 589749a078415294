"""Lower the largest excess, settle what cannot go lower, and repeat (Maschler et al. 1979).

Only coalitions with a positive multiplier are settled. Settling all that happen to be tight is the
classic mistake. Each linear program has a variable per free direction, and takes in coalitions
only as they are found to object.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, row_blocks
from regretless.sharing._checkers.excess import Level
from regretless.sharing._coalitions.masks import membership, null_space, player_count, split_sums

_NEW_PER_PLAYER = 6
_SLACK = 5e-14
_PIVOT = 1e-9
_TIE = 1e-11
_PATIENCE = 1000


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


class Minimax:
    """Minimise t over shares `origin + free @ u`, with rows `share(S) + t >= value(S)`.

    A floor is a row without t. The first rows are a far-away simplex that gives a start.

    This is a dense dual simplex method. The programs have at most 30 variables and are solved again
    after every few new rows, where a general solver's set-up would cost more than the pivots, and
    its tolerances more than the rounding.
    """

    def __init__(
        self, origin: Floats, free: Indices, reach: float, rng: np.random.Generator
    ) -> None:
        size = free.shape[1]
        self._origin, self._free, self._axes = origin, free, np.linalg.qr(free)[0]
        corners = np.vstack([np.eye(size), -np.ones(size)])
        self._rows = np.column_stack([corners, np.ones(size + 1)])
        self._limits = np.full(size + 1, -(size + 1) * (reach + abs(origin).sum() or 1.0))
        self._masks = np.zeros(size + 1, np.int64)
        self._basis = np.arange(size + 1)
        # A second objective breaks ties in the ratio test, so that pivots cannot cycle.
        self._tilt = rng.standard_normal(size + 1)

    def add(self, masks: Indices, values: Floats, is_floor: bool) -> None:
        """Add a row per coalition."""
        inside = membership(masks, self._origin.size).astype(float)
        rows = np.column_stack([inside @ self._axes, np.full(masks.size, 0.0 if is_floor else 1.0)])
        self._rows = np.vstack([self._rows, rows])
        self._limits = np.append(self._limits, values - inside @ self._origin)
        self._masks = np.append(self._masks, masks)

    def solve(self) -> tuple[Floats, float]:
        """Return the best shares, and the excess up to which a further row would change nothing."""
        rows, limits, basis = self._rows, self._limits, self._basis
        size = float(abs(self._origin).sum())
        for pivots in count():
            checkpoint()
            inverse = np.linalg.inv(rows[basis])
            point = inverse @ limits[basis]
            slack = _SLACK * 10.0 ** (pivots // _PATIENCE) * (size + abs(point).sum())
            shortfall = limits - rows @ point
            shortfall[basis] = 0.0
            entering = int(shortfall.argmax())
            if shortfall[entering] <= slack:
                break
            leaving = self._leaving(rows[entering] @ inverse, inverse)
            if leaving is None:  # The floors add up to the whole, give or take rounding.
                limits[entering] -= shortfall[entering]
            else:
                basis[leaving] = entering
        return self._origin + self._axes @ point[:-1], float(point[-1] + 2 * slack)

    def _leaving(self, column: Floats, inverse: Floats) -> int | None:
        places = np.flatnonzero(column > _PIVOT)
        if not places.size:
            return None
        ratios = np.maximum(inverse[-1, places], 0) / column[places]
        tied = places[ratios <= ratios.min() + _TIE]
        return int(tied[(self._tilt @ inverse[:, tied] / column[tied]).argmin()])

    def level(self) -> Level:
        """Return the rows whose multipliers are positive, decided in integers."""
        masks, is_floor = self._masks[self._basis], self._rows[self._basis, -1] == 0
        used = null_space((membership(masks, self._origin.size) @ self._free).T)[:, 0] != 0
        return Level(*(tuple(masks[used & (is_floor == kind)].tolist()) for kind in (False, True)))
