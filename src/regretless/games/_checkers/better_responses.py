"""The better-response graph of a table, and its sinks. Payoffs are compared exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._io.options import flag
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, Indices32, frozen
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

MAX_MOVES = 30_000_000
LEAST_CHANCE = 1e-300
"""Chances are raised to this, so that underflow cannot remove a move."""

_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Edges:
    """Moves between profiles, which are numbered as in a flattened table."""

    tail: Indices32
    head: Indices32

    def __getitem__(self, kept: Any) -> "Edges":
        return Edges(self.tail[kept], self.head[kept])

    def __add__(self, other: "Edges") -> "Edges":
        return Edges(np.append(self.tail, other.tail), np.append(self.head, other.head))

    def matrix(self, weights: Floats, size: int) -> Any:
        """Return a sparse matrix with a row per tail."""
        from scipy.sparse import csr_array

        return csr_array((weights, (self.tail, self.head)), shape=(size, size))

    def closed_classes(self, size: int) -> Indices:
        """Number the strongly connected components that no edge leaves; -1 for other nodes."""
        from scipy.sparse.csgraph import connected_components

        matrix = self.matrix(np.ones(self.tail.size), size)
        count, labels = connected_components(matrix, connection="strong")
        leaving = labels[self.tail]
        is_open = np.zeros(count, bool)
        is_open[leaving[leaving != labels[self.head]]] = True
        return np.where(is_open, -1, np.cumsum(~is_open) - 1)[labels].astype(np.int64)


@dataclass(frozen=True)
class Graph:
    """Strict improvements with their chances, and ties."""

    size: int
    moves: Edges
    chances: Floats
    slack: Floats
    """Per profile, a bound on the summed errors of the chances of its moves."""
    ties: Edges
    sinks: tuple[Indices, ...]
    """The profiles of each sink in rising order, and the sinks in the order of their first."""
    sink_of: Indices
    """Per profile, its sink or -1."""


def better_responses(game: StrategicGame, max_moves: int = MAX_MOVES) -> Graph:
    """Build the graph, having checked that it is not too large."""
    size, limit = game._cells, whole(flag("max-moves"), max_moves, 1)
    if (pairs := size * sum(count - 1 for count in game.shape) // 2) > limit:
        raise InputError(
            f"The better-response graph has {pairs:,} moves, more than the limit of {limit:,}. "
            f"If that size is intended, raise {flag('max-moves')}; allow 100 bytes a move."
        )
    parts = [_switches(table, player) for player, table in enumerate(game._tables)]
    edges = Edges(np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts]))
    gains = np.concatenate([part[2] for part in parts])
    del parts
    labels = edges.closed_classes(size)
    moves, ties, gains = edges[gains > 0], edges[gains == 0], gains[gains > 0]
    chances = np.maximum(gains / np.bincount(moves.tail, gains, size)[moves.tail], LEAST_CHANCE)
    degrees = np.bincount(moves.tail, minlength=size)
    slack = np.where(degrees > 0, 1.01 * ROUNDOFF * (degrees + 6), 0.0)
    inside = np.flatnonzero(labels >= 0)
    inside = inside[np.argsort(labels[inside], kind="stable")]
    sinks = np.split(inside, np.flatnonzero(np.diff(labels[inside])) + 1)
    sinks.sort(key=lambda profiles: int(profiles[0]))
    for number, profiles in enumerate(sinks):
        labels[profiles] = number
    return Graph(size, moves, chances, slack, ties, tuple(map(frozen, sinks)), labels)


def _switches(table: Payoffs, player: int) -> tuple[Indices32, Indices32, Floats]:
    """Return one player's switches that lose nothing, with gains that are 0 only for a tie."""
    values, unit = _comparable(table)
    count = values.shape[player]
    nodes = np.arange(values.size, dtype=np.int32).reshape(values.shape)
    nodes, values = (np.moveaxis(own, player, 0).reshape(count, -1) for own in (nodes, values))
    tails, heads, gains = [], [], []
    for action in range(count):
        differences = values - values[action]
        kept = differences >= 0
        kept[action] = False
        found = (differences[kept] / unit).astype(np.float64)
        if values.dtype == object and (differences[kept][found < LEAST_CHANCE] != 0).any():
            raise InputError("Two payoffs differ by less than 1e-300. Make them equal, or rescale.")
        tails.append(np.broadcast_to(nodes[action], nodes.shape)[kept])
        heads.append(nodes[kept])
        gains.append(found)
    return np.concatenate(tails), np.concatenate(heads), np.concatenate(gains)


def _comparable(table: Payoffs) -> tuple[Any, int]:
    """Return the exact payoffs up to a shift, and what to divide their differences by."""
    if table.numbers.source is None:
        return table.floats(), 1
    values, unit = table.integers()
    values = values - values.min()
    return values.astype(np.float64) if max(values.max(), unit) < _EXACT_INTEGER else values, unit
