"""How likely play is to come to each node or information set."""

import numpy as np

from regretless._numerics.arrays import Floats, Indices32
from regretless._numerics.jit import kernel
from regretless.games._trees.links import SMALL_NODES
from regretless.games._trees.tree import Tree


def node_reach(tree: Tree, profile: Floats) -> Floats:
    """Return each node's probability, given one for each of the players' moves."""
    reach = np.ones(tree.infoset.size)
    probability = np.concatenate([profile, tree.chance.floats])
    _multiply_down(tree.links.parent, tree.links.move, probability, reach)
    return reach


def infoset_reach(tree: Tree, profile: Floats) -> Floats:
    """Return the probability of each of the players' information sets."""
    totals = np.bincount(tree.infoset + 1, node_reach(tree, profile), tree.owner.size + 1)
    return totals[1 : len(tree.decisions.labels) + 1].astype(np.float64)


@kernel(small=10 * SMALL_NODES)
def _multiply_down(
    work: int, parent: Indices32, move: Indices32, probability: Floats, reach: Floats
) -> None:
    for node in range(1, reach.size):
        reach[node] = reach[parent[node]] * probability[move[node]]
