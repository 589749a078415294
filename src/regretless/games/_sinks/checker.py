"""The better-response graph, its sinks, and where play ends as the chance of a tied move vanishes.

After Hakim, Milionis, Papadimitriou and Piliouras (2024). Payoffs are compared exactly. A set that
only ties can leave is merged into one node, whose moves are those ties, weighted by how often play
is at their start.

The visits that this needs come from a linear solver that is not trusted. If `v` misses
`v = b + Q'v` by `r`, then it is exactly right for the start `b - r`. All mass ends in some sink,
so the ends err by at most the sum of `|r|`, however ill-conditioned the system is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, whole
from regretless._io.options import flag
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices, Indices32, frozen
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

MAX_MOVES = 30_000_000
LEAST_CHANCE = 1e-300
"""Chances are raised to this, so that underflow cannot remove a move."""

_EXACT_INTEGER = 2**53
MEASURE = "total error in the probabilities"
TOLERANCE = 1e-6
_MARGIN = 1.01  # Covers second-order terms, and the rounding of the bounds themselves.
_TRUSTED_SHARES = 1e-6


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


Witness = Callable[[Any, Floats], Floats]
"""Given a sparse matrix `Q` and a vector `b`, proposes `v` with `v = b + Q v`."""


@dataclass(frozen=True)
class Limit:
    """A chance per sink, a bound on their summed errors, and each sink's long-run payoffs."""

    probabilities: Floats
    error: float
    payoffs: Floats | None

    def certificate(self, claimed: Floats) -> Certificate:
        """Bound the summed errors of any claimed probabilities."""
        distance = float(np.abs(claimed - self.probabilities).sum())
        bound = (distance + self.error) * (1 + (claimed.size + 4) * ROUNDOFF)
        return Certificate(MEASURE, bound, "numerical" if bound else "exact")


def limit(game: StrategicGame, graph: Graph, prior: Floats, witness: Witness | None) -> Limit:
    """Follow the prior into the sinks. With no witness, only what starts there is placed."""
    if witness is None:
        inside, count = graph.sink_of >= 0, len(graph.sinks)
        placed = np.bincount(graph.sink_of[inside], prior[inside], count).astype(float)
        rest = float(prior[~inside].sum())
        return _limit(placed + rest / count, 2 * rest + 4 * graph.size * ROUNDOFF, None)
    chain = _Chain(game, graph, witness)
    with np.errstate(all="ignore"):
        while chain.merge():
            checkpoint()
        ends = chain.node[[profiles[0] for profiles in graph.sinks]]
        placed, error = chain.absorb(prior, ends) if ends.size > 1 else (np.ones(1), 0.0)
    if not error < 2:
        return limit(game, graph, prior, None)
    return _limit(placed, error, chain.payoffs[ends] if chain.shares_known else None)


def _limit(placed: Floats, error: float, payoffs: Floats | None) -> Limit:
    if placed.size == 1:
        return Limit(np.ones(1), 0.0, payoffs)
    total = placed.sum()
    scaled = placed / total if total > 0 else np.full(placed.size, 1 / placed.size)
    error = _MARGIN * (error + float(np.abs(scaled - placed).sum()))
    return Limit(scaled, min(error, 2.0), payoffs)


