"""The agent form of a part: each information set decides alone, on what it expects once reached.

A move is worth the mean payoff of the leaves that follow it, each weighted by its probability. So
the worth's slope in the log-probability of any move is a covariance over those leaves.
"""

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats
from regretless.games._trees.parts import Part


class Agents:
    """A part with a mover, and a payoff per mover and leaf. Play is a log-probability per move.

    Attributes
    ----------
    infoset
        The set of each move.
    paths
        A row for each leaf that chance allows, with the moves on the way. `size` pads the rows.
    possible
        Whether chance allows each move.
    """

    def __init__(self, part: Part, payoffs: Floats) -> None:
        self.size = size = part.size
        self.infoset = np.repeat(np.arange(len(part.spans)), list(map(len, part.spans)))
        # Leaves that only chance tells apart are merged.
        last, merged = np.unique(np.array(part.sequences), axis=0, return_inverse=True)
        chances = np.array(part.chances, np.float64)
        totals = np.bincount(merged, chances)
        means = np.array([np.bincount(merged, chances * own) for own in payoffs])[:, totals > 0]
        last, totals = last[totals > 0] % (size + 1), totals[totals > 0]
        before = np.append(np.array(part.priors)[self.infoset] % (size + 1), size)
        steps = [last]
        while (steps[-1] < size).any():
            steps.append(before[steps[-1]])
        paths = np.sort(np.hstack(steps), axis=1)
        self.paths = paths[:, (paths < size).any(axis=0)]
        mover = np.append(np.array(part.owners)[self.infoset], 0)
        self._payoffs = (means / totals)[mover[self.paths], np.arange(len(totals))[:, None]]
        self.possible = np.bincount(self.paths.ravel(), minlength=size + 1)[:size] > 0
        self._log_chances = np.log(totals)
        self._cells = (self.paths[:, :, None] * (size + 1) + self.paths[:, None, :]).ravel()

    def values(self, logs: Floats, orders: Floats | None = None) -> tuple[Floats, Floats]:
        """Return each move's worth to its player, and `slopes[a, b]`: that of a in `logs[b]`.

        With `orders`, a move's probability is `exp(log) * epsilon ** order`, and these are the
        limits as epsilon falls to 0. A move that chance rules out is worth 0.
        """
        checkpoint()
        paths, slots = self.paths, self.size + 1
        leaves = self._log_chances + np.append(logs, 0.0)[paths].sum(axis=1)
        weights = np.repeat(leaves[:, None], paths.shape[1], axis=1)
        if orders is not None:
            rarity = np.append(orders, 0.0)[paths].sum(axis=1, keepdims=True)
            least = np.full(slots, np.inf)
            np.minimum.at(least, paths, rarity)
            weights[rarity > least[paths]] = -np.inf
        top = np.full(slots, -np.inf)
        np.maximum.at(top, paths, weights)
        weights = np.exp(weights - top[paths])
        weights /= np.bincount(paths.ravel(), weights.ravel(), slots)[paths]
        worth = np.bincount(paths.ravel(), (weights * self._payoffs).ravel(), slots)
        terms = np.repeat(weights * (self._payoffs - worth[paths]), paths.shape[1])
        slopes = np.bincount(self._cells, terms, slots * slots).reshape(slots, slots)
        return worth[:-1].astype(np.float64), slopes[:-1, :-1].astype(np.float64)

    def logit_equations(self, prior: Floats, point: Floats) -> tuple[Floats, Floats]:
        """Return the residuals and Jacobian of the agent logit equilibrium (after Turocy 2010).

        The unknowns are the log-probabilities, one normaliser per set, and the rationality.
        `prior` is the play at rationality 0.
        """
        size, moves = self.size, np.arange(self.size)
        logs, normalisers, rationality = point[:size], point[size:-1], point[-1]
        behaviour, (worth, slopes) = np.exp(np.minimum(logs, 3.0)), self.values(logs)
        jacobian = np.zeros((point.size - 1, point.size))
        jacobian[:size, :size] = np.eye(size) - rationality * slopes
        jacobian[moves, size + self.infoset] = 1.0
        jacobian[:size, -1] = -worth
        jacobian[size + self.infoset, moves] = behaviour
        response = logs - prior - rationality * worth + normalisers[self.infoset]
        return np.concatenate([response, np.bincount(self.infoset, behaviour) - 1]), jacobian
