"""EU and longEU: score candidate offers over the weights that are still possible."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, row_blocks
from regretless.games._incentive_game import NOBODY, TIE, IncentiveGame, Move
from regretless.games._manipulation.knapsack import cheapest
from regretless.games._manipulation.region import Region

VARIANTS = ("full", "middle", "random")


@dataclass(frozen=True)
class Candidates:
    """Offers, with the expected payoff `now` and in each `later` round.

    Later, the leader repeats the offer or falls back on the best payoff that is certain.
    """

    actions: Indices
    targets: Indices
    payments: Floats
    acceptance: Floats
    now: Floats
    later: Floats

    def best(self, rounds_left: int) -> tuple[Move, float]:
        """Return longEU's offer, or EU's if no rounds are left, and its chance of acceptance."""
        score = (self.now + rounds_left * self.later) / (1 + rounds_left)
        # The first of the nearly best, so that rounding never decides.
        at = int((score >= score.max() - TIE * np.ptp(score)).argmax())
        payment = tuple(self.payments[at].tolist())
        move = Move(int(self.actions[at]), int(self.targets[at]), payment)
        return move, float(self.acceptance[at])


def candidates(
    game: IncentiveGame, region: Region, trials: Floats, accepted: Sequence[Move], margin: float
) -> Candidates:
    """Score each unpaid play, each offer accepted before, and the cheapest at the trial weights."""
    unpaid = (Move(at, NOBODY, (0.0,) * region.size) for at in range(len(game.actions)))
    payments, payoffs = cheapest(game, trials, margin)
    trial, action, target = np.nonzero(payoffs > -np.inf)
    old = zip(*unpaid, *accepted, strict=True)
    new = action, target, payments[trial, action, target]
    actions, targets, paid = (np.concatenate(parts) for parts in zip(old, new, strict=True))

    count, weights = len(region.points), np.vstack([region.points, region.corners]).T
    relative = game.follower - game.follower[:, :1]
    worth = relative @ weights
    top, fallback = worth.max(axis=1), np.take_along_axis(game._values, worth.argmax(axis=1), 1)
    offered = relative[actions, targets] + paid + game._tie
    won = game._values[actions, targets] - paid @ game.leader_weights
    proven = np.arange(len(actions)) < len(game.actions) + len(accepted)

    def outcomes(block: slice) -> tuple[np.ndarray, Floats]:
        checkpoint()
        taken = (offered[block] @ weights >= top[actions[block]]) | proven[block, None]
        taken &= targets[block, None] != NOBODY
        return taken[:, :count], np.where(taken, won[block, None], fallback[actions[block]])

    blocks = list(row_blocks(len(actions), weights.shape[1]))
    safe = max(outcomes(block)[1].min(axis=1).max() for block in blocks)
    means = np.empty((3, len(actions)))
    for block in blocks:
        taken, earned = outcomes(block)
        earned = earned[:, :count]
        means[:, block] = taken.mean(1), earned.mean(1), np.maximum(earned, safe).mean(1)
    return Candidates(actions, targets, paid, *means)
