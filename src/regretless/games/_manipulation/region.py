"""The weights that fit the answers so far: the part of the simplex where `rows @ w >= 0`."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.games._checkers.offers import Dual

_GRID, _GRID_TRIALS = 128, 17
_WALKERS, _SAMPLED_TRIALS = 256, 32


class Lowest(NamedTuple):
    """The solution of `Region.lowest`."""

    value: float
    point: Floats
    dual: Dual


class Region:
    """A polytope of weights. With two objectives it is an interval, and needs no sampling."""

    def __init__(self, rows: Floats, seed: int) -> None:
        self.rows, self.seed, self.size = rows, seed, rows.shape[1]
        self._norms = np.maximum(np.abs(rows).max(axis=1), np.finfo(float).tiny)
        self._unit = rows / self._norms[:, None]

    def lowest(self, functions: Floats) -> Lowest:
        """Minimise `max(functions @ w)`. If rounding defeats that, the dual proves little."""
        from regretless._numerics.simplex import maximise

        scale, count = float(np.abs(functions).max()) or 1.0, len(functions)
        # The last weight is 1 less the others, and its column holds 2 less the maximum.
        sides = np.vstack([functions / scale, -self._unit, -np.eye(self.size)[-1:]])
        tableau = np.zeros((len(sides) + 1, self.size + 1))
        tableau[:-1, :-2], tableau[:-1, -1] = sides[:, :-1] - sides[:, -1:], -sides[:, -1]
        tableau[:count, -2:] += 1, 2
        tableau[-1, -2] = -1
        found = maximise(tableau.copy(), np.random.default_rng(0))
        primal, dual = (found.primal, found.dual) if found else _by_highs(tableau)
        point = np.maximum(np.append(primal[:-1], 1 - primal[:-1].sum()), 0)
        witness = Dual(dual[:count], dual[count:-1] * scale / self._norms)
        return Lowest((2 - float(primal[-1])) * scale, point / point.sum(), witness)

    def cuts(self, row: Floats) -> bool:
        """Whether a row rules out anything more."""
        if row.min() >= 0:
            return False
        least = (self.corners @ row).min() if self.size <= 2 else self.lowest(row[None]).value
        return bool(least < 0)

    @cached_property
    def deepest(self) -> Lowest:
        """The point that is furthest inside. A positive value means that there is none."""
        found = Region(self.rows[:0], 0).lowest(-self._unit)
        return found._replace(dual=Dual(found.dual.mix / self._norms, found.dual.multipliers))

    def seems_empty(self) -> bool:
        """Whether it is worth asking the checker for a proof."""
        if (self.rows.max(axis=1) < 0).any():
            return True
        if self.size == 2:
            return bool(self.corners[0, 0] > self.corners[1, 0])
        return bool(len(self.rows)) and self.deepest.value > 0

    @cached_property
    def extremes(self) -> list[Lowest]:
        """Where each weight is least, and then where each is greatest."""
        units = np.eye(self.size)
        return [self.lowest(unit[None]) for unit in (*units, *-units)]

    @cached_property
    def corners(self) -> Floats:
        """Both ends of an interval, or else the vertices in `extremes`."""
        if self.size == 1 or not len(self.rows):
            return np.eye(self.size)[::-1]
        if self.size > 2:
            return np.array([one.point for one in self.extremes])
        slope = self._unit[:, 0] - self._unit[:, 1]
        roots = -self._unit[:, 1] / np.where(slope == 0, 1, slope)
        ends = np.array([roots[slope > 0].max(initial=0), roots[slope < 0].min(initial=1)])
        return np.column_stack([ends, 1 - ends])

    @cached_property
    def points(self) -> Floats:
        """Equally likely weights, over which expectations are taken."""
        if self.size <= 2:
            return self._between((np.arange(_GRID) + 0.5) / _GRID)
        rng = np.random.default_rng([self.seed, 0, len(self.rows)])
        if not len(self.rows):
            return rng.dirichlet(np.ones(self.size), _WALKERS)
        anchors = np.vstack([self.corners, self.deepest.point])
        walkers = rng.dirichlet(np.full(len(anchors), 0.5), _WALKERS) @ anchors
        return _hit_and_run(walkers, np.vstack([self._unit, np.eye(self.size)]), rng)

    def trials(self, variant: str, round_: int) -> Floats:
        """Return the weights for which offers are worked out."""
        if variant == "middle":
            return np.atleast_2d(self.points.mean(axis=0))
        if variant == "random":
            rng = np.random.default_rng([self.seed, 1, round_])
            if self.size <= 2:
                return self._between(rng.random(1))
            return self.points[rng.integers(_WALKERS, size=1)]
        if self.size <= 2:
            return self._between(np.linspace(0, 1, _GRID_TRIALS))
        return np.vstack([self.corners, self.points.mean(axis=0), self.points[:_SAMPLED_TRIALS]])

    def _between(self, shares: Floats) -> Floats:
        return np.asarray(np.column_stack([1 - shares, shares]) @ self.corners[[0, -1]])


def _by_highs(tableau: Floats) -> tuple[Floats, Floats]:
    from regretless._numerics.highs import minimise

    matrix, limits = tableau[:-1, :-1], tableau[:-1, -1]
    height, width = matrix.shape
    rows, variables = (np.full(height, -np.inf), limits), (np.zeros(width), np.full(width, 4.0))
    found = minimise(tableau[-1, :-1].copy(), matrix, rows, variables)
    if found is None:
        return np.append(np.full(width - 1, 1 / width), 3.0), np.zeros(height)
    return found.primal, -found.dual


def _hit_and_run(walkers: Floats, walls: Floats, rng: "np.random.Generator") -> Floats:
    """Move each walker to a uniform point on a line through it, many times (Smith 1984).

    Most lines run parallel to a pair of the starting points, so that a thin region is no slower.
    Pairs of current points would feed rounding back, and the sample would move with the scale.
    """
    starts, (count, size) = walkers.copy(), walkers.shape
    for step in range(16 + 4 * size):
        if step % 4:
            heading = starts[rng.permutation(count)] - starts[rng.permutation(count)]
        else:
            heading = rng.standard_normal(walkers.shape)
        heading -= heading.mean(axis=1, keepdims=True)
        with np.errstate(over="ignore"):
            closing = heading @ walls.T / np.maximum(walkers @ walls.T, 1e-300)
        back, ahead = closing.max(axis=1), -closing.min(axis=1)
        free = (back > 1e-9) & (ahead > 1e-9)
        low, high = -1 / np.where(free, back, np.inf), 1 / np.where(free, ahead, np.inf)
        walkers += (low + (high - low) * rng.random(count))[:, None] * heading
    walkers = np.maximum(walkers, 0)
    return np.asarray(walkers / walkers.sum(axis=1, keepdims=True))
