"""The best commitment under which given replies are best, by the dual simplex method.

Its objective only falls and is an upper bound throughout, so it stops as soon as the replies
cannot beat the best known. Only the rows of actions in use are stored, so a pivot costs their
number times the size of a row and a column. The same code runs on floats and on Fractions.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless.games._stackelberg.checker import TIE, Replies, Witness
from regretless.games._stackelberg.model import Scaled

_SMALLEST_PIVOT = 1e-11
_CANDIDATES = 12
_BELOW_ALL = -2


@dataclass(frozen=True)
class Outcome:
    """An upper bound with its witness, and the commitment that attains it if that was reached."""

    bound: Any
    witness: Witness
    mix: Any = None


class Programs:
    """The linear programs of one game. Variables are the leader's actions, then the slacks."""

    def __init__(self, scaled: Scaled) -> None:
        self.scaled = scaled
        self.table = np.hstack(scaled.payoffs)
        self.columns = np.ascontiguousarray(self.table.T)
        self.starts = np.cumsum([0, *(own.shape[1] for own in scaled.payoffs)])
        self.exact = self.table.dtype == object
        self.size = len(self.table)

    def solve(self, path: Replies, cutoff: Any) -> Outcome:
        """Maximise the gain with these replies, and the kindest from the remaining types."""
        self._begin(path)
        patience = 2 * (self.size + self.own.size)
        for step in range(1 << 62 if self.exact else 20 * patience):
            checkpoint()
            if self.rows[0, -1] <= cutoff:
                break
            if (leaving := self._leaving(cycling=step > patience)) is None:
                return self._outcome(self._multipliers(self.rows[0]), self._vertex())
            if (entering := self._entering(leaving[1], cycling=step > patience)) is None:
                return self._impossible(*leaving)
            self._pivot(*leaving, entering)
        return self._outcome(self._multipliers(self.rows[0]))

    def _begin(self, path: Replies) -> None:
        scaled, self.depth = self.scaled, len(path)
        gain = sum((scaled.gains[k][:, j] for k, j in enumerate(path)), scaled.hopes[len(path)])
        counts, chosen = np.diff(self.starts)[: len(path)], self.starts[: len(path)] + path
        self.own = np.repeat(chosen, counts)
        self.margins = np.repeat(np.array(scaled.margins[: len(path)]), counts)
        self.margins[chosen] = 0
        best = int(gain.argmax())
        self.used, self.free = np.array([best]), np.delete(np.arange(self.size), best)
        one = gain[best] * 0 + 1
        # The objective, then each action in use, as coefficients of `free` and a constant.
        self.rows = np.full((2, self.size), -one, dtype=gain.dtype)
        self.rows[0, :-1], self.rows[:, -1] = gain[self.free] - gain[best], (gain[best], one)

    def _excess(self, slacks: Any) -> Any:
        return self.columns[self.own[slacks]] - self.columns[slacks] - self.margins[slacks, None]

    def _leaving(self, cycling: bool) -> tuple[int, Any] | None:
        """Choose a violated constraint: by steepest edge among the worst, or by Bland's rule."""
        mix = self.rows[1:, -1]
        values = mix @ self.table[self.used, : self.own.size]
        slack = values[self.own] - values - self.margins
        slack[self.free[self.free >= self.size] - self.size] = 0
        least = 0 if self.exact else -TIE / 4
        negative, broken = np.flatnonzero(mix < least / 8), np.flatnonzero(slack < least)
        if not negative.size + broken.size:
            return None
        most = 1 if cycling or self.exact else _CANDIDATES
        broken = (broken if cycling else broken[slack[broken].argsort()])[:most]
        excess = self._excess(broken)
        rows = excess[:, self.used] @ self.rows[1:]
        direct = np.flatnonzero(self.free < self.size)
        rows[:, direct] += excess[:, self.free[direct]]
        rows = np.concatenate([self.rows[1 + negative], rows])
        names = np.concatenate([self.used[negative], self.size + broken])
        if cycling or self.exact:
            pick = (names if cycling else rows[:, -1]).argmin()
        else:
            pick = (rows[:, -1] ** 2 / (np.einsum("ij,ij->i", rows, rows) + 1e-300)).argmax()
        return int(names[pick]), rows[pick]

    def _entering(self, row: Any, cycling: bool) -> int | None:
        able = np.flatnonzero(row[:-1] > (0 if self.exact else _SMALLEST_PIVOT * abs(row).max()))
        if not able.size:
            return None
        costs, pivots = -self.rows[0, able], row[able]
        tied = able[costs / pivots <= ((costs + (0 if self.exact else 1e-14)) / pivots).min()]
        return int(tied[self.free[tied].argmin() if cycling else row[tied].argmax()])

    def _pivot(self, name: int, row: Any, place: int) -> None:
        solved = row / -row[place]
        solved[place] = 1 / row[place]
        column = self.rows[:, place].copy()
        self.rows[:, place] = 0
        self.rows += column[:, None] * solved
        entering, self.free[place] = self.free[place], name
        if name < self.size:
            kept = self.used != name
            self.rows, self.used = self.rows[np.append(True, kept)], self.used[kept]
        if entering < self.size:
            self.rows = np.concatenate([self.rows, solved[None]])
            self.used = np.append(self.used, entering)

    def _multipliers(self, row: Any) -> Any:
        weights = np.zeros(self.own.size, dtype=row.dtype)
        tight = np.flatnonzero(self.free >= self.size)
        weights[self.free[tight] - self.size] = np.maximum(-row[tight], 0)
        return weights

    def _impossible(self, name: int, row: Any) -> Outcome:
        """Follow the ray of the dual until the bound lies below every payoff."""
        ray = self._multipliers(row)
        if name >= self.size:
            ray[name - self.size] += 1
        length = (self.rows[0, -1] - _BELOW_ALL) / -row[-1] if row[-1] < 0 else 0
        weights = self._multipliers(self.rows[0]) + length * ray
        return Outcome(_BELOW_ALL, self._outcome(weights).witness)

    def _outcome(self, weights: Any, mix: Any = None) -> Outcome:
        parts = (weights[self.starts[k] : self.starts[k + 1]] for k in range(self.depth))
        witness = tuple((np.flatnonzero(own), own[own != 0]) for own in parts)
        return Outcome(self.rows[0, -1], witness, mix)

    def _vertex(self) -> Any:
        """Return the commitment, freed of the rounding that the pivots gathered."""
        mix = np.zeros(self.size)
        mix[self.used] = self.rows[1:, -1]
        if not self.exact:
            tight = self._excess(self.free[self.free >= self.size] - self.size)[:, self.used]
            system = np.vstack([np.ones(self.used.size), tight])
            residual = system @ mix[self.used]
            residual[0] -= 1
            with suppress(np.linalg.LinAlgError):
                mix[self.used] -= np.linalg.solve(system, residual)
            mix[mix < 1e-15] = 0
        return mix
