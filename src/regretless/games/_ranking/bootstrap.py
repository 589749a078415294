"""Rank again on matches drawn with replacement."""

from collections.abc import Generator
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.parallel import ordered_map
from regretless.games._ranking.bradley_terry import bradley_terry
from regretless.games._ranking.league import League
from regretless.games._ranking.nash_averaging import unbeaten

_CELLS_PER_TASK = 20_000
_MOST_PER_TASK = 20


@dataclass(frozen=True)
class _Resampler:
    """The matches as counts of each outcome, so that the cost does not grow with their number."""

    players: tuple[str, ...]
    outcomes: Indices
    counts: Floats
    groups: Indices
    strengths: Floats
    seed: int

    def __call__(self, numbers: range) -> list[Floats]:
        return [self._one(number) for number in numbers]

    def _one(self, number: int) -> Floats:
        checkpoint()
        size, total = len(self.players), self.counts.sum()
        rng = np.random.default_rng([self.seed, number])
        drawn = np.zeros(2 * size * size)
        drawn[self.outcomes] = rng.multinomial(round(total), self.counts / total)
        wins, draws = drawn.reshape(2, size, size)
        league = League.of_counts(self.players, wins, draws + draws.T)
        weights = league.shared(unbeaten(league.merged)[0])
        strengths = bradley_terry(league.points, self.groups, self.strengths)
        return np.array([weights, league.margins @ weights, strengths])


def resampled(
    league: League,
    groups: Indices,
    strengths: Floats,
    resamples: int,
    seed: int,
    executor: Executor | None,
) -> Generator[list[Floats], None, None]:
    """Yield weights, ratings and strengths in batches. Each resample has a stream of its own."""
    assert league.draws is not None
    counts = np.stack([league.points - league.draws / 2, np.triu(league.draws)]).ravel()
    outcomes = np.flatnonzero(counts)
    task = _Resampler(league.players, outcomes, counts[outcomes], groups, strengths, seed)
    step = min(_MOST_PER_TASK, 1 + _CELLS_PER_TASK // league.margins.size)
    batches = (range(at, min(at + step, resamples)) for at in range(0, resamples, step))
    return ordered_map(task, batches, executor)
