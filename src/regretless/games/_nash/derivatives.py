"""Each action's expected payoff and its derivatives, for many profiles at once."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats
from regretless.games._nash.proposal import Profile
from regretless.games._strategic import StrategicGame

MOST_ACTIONS = 5000
"""Beyond this many actions in all, the square matrices of slopes would take gigabytes."""


class Derivatives:
    """A table per player. Profiles are rows: all players' mixes end to end."""

    def __init__(self, tables: Iterable[Floats]) -> None:
        self._tables = []
        for player, table in enumerate(tables):
            checkpoint()
            self.shape: tuple[int, ...] = table.shape
            self._tables.append(np.ascontiguousarray(np.moveaxis(table, player, -1)))
        edges = [0, *accumulate(self.shape)]
        self.size = edges[-1]
        self.starts = np.array(edges[:-1])
        self.parts = [slice(*pair) for pair in pairwise(edges)]
        self.owner = np.repeat(np.arange(len(self.shape)), self.shape)
        self.constraints = np.eye(len(self.shape))[:, self.owner]
        self.bounds = np.ones(len(self.shape))

    @staticmethod
    def of(game: StrategicGame) -> "Derivatives":
        """Rescale each player's payoffs to [0, 1]."""
        return Derivatives(table.unit() for table in game._tables)

    def split(self, profile: Floats) -> Profile:
        """Cut one row into the players' mixes."""
        return tuple(profile[part] for part in self.parts)

    def totals(self, rows: Floats) -> Floats:
        """Sum over each player's actions."""
        return np.add.reduceat(rows, self.starts, axis=-1)

    def normalised(self, weights: Floats) -> Floats:
        """Scale each player's positive weights to add up to 1."""
        return weights / self.totals(weights)[..., self.owner]

    def levels(self, profiles: Floats, values: Floats) -> Floats:
        """Return each player's expected payoff."""
        return self.totals(profiles * values)

    def at(self, profiles: Floats) -> tuple[Floats, Floats]:
        """Return the actions' values, and `slopes[k, a, b]`: the change in a's with b's weight."""
        count = len(profiles)
        values = np.empty((count, self.size))
        slopes = np.zeros((count, self.size, self.size))
        for player, own in enumerate(self.parts):
            checkpoint()
            others = [part for part in self.parts if part != own]
            # Peel off one opponent at a time, so the work shrinks geometrically.
            tails = _joint_weights([profiles[:, part] for part in others[1:]], count)
            rest = self._tables[player].reshape(1, -1)
            for part, tail in zip(others, tails, strict=False):
                block = rest.reshape(len(rest), part.stop - part.start, tail.shape[1], -1)
                if len(rest) == 1:
                    slopes[:, own, part] = (tail @ block[0]).transpose(1, 2, 0)
                    rest = profiles[:, part] @ block.reshape(block.shape[1], -1)
                else:
                    slopes[:, own, part] = (tail[:, None, None] @ block)[:, :, 0].swapaxes(1, 2)
                    rest = (profiles[:, None, part] @ block.reshape(*block.shape[:2], -1))[:, 0]
            values[:, own] = rest
        return values, slopes


def _joint_weights(mixes: list[Floats], count: int) -> list[Floats]:
    """Return the joint distribution of `mixes[k:]` for each k, the empty one last."""
    joint = [np.ones((count, 1))]
    for mix in reversed(mixes):
        joint.append((mix[:, :, None] * joint[-1][:, None, :]).reshape(count, -1))
    return joint[::-1]
