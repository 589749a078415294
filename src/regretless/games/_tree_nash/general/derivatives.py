"""What each move of a part pays directly, and its derivatives, for many profiles at once."""

from itertools import permutations

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats
from regretless.games._tree_nash.general.subgames import fits, weighted_payoffs
from regretless.games._trees.parts import Part
from regretless.games._trees.tree import Tree

MOST_MOVES = 600
"""Each step of a method that uses slopes solves a dense system of about this order."""

_MOST_TERMS = 30_000_000


def affordable(tree: Tree) -> bool:
    """Whether the parts are small enough. Slopes take a term per leaf and triple of movers."""
    return fits(tree, MOST_MOVES, movers=int((_MOST_TERMS / tree.infoset.size) ** (1 / 3)) or 1)


class Derivatives:
    """A part with several movers in the sequence form. Profiles are rows with a weight per move.

    Attributes
    ----------
    constraints, bounds
        The weights at each set add up to that of the sequence before it.
    paths
        1 where the column's move is on the way to the row's, or is the same.
    infoset
        The set of each move.
    """

    def __init__(self, part: Part) -> None:
        self.part, self.size = part, part.size
        self.infoset = np.repeat(np.arange(len(part.spans)), list(map(len, part.spans)))
        flow, paths = np.zeros((len(part.spans), self.size + 1)), np.eye(self.size + 1)
        for infoset, (span, prior) in enumerate(zip(part.spans, part.priors, strict=True)):
            flow[infoset, span], flow[infoset, prior] = 1.0, -1.0
            paths[span] += paths[prior]
        self.constraints, self.bounds, self.paths = flow[:, :-1], -flow[:, -1], paths[:-1, :-1]
        # Leaves that only chance tells apart are merged.
        leaves, merged = np.unique(np.array(part.sequences), axis=0, return_inverse=True)
        payoffs = np.array([np.bincount(merged, row) for row in weighted_payoffs(part)])
        sequences, movers = leaves.T % (self.size + 1), range(len(part.movers))
        pairs = np.array(list(permutations(movers, 2)))
        rest = np.array([[k for k in movers if k not in pair] for pair in pairs.tolist()], np.int64)
        self._payoffs, self._others = payoffs[pairs[:, 0]], sequences[rest.T]
        self._cells = (sequences[pairs[:, 0]] * (self.size + 1) + sequences[pairs[:, 1]]).ravel()

    def at(self, profiles: Floats) -> tuple[Floats, Floats]:
        """Return the moves' payoffs, and `slopes[k, a, b]`: the change in a's with b's weight."""
        checkpoint()
        order = self.size + 1
        plans = np.column_stack([profiles, np.ones(len(profiles))])
        terms = self._payoffs * plans[:, self._others].prod(axis=1)
        cells = [np.bincount(self._cells, own.ravel(), order * order) for own in terms]
        slopes = np.array(cells, np.float64).reshape(-1, order, order)[:, :-1]
        # A payoff is linear in each opponent's weights, so each opponent's slopes give it once.
        values = (slopes @ plans[:, :, None])[:, :, 0] / (len(self.part.movers) - 1)
        return values, slopes[:, :, :-1]

    def levels(self, profiles: Floats, values: Floats) -> Floats:
        """Return what each set is worth under best play from there on."""
        part, worth = self.part, np.column_stack([values, np.zeros(len(values))])
        levels = np.empty((len(values), len(part.spans)))
        for infoset, span in reversed(list(enumerate(part.spans))):
            levels[:, infoset] = worth[:, span.start : span.stop].max(axis=1)
            worth[:, part.priors[infoset]] += levels[:, infoset]
        return levels
