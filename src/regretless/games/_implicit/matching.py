"""Regret matching+ (Tammelin 2014) on sampled payoffs. It need not reach an equilibrium."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.games._implicit.descent import Task

if TYPE_CHECKING:
    from numpy.random import Generator

_BATCH = 32
_FIRST_CHECK = 250


def sampled_regret_matching(task: Task, rng: "Generator") -> Iterator[Floats]:
    """Yield the mean profile, later steps counting more, each time the steps have doubled."""
    game, due = task.game, _FIRST_CHECK
    regrets, total = np.zeros((2, game.owner.size))
    for step in range(1, task.steps + 1):
        weights = regrets + 1e-12
        profile = weights / game.sums(weights)[game.owner]
        values = game.draw(profile, _BATCH, rng)[1].mean(axis=0)
        regrets = np.maximum(regrets + values - game.sums(values * profile)[game.owner], 0)
        total += step * profile
        if step in (due, task.steps):
            due *= 2
            yield total / game.sums(total)[game.owner]
