"""The least largest excess over some coalitions, by a dense dual simplex method.

The programs have at most 30 variables and are solved again after every few new rows, where a
general solver's set-up would cost more than the pivots, and its tolerances more than the rounding.
"""

from itertools import count

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices
from regretless.sharing._checkers.excess import Level
from regretless.sharing._coalitions.masks import membership, null_space

_SLACK = 5e-14
_PIVOT = 1e-9
_TIE = 1e-11
_PATIENCE = 1000


class Minimax:
    """Minimise t over shares `origin + free @ u`, with rows `share(S) + t >= value(S)`.

    A floor is a row without t. The first rows are a far-away simplex that gives a start.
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
