"""One strength per player, by maximum likelihood (Bradley and Terry 1952)."""

import math

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.games._ranking.graphs import groups_of, reached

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


def bradley_terry(points: Floats, groups: Indices, guess: Floats | None = None) -> Floats:
    """Return strengths in Elo points, with mean 0 in each group, by Newton's method.

    If the likelihood has no maximum, each player is given one draw with a player of strength 0.
    """
    linked = groups_of(points)
    prior = 0.0 if has_maximum(points, linked) else 1.0
    played, scored = points + points.T, points.sum(axis=1) + prior / 2
    # Shifting a whole group changes no chance, so without the prior this pins the group's mean.
    pinned = (1 - prior) * (linked[:, None] == linked) * played.mean()
    strengths = np.zeros(len(points)) if guess is None else guess / _ELO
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
    means = np.bincount(groups, strengths) / np.bincount(groups)
    return np.asarray(_ELO * (strengths - means[groups]))
