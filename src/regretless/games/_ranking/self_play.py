"""The minimax winner by self-play, after Swamy et al. 2024."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats
from regretless.games._ranking.nash_averaging import Proposal

if TYPE_CHECKING:
    from numpy.random import Generator

_ROUNDS = 1 << 17
_STEP = 0.25


def self_play(margins: Floats, rng: "Generator") -> Iterator[Proposal]:
    """Reward one no-regret learner by its results against itself; yield its mean and last play.

    The learner is optimistic Hedge, whose mean is beaten by O(1 / rounds).
    """
    totals, played = np.zeros((2, len(margins)))
    latest = np.zeros(len(margins))
    for done in range(1, _ROUNDS + 1):
        checkpoint()
        scores = _STEP * (totals + latest)
        mixture = np.exp(np.maximum(scores - scores.max(), -200.0))  # Subnormals are slow.
        mixture /= mixture.sum()
        latest = margins @ mixture
        totals += latest
        played += mixture
        if done & (done - 1) == 0 or done % 4096 == 0:
            yield played / done, None
            yield mixture, None