class _Chain:
    """The graph, as it is merged. A merged set goes by the number of one member, its root."""

    def __init__(self, game: StrategicGame, graph: Graph, witness: Witness) -> None:
        self.size, self.witness = graph.size, witness
        self.moves, self.chances, self.ties = graph.moves, graph.chances, graph.ties
        self.slack = graph.slack.copy()
        self.node = np.arange(graph.size, dtype=np.int32)
        self.live = np.ones(graph.size, bool)
        # A visit to a node lasts `stay / epsilon**order` steps, and pays `payoffs` on average.
        self.stay, self.order = np.ones(graph.size), np.zeros(graph.size)
        self.payoffs = np.stack([table.ravel() for table in game.payoffs], axis=1)
        self.shares_known = True

    def merge(self) -> bool:
        """Merge every set that no move leaves, and say whether there was one."""
        labels = np.where(self.live, self.moves.closed_classes(self.size), -1)
        members = np.flatnonzero(labels >= 0)
        if not members.size:
            return False
        # The busiest member is the quickest to return to, which keeps the bounds small.
        members = members[np.argsort(-self._inflow(np.ones(self.size))[members], kind="stable")]
        _, first, group = np.unique(labels[members], return_index=True, return_inverse=True)
        root = np.arange(self.size, dtype=np.int32)
        root[members] = members[first][group]
        visits, error = self._cycle(members, root)
        tied = labels[self.ties.tail] >= 0
        exits = self.ties[tied & (root[self.ties.tail] != root[self.ties.head])]
        weights = np.maximum(visits[exits.tail], LEAST_CHANCE)
        flow = np.bincount(root[exits.tail], weights, self.size).astype(float)
        self._time(members, root, visits, error, flow)

        counts = np.bincount(exits.tail, minlength=self.size).astype(float)
        slack = 2 * error * _greatest(root, counts) / flow
        slack += ROUNDOFF * (np.bincount(root, counts, self.size) + 2)
        self.slack[members] = np.fmin(_MARGIN * slack[members], 2.0)
        kept = labels[self.moves.tail] < 0
        moves, ties = self.moves[kept] + exits, self.ties[~tied]
        self.chances = np.append(self.chances[kept], weights / flow[root[exits.tail]])
        self.moves = Edges(root[moves.tail], root[moves.head])
        self.ties, self.node = Edges(ties.tail, root[ties.head]), root[self.node]
        self.live[members] = flow[members] > 0
        return True

    def absorb(self, prior: Floats, ends: Any) -> tuple[Floats, float]:
        """Return the mass that reaches each end, and a bound on the summed errors."""
        start = np.bincount(self.node, prior, self.size).astype(float)
        nodes = np.flatnonzero(self.live)
        visits = self._solve(nodes, self.live[self.moves.head], start, forward=True)
        arriving = start + self._inflow(visits)
        missed = np.abs(arriving - visits)[nodes].sum() + visits @ self.slack
        rounding = self._rounding(arriving).sum() + 4 * self.size * ROUNDOFF
        return arriving[ends], float(missed + rounding)

    def _cycle(self, members: Indices, root: Any) -> tuple[Floats, Floats]:
        """Return the visits between two to each root, and per root a bound on their errors."""
        is_root = (root == np.arange(self.size)).astype(float)
        onward = root[self.moves.head] != self.moves.head
        visits = np.zeros(self.size)
        visits[members] = 1.0
        inner = members[np.bincount(root, minlength=self.size)[root[members]] > 1]
        if not inner.size:
            return visits, np.zeros(self.size)
        visits[inner] = self._solve(inner, onward, is_root, forward=True)[inner]
        arriving = np.where(is_root, 1.0, self._inflow(visits))
        missed = np.abs(arriving - visits) + visits * self.slack + self._rounding(arriving)
        # If `steps - Q steps >= least > 0`, no return takes over `max(steps) / least` on average.
        steps = self._solve(inner, onward, np.ones(self.size), forward=False)
        tail, longest = self.moves.tail, _greatest(root, steps)
        later = np.bincount(tail, onward * self.chances * steps[self.moves.head], self.size)
        doubt = self.slack + _MARGIN * ROUNDOFF * (np.bincount(tail, minlength=self.size) + 4)
        least = -_greatest(root, later + doubt * longest[root] - steps)
        error = np.bincount(root[inner], missed[inner], self.size)
        return visits, np.where(error > 0, np.where(least > 0, error * longest / least, np.inf), 0)

    def _time(
        self, members: Indices, root: Any, visits: Floats, error: Floats, flow: Floats
    ) -> None:
        """Only the members with the longest order of stay count towards a set's payoffs."""
        order = _greatest(root, self.order)
        stay = np.where(self.order == order[root], self.stay, 0.0)
        total = np.bincount(root, visits * stay, self.size)
        roots = np.unique(root[members])
        doubt = (error * _greatest(root, stay) / total)[roots]
        self.shares_known &= bool((doubt <= _TRUSTED_SHARES).all())
        shares = visits * stay / total[root]
        for column in self.payoffs.T:
            column[roots] = np.bincount(root[members], (shares * column)[members], self.size)[roots]
        self.stay[roots], self.order[roots] = (total / flow)[roots], order[roots] + 1

    def _solve(self, nodes: Indices, usable: Any, given: Floats, forward: bool) -> Floats:
        """Ask the witness about some nodes. The usable moves from them stay among them."""
        values = np.zeros(self.size)
        if nodes.size:
            place = np.full(self.size, -1, np.int32)
            place[nodes] = np.arange(nodes.size)
            kept = usable & (place[self.moves.tail] >= 0)
            edges = Edges(place[self.moves.tail[kept]], place[self.moves.head[kept]])
            matrix = edges.matrix(self.chances[kept], nodes.size)
            found = self.witness(matrix.T if forward else matrix, given[nodes])
            values[nodes] = np.nan_to_num(found).clip(0, 1e100)
        return values

    def _inflow(self, visits: Floats) -> Floats:
        flows = visits[self.moves.tail] * self.chances
        return np.bincount(self.moves.head, flows, self.size).astype(float)

    def _rounding(self, arriving: Floats) -> Floats:
        return ROUNDOFF * (np.bincount(self.moves.head, minlength=self.size) + 3.0) * arriving


def _greatest(root: Any, values: Floats) -> Floats:
    """Return at each root the greatest value in its set."""
    found = values.copy()
    np.maximum.at(found, root, values)
    return found
