"""Shapley's (1953) and Banzhaf's (1965) values, in one pass over the coalitions."""

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, row_blocks
from regretless.sharing._coalitions.masks import column_bits, membership, player_count


def average_marginals(gains: Floats, weights: Floats) -> Floats:
    """Return `sum of weights[|S|] * (v(S + i) - v(S))` for each player i.

    With the game as a matrix, the sums of its rows and columns hold all that is needed.
    """
    players = player_count(gains)
    low = column_bits(players)
    matrix = gains.reshape(-1, 1 << low)
    in_row, in_column = (membership(np.arange(1 << bits), bits) for bits in (players - low, low))
    sizes = np.arange(players - low + 1)[:, None] + in_column.sum(axis=1)
    outside, inside = np.append(weights, 0.0)[sizes], np.append(0.0, weights)[sizes]
    by_size = np.eye(len(sizes))[in_row.sum(axis=1)]
    columns, rows = np.zeros(sizes.shape), np.zeros(len(matrix))
    for block in row_blocks(*matrix.shape, 1 << 20):
        checkpoint()
        columns += by_size[block].T @ matrix[block]
        rows[block] = ((matrix[block] @ (inside + outside).T) * by_size[block]).sum(axis=1)
    own = np.append((columns * (inside + outside)).sum(axis=0) @ in_column, rows @ in_row)
    return np.asarray(own - (columns * outside).sum())
