"""Enumerate one best-response polytope, and for each vertex the matching face of the other.

The scheme is after Avis, Rosenberg, Savani and von Stengel (2010). A vertex `x` of the first
polytope plays some actions and makes some of the opponent's best replies. Its partners are the
points `y` that play only those replies and against which those actions are best: a face of the
second polytope. The extreme equilibria are the pairs of `x` and a vertex of its face.
"""

import math
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Objects
from regretless.games._all_nash.polytope import Polytope
from regretless.games._all_nash.reduction import sides, undominated
from regretless.games._all_nash.walk import TooLarge, vertices
from regretless.games._checkers.enumeration import Batch, Mix, Pair
from regretless.games._strategic import StrategicGame

MOST_CELLS = 1_000_000

_PAIRS_PER_BATCH = 1024


def vertex_enumeration(game: StrategicGame, rng: np.random.Generator) -> Iterator[Batch]:
    """Yield the extreme equilibria as they are found. Stop short if memory would run out."""
    kept = undominated(game)
    if math.prod(map(len, kept)) > MOST_CELLS:
        return
    row, column = sides(game, kept)
    tables = row.payoffs, column.payoffs
    try:
        for found in chain(_pure_pairs(*tables), _mixed_pairs(*tables)):
            pairs = (
                (first, second)
                for x, y in found
                for first in row.restore(x)
                for second in column.restore(y)
            )
            while batch := list(islice(pairs, _PAIRS_PER_BATCH)):
                yield Batch(batch)
    except TooLarge:
        return
    yield Batch([], "complete")


def _pure_pairs(own: Objects, opposing: Objects) -> Iterator[list[Pair]]:
    """These cost no search, so they come first and a time limit does not lose them."""
    best = own.max(axis=0)
    for action, payoffs in enumerate(opposing.T):
        checkpoint()
        replies = np.flatnonzero((payoffs == payoffs.max()) & (own[action] == best))
        yield [(((action, 1),), ((reply, 1),)) for reply in replies.tolist()]


def _mixed_pairs(own: Objects, opposing: Objects) -> Iterator[list[Pair]]:
    if len(own) > len(opposing):  # The polytope of lower dimension has far fewer vertices.
        for found in _mixed_pairs(opposing, own):
            yield [(x, y) for y, x in found]
        return
    first, second = Polytope(opposing), Polytope(own)
    for xs in vertices(first, first.whole()):
        played, inferior = np.hsplit(xs.positive, [first.dimension])
        mixes = played.any(axis=1)  # The origin is a vertex but no strategy.
        faces = second.faces(~np.hstack([inferior, played])[mixes])
        if faces is None:
            continue
        matched = _mixes(first.points(xs.basic[mixes][faces.number]))
        strategies = dict(zip(faces.number.tolist(), matched, strict=True))
        for ys in vertices(second, faces):
            partners = zip(ys.number.tolist(), _mixes(second.points(ys.basic)), strict=True)
            pairs = ((strategies[number], y) for number, y in partners)
            yield [(x, y) for x, y in pairs if len(x) > 1 or len(y) > 1]


def _mixes(points: Objects) -> Iterator[Mix]:
    for weights in points.tolist():
        unit = math.gcd(*weights)
        yield tuple((action, weight // unit) for action, weight in enumerate(weights) if weight)
