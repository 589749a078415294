"""What noisy samples show about a split. Everything is in gains, with costs as their negatives."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats, Indices
from regretless.sharing._checkers.excess import Level, largest_excess, rounding, unavoidable_excess
from regretless.sharing._coalitions.masks import subset_sums

_FLAT = 1e-8
_SOLVE_ERROR = 1e-6
"""Covers the relative error of an inverse whose condition number is below 1 / _FLAT."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleMeans:
    """How often some coalitions were sampled, and their means. The last is that of everyone.

    A coalition without samples has the middle of the range as its mean. If `known`, the last mean
    is the exact total.
    """

    players: int
    masks: Sequence[int]
    counts: Indices
    means: Floats
    low: float
    high: float
    known: bool
    confidence: float

    @property
    def sampled(self) -> int:
        """The number of coalitions whose means are in doubt."""
        return len(self.masks) - self.known

    def radii(self) -> Floats:
        """Bound the errors of all means, at all counts together.

        This is Hoeffding's inequality, with a part 1 / (k (k + 1)) of the risk spent on count k.
        """
        k = np.maximum(self.counts, 1.0)
        logs = np.log(2 * self.sampled * k * (k + 1) / (1 - self.confidence))
        parts = np.where(self.counts, np.minimum(np.sqrt(logs / (2 * k)), 1), 0.5)
        drift = 1024 * ROUNDOFF * max(-self.low, self.high)
        radii = (self.high - self.low) * parts + drift
        radii[self.sampled :] = 0.0
        return np.asarray(radii)

    def limits(self) -> tuple[Floats, Floats]:
        """Return the least and the most that each coalition can be worth."""
        lower, upper = np.clip(self.means + np.outer([-1, 1], self.radii()), self.low, self.high)
        if self.known:
            lower[-1] = upper[-1] = self.means[-1]
        return lower, upper

    def after(self, count: int) -> "SampleMeans":
        """Imagine the same means after this many samples of each coalition."""
        return replace(self, counts=np.full_like(self.counts, count))


def hardest_game(evidence: SampleMeans) -> Floats:
    """Return what every coalition could at most demand of a split of the estimated total.

    Should the true total be lower, a coalition bears its members' equal parts of the difference.
    """
    lower, upper = evidence.limits()
    part = (evidence.means[-1] - lower[-1]) / evidence.players
    gains: Floats = np.append(0.0, upper) + subset_sums(np.full(evidence.players, part))
    gains[-1] = evidence.means[-1]
    return gains


def easiest_game(evidence: SampleMeans) -> Floats:
    """Return the game likeliest to have a core: the least demands, and the most to share."""
    lower, upper = evidence.limits()
    return np.concatenate([[0.0], lower[:-1], upper[-1:]])


def gain_from_leaving(evidence: SampleMeans, shares: Floats) -> float:
    """Bound any coalition's expected gain from leaving, given samples of every coalition."""
    excess = largest_excess(hardest_game(evidence), shares)[0]
    missed = abs(math.fsum(shares) - evidence.means[-1])
    return max(float(excess + missed + 2 * rounding(shares, excess)), 0.0)


def emptiness(evidence: SampleMeans, level: Level | None) -> tuple[Fraction, list[Fraction]] | None:
    """Return a gain from leaving that no split avoids, and the weights that show it, if any."""
    proved = level and unavoidable_excess(easiest_game(evidence), level)
    return proved if proved and proved[0] > 0 else None


def received(evidence: SampleMeans, shares: Floats) -> Floats:
    """Return what each sampled coalition gets in all."""
    if len(evidence.masks) == (1 << evidence.players) - 1:
        return subset_sums(shares)[1:]
    size = (evidence.players + 7) // 8
    packed = np.frombuffer(b"".join(m.to_bytes(size, "little") for m in evidence.masks), np.uint8)
    inside = np.unpackbits(packed.reshape(-1, size), axis=1, bitorder="little")
    return np.asarray(inside[:, : evidence.players] @ shares)


def sure_gain(evidence: SampleMeans, shares: Floats) -> float:
    """Return an amount that some sampled coalition gains at least by leaving."""
    lower, upper = evidence.limits()
    excess = float((lower - received(evidence, shares))[:-1].max())
    return excess - float(upper[-1] - evidence.means[-1]) - 2 * rounding(shares, excess)


def prefixes(orders: Indices) -> Iterator[int]:
    """Yield the mask of each prefix of each order."""
    for order in orders.tolist():
        yield from accumulate(1 << player for player in order)


def _places(evidence: SampleMeans, orders: Indices) -> Indices:
    place = {mask: index for index, mask in enumerate(evidence.masks)}
    return np.array([place[mask] for mask in prefixes(orders)]).reshape(orders.shape)


def vertices(evidence: SampleMeans, orders: Indices) -> Floats:
    """Return a row per order: what each player adds, by the means, to those before it."""
    added = np.diff(evidence.means[_places(evidence, orders)], prepend=0.0)
    return np.take_along_axis(added, orders.argsort(axis=1), axis=1)


def gradients(corners: Floats) -> Floats | None:
    """Return a row per vertex: the normal of the opposite face, divided by the altitude over it.

    A flat simplex has none.
    """
    left, sizes, right = np.linalg.svd(corners - corners.mean(axis=0))
    if sizes[-2] <= _FLAT * len(corners) * abs(corners).max():
        return None
    return np.asarray(left[:, :-1] / sizes[:-1] @ right[:-1])


def gain_if_convex(evidence: SampleMeans, orders: Indices, shares: Floats) -> float:
    """Bound any coalition's expected gain from leaving, if the game is convex.

    Each order's marginal vector is then in the core (Shapley 1971), as is their simplex.
    The centre stays in the simplex while no vertex moves by over 1/n of an altitude along any
    normal. If that holds for a part t of the possible errors, the centre is a point of the core
    plus 1 - t of a mixture of the vertices' errors.
    """
    corners, radii = vertices(evidence, orders), evidence.radii()[_places(evidence, orders)]
    normals, covered = gradients(corners), 0.0
    if normals is not None:
        moves = (
            abs(np.diff(normals[:, order], append=0.0)) @ errors
            for order, errors in zip(orders, radii, strict=True)
        )
        covered = 1 / (len(orders) * max(move.max() for move in moves) * (1 + _SOLVE_ERROR))
    away = float(abs(shares - corners.mean(axis=0)).sum())
    if covered >= 1 and not away:
        return 0.0
    doubt = max(1 - covered, 0) * float(radii.sum(axis=1).max())
    poorest = min(shares.min(), shares[shares < 0].sum() or np.inf)
    by_range = max(evidence.high - poorest + radii[0, -1], 0) + away
    most = min(doubt + away, by_range)
    return float(most + len(orders) * rounding(abs(corners).max(axis=0), most))
