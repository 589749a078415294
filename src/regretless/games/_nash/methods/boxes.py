"""Enclose every root of a support's equations, by bisection and interval Newton steps.

The unknowns are the probabilities of each mixing player's actions, other than the first. Around
the centre of a box, a condition is a polynomial that is linear in each player's unknowns, so it
takes its extremes at the box's vertices. With Y near the inverse Jacobian, every root is a fixed
point of x - Y f(x), and so lies in that map's range; where the map contracts a box into itself,
the box has exactly one root (after Krawczyk 1969). Every range is widened by a bound on rounding.
Y itself need not be accurate: a poor one only proves less.
"""

import math
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices, row_blocks

ALONE = 1e-7
"""No other root is this close to the centre of a root's box, in every unknown."""
ACCURACY = 1e-9
"""A root is at most this far from the point that stands for it, in every probability."""

_DAMPING = 1e-13
_MOST_VERTICES = 256
_MOST_BOXES = 2_000_000
_BLOCK_CELLS = 1 << 17
_GOOD_STEP = 0.6
_FEW_BOXES = 16
"""A step costs about as much for this many boxes as for one."""


class Root(NamedTuple):
    """The only root within `ALONE / 2` of `point`."""

    point: Floats
    inside: bool
    """Its probabilities and inequalities are proved positive. Otherwise some are too near 0."""


