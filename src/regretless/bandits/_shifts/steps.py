"""The two compiled steps of a least-squares search: take in a reward, and rank the arms."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from regretless._numerics.arrays import Flags, Floats, Indices
from regretless._numerics.jit import specialised

COUNT, LOAD, SCORE, ANCHOR = range(4)
"""Rows with an entry per arm. LOAD includes open decisions; ANCHOR counts the first environment."""
WITHIN, CONTRASTS, PURE, REPEATS = range(4)
"""The totals, as `Layout` names them."""


def absorb(
    information: Floats, rows: Floats, totals: Floats, cells: Floats, arm: int, reward: float
) -> None:
    """Add the contrast between a pull and its environment's earlier ones, which has no shift.

    `cells` holds that environment's count and mean for each arm.
    """
    size, pulls, level = information.shape[0], 0.0, 0.0
    for i in range(size):
        pulls += cells[0, i]
        level += cells[0, i] * (reward - cells[1, i])
    if pulls > 0:
        weight, surprise = pulls / (pulls + 1), level / pulls
        for i in range(size):
            lever = weight * ((i == arm) - cells[0, i] / pulls)
            if lever != 0:
                rows[SCORE, i] += lever * surprise
                for j in range(size):
                    information[i, j] += lever * ((j == arm) - cells[0, j] / pulls)
        totals[WITHIN] += weight * surprise * surprise
        totals[CONTRASTS] += 1
    count, miss = cells[0, arm], reward - cells[1, arm]
    totals[PURE] += count / (count + 1) * miss * miss
    totals[REPEATS] += count > 0
    cells[0, arm] += 1
    cells[1, arm] += miss / (count + 1)
    rows[COUNT, arm] += 1
    rows[LOAD, arm] = max(rows[LOAD, arm], rows[COUNT, arm])


def rank(
    information: Floats,
    rows: Floats,
    totals: Floats,
    groups: Indices,
    allowed: Flags,
    noise: float,
    contrast: bool,
    inverse: Floats,
    out: Floats,
) -> tuple[int, int]:
    """Return the leader and its challenger, and leave effects and indices in the rows of `out`.

    Each group is pinned to the first environment, or else to its own first arm. A negative `noise`
    is to be estimated.
    """
    size, anchored, pulls = groups.size, 0.0, 1.0
    for i in range(size):
        anchored += rows[ANCHOR, i]
        pulls += rows[COUNT, i]
    anchor, freedom = -1, totals[CONTRASTS]
    for i in range(size):
        anchor = groups[i] if rows[ANCHOR, i] > 0 else anchor
    for i in range(size):
        for j in range(size):
            inverse[i, j] = information[i, j] + rows[ANCHOR, i] * rows[ANCHOR, j] / max(anchored, 1)
        inverse[i, i] += groups[i] == i and i != anchor
        freedom -= groups[i] != i
    for k in range(size):  # Gauss-Jordan needs no pivoting on a positive definite matrix.
        pivot, inverse[k, k] = 1 / inverse[k, k], 1.0
        for j in range(size):
            inverse[k, j] *= pivot
        for i in range(size):
            if i != k:
                factor, inverse[i, k] = inverse[i, k], 0.0
                for j in range(size):
                    inverse[i, j] -= factor * inverse[k, j]
    residual, leader, rival = totals[WITHIN], -1, -1
    for i in range(size):
        out[0, i] = 0.0
        for j in range(size):
            out[0, i] += inverse[i, j] * rows[SCORE, j]
        residual -= out[0, i] * rows[SCORE, i]
        if allowed[i] and (leader < 0 or out[0, i] > out[0, leader]):
            leader = i
    scale = math.log(pulls) * (noise**2 if noise >= 0 else max(residual, 0.0) / max(freedom, 1.0))
    for i in range(size):
        if contrast:
            width = 2 * (inverse[i, i] + inverse[leader, leader] - 2 * inverse[i, leader])
            width *= rows[COUNT, i] / max(rows[LOAD, i], 1.0)
        else:
            width = 16 * inverse[i, i] / max(rows[LOAD, i], 1.0)
        out[1, i] = out[0, i] + math.sqrt(scale * max(width, 0.0))
        if allowed[i] and i != leader and (rival < 0 or out[1, i] > out[1, rival]):
            rival = i
    return leader, leader if rival < 0 else rival


@cache
def compiled() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return `absorb` and `rank` as machine code, which checks no types."""
    table, groups = np.zeros((2, 2)), np.zeros(2, np.int64)
    state = table, table, np.zeros(4)
    ranking = groups, np.ones(2, dtype=bool), 0.0, True, table, table
    return specialised(absorb, (*state, table, 0, 0.0)), specialised(rank, (*state, *ranking))
