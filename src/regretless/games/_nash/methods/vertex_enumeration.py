"""Enumerate one best-response polytope, and for each vertex the matching face of the other.

The scheme is after Avis, Rosenberg, Savani and von Stengel (2010). A vertex `x` of the first
polytope plays some actions and makes some of the opponent's best replies. Its partners are the
points `y` that play only those replies and against which those actions are best: a face of the
second polytope. The extreme equilibria are the pairs of `x` and a vertex of its face. The game is
first shrunk to a smaller one in small integers, and faces are searched breadth first.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, product

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, Objects, row_blocks
from regretless.games._nash.checker.lists import Batch, Mix, Pair
from regretless.games._nash.methods.polytope import Polytope
from regretless.games._nash.methods.vertices import TooLarge, vertices
from regretless.games._payoffs import Payoffs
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


@dataclass(frozen=True)
class Side:
    """One player's part of the reduced game.

    Attributes
    ----------
    payoffs
        Own actions by the opponent's: non-negative Python integers, with no zero column.
    clones
        For each own action, the actions of the full game that it stands for.
    """

    payoffs: Objects
    clones: list[list[int]]

    def restore(self, mix: Mix) -> Iterator[Mix]:
        """Yield the extreme strategies of the full game: each weight goes to a single clone."""
        weights = [weight for _, weight in mix]
        for actions in product(*(self.clones[action] for action, _ in mix)):
            yield tuple(sorted(zip(actions, weights, strict=True)))


def undominated(game: StrategicGame) -> list[Indices]:
    """Return each player's actions that survive iterated strict dominance by a pure action.

    Rounding to floats keeps the order of payoffs, so it can only hide a dominance, not invent one.
    """
    kept = [np.arange(size) for size in game.shape]
    player, idle = 0, 0
    while idle < 2:
        table = game._tables[player]
        values = table.centred.T if player else table.centred
        survivors = _unbeaten(values, table.sign, kept[player], kept[1 - player])
        idle = idle + 1 if len(survivors) == len(kept[player]) else 1
        kept[player], player = survivors, 1 - player
    return kept


def _unbeaten(values: Floats, sign: int, rows: Indices, columns: Indices) -> Indices:
    # A row can be beaten only by one that is higher in the first column, and so comes before it.
    rows = rows[np.argsort(-sign * values[rows, columns[0]], kind="stable")]
    position = 0
    while position < len(rows) - 1:
        beaten, first = np.arange(position + 1, len(rows)), 0
        while beaten.size and first < len(columns):
            checkpoint()
            part = columns[first : first + max(4, (1 << 12) // beaten.size)]
            lead = values[rows[position], part] - values[rows[beaten, None], part]
            beaten, first = beaten[(sign * lead > 0).all(axis=1)], first + len(part)
        rows, position = np.delete(rows, beaten), position + 1
    return np.sort(rows)


def sides(game: StrategicGame, kept: list[Indices]) -> list[Side]:
    """Restrict the game to the `kept` actions, and merge those that neither player tells apart."""
    tables = [_integers(table, kept, player) for player, table in enumerate(game._tables)]
    groups = [_clones(tables[player], tables[1 - player]) for player in (0, 1)]
    firsts = [[group[0] for group in own] for own in groups]
    return [
        Side(
            tables[player][np.ix_(firsts[player], firsts[1 - player])],
            [kept[player][group].tolist() for group in groups[player]],
        )
        for player in (0, 1)
    ]


def _integers(table: Payoffs, kept: list[Indices], player: int) -> Objects:
    """Scale the payoffs, and shift each column on its own. Neither changes a best reply."""
    own, others = kept[player], kept[1 - player]
    blocks = []
    for block in row_blocks(len(others), len(own), 1 << 14):
        index = own[:, None], others[None, block]
        values, denominator = table.integers(index[::-1] if player else index)
        blocks.append((block, values - values.min(axis=0), denominator))
    common = math.lcm(*(denominator for _, _, denominator in blocks))
    unit = 0
    for _, values, denominator in blocks:
        checkpoint()
        values *= common // denominator
        unit = math.gcd(unit, *values.flat)
    matrix = np.empty((len(own), len(others)), dtype=object)
    for block, values, _ in blocks:
        checkpoint()
        values //= unit or 1
        values[:, values.max(axis=0) == 0] = 1
        matrix[:, block] = values
    return matrix


def _clones(own: Objects, opposing: Objects) -> list[list[int]]:
    groups: dict[tuple[int, ...], list[int]] = {}
    for action in range(len(own)):
        checkpoint()
        groups.setdefault((*own[action].tolist(), *opposing[:, action].tolist()), []).append(action)
    return list(groups.values())
