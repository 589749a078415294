"""Which split to propose from the samples so far, and when to stop drawing more."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats, Indices
from regretless.sharing._checkers.excess import Level
from regretless.sharing._expected import checker
from regretless.sharing._expected.checker import SampleMeans
from regretless.sharing._expected.model import Sampler
from regretless.sharing._splits.methods.levels import settle_levels

_GROWTH = 1.2


@dataclass(frozen=True, eq=False)
class Task:
    """The evidence, which a `sampler` adds to. Without `orders` it covers all coalitions."""

    evidence: SampleMeans
    orders: Indices | None
    sampler: Sampler | None
    max_samples: int
    tol: float


class Proposal(NamedTuple):
    """A split, perhaps a witness that the core is empty, and whether the method would stop here."""

    shares: Floats
    level: Level | None = None
    ready: bool = True


def joining_orders(players: int, kind: str) -> Indices:
    """Return the rotations of the players' order, or that order and its adjacent swaps."""
    base = np.arange(players)
    if kind == "rotations":
        return np.asarray((base[:, None] + base) % players)
    orders, later = np.tile(base, (players, 1)), base[1:]
    orders[later, later - 1], orders[later, later] = later, later - 1
    return orders


def coalitions(players: int, orders: Indices | None) -> Sequence[int]:
    """Return the masks to sample, in rising order. A prefix that orders share is sampled once."""
    return range(1, 1 << players) if orders is None else sorted(set(checker.prefixes(orders)))


def best_guess(task: Task) -> Proposal:
    """Return the centre of the estimated vertices, or the prenucleolus of the hardest game."""
    evidence = task.evidence
    if task.orders is not None:
        return Proposal(checker.vertices(evidence, task.orders).mean(axis=0))
    *_, (shares, _) = settle_levels(checker.hardest_game(evidence), floors=False)
    if (evidence.limits()[0] <= checker.received(evidence, shares)).all():
        return Proposal(shares)
    return Proposal(shares, next(settle_levels(checker.easiest_game(evidence), floors=False))[1])


def bound(task: Task, evidence: SampleMeans, shares: Floats) -> float:
    """Ask the checker that suits the coalitions sampled."""
    if task.orders is None:
        return checker.gain_from_leaving(evidence, shares)
    return checker.gain_if_convex(evidence, task.orders, shares)


def until_certified(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Stop as soon as the checker's bound allows. Along orders, this is the tight rule."""
    return _epochs(task, lambda seen, shares: bound(task, seen, shares) <= task.tol)


def until_printed_rule(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Stop when each vertex's box clears the opposite face by n margins (Tran et al. 2024)."""

    def holds(seen: SampleMeans, shares: Floats) -> bool:
        assert task.orders is not None
        n, epoch = seen.players, int(seen.counts[: seen.sampled].min())
        normals = checker.gradients(checker.vertices(seen, task.orders))
        if normals is None or not epoch:
            return False
        logs = math.log(n * epoch / (1 - seen.confidence))
        box = (seen.high - seen.low) * math.sqrt(2 * logs / epoch)
        margin, altitudes = 2 * math.sqrt(n) * box, 1 / np.linalg.norm(normals, axis=1)
        clearance = altitudes - margin - box * altitudes * abs(normals).sum(axis=1)
        return bool((clearance >= n * margin).all())

    return _epochs(task, holds)


def _epochs(task: Task, stops: Callable[[SampleMeans, Floats], bool]) -> Iterator[Proposal]:
    """Sample in growing batches, but never past the epoch at which these means would suffice."""
    evidence, epoch = task.evidence, 0
    last = task.max_samples // evidence.sampled
    while True:
        shares, level, _ = best_guess(task)
        yield Proposal(shares, level, stops(evidence, shares))
        if task.sampler is None or epoch == last:
            return
        ahead = range(epoch + 1, min(int(epoch * _GROWTH) + 1, last) + 1)
        epoch = ahead[-1]
        if stops(evidence.after(epoch), shares):
            epoch = ahead[bisect_left(ahead, True, key=lambda k: stops(evidence.after(k), shares))]
        task.sampler.fill(evidence, epoch)


_row = partial(Method, question="expected_core", certifies="any group's expected gain from leaving")
_common_points = partial(_row, accepts="samples of a convex game", source="Tran et al. 2024")

METHODS: tuple[Proposer[Task, Proposal], ...] = (
    _row(
        name="all_coalitions",
        run=until_certified,
        accepts="samples of every coalition",
        source="Hoeffding 1963",
    ),
    _common_points(name="common_points", run=until_certified),
    _common_points(name="common_points_printed", run=until_printed_rule, follows="text"),
)
