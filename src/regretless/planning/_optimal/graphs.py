"""Where a process can stay for ever, and how it can get somewhere."""

from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.planning._checkers.brackets import graph
from regretless.planning._model.mdp import MDP


def distances(moves: Any, targets: Flags) -> Floats:
    """Return the fewest moves from each state to a target."""
    from scipy.sparse.csgraph import dijkstra

    if not targets.any():
        return np.full(len(targets), np.inf)
    sources = np.flatnonzero(targets)
    return np.asarray(dijkstra(moves.T.tocsr(), indices=sources, unweighted=True, min_only=True))


def stops(chain: Any) -> Flags:
    """Return the states that can reach an empty row."""
    return np.isfinite(distances(chain, np.diff(chain.indptr) == 0))


def end_components(mdp: MDP, pairs: Indices) -> tuple[Indices, Indices]:
    """Return those of the pairs that can be repeated for ever, and each state's component."""
    from scipy.sparse.csgraph import connected_components

    while True:
        checkpoint()
        labels = connected_components(graph(mdp, pairs), connection="strong")[1]
        moves = mdp.transitions[pairs].tocoo()
        leaving = moves.row[labels[mdp.pair_states[pairs][moves.row]] != labels[moves.col]]
        if not len(leaving):
            return pairs, labels.astype(np.int64)
        pairs = np.delete(pairs, leaving)


def approach(matrix: Any, owners: Any, targets: Flags) -> Indices:
    """Return each state's row that is likeliest to bring a target nearer; -1 if none can."""
    from scipy.sparse import csr_array

    moves, count = matrix.tocoo(), len(targets)
    sources = owners[moves.row]
    away = distances(csr_array((moves.data, (sources, moves.col)), (count, count)), targets)
    chance = np.bincount(moves.row, moves.data * (away[moves.col] < away[sources]), len(owners))
    useful = np.flatnonzero(chance > 0)
    useful = useful[np.argsort(-chance[useful], kind="stable")]
    states, first = np.unique(owners[useful], return_index=True)
    chosen = np.full(count, -1)
    chosen[states] = useful[first]
    return chosen
