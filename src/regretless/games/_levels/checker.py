"""What each level chooses, exactly, and how far a mixture's likelihood is from the highest.

The log-likelihood is concave in the weights. With `g[k]` the mean over the observations of level
k's probability divided by the mixture's, no weights gain more than `N log max g` (Jensen).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Floats, Indices
from regretless.games._checkers.regret import action_values
from regretless.games._formats.observed import Plays
from regretless.games._levels.model import Terms
from regretless.games._strategic import StrategicGame

MEASURE = "log-likelihood below the best mixture of these levels"
TOLERANCE = 1e-8
"""For each observed choice."""

Level = tuple[tuple[int, ...], ...]
"""For each player, the actions that are played with equal chance."""


def ladder(game: StrategicGame, terms: Terms) -> list[Level]:
    """Return level 0, and above it every best reply to the others' level below."""
    pairs = zip(terms.zero, game.shape, strict=True)
    levels = [tuple(tuple(range(size)) if own is None else (own,) for own, size in pairs)]

    @cache
    def above(level: Level) -> Level:
        return tuple(_best_replies(game, level, player) for player in range(len(level)))

    for _ in range(terms.depth):
        levels.append(above(levels[-1]))
    return levels


def _best_replies(game: StrategicGame, level: Level, player: int) -> tuple[int, ...]:
    """Floats rule out most actions, and integers decide among the rest."""
    table, supports = game._tables[player], [np.array(own) for own in level]
    mixes = np.split(mix_of(game.shape, level), np.cumsum(game.shape)[:-1])
    values = table.sign * action_values(table.centred, mixes, supports, player)
    relative = sum(len(own) + 4 for own in level) * ROUNDOFF * 1.02
    error = relative * max(-table.low, table.high) + table.error
    supports[player] = near = np.flatnonzero(values >= values.max() - 2 * error)
    if near.size > 1:
        cells = np.moveaxis(table.integers(np.ix_(*supports))[0], player, 0)
        sums = cells.reshape(near.size, -1).sum(axis=1)
        near = near[sums == sums.max()]
    return tuple(near.tolist())


def mix_of(shape: Sequence[int], level: Level) -> Floats:
    """Return all players' probabilities, end to end."""
    pairs = zip(shape, level, strict=True)
    return np.concatenate([np.bincount(own, minlength=size) / len(own) for size, own in pairs])


def blurred(shape: Sequence[int], mixes: Floats, noise: float) -> Floats:
    """Make every choice a random one with this chance."""
    return np.asarray((1 - noise) * mixes + noise / np.repeat(shape, shape))


@dataclass(frozen=True)
class Sample:
    """Independent units: the subjects, or else the distinct moves, each with how often it occurs.

    `units`, `moves` and `counts` say who made which move how often, in the order of the units.
    """

    sizes: Floats
    units: Indices
    moves: Indices
    counts: Floats
    repeated: bool

    @staticmethod
    def of(plays: Plays) -> "Sample":
        """Gather records. Subjects who all chose once are no more than choices."""
        if plays.subjects is not None and np.bincount(plays.subjects, plays.counts).max() > 1:
            width = sum(plays.shape)
            pairs, places = np.unique(plays.subjects * width + plays.moves, return_inverse=True)
            units = np.unique(pairs // width, return_inverse=True)[1]
            counts = np.bincount(places, plays.counts).astype(np.float64)
            return Sample(np.ones(units[-1] + 1), units, pairs % width, counts, True)
        moves = np.flatnonzero(totals := np.concatenate(plays.totals()))
        return Sample(totals[moves], np.arange(moves.size), moves, np.ones(moves.size), False)

    def logs(self, types: Floats) -> Floats:
        """Given each type's probability of every move, return its log-probability of each unit."""
        starts = np.flatnonzero(np.diff(self.units, prepend=-1))
        with np.errstate(divide="ignore"):
            return np.add.reduceat(np.log(types[..., self.moves]) * self.counts, starts, axis=-1)


@dataclass(frozen=True)
class Judged:
    """A mixture's log-likelihood, its rounding, and a bound on what other weights could add."""

    log_likelihood: float
    error: float
    bound: float
    gains: Floats
    """The logarithm of each level's `g`. More weight pays where it is above 0."""


def judged(sample: Sample, types: Floats, weights: Floats) -> Judged | None:
    """Judge the weights, divided by their sum. None if they rule out something that was seen."""
    logs = sample.logs(types)
    with np.errstate(divide="ignore"):
        mixed = np.logaddexp.reduce(logs + np.log(weights / math.fsum(weights.tolist()))[:, None])
    if not np.isfinite(mixed).all():
        return None
    total = float(sample.sizes.sum())
    # A probability is good to 8 roundoffs, which is as much of absolute error in its logarithm.
    # Every sum of logarithms then errs by a roundoff of its size for each of its terms.
    chosen = np.bincount(sample.units, sample.counts)
    terms = np.bincount(sample.units) + 2 * len(weights) + 8
    slips = 2 * ROUNDOFF * terms * (np.abs(mixed) + 2 * chosen + 2)
    own = logs * (1 - 2 * ROUNDOFF * terms) + 16 * ROUNDOFF * chosen
    ratios = own - mixed + slips
    top = np.maximum(ratios.max(axis=1), 0.0)
    gains = top + np.log(np.exp(ratios - top[:, None]) @ sample.sizes / total + UNDERFLOW)
    summing = 2 * (mixed.size + 16) * ROUNDOFF
    bound = total * (max(float(gains.max()), 0.0) * (1 + summing) + summing * (1 + top.max()))
    fit = float(mixed @ sample.sizes)
    return Judged(fit, float(slips @ sample.sizes) - summing * fit, float(bound), gains)
