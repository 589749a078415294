"""Shapley's and Banzhaf's values from their definition, with a bound on the rounding.

Both are a weighted mean of marginal gains: `sum of w(|S|) (v(S + i) - v(S))` over S without i. So
v(S) counts `w(|S| - 1)` times for its members, and `-w(|S|)` times for the others.
"""

import math

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.sharing._coalitions.masks import membership, player_count, subset_sums

_BLOCK_BITS = 15


def size_weights(rule: str, players: int) -> Floats:
    """Return w for the sizes 0 to n - 1."""
    if rule == "banzhaf":
        return np.full(players, 2.0 ** (1 - players))
    return np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])


def mean_marginals(gains: Floats, rule: str) -> tuple[Floats, float]:
    """Return each player's value, and how far any can be off."""
    players = player_count(gains)
    low, weights = min(players, _BLOCK_BITS), size_weights(rule, players)
    outside, inside = np.append(weights, 0.0), np.append(0.0, weights)
    sizes = subset_sums(np.ones(low, np.int64))
    both = [(inside + outside)[sizes + extra] for extra in range(players - low + 1)]
    others = [outside[sizes + extra] for extra in range(players - low + 1)]
    parts, magnitude = [], 0.0
    for row, block in enumerate(gains.reshape(-1, 1 << low)):
        checkpoint()
        terms = block * both[row.bit_count()]
        magnitude += float(abs(terms).sum())
        own, whole = _halve(terms)
        common = _halve(block * others[row.bit_count()])[1]
        parts.append(np.append(own, whole * membership([row], players - low)[0]) - common)
    values = np.array([math.fsum(column) for column in np.transpose(parts)])
    underflow = 4 * gains.size * math.ulp(0.0) if magnitude or gains.any() else 0.0
    return values, (4 * low + 16) * ROUNDOFF * magnitude + underflow


def _halve(terms: Floats) -> tuple[list[float], float]:
    """Return each player's sum over its coalitions, and the sum of all, by adding in pairs."""
    rows = terms[None, :]
    while rows.shape[1] > 1:
        half = rows.shape[1] // 2
        rows = np.concatenate([rows[:, :half] + rows[:, half:], rows[:1, half:]])
    return rows[:0:-1, 0].tolist(), float(rows[0, 0])
