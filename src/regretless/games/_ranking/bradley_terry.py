"""One strength per player, by maximum likelihood (Bradley and Terry 1952)."""

import math

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.games._ranking.graphs import reached

_ELO = 400 / math.log(10)
_MOST_STEPS = 200


def has_maximum(points: Floats, groups: Indices) -> bool:
    """Whether no set of players took every point from the rest of their group (Ford 1957)."""
    firsts = np.unique(groups, return_index=True)[1]
    return all(
        (reached(links, first) == (groups == groups[first])).all()
        for links in (points > 0, points.T > 0)
        for first in firsts
    )


def bradley_terry(points: Floats, groups: Indices) -> tuple[Floats, Floats]:
    """Return strengths in Elo points with mean 0 in each group, and their standard errors.

    If the likelihood has no maximum, each player is given one draw with a player of strength 0.
    Newton's method finds the maximum, and the curvature there gives the errors.
    """
    prior = 0.0 if has_maximum(points, groups) else 1.0
    played, scored = points + points.T, points.sum(axis=1) + prior / 2
    together = groups[:, None] == groups
    # Shifting a whole group changes no chance, so without the prior this pins the group's mean.
    pinned = (1 - prior) * together * played.mean()
    strengths = np.zeros(len(points))
    for _ in range(_MOST_STEPS):
        chances = 0.5 + 0.5 * np.tanh((strengths[:, None] - strengths) / 2)
        alone = 0.5 + 0.5 * np.tanh(strengths / 2)
        expected = played * chances
        spread = expected * chances.T
        curvature = pinned - spread
        np.fill_diagonal(
            curvature, pinned.diagonal() + spread.sum(axis=1) + prior * alone * (1 - alone) + 1e-12
        )
        step = np.linalg.solve(curvature, scored - expected.sum(axis=1) - prior * alone)
        # No pair's odds move by more than a factor of e, so the likelihood always rises.
        largest = np.abs((step[:, None] - step) * (played > 0)).max()
        largest = max(largest, prior * np.abs(step).max())
        strengths = strengths + step / max(1.0, largest)
        if largest < 1e-6:
            break
    sizes = np.bincount(groups)
    centred = strengths - (np.bincount(groups, strengths) / sizes)[groups]
    covariance = np.linalg.inv(curvature)
    with_mean = (covariance * together).sum(axis=1) / sizes[groups]
    of_mean = (np.bincount(groups, with_mean) / sizes)[groups]
    variances = np.maximum(covariance.diagonal() - 2 * with_mean + of_mean, 0)
    return _ELO * centred, _ELO * np.sqrt(variances)
