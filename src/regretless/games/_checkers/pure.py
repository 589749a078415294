"""Decide exactly which cells of a table are pure equilibria."""

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Flags, Indices, row_blocks
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame


def are_equilibria(game: StrategicGame, profiles: Indices) -> Flags:
    """For each row of actions, say whether no player has a strictly better one."""
    stable = np.ones(len(profiles), dtype=bool)
    for player, table in enumerate(game._tables):
        size = game.shape[player]
        stride = int(np.prod(game.shape[player + 1 :]))
        cells = np.ravel_multi_index(tuple(profiles.T), game.shape)
        firsts, line = np.unique(cells - stride * profiles[:, player], return_inverse=True)
        best = np.empty((firsts.size, size), dtype=bool)
        for block in row_blocks(firsts.size, size):
            checkpoint()
            lines = firsts[block, None] + stride * np.arange(size)
            best[block] = _best_in_rows(table, lines)
        stable &= best[line, profiles[:, player]]
    return stable


def _best_in_rows(table: Payoffs, cells: Indices) -> Flags:
    shape = table.centred.shape
    values = table.floats(np.unravel_index(cells, shape))
    best: Flags = values == values.max(axis=1, keepdims=True)
    tied = best.sum(axis=1) > 1
    if table.numbers.source is not None and tied.any():
        exact, _ = table.integers(np.unravel_index(cells[tied], shape))
        best[tied] = exact == exact.max(axis=1, keepdims=True)
    return best
