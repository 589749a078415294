"""Find the mixture again for other margins that could have given the same results.

This is the Bayesian bootstrap (Rubin 1981) of each pair's matches, with half a win added for each
side, which is Jeffreys' prior. Without that, a pair with one match would seem to be known exactly.
"""

from collections.abc import Generator
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats
from regretless._numerics.parallel import ordered_map
from regretless.games._ranking.league import League
from regretless.games._ranking.nash_averaging import unbeaten

_CELLS_PER_TASK = 20_000
_MOST_PER_TASK = 20


@dataclass(frozen=True)
class _Resampler:
    """Holds each pair's wins, losses and draws, so the cost does not grow with the matches."""

    size: int
    counts: Floats
    seed: int

    def __call__(self, numbers: range) -> list[Floats]:
        return [self._one(number) for number in numbers]

    def _one(self, number: int) -> Floats:
        checkpoint()
        won, lost, drawn = np.random.default_rng([self.seed, number]).standard_gamma(self.counts)
        margins = np.zeros((self.size, self.size))
        margins[~np.tri(self.size, dtype=bool)] = (won - lost) / (won + lost + drawn)
        margins = margins - margins.T
        weights = unbeaten(margins / np.abs(margins).max())[0]
        return np.array([weights, margins @ weights])


def resampled(
    league: League, resamples: int, seed: int, executor: Executor | None
) -> Generator[list[Floats], None, None]:
    """Yield weights and ratings in batches. Each resample has a stream of its own."""
    assert league.draws is not None
    size, wins = len(league.players), league.points - league.draws / 2 + 0.5
    upper = ~np.tri(size, dtype=bool)
    task = _Resampler(size, np.array([wins[upper], wins.T[upper], league.draws[upper]]), seed)
    step = min(_MOST_PER_TASK, 1 + _CELLS_PER_TASK // league.margins.size)
    batches = (range(at, min(at + step, resamples)) for at in range(0, resamples, step))
    return ordered_map(task, batches, executor)