class Boxes:
    """Searches supports in which the players who mix have these numbers of actions.

    A system has an axis for each such player, and a last one for its conditions: first an equation
    per unknown, and then inequalities that ask for 0 or more. Its entries are the conditions'
    values at pure actions. They are at most 1 in size, and err by at most four roundoffs.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape, self._terms = shape, math.prod(shape)
        self._size = size = sum(shape) - len(shape)
        self._player = np.repeat(np.arange(len(shape)), np.subtract(shape, 1))
        self._own = (self._player[:, None] == np.arange(len(shape))).astype(np.float64)
        strides = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
        self._linear = np.concatenate(
            [s * np.arange(1, k) for s, k in zip(strides, shape, strict=True)]
        )
        self._degree = np.count_nonzero(np.indices(shape), axis=0).ravel().astype(np.float64)
        self._vertices = None
        if 2**size <= _MOST_VERTICES:
            signs = (np.array(list(product([1.0], *[[-1.0, 1.0]] * (k - 1)))) for k in shape)
            self._vertices = reduce(np.kron, signs)
        # Roundings on the way from an entry to a range: 4 in the entry, 2k to average over a
        # player's k actions, one per equation to combine them, one per term to add up, and 8 to
        # move the ends. The factor covers errors of second order, and underflow.
        self._rounding = 1.1 * ROUNDOFF * (12 + 2 * sum(shape) + size + self._terms)

    def search(self, systems: Floats, effort: int, finest: float) -> tuple[list[list[Root]], Flags]:
        """Return each system's roots that may be equilibria, and whether those are proved all.

        A system is given up after `effort` boxes, or when one narrower than `finest` needs cutting.
        """
        count, size = len(systems), self._size
        owner, low, high = np.arange(count), np.zeros((count, size)), np.ones((count, size))
        spent, settled = np.zeros(count, np.int64), np.ones(count, bool)
        narrow: list[list[Floats]] = [[] for _ in systems]
        while owner.size:
            spent += np.bincount(owner, minlength=count)
            before = (high - low).max(axis=1)
            for block in row_blocks(owner.size, systems[0].size, _BLOCK_CELLS):
                checkpoint()
                self._shrink(systems[owner[block]], low[block], high[block])
            widths = high - low
            width, alive = widths.max(axis=1), ~(widths < 0).any(axis=1)
            done = alive & (width < ACCURACY)
            for box in np.flatnonzero(done):
                centre, known = (low[box] + high[box]) / 2, narrow[owner[box]]
                if all(np.abs(centre - other).max() > ALONE / 2 for other in known):
                    known.append(centre)
            alive &= ~done
            cut = alive & (width > _GOOD_STEP * before)
            settled[owner[cut & (width < finest)]] = False
            settled[owner[alive & (spent[owner] > effort)]] = False
            if np.count_nonzero(alive) > _MOST_BOXES:
                settled[np.bincount(owner[alive]).argmax()] = False
            alive &= settled[owner]
            owner, low, high = _halved(owner[alive], low[alive], high[alive], cut[alive])
        roots: list[list[Root]] = [[] for _ in systems]
        if owners := [at for at, own in enumerate(narrow) for _ in own]:
            centres = np.array([centre for own in narrow for centre in own])
            for at, point, proved, lowest, highest in zip(
                owners, *self._prove(systems[owners], centres), strict=True
            ):
                settled[at] &= proved
                if proved and highest >= 0:
                    roots[at].append(Root(point, bool(lowest > 0)))
        return roots, settled

    def _shrink(self, systems: Floats, low: Floats, high: Floats) -> None:
        """Move the ends inward, losing no equilibrium. They cross in a box that has none."""
        size, centre = self._size, (low + high) / 2
        radius = (high - low) / 2 + 4 * ROUNDOFF
        terms, error = self._expand(systems, centre, radius)
        least, most = self._range(terms, error)
        out = (most < 0).any(axis=1) | (least[:, :size] > 0).any(axis=1)
        high[out], left = -1.0, np.flatnonzero(~out)
        if not left.size:
            return
        least, most = self._range(*self._newton(terms[left, :size], error[left], radius[left]))
        lows = np.fmax(low[left], centre[left] - most[:, :size])
        highs = np.fmin(high[left], centre[left] - least[:, :size])
        room = 1 + self._rounding - (lows @ self._own)[:, self._player]
        highs[(least[:, size] > 0) | (most[:, size] < 0)] = -1.0
        low[left], high[left] = lows, np.minimum(highs, lows + room)

    def _expand(self, systems: Floats, centre: Floats, radius: Floats) -> tuple[Floats, Floats]:
        """Rewrite the conditions in unknowns that run from -1 to 1. Bound their error there."""
        count, first, terms = len(systems), 0, systems
        for size in self._shape:
            own, step = slice(first, first := first + size - 1), np.arange(1, size)
            basis = np.zeros((count, size, size))
            basis[:, 0, 0], basis[:, 1:, 0] = 1 - centre[:, own].sum(axis=1), centre[:, own]
            basis[:, 0, 1:], basis[:, step, step] = -radius[:, own], radius[:, own]
            terms = terms.reshape(count, size, -1).transpose(0, 2, 1) @ basis
        # The sizes of all products add up to no more than the product of the bases' sums of sizes.
        sizes = np.abs(1 - centre @ self._own) + (np.abs(centre) + 2 * radius) @ self._own
        return terms.reshape(count, -1, self._terms), self._rounding * sizes.prod(axis=1)[:, None]

    def _range(self, terms: Floats, error: Floats) -> tuple[Floats, Floats]:
        """Bound each polynomial: at the vertices if they are few, or else term by term."""
        if self._vertices is None:
            reach = np.abs(terms[..., 1:]).sum(axis=-1) + error
            return terms[..., 0] - reach, terms[..., 0] + reach
        values, shape = self._vertices @ terms.reshape(-1, self._terms).T, terms.shape[:2]
        return values.min(axis=0).reshape(shape) - error, values.max(axis=0).reshape(shape) + error

    def _newton(self, equations: Floats, error: Floats, radius: Floats) -> tuple[Floats, Floats]:
        """Return Y f(x) - (x - centre), and its error.

        One more row combines the equations so as to show that a singular system has no root.
        """
        size = self._size
        slopes = equations[:, :, self._linear] / radius[:, None, :]
        scale = 1 / (np.abs(slopes).sum(axis=2, keepdims=True) + error[:, :, None])
        slopes *= scale
        gram = slopes @ slopes.transpose(0, 2, 1) + _DAMPING * np.eye(size)
        right = np.concatenate([slopes, scale * equations[:, :, :1]], axis=2)
        weights = (scale * np.linalg.solve(gram, right)).transpose(0, 2, 1)
        rest = weights @ equations
        rest[:, np.arange(size), self._linear] -= radius
        return rest, (1 + np.abs(weights).sum(axis=2)) * error

    def _prove(self, systems: Floats, centre: Floats) -> tuple[Floats, Flags, Floats, Floats]:
        """Return the root near each centre, and whether it is proved to exist alone.

        Then come two bounds on the least of its probabilities and inequalities.
        """
        size, radius = self._size, np.full(centre.shape, ALONE)
        terms, error = self._expand(systems, centre, radius)
        rest, error = (own[:, :size] for own in self._newton(terms[:, :size], error, radius))
        # This bounds the map's derivative, times the radius, and so also how far it strays.
        reach = np.abs(rest) @ self._degree + len(self._shape) * error
        # Centres are over ALONE / 2 apart, so roots this close to them are different ones.
        proved = (np.abs(rest[..., 0]) + reach < ALONE / 8).all(axis=1)
        proved &= reach.sum(axis=1) < ACCURACY
        point = np.where(proved[:, None], centre - rest[..., 0], centre)
        least, most = self._range(*self._expand(systems, point, reach))
        chances = np.hstack([point, 1 - point @ self._own])
        doubt = np.hstack([reach, reach @ self._own + self._rounding])
        lowest = np.hstack([least[:, size:], chances - doubt]).min(axis=1)
        return point, proved, lowest, np.hstack([most[:, size:], chances + doubt]).min(axis=1)


def _halved(
    owner: Indices, low: Floats, high: Floats, cut: Flags
) -> tuple[Indices, Floats, Floats]:
    """Cut the chosen boxes across their widest side, and again while they are few."""
    while (boxes := np.flatnonzero(cut)).size:
        side = (high - low)[boxes].argmax(axis=1)
        middle = (low[boxes, side] + high[boxes, side]) / 2
        twins = len(owner) + np.arange(boxes.size)
        copies = np.append(np.arange(len(owner)), boxes)
        owner, low, high, cut = owner[copies], low[copies], high[copies], cut[copies]
        high[boxes, side] = low[twins, side] = middle
        if 2 * boxes.size >= _FEW_BOXES:
            break
    return owner, low, high
