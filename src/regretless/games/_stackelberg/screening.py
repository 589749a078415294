"""Multipliers that spare most replies the dual simplex method: rough ones, then sharp ones.

With their sum fixed, the best multipliers for a reply are a minimax strategy in the follower's
table plus a constant per row. The table is the same for all replies, so a step of predictive
regret matching (Farina, Kroer and Sandholm 2021) for all of them is two matrix products.
"""

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats
from regretless._numerics.simplex import maximise


class _Learners:
    """One regret matcher per column."""

    def __init__(self, size: int, count: int) -> None:
        self.regrets = np.zeros((size, count))
        self.mixes: Floats = np.full((size, count), 1 / size)

    def learn(self, values: Floats) -> None:
        latest = values - np.einsum("ij,ij->j", values, self.mixes)
        self.regrets = np.maximum(self.regrets + latest, 0)
        hoped = np.maximum(self.regrets + latest, 1e-100)
        self.mixes = hoped / hoped.sum(axis=0)


def rough_multipliers(
    gains: Floats, own: Floats, table: Floats, total: float, steps: int
) -> Floats:
    """Return a column of multipliers that add up to `total` for each reply.

    `gains` and `own` hold the leader's and the follower's payoffs, in a column per reply.
    """
    offsets, count = gains / total + own, gains.shape[1]
    leaders, rivals = _Learners(len(table), count), _Learners(table.shape[1], count)
    average = np.zeros_like(rivals.mixes)
    for step in range(1, steps + 1):
        checkpoint()
        leaders.learn(offsets - table @ rivals.mixes)
        rivals.learn(table.T @ leaders.mixes)
        average += step**2 * rivals.mixes
    multipliers: Floats = average * (total / average.sum(axis=0))
    return multipliers


def sharp_multipliers(gains: Floats, own: Floats, table: Floats) -> Floats | None:
    """Return the best multipliers for one reply, from the compiled dense simplex method.

    It cannot stop early, but its pivots are the cheaper once many actions are in use.
    """
    rows, columns = table.shape
    # The mix may add up to less than 1. With positive gains it does so only if it must.
    tableau = np.zeros((columns + 2, rows + 1))
    tableau[:columns, :-1], tableau[-2], tableau[-1, :-1] = table.T - own, 1.0, -1.0 - gains
    vertex = maximise(tableau, np.random.default_rng(0), part_of=table.size * columns)
    return None if vertex is None else np.maximum(vertex.dual[:columns], 0)
